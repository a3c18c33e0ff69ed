import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from scipy.cluster import hierarchy
from threadpoolctl import threadpool_info, threadpool_limits

from tests.routing.hierarchy.shapes import assert_greedy, clumps, definition, scattered, tied
from topictree.routing.hierarchy import ward, ward_candidates
from topictree.routing.hierarchy.linkage import linkage

RANDOM = np.random.default_rng(0)
AWKWARD = {
    "embeddings": clumps(1300, 48),
    "a plane": RANDOM.random((1200, 2)),
    "a large offset": RANDOM.normal(size=(500, 20)) + 1e8,
    "far specks": RANDOM.normal(size=(500, 12)) * 1e-5 + RANDOM.integers(3, size=(500, 1)) * 1e2,
    "one far outlier": np.vstack([np.full((1, 10), 1e25), RANDOM.normal(size=(400, 10))]),
    "a chain": 1.03 ** np.arange(600.0)[:, None],
    "hubs": np.diag(1 + RANDOM.random(300)),
}


def searched(points, **options):
    """Ward by candidate lists, short ones, however few the points."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ward, "DIRECT_WORK", 0)
        patch.setattr(ward, "CANDIDATES", 3)
        patch.setattr(ward_candidates, "CPU_TILE", 8)
        return linkage(points, **options)


def assert_is_scipys(merges, points):
    expected = hierarchy.linkage(points.astype(np.float64), "ward")
    np.testing.assert_array_equal(merges[:, [0, 1, 3]], expected[:, [0, 1, 3]])
    np.testing.assert_allclose(merges[:, 2], expected[:, 2], rtol=1e-8)


@pytest.mark.parametrize("shape", AWKWARD)
def test_ward_gives_scipys_clusters_and_heights(shape):
    assert_is_scipys(linkage(AWKWARD[shape]), AWKWARD[shape])


@given(scattered(most=60))
def test_ward_is_scipys_at_any_scale_and_offset(points):
    assert_is_scipys(linkage(points), points)
    assert_is_scipys(searched(points), points)


@given(tied(most=12))
def test_among_ties_and_duplicates_each_merge_is_a_cheapest_one(points):
    assert_greedy(searched(points), definition("ward", points))


@given(tied(most=80))
def test_ties_fall_the_same_way_however_the_search_runs(points):
    np.testing.assert_array_equal(searched(points), linkage(points))


def test_duplicates_give_scipys_heights_and_distances():
    points = clumps(400, 32)[RANDOM.integers(400, size=700)]
    merges, expected = linkage(points), hierarchy.linkage(points.astype(float), "ward")
    np.testing.assert_allclose(hierarchy.cophenet(merges), hierarchy.cophenet(expected), 1e-9)


def test_points_that_are_all_equally_far_apart_merge_at_one_height():
    merges = linkage(np.eye(200))
    assert hierarchy.is_valid_linkage(merges) and hierarchy.is_monotonic(merges)
    np.testing.assert_allclose(merges[:, 2], np.sqrt(2))


def test_weights_of_very_different_sizes_are_exact():
    points, weights = RANDOM.normal(size=(14, 3)), 10 ** RANDOM.uniform(-12, 12, 14)
    assert_greedy(searched(points, weights=weights), definition("ward", points, weights=weights))


def test_any_rounding_that_float32_allows_gives_the_same_bits(monkeypatch):
    points = clumps(700, 64)
    expected = linkage(points)

    def careless_product(a, b):
        sizes = np.outer(np.linalg.norm(a, axis=1), np.linalg.norm(b, axis=1))
        errors = RANDOM.choice([-60, 60], sizes.shape) * 2.0**-24 * sizes
        return (a.astype(float) @ b.T + errors).astype(np.float32)

    monkeypatch.setattr(ward_candidates, "product", careless_product)
    np.testing.assert_array_equal(linkage(points), expected)


@pytest.mark.parametrize("method", ["ward", "chamfer", "average"])
def test_the_thread_count_changes_nothing_and_is_left_as_it_was(method):
    points = clumps(1100, 24)[RANDOM.integers(1100, size=1400)]
    results = []
    for threads in (1, 3):
        linkage(points[:9], method)
        with threadpool_limits(threads, "blas"):
            before = threadpool_info()
            results.append(linkage(points, method))
            assert threadpool_info() == before
    np.testing.assert_array_equal(*results)


def test_searches_stay_quadratic_where_every_list_names_the_same_hubs(monkeypatch):
    multiplied = []

    def counted_product(a, b):
        multiplied.append(len(a) * len(b))
        return a @ b.T

    monkeypatch.setattr(ward_candidates, "product", counted_product)
    linkage(np.diag(1.01 ** np.arange(600)))
    assert 0 < sum(multiplied) < 12 * 600**2


def test_memory_is_linear():
    points = clumps(8000, 16)
    linkage(points[:300])
    tracemalloc.start()
    with threadpool_limits(2):
        linkage(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000 * len(points)
