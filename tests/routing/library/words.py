"""A model of a few words, and texts on subjects that it tells apart at no cost."""

import zlib

import numpy as np

from tests.service.samples import WORDS, subject_batch


class WordEncoder:
    """Words of one subject point one way, and any other word a little way of its own."""

    def __init__(self, shift=0):
        self.shift = shift
        self.read = 0

    def encode(self, texts):
        self.read += len(texts)
        return np.array([sum(map(self._vector, text.split())) for text in texts])

    def _vector(self, word):
        vector = np.random.default_rng(zlib.crc32(word.encode()) + self.shift).normal(0, 0.1, 24)
        vector[: len(WORDS)] += [word in words for words in WORDS]
        return vector


def texts_on(subjects, each=30, seed=0):
    return list(subject_batch(subjects, each, seed=seed).texts)
