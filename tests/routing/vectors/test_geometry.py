import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from topictree.routing.vectors.geometry import on_grid, similarities
from topictree.routing.vectors.neighbours import nearest


@given(st.sampled_from([2, 384, 4096]), st.integers(0, 99))
def test_grid_products_are_exact_in_float32(width, seed):
    grid = on_grid(np.random.default_rng(seed).random((20, width)))
    assert np.array_equal(grid @ grid.T, grid.astype(np.int64) @ grid.astype(np.int64).T)


@given(st.sampled_from([2, 17, 1025, 1100]), st.integers(1, 15))
def test_nearest_equals_a_full_sort(count, wanted):
    points = np.random.default_rng(count).standard_normal((count, 8))
    cosines = similarities(points, points)
    np.fill_diagonal(cosines, -2)
    found, values = nearest(points, wanted)
    assert np.array_equal(values, -np.sort(-cosines, axis=1)[:, : min(wanted, count - 1)])
    assert np.array_equal(np.take_along_axis(cosines, found, axis=1), values)
