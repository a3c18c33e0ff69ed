"""Every linkage, behind one function that returns SciPy's matrix."""

import numpy as np
from numpy.typing import ArrayLike

from topictree.routing.hierarchy.methods import check_method
from topictree.routing.hierarchy.points import Points, checked_vectors, checked_weights
from topictree.routing.progress import Progress, silent

CLASSICS = ("single", "complete", "average", "centroid")


def linkage(
    vectors: ArrayLike,
    method: str = "ward",
    metric: str = "euclidean",
    *,
    weights: ArrayLike | None = None,
    progress: Progress = silent,
) -> np.ndarray:
    """Cluster the rows of `vectors` into SciPy's (n - 1, 4) linkage matrix, in merge order.

    A row of weight w acts as w identical rows, except in average and centroid linkage, where each
    row counts once. The matrix's last column always counts rows.

    Ward and divisive linkage need linear memory. The others need 4 n² to 8 n² bytes, and raise
    InvalidInput before they start if that is not free.
    """
    check_method(method, metric)
    table = checked_vectors(vectors)
    sizes = checked_weights(weights, len(table))
    points = Points.of(table, metric)
    if len(points) == 1:
        return np.empty((0, 4))
    if method in CLASSICS:
        merges = _classic_merges(points, method, progress)
    else:
        merges = _own_merges(points, sizes, method, progress)
    merges[:, 2] *= points.unit
    return merges


# Kernels are imported late, so that importing the library, or routing, loads no numba.


def _classic_merges(points: Points, method: str, progress: Progress) -> np.ndarray:
    from scipy.cluster import hierarchy

    from topictree.routing.hierarchy.distances import condensed_distances
    from topictree.routing.hierarchy.memory import require_memory

    # SciPy works on a copy of the distances, except in single linkage.
    require_memory((4 if method == "single" else 8) * len(points) ** 2, method, len(points))
    distances = condensed_distances(points.coordinates, points.metric, progress)
    progress("link")
    return hierarchy.linkage(distances, method)


def _own_merges(points: Points, sizes: np.ndarray, method: str, progress: Progress) -> np.ndarray:
    from topictree.routing.hierarchy.chamfer import chamfer_joins
    from topictree.routing.hierarchy.divisive import divisive_joins
    from topictree.routing.hierarchy.joins import link_distinct, merges_from_joins
    from topictree.routing.hierarchy.ward import ward_joins

    def link(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        if method == "ward":
            return ward_joins(rows, weights, progress)
        if method == "divisive":
            return divisive_joins(rows, weights, progress)
        return chamfer_joins(rows, weights, method, points.metric, progress)

    return merges_from_joins(link_distinct(points.coordinates, sizes, link))
