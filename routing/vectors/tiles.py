"""Working through a symmetric matrix in cache-sized tiles, on every core."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import combinations

from threadpoolctl import ThreadpoolController

Tile = tuple[slice, slice]

# With fewer cells than this to work on, a thread costs more to start than it saves.
CELLS_PER_THREAD = 250_000

# The BLAS thread count belongs to the process, so callers take turns at lowering it.
_TURN = threading.RLock()


def blocks(start: int, stop: int, side: int) -> list[slice]:
    return [slice(first, min(first + side, stop)) for first in range(start, stop, side)]


def upper_tiles(count: int, side: int) -> list[Tile]:
    """The diagonal, then each diagonal above it, so that successive tiles share few rows."""
    sides = blocks(0, count, side)
    above = sorted(combinations(sides, 2), key=lambda tile: tile[1].start - tile[0].start)
    return [*((block, block) for block in sides), *above]


def for_each_tile(
    work: Callable[[slice, slice], None], tiles: Sequence[Tile], advance: Callable[[int], None]
) -> None:
    """Run `work` on as many threads as BLAS would use, each with single-threaded BLAS.

    A tile is then read by the core that made it, while it is still in that core's cache.
    `advance` is called on this thread with the number of tiles done; if it raises, work stops.
    """
    waiting = iter(list(enumerate(tiles)))

    def drain(report: Callable[[int], None]) -> None:
        try:
            for done, tile in waiting:
                report(done)
                work(*tile)
        finally:
            list(waiting)  # After a failure, this leaves the other threads nothing to take.

    cells = sum(
        (rows.stop - rows.start) * (columns.stop - columns.start) for rows, columns in tiles
    )
    with _TURN:
        allowed = max((library.num_threads for library in _blas().lib_controllers), default=1)
        threads = min(allowed, len(tiles), cells // CELLS_PER_THREAD)
        # The pool starts a thread only when it is given work.
        with _blas().limit(limits=1), ThreadPoolExecutor(allowed) as pool:
            others = [pool.submit(drain, lambda _: None) for _ in range(threads - 1)]
            drain(advance)
        for other in others:
            other.result()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
