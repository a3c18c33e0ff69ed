"""Exact nearest neighbours by cosine."""

import numpy as np

from topictree.routing.progress import Progress, silent
from topictree.routing.vectors.compiled import kernel
from topictree.routing.vectors.geometry import GRID, chunks, on_grid
from topictree.routing.vectors.products import product

# A tile of this many rows and columns is scanned while it is still in cache.
_TILE = 1024


def nearest(
    points: np.ndarray, count: int, progress: Progress = silent
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's `count` nearest other points and their cosines, nearest first.

    Half of a full product, and memory linear in the points.
    """
    grid = on_grid(points)
    count = min(count, len(points) - 1)
    found = np.zeros((len(points), count), np.int32)
    cosines = np.full(found.shape, -np.inf, np.float32)
    floors = np.full(len(points), -np.inf, np.float32)
    tiles = list(chunks(len(points), _TILE)) if count else []
    for place, rows in enumerate(tiles):
        for columns in tiles[: place + 1]:
            tile = product(grid[rows], grid[columns].copy() if rows == columns else grid[columns])
            _offer(tile, rows.start, columns.start, found, cosines, floors)
        progress("neighbours", (place + 1) ** 2, len(tiles) ** 2)
    return found, cosines * np.float32(GRID**-2)


@kernel
def _offer(
    tile: np.ndarray,
    first_row: int,
    first_column: int,
    found: np.ndarray,
    cosines: np.ndarray,
    floors: np.ndarray,
) -> None:
    """Offer each pair below the diagonal to both of its points. `floors` is each one's worst."""
    for offset in range(len(tile)):
        row = first_row + offset
        values = tile[offset, : row - first_column]
        column_floors = floors[first_column : first_column + len(values)]
        for start in range(0, len(values), 64):
            # Few pairs get in, so a branch-free look at a run of them comes first.
            run, run_floors = values[start : start + 64], column_floors[start : start + 64]
            floor, hits = floors[row], np.int32(0)
            for place in range(len(run)):
                hits |= np.int32(run[place] > min(floor, run_floors[place]))
            if not hits:
                continue
            for place in range(len(run)):
                column = first_column + start + place
                if run[place] > floors[row]:
                    floors[row] = _insert(found[row], cosines[row], column, run[place])
                if run[place] > floors[column]:
                    floors[column] = _insert(found[column], cosines[column], row, run[place])


@kernel
def _insert(found: np.ndarray, cosines: np.ndarray, point: int, cosine: float) -> float:
    place = len(found) - 1
    while place and cosines[place - 1] < cosine:
        found[place], cosines[place] = found[place - 1], cosines[place - 1]
        place -= 1
    found[place], cosines[place] = point, cosine
    return cosines[-1]
