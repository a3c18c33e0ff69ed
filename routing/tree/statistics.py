"""A bounded sample of a corpus, and statistics of the documents round each centroid."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from topictree.routing.tree.centroids import Space
from topictree.routing.tree.corpus import Corpus, first_rows
from topictree.routing.vectors.geometry import (
    chunks,
    group_sums,
    members_of,
    similarities,
    take,
    unit,
)

# Up to this many known documents are read, shared out so that small leaves are read whole.
KNOWN_DOCUMENTS = 24_000
# However many leaves there are, this many documents place one well enough.
LEAST_PER_LEAF = 40
# New documents are sampled apart, so that a night's few are all read among a million old ones.
NEW_DOCUMENTS = 12_000


@dataclass(frozen=True)
class Sample:
    """A stratified sample of distinct documents, in hash order, so that row order plays no part.

    `points` are their unit vectors in a tree's space. `weights` say how many distinct documents of
    the corpus each stands for. `known` is each one's leaf number in the version before, or -1.
    """

    rows: np.ndarray
    points: np.ndarray
    weights: np.ndarray
    known: np.ndarray

    @classmethod
    def of(cls, corpus: Corpus, known: np.ndarray, space: Space) -> "Sample":
        old = np.flatnonzero(known >= 0)
        old = old[np.argsort(known[old], kind="stable")]
        old = old[first_rows(corpus.hashes[old])]
        new = np.flatnonzero(known < 0)
        new = new[first_rows(corpus.hashes[new])]
        new = new[~np.isin(corpus.hashes[new], corpus.hashes[old], assume_unique=True)]

        leaves = [old[members] for members in members_of(known[old], int(known.max()) + 1)]
        quota = _quota(np.array([len(rows) for rows in leaves]))
        strata = [(rows, quota) for rows in leaves] + [(new, NEW_DOCUMENTS)]
        rows = np.concatenate([rows[:most] for rows, most in strata])
        weights = np.concatenate(
            [np.full(len(rows[:most]), max(1, len(rows) / most)) for rows, most in strata]
        )
        order = np.argsort(corpus.hashes[rows])
        rows, weights = rows[order], weights[order]
        return cls(rows, space.project(take(corpus.vectors, rows)), weights, known[rows])

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def documents(self) -> float:
        return float(self.weights.sum())

    def projected(self, corpus: Corpus, space: Space) -> "Sample":
        """The same documents in another space."""
        return replace(self, points=space.project(take(corpus.vectors, self.rows)))

    def only(self, chosen: np.ndarray) -> "Sample":
        return Sample(
            self.rows[chosen], self.points[chosen], self.weights[chosen], self.known[chosen]
        )


def _quota(sizes: np.ndarray) -> int:
    """The most that can be read from each leaf within the budget."""
    sizes = np.sort(sizes)
    smaller = np.cumsum(sizes) - sizes
    even_shares = (KNOWN_DOCUMENTS - smaller) // np.arange(len(sizes), 0, -1)
    return max(LEAST_PER_LEAF, int(even_shares.max()))


@dataclass(frozen=True)
class ClusterStats:
    """The documents nearest one centroid: `count` distinct ones, a `share` of the corpus.

    `sampled` is the effective sample size, and `mean` is not scaled to length 1. `core` is the
    median leave-one-out cosine to the mean, and `floor` a cosine that hardly any fall below.
    """

    mean: np.ndarray
    count: float = 0.0
    share: float = 0.0
    sampled: float = 0.0
    core: float = 0.0
    floor: float = 0.0

    @classmethod
    def blank(cls, width: int) -> "ClusterStats":
        return cls(np.zeros(width, np.float32))

    @classmethod
    def from_row(cls, row: np.ndarray) -> "ClusterStats":
        return cls(row[:-5], *row[-5:].tolist())

    def to_row(self) -> np.ndarray:
        numbers = [self.count, self.share, self.sampled, self.core, self.floor]
        return np.append(self.mean, numbers).astype(np.float32)

    @cached_property
    def direction(self) -> np.ndarray:
        return unit(self.mean[None])[0]

    def expected(self, documents: float) -> float:
        """How many documents a steady subject still has, whether the corpus grew or shrank."""
        return min(self.count, self.share * documents)


@dataclass(frozen=True)
class Assignment:
    """Each sampled document's nearest centroid (`cells`), and its cosine to it (`fits`)."""

    sample: Sample
    cells: np.ndarray
    fits: np.ndarray
    centroids: np.ndarray

    @classmethod
    def of(cls, sample: Sample, centroids: np.ndarray) -> "Assignment":
        cells, fits = np.empty(len(sample), np.intp), np.empty(len(sample), np.float32)
        for chunk in chunks(len(sample)):
            cosines = similarities(sample.points[chunk], centroids)
            cells[chunk], fits[chunk] = cosines.argmax(axis=1), cosines.max(axis=1)
        return cls(sample, cells, fits, centroids)

    @cached_property
    def members(self) -> list[np.ndarray]:
        return members_of(self.cells, len(self.centroids))

    @cached_property
    def stats(self) -> list[ClusterStats]:
        points, weights = self.sample.points, self.sample.weights
        sums = group_sums(points, self.cells, len(self.centroids), weights)
        fits = fits_to_the_others(points, weights, sums, self.cells)
        stats = []
        for total, members in zip(sums, self.members, strict=True):
            if not len(members):
                stats.append(ClusterStats.blank(len(total)))
                continue
            count = float(weights[members].sum())
            rising = members[np.argsort(fits[members])]
            ranks = np.searchsorted(np.cumsum(weights[rising]), [0.05 * count, 0.5 * count])
            low, core = fits[rising[ranks]].tolist()
            floor = core - 1.5 * (core - low)
            sampled = count**2 / float(np.square(weights[members]).sum())
            share = count / self.sample.documents
            stats.append(ClusterStats(total / count, count, share, sampled, core, floor))
        return stats

    def in_core(self, cell: int, stats: ClusterStats) -> np.ndarray:
        """The cell's documents that are at least as close to `stats.mean` as its median was."""
        members = self.members[cell]
        cosines = similarities(self.sample.points[members], stats.mean[None])[:, 0]
        return members[cosines >= stats.core]


def fits_to_the_others(
    points: np.ndarray, weights: np.ndarray, sums: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """Each unit point's cosine to its group's weighted sum, with itself left out; 0 if alone."""
    along = np.einsum("ij,ij->i", points, sums[groups]).astype(np.float64)
    squared = np.square(sums, dtype=np.float64).sum(axis=1)[groups]
    others = squared - 2 * weights * along + weights**2
    return np.where(others > 0.01, (along - weights) / np.sqrt(np.maximum(others, 0.01)), 0)
