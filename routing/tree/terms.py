"""The words and pairs of words that a scorer weighs, as hashes."""

import re
import string
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from xxhash import xxh3_64_intdigest

# Stored scorers hold these hashes, so nothing in this file may change how one is made.
# Past its opening, a text's embedding is steady and its words add nothing.
READ_CHARACTERS = 1000
# Sorted hashes are looked up twice as fast, if they are few enough to stay in the cache.
_SORTED_AT_ONCE = 2**17
_PAIR = np.uint64(0x9E3779B97F4A7C15)
_NO_PUNCTUATION = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))
# Thai, kana and Chinese characters stand alone, so their pairs stand for words.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]|[^\W_\u0e00-\u0eff\u3040-\u9fff]+")


@dataclass(frozen=True)
class Terms:
    """Every term of some texts: the row of its text, ascending, and its hash.

    `scales` has a number for each text, by which its terms count for less the more it has.
    """

    rows: np.ndarray
    hashes: np.ndarray
    scales: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Terms":
        words = [_words(text[:READ_CHARACTERS].casefold()) for text in texts]
        counts = np.fromiter(map(len, words), np.intp, len(words))
        singles = np.fromiter(map(xxh3_64_intdigest, chain.from_iterable(words)), np.uint64)
        rows = np.repeat(np.arange(len(texts)), counts)
        hashes = np.stack([singles, singles * _PAIR + np.roll(singles, -1)], axis=1)
        kept = np.ones(hashes.shape, bool)
        kept[counts.cumsum()[counts > 0] - 1, 1] = False
        scales = 1 / np.sqrt(np.maximum(2 * counts - 1, 1))
        return cls(np.repeat(rows, 2)[kept.ravel()], hashes[kept], scales.astype(np.float32))

    def among(self, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each distinct term of a text that is in the sorted `known`: its row, and its place
        there. Rows ascend.
        """
        if not len(known):
            return self.rows[:0], self.rows[:0]
        places = np.empty(len(self.hashes), np.intp)
        for start in range(0, len(places), _SORTED_AT_ONCE):
            order = start + np.argsort(self.hashes[start : start + _SORTED_AT_ONCE])
            places[order] = np.searchsorted(known[:-1], self.hashes[order])
        pairs = np.sort((self.rows * len(known) + places)[known[places] == self.hashes])
        return np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], len(known))


def _words(text: str) -> list[bytes]:
    if text.isascii():
        return text.encode().translate(_NO_PUNCTUATION).split()
    return [word.encode() for word in _WORD.findall(text)]
