"""The fitted linear model that draws the borders between topics.

Centroids say what a topic is. The scorer says which of them a document belongs to.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from topictree.routing.tree.terms import Terms
from topictree.routing.vectors.geometry import GRID, chunks, similarities, unit
from topictree.routing.vectors.products import product

# A term has a weight only while this many distinct texts hold it, so it gives none of them away.
LEAST_TERM_DOCUMENTS = 3
# The class of a centroid that is a pinned document.
PINNED = -1
# Logits for a unit of cosine, where a class is known only by its centroid.
COSINE_SCALE = 20.0
# The bias of a class that takes no documents.
_NEVER = -1000.0
_TERMS_AT_ONCE = 256


@dataclass(frozen=True)
class Scorer:
    """Softmax regression over classes. A class is a label with its subtopics, or a discovered leaf.
    `classes` gives the class of each of the tree's centroids.

    There are two heads: the first reads the embedding alone, for documents that come as vectors,
    and the second adds the text's terms. `weights` is (2, classes, e), `biases` (2, classes) and
    `temperatures` (2,). `terms` are sorted hashes, each with a row of `term_weights` and its number
    of documents. `noise` is the share of labels that are as good as random.
    """

    classes: np.ndarray
    weights: np.ndarray
    biases: np.ndarray
    terms: np.ndarray
    term_weights: np.ndarray
    term_documents: np.ndarray
    temperatures: tuple[float, ...] = (1.0, 1.0)
    noise: float = 0.0

    @classmethod
    def nearest(cls, centroids: np.ndarray, temperature: float) -> "Scorer":
        """The one that chooses the nearest centroid."""
        count = len(centroids)
        return cls(
            np.arange(count),
            np.stack([centroids * np.float32(COSINE_SCALE)] * 2),
            np.zeros((2, count), np.float32),
            np.empty(0, np.uint64),
            np.empty((0, count), np.float16),
            np.empty(0, np.int32),
            (temperature * COSINE_SCALE,) * 2,
        )

    @cached_property
    def _grid_weights(self) -> tuple[np.ndarray, np.ndarray]:
        """Whole numbers, whose products do not depend on the batch, and the scale of each row."""
        lengths = np.maximum(np.linalg.norm(self.weights, axis=2), np.float32(1e-9))
        return np.rint(self.weights * (GRID / lengths)[..., None]), lengths / np.float32(GRID**2)

    @property
    def digest(self) -> str:
        parts = (self.classes, self.weights, self.biases, self.terms, self.term_weights)
        return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()[:32]

    def heads(self, texts: Sequence[str]) -> np.ndarray:
        """Which head reads each document."""
        return np.fromiter(map(bool, texts), bool, len(texts)) & bool(len(self.terms))

    def logits(self, grid: np.ndarray, texts: Sequence[str]) -> np.ndarray:
        """(documents, classes), for what `Space.locate` gave and the cleaned texts, or ""."""
        weights, scales = self._grid_weights
        heads = self.heads(texts)
        logits = np.empty((len(grid), self.biases.shape[1]), np.float32)
        for head in (0, 1):
            if (chosen := heads == head).any():
                rows = slice(None) if chosen.all() else chosen
                logits[rows] = product(grid[rows], weights[head]) * scales[head] + self.biases[head]
        for chunk in chunks(len(grid) if heads.any() else 0, _TERMS_AT_ONCE):
            terms = Terms.of(texts[chunk])
            rows, places = terms.among(self.terms)
            firsts = np.flatnonzero(np.diff(rows, prepend=-1))
            sums = np.add.reduceat(self._term_weights[places], firsts)
            logits[chunk][rows[firsts]] += sums * terms.scales[rows[firsts], None]
        return logits

    def probabilities(self, grid: np.ndarray, texts: Sequence[str]) -> np.ndarray:
        logits = self.logits(grid, texts)
        logits /= np.array(self.temperatures, np.float32)[self.heads(texts).astype(np.intp), None]
        return with_noise(softmax(logits), self.noise)

    @cached_property
    def _term_weights(self) -> np.ndarray:
        # They are stored in half precision, which NumPy adds many times slower.
        return self.term_weights.astype(np.float32)

    def following(self, before: np.ndarray, after: np.ndarray) -> "Scorer":
        """For the centroids `after` an edit. One that is new, as the part of a split leaf is, takes
        the class of the nearest of those `before` that have gone.
        """
        rows = np.flatnonzero(self.classes != PINNED)
        known, kept = {before[row].tobytes(): row for row in rows}, set(map(bytes, after))
        gone = np.array([row for row in rows if before[row].tobytes() not in kept] or rows)
        nearest = gone[similarities(after, before[gone]).argmax(axis=1)]
        sources = [
            known.get(point.tobytes(), row) for point, row in zip(after, nearest, strict=True)
        ]
        return self.with_classes(self.classes[sources])

    def reset(self, chosen: np.ndarray, centroids: np.ndarray) -> "Scorer":
        """With each class whose centroids are all `chosen` known by those alone. One whose
        centroids are all zero takes no documents.
        """
        weights, biases, terms = self.weights.copy(), self.biases.copy(), self.term_weights.copy()
        usual = np.median(np.linalg.norm(weights, axis=2), axis=1)[:, None]
        for kind in np.setdiff1d(self.classes, self.classes[~chosen]):
            direction = unit(centroids[self.classes == kind].sum(axis=0, keepdims=True))
            weights[:, kind], terms[:, kind] = usual * direction, 0
            biases[:, kind] = 0 if direction.any() else _NEVER
        return replace(self, weights=weights, biases=biases, term_weights=terms)

    def with_classes(self, classes: np.ndarray) -> "Scorer":
        """For other centroids. A class that is left with none goes."""
        used = np.unique(classes[classes != PINNED])
        if len(used) == self.biases.shape[1]:
            return replace(self, classes=classes.astype(np.int32))
        return replace(
            self,
            classes=np.where(classes == PINNED, PINNED, np.searchsorted(used, classes)),
            weights=self.weights[:, used],
            biases=self.biases[:, used],
            term_weights=self.term_weights[:, used],
        )

    def without_texts(self, texts: Sequence[str], unknown: int = 0) -> "Scorer":
        """Less the terms that too few other texts hold. `unknown` more texts, which can no longer
        be read, may have held any term. The same object if no term is touched.
        """
        places = Terms.of(sorted(set(texts))).among(self.terms)[1]
        if not (len(places) or (unknown and len(self.terms))):
            return self
        left = self.term_documents - np.bincount(places, minlength=len(self.terms)) - unknown
        kept = left >= LEAST_TERM_DOCUMENTS
        return replace(
            self,
            terms=self.terms[kept],
            term_weights=self.term_weights[kept],
            term_documents=left[kept].astype(np.int32),
        )


def softmax(logits: np.ndarray) -> np.ndarray:
    """Of each row. It overwrites `logits`."""
    logits -= logits.max(axis=1, keepdims=True)
    np.exp(logits, out=logits)
    logits /= logits.sum(axis=1, keepdims=True)
    return logits


def with_noise(probabilities: np.ndarray, noise: float) -> np.ndarray:
    return probabilities * np.float32(1 - noise) + np.float32(noise / probabilities.shape[1])
