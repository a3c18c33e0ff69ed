"""Arithmetic on unit vectors that gives the same bits for any batch, thread count or BLAS."""

import threading
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from topictree.routing.vectors.products import product
from topictree.routing.vectors.tiles import for_each_tile

# Unit vectors scaled by this and rounded have whole-number products whose every partial sum stays
# under 2**24, so float32 adds them exactly in any order. Rounding moves a cosine by about 1e-4.
GRID = 4000.0

# Rows handled at once: large enough for BLAS, small enough to stay near the processor's cache.
CHUNK_ROWS = 2048


def unit(rows: np.ndarray, length: float = 1.0) -> np.ndarray:
    """Each row scaled to `length`, as float32. A zero row stays zero."""
    rows = np.ascontiguousarray(rows, dtype=np.float32)
    norms = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return rows * (np.float32(length) / np.maximum(norms, np.float32(1e-30)))[:, None]


def faults_in(vectors: np.ndarray) -> dict[int, str]:
    """Why some float32 rows have no direction, by position. Each reason follows "has"."""
    squares = np.einsum("ij,ij->i", vectors, vectors)
    return {
        row: "a vector with NaN, infinity or a number that is too large"
        if squares[row]
        else "a vector of zeros"
        for row in np.flatnonzero(~np.isfinite(squares) | (squares == 0)).tolist()
    }


def on_grid(rows: np.ndarray) -> np.ndarray:
    """The rows' directions as whole numbers. Products of these are exact, in units of GRID²."""
    scaled = unit(rows, GRID)
    return np.rint(scaled, out=scaled)


def similarities(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The cosine of each row of `first` with each row of `second`."""
    cosines = product(on_grid(first), on_grid(second))
    cosines *= np.float32(GRID**-2)
    return cosines


def main_axes(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sums of squares along the points' principal axes, largest first, and the axes as rows.

    With fewer points than dimensions, there are only as many axes as points.
    """
    if len(points) < points.shape[1]:
        _, lengths, axes = np.linalg.svd(points, full_matrices=False)
        return lengths**2, axes
    squares, axes = np.linalg.eigh(points.T @ points)
    return np.maximum(squares[::-1], 0), np.ascontiguousarray(axes.T[::-1])


def group_sums(
    points: np.ndarray, groups: np.ndarray, count: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """(count, width): the sum of the points in each group, added in row order."""
    from scipy.sparse import csr_array

    values = np.ones(len(groups), np.float32) if weights is None else weights.astype(np.float32)
    members = csr_array((values, (groups, np.arange(len(groups)))), shape=(count, len(groups)))
    return np.asarray(members @ points)


def group_means(points: np.ndarray, groups: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean of each group's points. No group is empty."""
    totals = np.bincount(groups, weights).astype(np.float32)
    return group_sums(points, groups, len(totals), weights) / totals[:, None]


def members_of(groups: np.ndarray, count: int) -> list[np.ndarray]:
    """The rows in each group, ascending."""
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.cumsum(np.bincount(groups, minlength=count))[:-1])


def chunks(count: int, size: int = CHUNK_ROWS) -> Iterator[slice]:
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def take(vectors: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Some rows of a corpus's vectors as unit vectors. A memory map is read front to back."""
    order = np.argsort(rows)
    taken = np.empty((len(rows), vectors.shape[1]), np.float32)
    for chunk in chunks(len(rows)):
        taken[order[chunk]] = unit(vectors[rows[order[chunk]]])
    return taken


def for_each_run(work: Callable[[slice], None], runs: Iterable[slice], width: int) -> None:
    """Call `work` on each run of rows of this width, in any order. It must start no pass itself.

    BLAS alone spreads only products over the cores, and scaling the rows takes longer than those.
    """
    if threading.current_thread() is threading.main_thread():
        tiles = [(rows, slice(0, width)) for rows in runs]
        for_each_tile(lambda rows, _: work(rows), tiles, lambda _: None)
    else:
        # Other threads, such as a Dask worker's, have the other cores.
        for rows in runs:
            work(rows)


def leaf_centroids(
    points: np.ndarray, leaves: np.ndarray, count: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """The direction of each leaf's mean. A leaf with no points gets a zero row."""
    return unit(group_sums(points, leaves, count, weights))
