"""The adaptive cut of Boucherie, Ahn and Lehmann (2026): each branch at its own height.

The paper samples cuts. A sum of per-cluster scores needs no sampling, so this finds the best.
"""

import numpy as np
from numpy.typing import ArrayLike

from topictree.routing.errors import InvalidInput
from topictree.routing.hierarchy.cuts import best_nodes, flat_labels
from topictree.routing.hierarchy.merges import checked_merges, children, node_sums
from topictree.routing.hierarchy.points import Points, checked_vectors, checked_weights

# Each cluster's variance is drawn towards that of all the data, as if by this many more rows.
# Without it a few near-duplicates would make an infinitely good cluster.
PRIOR_ROWS = 0.1


def adaptive_cut(
    merges: ArrayLike,
    vectors: ArrayLike | None = None,
    *,
    scores: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> np.ndarray:
    """Labels, as from `cut`, for the cut whose clusters' scores have the greatest sum.

    Give `scores`, one for each of the 2n - 1 nodes, or the `vectors` to use `gaussian_scores`.
    """
    matrix = checked_merges(merges)
    if vectors is not None and scores is None:
        return flat_labels(matrix, best_nodes(matrix, gaussian_scores(matrix, vectors, weights)))
    if vectors is not None or scores is None:
        raise InvalidInput("The adaptive cut needs either the vectors or a score for each node.")
    given, nodes = np.asarray(scores), 2 * len(matrix) + 1
    if given.shape != (nodes,) or given.dtype.kind not in "iuf" or not (given < np.inf).all():
        raise InvalidInput(f"The scores must be {nodes:,} numbers, one for each node.")
    return flat_labels(matrix, best_nodes(matrix, given))


def gaussian_scores(
    merges: np.ndarray, vectors: ArrayLike, weights: ArrayLike | None = None
) -> np.ndarray:
    """Each node's term in the BIC of a mixture with one spherical Gaussian for each cluster."""
    points = Points.of(checked_vectors(vectors)).coordinates
    count, width = points.shape
    if count != len(merges) + 1:
        raise InvalidInput(f"The dendrogram has {len(merges) + 1:,} rows, the vectors {count:,}.")
    row_weights = checked_weights(weights, count)
    row_weights /= min(row_weights.min(), 1)
    sizes = node_sums(merges, row_weights)
    variances = _sums_of_squares(merges, points, sizes) / width
    overall = variances[-1] / sizes[-1] or 1.0
    variances = (variances / overall + PRIOR_ROWS) / (sizes - 1 + PRIOR_ROWS)
    parameters = width + 2
    return sizes * (np.log(sizes) - width / 2 * np.log(variances)) - parameters / 2 * np.log(
        sizes[-1]
    )


def _sums_of_squares(merges: np.ndarray, centroids: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Each node's, about its own mean. Overwrites the points with centroids, to save memory."""
    squares = np.zeros(len(sizes))
    rows = list(range(len(centroids)))
    for node, (left, right) in enumerate(children(merges).tolist(), len(centroids)):
        rows.append(rows[left])
        gap = centroids[rows[right]] - centroids[rows[left]]
        share = sizes[right] / sizes[node]
        centroids[rows[left]] += share * gap
        squares[node] = squares[left] + squares[right] + sizes[left] * share * (gap @ gap)
    return squares
