"""Spherical k-means, which mends the borders that merging fixed too early."""

import numpy as np

from topictree.routing.vectors.geometry import chunks, leaf_centroids, on_grid
from topictree.routing.vectors.products import product

# Nearly all the gain comes in the first few rounds.
ROUNDS = 5


def nearest_centroids(points: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    grid = on_grid(centroids)
    return np.concatenate(
        [product(on_grid(points[rows]), grid).argmax(axis=1) for rows in chunks(len(points), 512)]
    )


def refine(points: np.ndarray, groups: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Move points to their nearest group's centroid. No group is emptied."""
    count = groups.max() + 1
    for _ in range(ROUNDS):
        moved = nearest_centroids(points, leaf_centroids(points, groups, count, weights))
        while (emptied := np.bincount(moved, minlength=count) == 0).any():
            moved[emptied[groups]] = groups[emptied[groups]]
        if np.array_equal(moved, groups):
            break
        groups = moved
    return groups
