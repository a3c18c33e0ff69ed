"""All pairwise distances, in float64, by matrix product where that is both faster and safe."""

from collections.abc import Callable

import numpy as np

from topictree.routing.progress import Progress
from topictree.routing.vectors.compiled import kernel, summing_kernel
from topictree.routing.vectors.tiles import for_each_tile, upper_tiles

# BLAS is faster on large tiles, but those on the diagonal do their work twice, so a side is about
# an eighth of the rows, within these bounds. Neither is a power of two, at which the cells of a
# column would all compete for the same few lines of the cache.
TILE_SIDES = (136, 520)
# Up to this width, or this many multiplications, subtracting coordinates is as fast as a product.
DIRECT_WIDTH = 8
DIRECT_WORK = 200_000
# A squared distance below this share of the squared norms has lost too many digits to
# cancellation, and is computed again by subtraction.
CANCELLATION = 1e-3
# Distances from products are rounded to 36 bits. The bits beyond vary with the BLAS library and
# with a pair's place in its tile, and would otherwise decide ties.
SPLITTER = 2.0**17 + 1


def square_distances(
    coordinates: np.ndarray, metric: str, dtype: type, progress: Progress
) -> np.ndarray:
    """The symmetric (n, n) matrix."""
    matrix: np.ndarray = np.empty((len(coordinates),) * 2, dtype)

    def keep(tile: np.ndarray, rows: slice, columns: slice) -> None:
        _mirror(tile, rows.start, columns.start, matrix)

    _each_distance_tile(coordinates, metric, keep, progress)
    return matrix


def condensed_distances(coordinates: np.ndarray, metric: str, progress: Progress) -> np.ndarray:
    """The upper triangle, as `scipy.spatial.distance.pdist` lays it out."""
    count = len(coordinates)
    condensed = np.empty(count * (count - 1) // 2)

    def keep(tile: np.ndarray, rows: slice, columns: slice) -> None:
        _condense(tile, rows.start, columns.start, count, condensed)

    _each_distance_tile(coordinates, metric, keep, progress)
    return condensed


def _each_distance_tile(
    coordinates: np.ndarray,
    metric: str,
    keep: Callable[[np.ndarray, slice, slice], None],
    progress: Progress,
) -> None:
    count, width = coordinates.shape
    direct = metric == "manhattan" or width <= DIRECT_WIDTH or count**2 * width <= DIRECT_WORK
    norms = np.einsum("ij,ij->i", coordinates, coordinates)

    def measure(rows: slice, columns: slice) -> None:
        a, b = coordinates[rows], coordinates[columns]
        if direct:
            tile = np.zeros((len(a), len(b)))
            _subtract(a, np.ascontiguousarray(b.T), metric == "manhattan", tile)
        else:
            tile = a @ b.T
            _squares_from_dots(a, b, norms[rows], norms[columns], tile)
        if metric == "euclidean":
            np.sqrt(tile, out=tile)
        elif metric == "cosine":
            tile /= 2
        keep(tile, rows, columns)

    tiles = upper_tiles(count, int(np.clip(count // 128 * 16 + 8, *TILE_SIDES)))
    for_each_tile(measure, tiles, lambda done: progress("distances", done, len(tiles)))


@kernel
def _subtract(a: np.ndarray, b_axes: np.ndarray, manhattan: bool, tile: np.ndarray) -> None:
    """Add up absolute or squared differences, in the order of the axes, as SciPy does."""
    # These many rows of the tile stay in the first-level cache while the axes pass by.
    for first in range(0, len(a), 8):
        for axis in range(len(b_axes)):
            theirs = b_axes[axis]
            for i in range(first, min(first + 8, len(a))):
                own, line = a[i, axis], tile[i]
                for j in range(len(line)):
                    gap = own - theirs[j]
                    line[j] += abs(gap) if manhattan else gap * gap


@kernel
def _squares_from_dots(
    a: np.ndarray, b: np.ndarray, a_norms: np.ndarray, b_norms: np.ndarray, tile: np.ndarray
) -> None:
    for i in range(len(a)):
        line, norm = tile[i], a_norms[i]
        doubtful = 0
        for j in range(len(line)):
            line[j] = norm + b_norms[j] - 2 * line[j]
            doubtful += line[j] < CANCELLATION * (norm + b_norms[j])
        if doubtful:
            for j in range(len(line)):
                if line[j] < CANCELLATION * (norm + b_norms[j]):
                    line[j] = _squared_distance(a[i], b[j])
        for j in range(len(line)):
            spread = line[j] * SPLITTER
            line[j] = spread - (spread - line[j])


@summing_kernel
def _squared_distance(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for axis in range(len(a)):
        total += (a[axis] - b[axis]) ** 2
    return total


@kernel
def _mirror(tile: np.ndarray, top: int, left: int, matrix: np.ndarray) -> None:
    """Write a tile and its transpose. On the diagonal, its upper triangle serves for both."""
    for i in range(len(tile)):
        source, target = tile[i], matrix[top + i, left:]
        for j in range(len(source)):
            target[j] = source[j]
    for j in range(tile.shape[1]):
        target = matrix[left + j, top:]
        for i in range(j if top == left else len(tile)):
            target[i] = tile[i, j]


@kernel
def _condense(tile: np.ndarray, top: int, left: int, count: int, condensed: np.ndarray) -> None:
    for i in range(len(tile)):
        row = top + i
        first = max(row + 1 - left, 0)
        source = tile[i, first:]
        target = condensed[row * (2 * count - row - 3) // 2 - 1 + left + first :]
        for j in range(len(source)):
            target[j] = source[j]
