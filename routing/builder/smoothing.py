"""Pull each document towards its neighbours, so that linking follows subjects and not phrasing."""

import numpy as np
from scipy.sparse import csr_array

from topictree.routing.progress import Progress, silent
from topictree.routing.vectors.geometry import main_axes, unit
from topictree.routing.vectors.neighbours import nearest

NEIGHBOURS = 15
ROUNDS = 3
# Neighbours are sought along this many principal axes. The rest cost time and hold mostly noise.
PRINCIPAL_AXES = 128
# A subject with fewer members than NEIGHBOURS fills its lists with strangers. They give themselves
# away by a cosine under this share of the nearest neighbour's, and are left out.
STRANGER = 0.5


def principal(points: np.ndarray) -> np.ndarray:
    """Unit rows along the points' main axes."""
    if points.shape[1] <= PRINCIPAL_AXES:
        return points
    return unit(points @ main_axes(points)[1][:PRINCIPAL_AXES].T)


def neighbour_graph(
    points: np.ndarray, leaf_count: int | None = None, progress: Progress = silent
) -> csr_array:
    """Symmetric and unweighted. Small corpora and small leaves get fewer neighbours."""
    fitting = min(0.5 * len(points) ** 0.5, len(points) / (2 * (leaf_count or 1)))
    found, cosines = nearest(points, min(NEIGHBOURS, int(fitting)), progress)
    rows, ranks = np.nonzero(cosines >= np.minimum(cosines[:, :1], STRANGER * cosines[:, :1]))
    edges = (np.ones(len(rows), np.float32), (rows, found[rows, ranks]))
    graph = csr_array(edges, shape=(len(points), len(points)))
    return graph.maximum(graph.T)


def smooth(points: np.ndarray, graph: csr_array | None = None) -> np.ndarray:
    graph = neighbour_graph(points) if graph is None else graph
    for _ in range(ROUNDS):
        points = unit(points + graph @ points)
    return points
