"""Identical rows, which merge first, at height 0, and then act as one heavier row."""

from collections.abc import Callable

import numpy as np

from topictree.routing.hierarchy.compiled import kernel


def link_distinct(
    coordinates: np.ndarray,
    weights: np.ndarray,
    link: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> np.ndarray:
    """Join the twins, then `link(distinct rows, their total weights)`. Reorders `coordinates`.

    Takes and gives joins: a row of each side, and the height.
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
