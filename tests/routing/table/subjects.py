"""Made-up texts on a few subjects, and a model for them that the table can only approximate."""

import zlib
from itertools import pairwise

import numpy as np

SUBJECTS = ("card", "loan", "travel", "music", "garden", "tennis")
WIDTH = 48


def make_texts(count, seed, subjects=SUBJECTS):
    """Distinct texts, each mostly on one subject, and those subjects."""
    random, texts = np.random.default_rng(seed), {}
    while len(texts) < count:
        subject, other = random.choice(subjects, 2)
        stems = random.choice([subject, other, "any"], random.integers(4, 10), p=[0.55, 0.15, 0.3])
        words = [stem + "abcdefghijklmnopqrstuvwxyz"[random.integers(26)] for stem in stems]
        texts[" ".join(words)] = str(subject)
    return list(texts), list(texts.values())


def _direction(name):
    return np.random.default_rng(zlib.crc32(name.encode())).normal(size=WIDTH)


class WordModel:
    """A word is near its stem, and each pair of words adds noise. `read` notes every text."""

    def __init__(self):
        self.read = []

    def encode(self, texts):
        self.read += texts
        return np.array([self._vector(text.split()) for text in texts])

    def _vector(self, words):
        vector = sum(_direction(word[:-1]) + 0.6 * _direction(word) for word in words)
        return vector + sum(0.5 * _direction(" ".join(pair)) for pair in pairwise(words))
