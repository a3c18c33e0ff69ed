"""The centroids that say what each leaf is about, and the whitened space that they lie in."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from topictree.routing.vectors.geometry import GRID, chunks, on_grid, unit
from topictree.routing.vectors.products import product

# Documents in one task of the executor: a few tens of megabytes.
SHARD_ROWS = 16384


@dataclass(frozen=True)
class Space:
    """Where topics are told apart: embeddings less `centre` (width,), along `axes` (width, e)."""

    centre: np.ndarray
    axes: np.ndarray

    @property
    def width(self) -> int:
        return len(self.centre)

    @cached_property
    def _grid_axes(self) -> np.ndarray:
        longest = np.linalg.norm(self.axes, axis=0).max()
        return np.ascontiguousarray(np.rint(self.axes.T * (GRID / longest)), dtype=np.float32)

    def locate(self, vectors: np.ndarray) -> np.ndarray:
        """`project`, as whole numbers on the grid."""
        centred = unit(vectors)
        centred -= self.centre
        return on_grid(product(on_grid(centred), self._grid_axes))

    def project(self, vectors: np.ndarray) -> np.ndarray:
        """Embeddings of any length as unit rows of this space."""
        points = np.empty((len(vectors), self.axes.shape[1]), np.float32)
        for chunk in chunks(len(vectors)):
            points[chunk] = self.locate(vectors[chunk]) / np.float32(GRID)
        return points


@dataclass(frozen=True)
class Centroids:
    """`points` are unit rows of `space`. `owners` ascends and gives each one's leaf number.

    Every leaf owns a centroid, and a merged or corrected leaf owns several. A document belongs to
    the owner of its nearest centroid.
    """

    space: Space
    points: np.ndarray
    owners: np.ndarray

    @property
    def leaf_count(self) -> int:
        return int(self.owners[-1]) + 1

    @property
    def digest(self) -> str:
        """Equal for scorers that file every document alike, to the bit."""
        parts = (self.space.centre, self.space.axes, self.points, self.owners)
        content = b"".join(part.astype("<f8").tobytes() for part in parts)
        return hashlib.sha256(content).hexdigest()[:32]

    @cached_property
    def _grid_centroids(self) -> np.ndarray:
        return on_grid(self.points)

    @cached_property
    def _first_centroids(self) -> np.ndarray:
        return np.searchsorted(self.owners, np.arange(self.leaf_count))

    def scores(self, vectors: np.ndarray) -> np.ndarray:
        """(documents, leaves): the cosine to each leaf's nearest centroid."""
        return self.scores_at(self.space.locate(vectors))

    def scores_at(self, grid: np.ndarray) -> np.ndarray:
        """`scores` for what `Space.locate` gave."""
        cosines = self.cosines(grid)
        if len(self.owners) > self.leaf_count:
            cosines = np.maximum.reduceat(cosines, self._first_centroids, axis=1)
        return cosines

    def cosines(self, grid: np.ndarray) -> np.ndarray:
        """(documents, centroids)."""
        cosines = product(grid, self._grid_centroids)
        cosines *= np.float32(GRID**-2)
        return cosines
