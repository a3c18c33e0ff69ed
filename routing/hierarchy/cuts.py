"""Cutting a dendrogram into flat clusters."""

from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from topictree.routing.errors import InvalidInput
from topictree.routing.hierarchy.merges import (
    Layout,
    checked_merges,
    children,
    parents,
    peak_heights,
)


def cut(
    merges: ArrayLike, *, clusters: int | None = None, height: float | None = None
) -> np.ndarray:
    """Label the rows 0 to k - 1, in order of first appearance.

    `clusters` undoes the last merges until there are exactly that many. `height` keeps each
    cluster that holds no merge above it. With neither, the cut falls in the widest gap between
    merge heights. All three give a true partition where heights invert.
    """
    matrix = checked_merges(merges)
    return flat_labels(matrix, cut_nodes(matrix, clusters=clusters, height=height))


def cut_nodes(
    merges: np.ndarray, *, clusters: int | None = None, height: float | None = None
) -> np.ndarray:
    """The nodes, in rising order, that `cut` makes its clusters."""
    count = len(merges) + 1
    if clusters is not None and height is not None:
        raise InvalidInput("Cut by a number of clusters or by a height, not by both.")
    if clusters is not None:
        if not isinstance(clusters, Integral) or not 1 <= clusters <= count:
            raise InvalidInput(f"{count:,} rows make from 1 to {count:,} clusters, not {clusters}.")
        return _frontier(merges, np.arange(2 * count - 1) < 2 * count - clusters)
    if height is not None and not (isinstance(height, Real) and height >= 0):
        raise InvalidInput(f"The height of a cut is a number, 0 or more, not {height!r}.")
    peaks = peak_heights(merges)
    return _frontier(
        merges, peaks <= (below_widest_gap(peaks[count:]) if height is None else height)
    )


def best_nodes(merges: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The cut with the greatest sum of node scores. Of equally good cuts, the coarsest."""
    count = len(merges) + 1
    best, whole = scores.tolist(), [True] * len(scores)
    pairs = list(enumerate(children(merges).tolist(), count))
    for node, (left, right) in pairs:
        if best[left] + best[right] > best[node]:
            best[node], whole[node] = best[left] + best[right], False
    for node, (left, right) in reversed(pairs):
        if whole[node]:
            whole[left] = whole[right] = True
    return _frontier(merges, np.array(whole))


def node_labels(merges: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """Label i for the rows under `nodes[i]`. The nodes must cover each row once."""
    layout = Layout.of(merges)
    ranks = np.argsort(layout.starts[nodes])
    labels = np.empty_like(layout.order)
    labels[layout.order] = np.repeat(ranks, layout.sizes[nodes][ranks])
    return labels


def flat_labels(merges: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """Like `node_labels`, but numbered in order of first appearance."""
    labels = node_labels(merges, nodes)
    first_rows = np.unique(labels, return_index=True)[1]
    return np.argsort(np.argsort(first_rows))[labels]


def _frontier(merges: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """The highest of the nodes that are kept whole."""
    return np.flatnonzero(whole & ~np.append(whole, False)[parents(merges)])


def below_widest_gap(heights: np.ndarray) -> float:
    """Of equally wide gaps, the highest. With no gap at all, everything is one cluster."""
    if len(heights) < 2:
        return np.inf
    falling = np.sort(heights)[::-1]
    return falling[np.argmax(falling[:-1] - falling[1:]) + 1]
