"""How good clusters are: by their own geometry, and against known labels."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from topictree.routing.errors import InvalidInput
from topictree.routing.hierarchy.merges import checked_merges, children, node_sizes
from topictree.routing.hierarchy.methods import check_metric
from topictree.routing.hierarchy.points import Points, checked_vectors

# The silhouette is quadratic. This many rows put its standard error near 0.002.
SILHOUETTE_SAMPLE = 5000


def silhouette(
    vectors: ArrayLike,
    labels: ArrayLike,
    metric: str = "euclidean",
    *,
    sample: int | None = SILHOUETTE_SAMPLE,
) -> float:
    """The mean silhouette, of a fixed sample if there are more rows than `sample`.

    NaN unless there are at least two clusters, and fewer clusters than rows.
    """
    from sklearn.metrics import silhouette_score

    check_metric(metric)
    table = checked_vectors(vectors)
    rows = np.random.default_rng(0).permutation(len(table))[:sample]
    codes = _codes(labels, len(table))[rows]
    if not 1 < len(np.unique(codes)) < len(rows):
        return float("nan")
    points = table[rows] if metric == "cosine" else Points.of(table[rows]).coordinates
    return float(silhouette_score(points, codes, metric=metric))


def adjusted_rand(labels: ArrayLike, truth: ArrayLike) -> float:
    from sklearn.metrics import adjusted_rand_score

    codes = _codes(labels)
    return float(adjusted_rand_score(_codes(truth, len(codes)), codes))


def mutual_information(labels: ArrayLike, truth: ArrayLike) -> float:
    """Normalised by the arithmetic mean of the two entropies (NMI)."""
    from sklearn.metrics import normalized_mutual_info_score

    codes = _codes(labels)
    return float(normalized_mutual_info_score(_codes(truth, len(codes)), codes))


def dendrogram_purity(merges: ArrayLike, truth: ArrayLike) -> float:
    """Over all pairs of rows with one label: that label's share of the least cluster with both.

    NaN if no two rows have the same label.
    """
    matrix = checked_merges(merges)
    pairs, purity = 0, 0.0
    for size, shared in zip(matrix[:, 3].tolist(), _shared_labels(matrix, truth), strict=True):
        for a, b in shared:
            pairs += a * b
            purity += a * b * (a + b) / size
    return purity / pairs if pairs else float("nan")


def best_cut_rand(merges: ArrayLike, truth: ArrayLike) -> float:
    """The best adjusted Rand index of a cut into any number of clusters."""
    matrix = checked_merges(merges)
    agreeing = np.cumsum([0.0, *(sum(a * b for a, b in s) for s in _shared_labels(matrix, truth))])
    together = np.cumsum(np.append(0.0, node_sizes(matrix)[children(matrix)].prod(axis=1)))
    expected = together * agreeing[-1] / max(together[-1], 1)
    room = (together + agreeing[-1]) / 2 - expected
    return float(np.divide(agreeing - expected, room, out=np.ones_like(room), where=room > 0).max())


def _shared_labels(merges: np.ndarray, truth: ArrayLike) -> Iterator[list[tuple[int, int]]]:
    """For each merge, the two sides' counts of every label that is on both. O(n log n) in all."""
    tallies = {row: {code: 1} for row, code in enumerate(_codes(truth, len(merges) + 1).tolist())}
    for node, pair in enumerate(children(merges).tolist(), len(merges) + 1):
        fewer, more = sorted(map(tallies.pop, pair), key=len)
        yield [(count, more[code]) for code, count in fewer.items() if code in more]
        for code, count in fewer.items():
            more[code] = more.get(code, 0) + count
        tallies[node] = more


def _codes(labels: ArrayLike, count: int | None = None) -> np.ndarray:
    """Labels of any kind, as whole numbers."""
    values = np.asarray(labels, dtype=object)
    if values.ndim != 1 or count not in (None, len(values)):
        raise InvalidInput("There must be one label for each row.")
    codes: dict[object, int] = {}
    return np.array([codes.setdefault(value, len(codes)) for value in values], dtype=np.intp)
