from itertools import product

import numpy as np
import pytest

from topictree.routing.builder.kinship import drawn_together
from topictree.routing.builder.levels import nest
from topictree.routing.tree.options import BuildOptions


def families(count, leaves, width=256, likeness=0.5):
    random = np.random.default_rng(0)
    family = np.repeat(np.arange(count), leaves)
    means = likeness * random.normal(size=(count, width))[family]
    return (means + random.normal(size=means.shape)).astype(np.float32), family


def grouped(branches):
    return sorted(sorted(branch) for branch in branches)


@pytest.mark.parametrize(("count", "leaves"), [(3, 4), (10, 15), (12, 50)])
def test_related_leaves_are_drawn_closer_than_any_strangers(count, leaves):
    means, family = families(count, leaves, likeness=0.8)
    points = drawn_together(means)
    cosines, related = points @ points.T, family == family[:, None]
    assert cosines[related].min() > cosines[~related].max()


def test_a_wide_gap_between_halves_does_not_hide_the_families_within_them():
    means, family = families(6, 12)
    means[family < 3, 0] += 40
    top = nest(means, np.full(len(means), 50.0), BuildOptions(levels=(6, len(means))))
    assert grouped(top) == [np.flatnonzero(family == each).tolist() for each in range(6)]


@pytest.mark.parametrize(("count", "leaves"), [(3, 3), (4, 5), (5, 6), (8, 4)])
@pytest.mark.parametrize("likeness", [0.7, 2, 5])
def test_with_no_count_clear_families_are_the_top_level_and_stay_whole(count, leaves, likeness):
    means, family = families(count, leaves, 384, likeness)
    top = nest(means, np.random.default_rng(0).uniform(20, 200, len(means)), BuildOptions())
    assert grouped(top) == [np.flatnonzero(family == each).tolist() for each in range(count)]


@pytest.mark.parametrize("means", [np.eye(2), np.eye(9), np.ones((4, 3))])
def test_leaves_that_are_all_equally_far_apart_stay_so(means):
    points = drawn_together(means.astype(np.float32))
    cosines = (points @ points.T)[np.triu_indices(len(means), 1)]
    assert np.ptp(cosines) < 1e-3


@pytest.mark.parametrize("options", [BuildOptions(levels=(8, 48)), BuildOptions(topics=48)])
@pytest.mark.parametrize("seed", range(5))
def test_neighbouring_families_stay_apart_in_three_dimensions(options, seed):
    corners = np.array(list(product([-1, 1], repeat=3)))
    random = np.random.default_rng(seed)
    means = corners.repeat(6, axis=0) + random.normal(0, 0.15, (48, 3))
    top = nest(means.astype(np.float32), random.uniform(20, 200, 48), options)
    assert grouped(top) == np.arange(48).reshape(8, 6).tolist()
