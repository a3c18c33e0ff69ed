"""The steps around a linkage: identical rows merge first, and joins become SciPy's matrix.

A join is a row of each side and a height, where a row of SciPy's matrix names nodes.
"""

from collections.abc import Callable

import numpy as np

from topictree.routing.vectors.compiled import kernel


def link_distinct(
    coordinates: np.ndarray,
    weights: np.ndarray,
    link: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> np.ndarray:
    """Join identical rows at height 0, then `link(distinct rows, their total weights)`.

    Reorders `coordinates`.
    """
    rows = np.arange(len(coordinates))
    firsts = np.empty_like(rows)
    slots = np.full(2 * len(rows), -1)
    count = _gather_distinct(coordinates, coordinates.view(np.uint64), slots, firsts)
    if count == len(rows):
        return link(coordinates, weights)
    originals = np.unique(firsts, return_index=True)[1]
    joins = link(coordinates[:count], np.bincount(firsts, weights))
    joins[:, :2] = originals[joins[:, :2].astype(np.intp)]
    copies = np.flatnonzero(originals[firsts] != rows)
    return np.vstack([np.c_[originals[firsts[copies]], copies, np.zeros(len(copies))], joins])


@kernel
def _gather_distinct(
    coordinates: np.ndarray, bits: np.ndarray, slots: np.ndarray, places: np.ndarray
) -> int:
    """Move the distinct rows to the front, note each row's place among them, and count them."""
    count = 0
    width = coordinates.shape[1]
    for row in range(len(coordinates)):
        digest = np.uint64(0)
        for axis in range(width):
            coordinates[count, axis] = coordinates[row, axis] + 0.0  # Turns -0.0 into 0.0.
        for axis in range(width):
            word = (bits[count, axis] + np.uint64(axis)) * np.uint64(0x9E3779B97F4A7C15)
            word = (word ^ (word >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
            digest += word ^ (word >> np.uint64(32))
        slot = np.int64(digest % np.uint64(len(slots)))
        while slots[slot] >= 0:
            axis = 0
            while axis < width and bits[slots[slot], axis] == bits[count, axis]:
                axis += 1
            if axis == width:
                break
            slot = (slot + 1) % len(slots)
        if slots[slot] < 0:
            slots[slot] = count
            count += 1
        places[row] = slots[slot]
    return count


def merges_from_joins(joins: np.ndarray) -> np.ndarray:
    merges = np.empty((len(joins), 4))
    nodes = 2 * len(joins) + 1
    _number_nodes(joins, np.arange(nodes), np.ones(nodes), merges)
    return merges


@kernel
def _number_nodes(
    joins: np.ndarray, tops: np.ndarray, sizes: np.ndarray, merges: np.ndarray
) -> None:
    for step in range(len(joins)):
        node = len(joins) + 1 + step
        for side in range(2):
            child = int(joins[step, side])
            while tops[child] != child:
                tops[child] = tops[tops[child]]
                child = tops[child]
            tops[child] = node
            merges[step, side] = child
        left, right = int(merges[step, 0]), int(merges[step, 1])
        sizes[node] = sizes[left] + sizes[right]
        merges[step, 0], merges[step, 1] = min(left, right), max(left, right)
        merges[step, 2], merges[step, 3] = joins[step, 2], sizes[node]
