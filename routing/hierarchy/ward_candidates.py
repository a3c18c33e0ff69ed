"""Ward's search: each cluster's few likeliest partners, by float32 matrix products.

Every cost found here is a proven lower bound, rounding included. Nothing is decided on them.
"""

import threading
from collections.abc import Callable

import numpy as np

from topictree.routing.vectors.compiled import kernel, summing_kernel
from topictree.routing.vectors.products import has_gpu, product
from topictree.routing.vectors.tiles import blocks, for_each_tile, upper_tiles

# Small enough that a tile stays in cache, large enough that BLAS spends little on packing.
CPU_TILE = 640
GPU_TILE = 4096
FLOAT32_ROUNDING = 2.0**-24
# Covers what underflows in float32, beside coordinates that are at most 2.
UNDERFLOW = 1e-30
# Keeps quotients finite where weights differ absurdly. Raising an inverse only lowers a bound.
LEAST_INVERSE = 1e-20


def find_candidates(
    centroids: np.ndarray,
    sizes: np.ndarray,
    clusters: np.ndarray,
    seekers: int,
    length: int,
    advance: Callable[[int, int], None],
) -> tuple[np.ndarray, np.ndarray]:
    """For the first `seekers` of `clusters`: the `length` cheapest partners and rising bounds.

    A cluster left off a list costs at least the list's last bound. A pair of seekers is
    multiplied once, for both.
    """
    count, width = len(clusters), centroids.shape[1]
    points = np.empty((count, width), np.float32)
    norms = np.empty(count, np.float32)
    # A float32 dot product errs by at most width roundings; the few operations round it, by less
    # than 16 more.
    _narrow(centroids, clusters, 1 - (width + 16) * FLOAT32_ROUNDING, points, norms)
    lightest = sizes[clusters].min()
    inverses = np.maximum(lightest / sizes[clusters], LEAST_INVERSE).astype(np.float32)
    limits = np.full(count, -np.inf, np.float32)
    limits[:seekers] = np.inf
    partners = np.zeros((seekers, length), np.int32)
    bounds = np.full((seekers, length), np.inf, np.float32)

    side = GPU_TILE if seekers > GPU_TILE and has_gpu() else CPU_TILE
    tiles = upper_tiles(seekers, side)
    tiles += [(a, b) for b in blocks(seekers, count, side) for a in blocks(0, seekers, side)]
    locks = {block.start: threading.RLock() for tile in tiles for block in tile}

    def search(rows: slice, columns: slice) -> None:
        dots = product(points[rows], points[columns])
        flags = np.zeros(side, np.uint8)
        with locks[rows.start], locks[columns.start]:
            _sift(dots, rows.start, columns.start, norms, inverses, limits, partners, bounds, flags)

    for_each_tile(search, tiles, lambda done: advance(done, len(tiles)))
    margin = lightest * (1 - 16 * FLOAT32_ROUNDING)
    return clusters[partners], np.maximum(bounds, 0, dtype=np.float64) * margin


@summing_kernel
def _narrow(
    centroids: np.ndarray,
    clusters: np.ndarray,
    shrink: float,
    points: np.ndarray,
    norms: np.ndarray,
) -> None:
    """Copy the centroids to float32, with half their squared norms, less all possible error."""
    for row in range(len(clusters)):
        source, target = centroids[clusters[row]], points[row]
        norm = 0.0
        for axis in range(len(source)):
            target[axis] = source[axis]
            norm += source[axis] * source[axis]
        norms[row] = norm * shrink / 2 - UNDERFLOW


@kernel
def _sift(
    dots: np.ndarray,
    top: int,
    left: int,
    norms: np.ndarray,
    inverses: np.ndarray,
    limits: np.ndarray,
    partners: np.ndarray,
    bounds: np.ndarray,
    flags: np.ndarray,
) -> None:
    """Offer a tile's pairs to the lists of both their ends.

    Very few pairs beat either end's limit, so one branch-free pass flags them, and the flags are
    then read eight at a time.
    """
    words = flags.view(np.uint64)
    width = dots.shape[1]
    their_norms, their_inverses, their_limits = norms[left:], inverses[left:], limits[left:]
    last = bounds.shape[1] - 1
    for offset in range(len(dots)):
        row, line = top + offset, dots[offset]
        norm, inverse, limit = norms[row], inverses[row], limits[row]
        for j in range(width):
            either = limit if limit > their_limits[j] else their_limits[j]
            gap = norm + their_norms[j] - line[j]
            flags[j] = gap + gap < either * (inverse + their_inverses[j])
        first = offset + 1 if top == left else 0
        for word in range(first // 8, (width + 7) // 8):
            if words[word] == 0:
                continue
            for j in range(word * 8, word * 8 + 8):
                if flags[j] == 0 or j < first:
                    continue
                gap = norm + their_norms[j] - line[j]
                bound = (gap + gap) / (inverse + their_inverses[j])
                seeker, partner = row, left + j
                for _ in range(2):
                    if bound < limits[seeker]:
                        place = last
                        while place > 0 and bounds[seeker, place - 1] > bound:
                            bounds[seeker, place] = bounds[seeker, place - 1]
                            partners[seeker, place] = partners[seeker, place - 1]
                            place -= 1
                        bounds[seeker, place], partners[seeker, place] = bound, partner
                        limits[seeker] = bounds[seeker, last]
                    seeker, partner = partner, seeker
