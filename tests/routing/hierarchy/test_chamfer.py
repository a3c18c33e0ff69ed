import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from tests.routing.hierarchy.shapes import (
    assert_greedy,
    clumps,
    definition,
    members,
    scattered,
    tied,
)
from topictree.routing.hierarchy import chamfer
from topictree.routing.hierarchy.linkage import linkage
from topictree.routing.hierarchy.merges import inversions

variants = pytest.mark.parametrize("method", chamfer.VARIANTS)


@variants
@given(
    points=scattered(most=14) | tied(most=12), metric=st.sampled_from(["euclidean", "manhattan"])
)
def test_chamfer_follows_its_definition(method, points, metric):
    assert_greedy(linkage(points, method, metric), definition(method, points, metric))


@variants
def test_chamfer_follows_its_definition_with_cosine_and_weights(method):
    random = np.random.default_rng(1)
    points, weights = random.normal(size=(25, 6)), random.uniform(0.1, 50, 25)
    merges = linkage(points, method, "cosine", weights=weights)
    assert_greedy(merges, definition(method, points, "cosine", weights))


def test_chamfer_on_embeddings_is_the_brute_force_tree(monkeypatch):
    monkeypatch.setattr(chamfer, "JOINS_PER_REPORT", 7)
    points = clumps(130, 64)
    distances = cdist(points, points)
    clusters, expected = [[row] for row in range(len(points))], []
    while len(clusters) > 1:
        nearest = np.stack([distances[:, rows].min(axis=1) for rows in clusters], axis=1)
        sums = np.stack([nearest[rows].sum(axis=0) for rows in clusters])
        np.fill_diagonal(sums, np.inf)
        low, high = sorted(np.unravel_index(sums.argmin(), sums.shape))
        clusters[low] = clusters[low] + clusters.pop(high)
        expected.append((sorted(clusters[low]), pytest.approx(sums.min(), rel=1e-9)))
    merges = linkage(points, "chamfer")
    found = zip(map(sorted, members(merges)[len(points) :]), merges[:, 2], strict=True)
    assert list(found) == expected


@variants
def test_the_float32_matrix_of_large_inputs_gives_the_same_tree(method, monkeypatch):
    points = clumps(450, 32)
    expected = linkage(points, method)
    monkeypatch.setattr(chamfer, "FLOAT64_ROWS", 0)
    np.testing.assert_allclose(linkage(points, method), expected, rtol=1e-6)


def test_chamfer_keeps_merge_order_where_heights_fall():
    merges = linkage(clumps(300, 8), "chamfer")
    assert len(inversions(merges)) > 0
    assert (np.diff(merges[:, 2]) < 0).any()
