"""Top-down bisection: each cluster is cut across its principal axis, then refined by 2-means.

A node's height is the root of twice its sum of squares. That is the distance for a pair, as in
Ward, and never falls from child to parent.
"""

import numpy as np

from topictree.routing.progress import Progress
from topictree.routing.vectors.compiled import kernel, summing_kernel

# The axis only starts 2-means off, so a rough one will do.
POWER_STEPS = 4
# Later steps move a few borderline points and barely change the sum of squares.
LLOYD_STEPS = 12
SPLITS_PER_REPORT = 2000


def divisive_joins(coordinates: np.ndarray, weights: np.ndarray, progress: Progress) -> np.ndarray:
    """Joins (a row of each side, and the height) by rising height."""
    count = len(coordinates)
    order = np.arange(count)
    # Each cluster that needs a split is a run of `order`. They queue here, parents first.
    runs = np.zeros((count, 2), np.int64)
    runs[0, 1] = count
    joins = np.full((count, 3), np.inf)
    queued = 1
    for done in range(0, count - 1, SPLITS_PER_REPORT):
        progress("link", done, count - 1)
        stop = min(done + SPLITS_PER_REPORT, count - 1)
        queued = _split_runs(coordinates, weights, order, runs, joins, done, stop, queued)
    joins = joins[:-1][::-1]
    return joins[np.argsort(joins[:, 2], kind="stable")]


@kernel
def _split_runs(
    coordinates: np.ndarray,
    weights: np.ndarray,
    order: np.ndarray,
    runs: np.ndarray,
    joins: np.ndarray,
    done: int,
    stop: int,
    queued: int,
) -> int:
    """Until a run is split, its join holds its parent's height, to cap any rounding."""
    scratch = np.empty((4, coordinates.shape[1]))
    sides = np.empty(len(order), np.int64)
    for step in range(done, stop):
        start, end = runs[step, 0], runs[step, 1]
        rows = order[start:end]
        squares = _bisect(coordinates, weights, rows, sides, scratch)
        middle = start
        for place in range(len(rows)):
            if sides[rows[place]] == 0:
                order[middle], rows[place] = rows[place], order[middle]
                middle += 1
        if not start < middle < end:
            middle = (start + end) // 2
        height = min(np.sqrt(2 * squares), joins[step, 2])
        joins[step, 0], joins[step, 1], joins[step, 2] = order[start], order[middle], height
        for first, last in ((start, middle), (middle, end)):
            if last - first > 1:
                runs[queued, 0], runs[queued, 1], joins[queued, 2] = first, last, height
                queued += 1
    return queued


@summing_kernel
def _bisect(
    coordinates: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    sides: np.ndarray,
    scratch: np.ndarray,
) -> float:
    """Set `sides` to 0 or 1 for these rows, and return their sum of squares."""
    mean, normal, moment = scratch[0], scratch[1], scratch[2]
    axes = range(len(mean))
    total = 0.0
    for axis in axes:
        mean[axis] = 0
    for row in rows:
        total += weights[row]
        share = weights[row] / total
        for axis in axes:
            mean[axis] += (coordinates[row, axis] - mean[axis]) * share
        sides[row] = 0

    squares, reach, farthest = 0.0, 0.0, rows[0]
    for row in rows:
        square = 0.0
        for axis in axes:
            square += (coordinates[row, axis] - mean[axis]) ** 2
        squares += weights[row] * square
        if square > reach:
            reach, farthest = square, row
    for axis in axes:
        moment[axis] = coordinates[farthest, axis] - mean[axis]

    # Both kinds of step project the rows on a normal and sum a moment, which is the next normal.
    threshold = 0.0
    for step in range(POWER_STEPS + LLOYD_STEPS):
        length = 0.0
        for axis in axes:
            length += moment[axis] ** 2
        length = np.sqrt(length)
        if length == 0:
            break
        for axis in axes:
            normal[axis], moment[axis] = moment[axis] / length, 0
        threshold *= length
        moved, beyond = 0, 0.0
        for row in rows:
            along = 0.0
            for axis in axes:
                along += (coordinates[row, axis] - mean[axis]) * normal[axis]
            pull = weights[row] * along
            if step >= POWER_STEPS:
                side = 1 if along > threshold else 0
                moved += side != sides[row]
                sides[row], pull = side, weights[row] * side
                beyond += pull
            if pull != 0:
                for axis in axes:
                    moment[axis] += pull * (coordinates[row, axis] - mean[axis])
        if step >= POWER_STEPS:
            if moved == 0 or beyond == total:
                break
            # The two means lie along the moment, on either side of the whole mean.
            threshold = (1 / beyond - 1 / (total - beyond)) / 2
    return squares
