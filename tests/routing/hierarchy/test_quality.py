from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from sklearn.metrics import adjusted_rand_score, silhouette_score

from tests.routing.hierarchy.shapes import caterpillar, clumps, members, scattered
from topictree.routing.errors import InvalidInput
from topictree.routing.hierarchy.comparison import compare_linkages
from topictree.routing.hierarchy.cuts import cut
from topictree.routing.hierarchy.linkage import linkage
from topictree.routing.hierarchy.methods import METRICS
from topictree.routing.hierarchy.quality import (
    adjusted_rand,
    best_cut_rand,
    dendrogram_purity,
    mutual_information,
    silhouette,
)


@given(scattered(most=14).filter(lambda points: len(points) > 3))
def test_purity_and_the_best_cut_follow_their_definitions(points):
    merges, labels = linkage(points), np.arange(len(points)) % 3
    shares = [
        np.mean(labels[next(r for r in members(merges) if a in r and b in r)] == labels[a])
        for a, b in combinations(range(len(points)), 2)
        if labels[a] == labels[b]
    ]
    cuts = [cut(merges, clusters=count + 1) for count in range(len(points))]
    assert dendrogram_purity(merges, labels) == pytest.approx(np.mean(shares))
    best = max(adjusted_rand_score(labels, found) for found in cuts)
    assert best_cut_rand(merges, labels) == pytest.approx(best)


def test_a_deep_chain_is_scored():
    assert dendrogram_purity(caterpillar(3001), ["same"] * 3001) == 1
    assert best_cut_rand(caterpillar(3001), range(3001)) == 1


def test_labels_may_be_any_values_but_one_for_each_row():
    assert adjusted_rand([0, 0, 1, 1], ["b", "b", None, None]) == 1
    assert mutual_information([0, 0, 1, 1], ["a", "b", "a", "b"]) == 0
    with pytest.raises(InvalidInput, match="one label for each row"):
        adjusted_rand([0, 1], [0, 1, 2])


@pytest.mark.parametrize("metric", METRICS)
def test_the_silhouette_is_scikit_learns(metric):
    points = clumps(200, 8)
    labels = cut(linkage(points), clusters=5)
    expected = silhouette_score(points, labels, metric=metric)
    assert silhouette(points, labels, metric) == pytest.approx(expected, abs=1e-6)
    assert silhouette(points, labels, metric, sample=150) == pytest.approx(expected, abs=0.03)
    assert np.isnan(silhouette(points, np.zeros(200), metric))


def test_a_comparison_scores_only_the_labelled_rows():
    points = np.repeat(np.eye(3), 20, axis=0) * 9 + clumps(60, 3)
    truth = [None if row % 4 == 0 else row // 20 for row in range(60)]
    for given_truth, ari in ((truth, 1), (None, None)):
        comparison = compare_linkages(points, ["ward", "single"], truth=given_truth)
        assert comparison.clusters == 3
        assert [scores.ari for scores in comparison.scores] == [ari, ari]
