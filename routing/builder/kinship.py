"""Place topics so that related ones lie together. This does for them what smoothing does for
documents.

The constants trade corpora against each other. Pulling less leaves groups ragged, and pulling more
runs neighbouring groups together.
"""

import numpy as np

from topictree.routing.vectors.geometry import chunks, main_axes, similarities, unit

# The variance along each axis is raised to this power. Otherwise the few widest axes, which set one
# large family against all others, hide what tells the rest apart.
KEPT_VARIANCE = 0.25
# Added to each axis's sum of squares, so that an axis of mere noise is not stretched without end.
LEAST_VARIANCE = 0.3
# Two topics are related where their cosine is this many standard deviations above what is usual
# for them. Judged so, a vague topic that resembles many does not draw them all.
RELATED = 0.5
# Each round moves a topic this hard towards its relatives, against 1 for staying.
PULL = 3
ROUNDS = 3
# In fewer dimensions than this, strangers often lie side by side, so the pull fades out.
ROOMY_WIDTH = 32


def drawn_together(means: np.ndarray) -> np.ndarray:
    """Unit rows for two or more topics, from the mean of each one's documents."""
    start = points = _evened(means)
    usual, spread = _usual_cosines(start)
    pull = PULL * min(1, means.shape[1] / ROOMY_WIDTH) ** 2
    for _ in range(ROUNDS):
        towards = np.empty_like(points)
        # The pulls are the same in each round, but keeping them would take quadratic memory.
        for rows in chunks(len(points), 512):
            cosines = similarities(start[rows], start)
            ours = (cosines - usual[rows, None]) / spread[rows, None]
            pulls = np.maximum((ours + (cosines - usual) / spread) / 2 - RELATED, 0)
            np.fill_diagonal(pulls[:, rows], 0)
            towards[rows] = pulls @ points
        points = unit(points + pull * unit(towards))
    return points


def _evened(means: np.ndarray) -> np.ndarray:
    points = unit(means - means.mean(axis=0))
    squares, axes = main_axes(points)
    return unit(points @ axes.T * (squares + LEAST_VARIANCE) ** ((KEPT_VARIANCE - 1) / 2))


def _usual_cosines(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and standard deviation of each unit row's cosines to the others."""
    points, others = points.astype(np.float64), len(points) - 1
    means = (points @ points.sum(axis=0) - 1) / others
    squares = (np.einsum("ij,ij->i", points @ (points.T @ points), points) - 1) / others
    # Among topics that are all equally far apart, rounding is not to pass for kinship.
    spreads = np.sqrt(np.maximum(squares - means**2, 1e-5))
    return means.astype(np.float32), spreads.astype(np.float32)
