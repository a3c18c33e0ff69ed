"""Reading a linkage matrix, without recursion.

Nodes are numbered as in SciPy: 0 to n - 1 are the rows, and n + i is made by merge i.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from topictree.routing.errors import InvalidInput


def checked_merges(merges: ArrayLike) -> np.ndarray:
    """The matrix as float64, if it describes one binary tree."""
    try:
        matrix = np.asarray(merges, dtype=np.float64)
    except (TypeError, ValueError):
        raise InvalidInput("A linkage matrix is a table of numbers.") from None
    if matrix.ndim != 2 or matrix.shape[1] != 4:
        raise InvalidInput(f"A linkage matrix has four columns, not the shape {matrix.shape}.")
    nodes = np.arange(2 * len(matrix) + 1)
    if not (
        np.isfinite(matrix).all()
        and np.array_equal(np.sort(matrix[:, :2], axis=None), nodes[:-1])
        and (matrix[:, :2] < nodes[len(matrix) + 1 :, None]).all()
        and np.array_equal(node_sizes(matrix)[children(matrix)].sum(axis=1), matrix[:, 3])
    ):
        raise InvalidInput(
            "This is not a linkage matrix: each row must merge two clusters that exist and have "
            "not merged yet, at a finite height, and give their total size."
        )
    return matrix


def children(merges: np.ndarray) -> np.ndarray:
    return merges[:, :2].astype(np.intp)


def parents(merges: np.ndarray) -> np.ndarray:
    """Each node's parent; -1 for the root."""
    above = np.full(2 * len(merges) + 1, -1)
    above[children(merges)] = np.arange(len(merges) + 1, len(above))[:, None]
    return above


def node_heights(merges: np.ndarray) -> np.ndarray:
    return np.concatenate([np.zeros(len(merges) + 1), merges[:, 2]])


def node_sizes(merges: np.ndarray) -> np.ndarray:
    """The rows under each node."""
    return np.concatenate([np.ones(len(merges) + 1), merges[:, 3]]).astype(np.intp)


def node_sums(merges: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each node, the float64 sum of its rows' values, which may be vectors."""
    count = len(values)
    sums = np.empty((2 * count - 1, *values.shape[1:]))
    sums[:count] = values
    for node, (left, right) in enumerate(children(merges).tolist(), count):
        sums[node] = sums[left] + sums[right]
    return sums


def sums_from_root(merges: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each node, its value plus those of all its ancestors, in log(depth) passes."""
    sums, above = np.append(values, 0), np.append(parents(merges), -1)
    while (above >= 0).any():
        sums += sums[above]
        above = above[above]
    return sums[:-1]


def peak_heights(merges: np.ndarray) -> np.ndarray:
    """For each node, the greatest height at or below it. Unlike heights, these never invert."""
    peaks = node_heights(merges)
    if len(inversions(merges)) == 0:
        return peaks
    for node, (left, right) in enumerate(children(merges).tolist(), len(merges) + 1):
        peaks[node] = max(peaks[node], peaks[left], peaks[right])
    return peaks


def inversions(merges: ArrayLike) -> np.ndarray:
    """The numbers of the merges that lie lower than one of their children."""
    matrix = checked_merges(merges)
    return np.flatnonzero(matrix[:, 2] < node_heights(matrix)[children(matrix)].max(axis=1))


@dataclass(frozen=True)
class Layout:
    """The rows from left to right, in which order each node's rows are one run."""

    order: np.ndarray
    starts: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, merges: np.ndarray) -> "Layout":
        sizes = node_sizes(merges)
        left, right = children(merges).T
        offsets = np.zeros_like(sizes)
        offsets[right] = sizes[left]
        starts = sums_from_root(merges, offsets)
        return cls(np.argsort(starts[: len(merges) + 1]), starts, sizes)

    def members(self, node: int) -> np.ndarray:
        return self.order[self.starts[node] : self.starts[node] + self.sizes[node]]
