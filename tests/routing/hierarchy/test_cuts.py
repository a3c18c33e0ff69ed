import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from sklearn.datasets import make_blobs

from tests.routing.hierarchy.shapes import caterpillar, clumps, members, partition, scattered, tied
from topictree.routing.errors import InvalidInput
from topictree.routing.hierarchy.adaptive import adaptive_cut
from topictree.routing.hierarchy.cuts import best_nodes, cut, cut_nodes, flat_labels, node_labels
from topictree.routing.hierarchy.linkage import linkage
from topictree.routing.hierarchy.merges import Layout, inversions, node_sums
from topictree.routing.hierarchy.quality import adjusted_rand, best_cut_rand

methods = st.sampled_from(["ward", "centroid", "chamfer"])
TRIANGLE = linkage([[0, 0], [1, 0], [0.5, 0.9]], "centroid")


@given(scattered() | tied(), methods)
def test_a_cut_by_count_has_exactly_so_many_whole_branches(points, method):
    merges = linkage(points, method)
    branches = set(map(frozenset, members(merges)))
    for count in range(1, len(points) + 1):
        labels = cut(merges, clusters=count)
        assert list(dict.fromkeys(labels)) == list(range(count))
        assert partition(labels) <= branches


@given(scattered() | tied(), methods)
def test_a_cut_by_height_is_scipys_even_where_heights_invert(points, method):
    merges = linkage(points, method)
    for height in (0, *merges[:, 2]):
        expected = hierarchy.fcluster(merges, height, "distance")
        assert partition(cut(merges, height=height)) == partition(expected)


def test_inversions_are_reported():
    assert inversions(TRIANGLE).tolist() == [1]
    assert inversions(caterpillar(5)).tolist() == []
    assert cut(TRIANGLE, height=0.95).tolist() == [0, 1, 2]


def test_the_widest_gap_parts_separate_blobs():
    points, labels = make_blobs(90, centers=[(0, 0), (20, 0), (10, 17)], random_state=0)
    assert adjusted_rand(cut(linkage(points)), labels) == 1


@pytest.mark.parametrize("points", [[[1]], [[1], [2]], [[3]] * 9])
def test_with_no_gap_there_is_one_cluster(points):
    assert cut(linkage(points)).tolist() == [0] * len(points)


@pytest.mark.parametrize(
    "options",
    [
        {"clusters": 0},
        {"clusters": 4},
        {"clusters": 1.5},
        {"height": -1},
        {"height": np.nan},
        {"height": "1"},
        {"clusters": 2, "height": 1},
    ],
)
def test_an_impossible_cut_is_refused(options):
    with pytest.raises(InvalidInput):
        cut(TRIANGLE, **options)


@pytest.mark.parametrize(
    "merges",
    [
        [1, 2, 3, 4],
        [["a", "b", "c", "d"]],
        [[0, 0, 1, 2]],
        [[0, 1, np.nan, 2]],
        [[0, 1, 1, 3]],
        [[0, 3, 1, 2], [1, 2, 1, 2]],
        [[0, 1, 1, 2], [1, 3, 2, 3]],
    ],
)
def test_what_is_not_a_linkage_matrix_is_refused(merges):
    with pytest.raises(InvalidInput, match="linkage matrix"):
        cut(merges)


def test_nodes_give_their_members_labels_and_sums():
    points = clumps(50, 3)
    merges = linkage(points)
    layout, nodes = Layout.of(merges), cut_nodes(merges, clusters=6)
    assert [layout.members(node).tolist() for node in range(99)] == members(merges)
    labels, sums = node_labels(merges, nodes), node_sums(merges, points)
    for label, node in enumerate(nodes):
        np.testing.assert_allclose(sums[node], points[labels == label].sum(axis=0), atol=1e-5)


@given(scattered(most=9), st.integers(0, 1000))
def test_the_adaptive_cut_is_the_best_of_all_cuts(points, seed):
    merges = linkage(points)
    scores = np.random.default_rng(seed).normal(size=2 * len(points) - 1)
    totals = [[score] for score in scores]
    for node, (left, right) in enumerate(merges[:, :2].astype(int), len(points)):
        totals[node] += [a + b for a in totals[left] for b in totals[right]]
    nodes = best_nodes(merges, scores)
    assert scores[nodes].sum() == pytest.approx(max(totals[-1]))
    assert list(adaptive_cut(merges, scores=scores)) == list(flat_labels(merges, nodes))


def test_the_adaptive_cut_finds_tight_and_wide_groups_that_no_level_holds():
    centres, spreads = [(0, 0), (1.5, 0), (0, 1.5), (15, 0), (15, 14)], [0.15] * 3 + [2] * 2
    points, labels = make_blobs([100] * 5, centers=centres, cluster_std=spreads, random_state=0)
    merges = linkage(points)
    assert adjusted_rand(adaptive_cut(merges, points), labels) > 0.98
    assert best_cut_rand(merges, labels) < 0.9


@pytest.mark.parametrize(
    "points", [np.random.default_rng(0).normal(size=(300, 9)), np.ones((9, 2))]
)
def test_the_adaptive_cut_finds_no_groups_where_there_are_none(points):
    assert not adaptive_cut(linkage(points), points).any()


@pytest.mark.parametrize(
    "given", [{}, {"scores": [1, 2]}, {"scores": [np.nan] * 5}, {"vectors": [[1], [2]]}]
)
def test_the_adaptive_cut_needs_scores_or_vectors_that_fit(given):
    with pytest.raises(InvalidInput):
        adaptive_cut(TRIANGLE, **given)


def test_a_deep_chain_is_linked_and_cut():
    points = np.cumsum(np.arange(3001.0))[:, None]
    merges = linkage(points, "single")
    np.testing.assert_array_equal(merges[:, 2:], caterpillar(3001)[:, 2:])
    assert np.bincount(cut(merges, clusters=3)).tolist() == [2999, 1, 1]
    assert cut(merges, height=1.5).max() == 2999
    assert adaptive_cut(merges, scores=np.ones(6001)).max() == 3000
