"""A vector for each token and each common pair of tokens. Their sum predicts a text's embedding."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from xxhash import xxh3_64_intdigest

from topictree.routing.embedding.encoder import Embedded
from topictree.routing.table.terms import TOKENS, TokenTerms, WordTokens
from topictree.routing.vectors.geometry import chunks, unit

# A term is fitted only while this many distinct texts hold it, so it gives none of them away.
LEAST_TERM_TEXTS = 3
# One text in this many is never fitted to, so that any later version can test the table on it.
HELD_OUT_ONE_IN = 8
# Their terms' rows stay in the processor's cache.
_TEXTS_AT_ONCE, _TERMS_AT_ONCE = 1024, 512
# Times 127, with room for rounding, this is under 2**24, up to which float32 holds whole numbers.
_WEIGHT_IN_ALL = 130_000


@dataclass(frozen=True)
class TermVectors:
    """A vector for each of the sorted `keys`: `directions` (int8) times `scales` (float32)."""

    keys: np.ndarray
    directions: np.ndarray
    scales: np.ndarray

    @classmethod
    def of(cls, keys: np.ndarray, vectors: np.ndarray) -> Self:
        scales = np.maximum(np.abs(vectors).max(axis=1, initial=0) / 127, np.float32(1e-30))
        return cls(keys, np.rint(vectors / scales[:, None]).astype(np.int8), scales)

    def __getitem__(self, kept: np.ndarray) -> Self:
        return type(self)(self.keys[kept], self.directions[kept], self.scales[kept])


@dataclass(frozen=True)
class Prediction(Embedded):
    """For each text, also the shares of its tokens and pairs that were not fitted.

    `strengths` is the length of the sum for each token, which is small where terms pull apart.
    """

    unknown_tokens: np.ndarray
    unknown_pairs: np.ndarray
    lengths: np.ndarray
    strengths: np.ndarray


@dataclass(frozen=True, eq=False)
class TokenTable:
    """It stands in for the model with the key `model`, and knows nothing of topics.

    `fitted` has the terms that are common in the corpus, and `holders` how many texts hold each.
    Any other token falls back on `general`, which is one linear map of the model's own input
    embeddings and says nothing of which tokens the corpus has. `tokenizer` is for `WordTokens`.

    With `alone`, the table reads every text and the model none. The corpus had `corpus_size`
    distinct texts at the fitting, and `unknown` is the share of held-out tokens that were not
    fitted: against these a rebuild sees whether to fit again.
    """

    model: str
    tokenizer: np.ndarray
    general: TermVectors
    fitted: TermVectors
    holders: np.ndarray
    corpus_size: int
    unknown: float = 0.0
    alone: bool = False

    def predict(self, texts: Sequence[str]) -> Prediction:
        """For cleaned texts. No bit depends on the batch."""
        parts = [self._predict(texts[chunk]) for chunk in chunks(len(texts), _TEXTS_AT_ONCE)]
        if len(parts) <= 1:
            return parts[0] if parts else self._predict([])
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return Prediction(*map(np.concatenate, columns))

    def without_texts(self, texts: Sequence[str], lost: int = 0) -> "TokenTable":
        """Less the terms that too few other texts hold. `lost` more texts, which can no longer be
        read, may have held any term.
        """
        left = self.holders - np.int32(lost)
        distinct = sorted(set(texts))
        for chunk in chunks(len(distinct), _TEXTS_AT_ONCE):
            places, found = find(self.fitted.keys, self.words.terms(distinct[chunk]).keys)
            left -= np.bincount(places[found], minlength=len(left))
        kept = left >= LEAST_TERM_TEXTS
        return replace(self, fitted=self.fitted[kept], holders=left[kept])

    @cached_property
    def words(self) -> WordTokens:
        return WordTokens(self.tokenizer.tobytes())

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def _merged(self) -> tuple[TermVectors, np.ndarray]:
        """A row for every known term, and whether it is a fitted one."""
        both = zip(vars(self.fitted).values(), vars(self.general).values(), strict=True)
        rows = TermVectors(*map(np.concatenate, both))
        firsts = np.unique(rows.keys, return_index=True)[1]
        return rows[firsts], firsts < len(self.fitted.keys)

    def _predict(self, texts: Sequence[str]) -> Prediction:
        terms, (known, is_fitted) = self.words.terms(texts), self._merged
        places, found = find(known.keys, terms.keys)
        sums = _weighted_sums(known, places[found], terms, found)
        strengths = np.sqrt(np.einsum("ij,ij->i", sums, sums))
        # A text with no known term still needs a direction.
        sums[strengths == 0] = 1
        unknown = terms.counts.copy()
        unknown[found] *= ~is_fitted[places[found]]
        kinds = 2 * terms.rows + (terms.keys >= TOKENS)
        tokens, pairs = np.bincount(kinds, unknown, 2 * len(texts)).reshape(-1, 2).T
        lengths = np.maximum(terms.lengths, 1)
        return Prediction(
            unit(sums),
            terms.truncated,
            tokens / lengths,
            pairs / (terms.lengths + 1),
            lengths,
            strengths / lengths,
        )


def find(known: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each key's place among the sorted `known`, and whether it is there."""
    places = np.minimum(known.searchsorted(keys), len(known) - 1)
    return places, known[places] == keys if len(known) else np.zeros(len(keys), bool)


def term_weights(counts: np.ndarray) -> np.ndarray:
    """A repeated term counts for less each time."""
    return np.sqrt(counts, dtype=np.float32)


def text_hashes(texts: Sequence[str]) -> np.ndarray:
    return np.fromiter((xxh3_64_intdigest(text.encode()) for text in texts), np.uint64, len(texts))


def is_held_out(hashes: np.ndarray) -> np.ndarray:
    return hashes % np.uint64(HELD_OUT_ONE_IN) == 0


def _weighted_sums(
    known: TermVectors, places: np.ndarray, terms: TokenTerms, found: np.ndarray
) -> np.ndarray:
    """Weights are rounded to whole numbers, so that BLAS adds exactly in whatever order."""
    rows, count = terms.rows[found], len(terms.lengths)
    weights = known.scales[places] * term_weights(terms.counts[found])
    units = np.maximum(np.bincount(rows, weights, count) / _WEIGHT_IN_ALL, 1e-30)
    weights = np.rint(weights / units[rows]).astype(np.float32)
    sums = np.empty((count, known.directions.shape[1]), np.float32)
    block, first = sums[:0], 0
    bounds = pairwise(rows.searchsorted(np.arange(count + 1)).tolist())
    for total, (start, stop) in zip(sums, bounds, strict=True):
        if stop > first + len(block):
            first, last = start, max(stop, start + _TERMS_AT_ONCE)
            block = known.directions.take(places[first:last], axis=0).astype(np.float32)
        np.dot(weights[start:stop], block[start - first : stop - first], out=total)
    sums *= units.astype(np.float32)[:, None]
    return sums
