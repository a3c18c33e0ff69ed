"""Several linkages of the same vectors, measured alike."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from topictree.routing.errors import InvalidInput
from topictree.routing.hierarchy.adaptive import adaptive_cut
from topictree.routing.hierarchy.balance import balancedness, tree_balance, tree_height
from topictree.routing.hierarchy.cuts import cut
from topictree.routing.hierarchy.linkage import linkage
from topictree.routing.hierarchy.merges import inversions
from topictree.routing.hierarchy.quality import (
    adjusted_rand,
    dendrogram_purity,
    mutual_information,
    silhouette,
)
from topictree.routing.progress import Progress, silent

# Rows enough to reach, and so compile or load, the kernels before the clock starts.
WARM_UP_ROWS = 200


@dataclass(frozen=True)
class LinkageScores:
    """A score is None where it is not defined, or needs labels that were not given."""

    linkage: str
    balancedness: float | None
    tree_balance: float | None
    height: int
    inversions: int
    largest_share: float
    silhouette: float | None
    seconds: float
    ari: float | None
    nmi: float | None
    purity: float | None


@dataclass(frozen=True)
class Comparison:
    clusters: int
    scores: list[LinkageScores]
    merges: dict[str, np.ndarray]


def compare_linkages(
    vectors: np.ndarray,
    methods: Sequence[str],
    metric: str = "euclidean",
    *,
    clusters: int | None = None,
    truth: Sequence[object] | None = None,
    progress: Progress = silent,
) -> Comparison:
    """Cut every tree into `clusters`: by default as many as there are labels, or else as many as
    the adaptive cut finds in Ward's tree. A label of None leaves its row out of the label scores.
    """
    if len(vectors) < 2:
        raise InvalidInput("Comparing linkages takes at least two documents.")
    labels = np.array([None] * len(vectors) if truth is None else truth, dtype=object)
    known = np.array([label is not None for label in labels])
    if clusters is None and known.any():
        clusters = len(set(labels[known]))
    elif clusters is None:
        clusters = max(int(adaptive_cut(linkage(vectors), vectors).max()) + 1, 2)

    trees, scores = {}, []
    for number, method in enumerate(methods):
        progress("compare", number, len(methods))
        linkage(vectors[:WARM_UP_ROWS], method, metric)
        start = time.perf_counter()
        merges = trees[method] = linkage(vectors, method, metric)
        seconds = time.perf_counter() - start
        found = cut(merges, clusters=clusters)
        scores.append(
            LinkageScores(
                method,
                _defined(balancedness(merges)),
                _defined(tree_balance(merges, normalised=True)),
                tree_height(merges),
                len(inversions(merges)),
                float(np.bincount(found).max() / len(found)),
                _defined(silhouette(vectors, found, metric)),
                seconds,
                adjusted_rand(found[known], labels[known]) if known.any() else None,
                mutual_information(found[known], labels[known]) if known.any() else None,
                _purity(merges, labels),
            )
        )
    return Comparison(clusters, scores, trees)


def _purity(merges: np.ndarray, labels: np.ndarray) -> float | None:
    """An unlabelled row gets a label of its own, so it is in no pair."""
    own = [object() if label is None else label for label in labels]
    return _defined(dendrogram_purity(merges, np.array(own)))


def _defined(score: float) -> float | None:
    return None if np.isnan(score) else score
