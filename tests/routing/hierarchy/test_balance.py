import adaptive_cut
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.routing.hierarchy.shapes import caterpillar, clumps, perfect, scattered, tied
from topictree.routing.hierarchy.balance import (
    balance_curve,
    balancedness,
    tree_balance,
    tree_height,
)
from topictree.routing.hierarchy.linkage import linkage
from topictree.routing.hierarchy.merges import inversions


@pytest.mark.parametrize("count", [4, 9, 3001])
def test_a_caterpillar_scores_nothing_however_deep(count):
    merges = caterpillar(count)
    assert balancedness(merges) == pytest.approx(0, abs=1e-9)
    assert tree_balance(merges, normalised=True) == pytest.approx(0, abs=1e-9)
    assert tree_height(merges) == count - 1


def test_a_perfect_tree():
    merges = perfect(4, tied_layers=True)
    assert balancedness(merges) == pytest.approx(1)
    assert tree_balance(merges) == tree_balance(merges, normalised=True) == 1
    assert tree_height(merges) == 4
    assert balancedness(perfect(3, tied_layers=False)) == pytest.approx(0.9754888, abs=1e-7)


def test_plain_tree_balance_is_the_mean_entropy_of_the_splits():
    assert tree_balance(caterpillar(4)) == pytest.approx((1 + 0.918296 + 0.811278) / 3)


@given(scattered(most=60) | tied(most=60), st.sampled_from(["ward", "single", "complete"]))
def test_balancedness_and_its_curves_are_the_authors(points, method):
    merges = linkage(points, method)
    expected, levels = adaptive_cut.balancedness(merges, return_levels=True)
    curve = balance_curve(merges)
    assert balancedness(merges) == pytest.approx(expected, nan_ok=True)
    np.testing.assert_allclose(
        [curve.clusters, curve.entropies, curve.most_uneven, curve.most_even],
        [levels.n_clusters, levels.entropy, levels.entropy_min, levels.entropy_max],
        atol=1e-9,
    )


def test_levels_follow_merge_order_where_heights_invert():
    merges = linkage(clumps(80, 10), "centroid")
    in_order = np.c_[merges[:, :2], np.arange(79), merges[:, 3]]
    assert len(inversions(merges)) > 0
    assert balancedness(merges) == pytest.approx(adaptive_cut.balancedness(in_order))


@pytest.mark.parametrize("count", [1, 2, 3])
def test_too_few_rows_have_no_balance(count):
    merges = linkage(clumps(count, 2))
    assert np.isnan(balancedness(merges)) and np.isnan(tree_balance(merges, normalised=True))
    assert tree_height(merges) == count - 1
