"""From joins, which name any row of each side, to SciPy's matrix, which names nodes."""

import numpy as np

from topictree.routing.hierarchy.compiled import kernel


def merges_from_joins(joins: np.ndarray) -> np.ndarray:
    merges = np.empty((len(joins), 4))
    nodes = 2 * len(joins) + 1
    _number_nodes(joins, np.arange(nodes), np.ones(nodes), merges)
    return merges


@kernel
def _number_nodes(
    joins: np.ndarray, tops: np.ndarray, sizes: np.ndarray, merges: np.ndarray
) -> None:
    for step in range(len(joins)):
        node = len(joins) + 1 + step
        for side in range(2):
            child = int(joins[step, side])
            while tops[child] != child:
                tops[child] = tops[tops[child]]
                child = tops[child]
            tops[child] = node
            merges[step, side] = child
        left, right = int(merges[step, 0]), int(merges[step, 1])
        sizes[node] = sizes[left] + sizes[right]
        merges[step, 0], merges[step, 1] = min(left, right), max(left, right)
        merges[step, 2], merges[step, 3] = joins[step, 2], sizes[node]
