import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.cluster import hierarchy
from sklearn import datasets

from tests.routing.hierarchy.shapes import clumps, members, partition
from topictree.routing.errors import InvalidInput
from topictree.routing.hierarchy.cuts import cut
from topictree.routing.hierarchy.linkage import CLASSICS, linkage
from topictree.routing.hierarchy.methods import METHODS
from topictree.routing.hierarchy.quality import adjusted_rand, best_cut_rand

LINE = np.array([[1], [2], [6], [7], [15]])
every_method = pytest.mark.parametrize("method", METHODS)


def test_five_points_on_a_line():
    single = linkage(LINE, "single")
    assert single[:, 2].tolist() == [1, 1, 4, 8]
    assert cut(single, clusters=2).tolist() == [0, 0, 0, 0, 1]
    assert cut(single, clusters=3).tolist() == [0, 0, 1, 1, 2]
    assert cut(single).tolist() == [0, 0, 0, 0, 1]
    assert linkage(LINE, "complete")[:, 2].tolist() == [1, 1, 6, 14]


@pytest.mark.parametrize(
    ("method", "sizes"),
    [
        ("ward", [70, 66, 64]),
        ("complete", [74, 66, 60]),
        ("average", [68, 66, 66]),
        ("single", [134, 65, 1]),
    ],
)
def test_three_blobs(method, sizes):
    points, _ = datasets.make_blobs(n_samples=200, centers=3, cluster_std=1.0, random_state=4)
    assert sorted(np.bincount(cut(linkage(points, method), clusters=3)), reverse=True) == sizes


@pytest.mark.parametrize(
    ("name", "ward", "average"),
    [
        ("iris", 0.731, 0.759),
        ("wine", 0.368, 0.352),
        ("digits", 0.813, 0.690),
        ("breast_cancer", 0.406, 0.537),
    ],
)
def test_the_best_cuts_score_as_published(name, ward, average):
    """Dhulipala et al., ParHAC, 2022, Table 2."""
    points, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
    scores = [best_cut_rand(linkage(points, method), labels) for method in ("ward", "average")]
    assert scores == pytest.approx([ward, average], abs=0.0005)


@pytest.mark.parametrize("width", [3, 24])
@pytest.mark.parametrize(
    ("method", "metric"), [(method, metric) for method in CLASSICS for metric in METHODS[method]]
)
def test_the_classics_are_scipys(method, metric, width):
    points = clumps(420, width).astype(float) * np.linspace(1, 9, 420)[:, None]
    expected = hierarchy.linkage(points, method, metric.replace("manhattan", "cityblock"))
    np.testing.assert_allclose(linkage(points, method, metric), expected, rtol=1e-8)


def test_close_points_far_from_the_rest_keep_their_distances():
    points = clumps(200, 30).astype(float) * 1e-6 + (np.arange(200) % 2 * 1e3)[:, None]
    expected = hierarchy.linkage(points, "average")
    np.testing.assert_allclose(linkage(points, "average"), expected, rtol=1e-5)


def test_divisive_finds_separate_groups_and_its_heights_measure_their_spread():
    points, labels = datasets.make_blobs(300, n_features=8, centers=4, random_state=0)
    merges = linkage(points, "divisive")
    assert adjusted_rand(cut(merges, clusters=4), labels) == 1
    assert hierarchy.is_monotonic(merges)
    spreads = [np.sqrt(2 * len(rows) * points[rows].var(axis=0).sum()) for rows in members(merges)]
    np.testing.assert_allclose(merges[:, 2], spreads[len(points) :])


def test_divisive_leaves_each_point_with_the_nearer_half():
    points = np.random.default_rng(0).exponential(size=(60, 2))
    halves = cut(linkage(points, "divisive"), clusters=2)
    means = np.stack([points[halves == half].mean(axis=0) for half in (0, 1)])
    assert (np.linalg.norm(points[:, None] - means, axis=2).argmin(axis=1) == halves).all()


@pytest.mark.parametrize("method", sorted(set(METHODS) - {"average", "centroid"}))
def test_a_weight_acts_as_so_many_copies(method):
    points = clumps(40, 6)
    weights = np.random.default_rng(0).integers(1, 6, 40)
    weighted = linkage(points, method, weights=weights)
    copied = linkage(np.repeat(points, weights, axis=0), method)
    np.testing.assert_allclose(weighted[:, 2], copied[-39:, 2], rtol=1e-9)
    assert partition(np.repeat(cut(weighted, clusters=5), weights)) == partition(
        cut(copied, clusters=5)
    )
    assert weighted[-1, 3] == 40


@every_method
def test_the_smallest_inputs(method):
    assert linkage([[1, 2]], method).shape == (0, 4)
    distance = 10 if method == "chamfer-symmetric" else 5
    assert linkage([[0, 0], [3, 4]], method).tolist() == [[0, 1, distance, 2]]
    identical = linkage(np.zeros((60, 3)) * np.resize([1, -1], (60, 1)), method)
    assert hierarchy.is_valid_linkage(identical) and not identical[:, 2].any()


@every_method
@pytest.mark.parametrize("scale", [2.0**-900, 2.0**900])
def test_no_scale_overflows(method, scale):
    points = clumps(150, 12).astype(float)
    expected = linkage(points, method) * [1, 1, scale, 1]
    np.testing.assert_array_equal(linkage(points * scale, method), expected)


@every_method
def test_any_real_array_is_taken_and_left_unchanged(method):
    points = np.random.default_rng(0).integers(100, size=(30, 4))
    weights = np.ones(30)
    expected = linkage(points, method)
    for dtype in (np.uint8, np.float16, ">f8", np.longdouble):
        given = np.asfortranarray(points, dtype)
        np.testing.assert_array_equal(linkage(given, method, weights=weights), expected)
        assert (given == points).all() and (weights == 1).all()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"vectors": []}, "a row for each point"),
        ({"vectors": [1, 2, 3]}, "a row for each point"),
        ({"vectors": [[1, 2], [3]]}, "different lengths"),
        ({"vectors": [["a"], ["b"]]}, "real numbers"),
        ({"vectors": [[1j], [2j]]}, "real numbers"),
        ({"vectors": [[1], [np.nan]]}, "Row 1 .* NaN"),
        ({"vectors": [[-np.inf], [1]]}, "Row 0 .* infinity"),
        ({"vectors": [[1], [0]], "method": "single", "metric": "cosine"}, "Row 1 is all zeros"),
        ({"method": "wart"}, "no linkage 'wart'"),
        ({"metric": "hamming"}, "no metric 'hamming'"),
        ({"metric": "cosine"}, "needs the euclidean metric"),
        ({"method": "centroid", "metric": "manhattan"}, "needs the euclidean metric"),
        ({"weights": [1, 1]}, "5 positive numbers"),
        ({"weights": [1, 1, 0, 1, 1]}, "5 positive numbers"),
    ],
)
def test_bad_input_is_refused_by_name(arguments, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        linkage(**{"vectors": LINE} | arguments)


@pytest.mark.parametrize("method", ["ward", "chamfer", "single", "divisive"])
def test_progress_can_abandon_the_work(method):
    def stop(stage, done=0, total=0):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        linkage(clumps(900, 16), method, progress=stop)


def run_python(code, **environment):
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_another_process_loads_the_kernels_instead_of_compiling_them():
    linkage(LINE)
    code = (
        "from topictree.routing.hierarchy.linkage import linkage;"
        "import sys; print('numba' in sys.modules);"
        "from topictree.routing.hierarchy.ward_chain import walk; linkage([[1], [2], [6]]);"
        "print(len(walk.stats.cache_hits), len(walk.stats.cache_misses))"
    )
    assert run_python(code) == ["False", "1", "0"]


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    """Files stand where the folders would go, which stops even a superuser."""
    (tmp_path / "installed.py").write_text(
        "from topictree.routing.vectors.compiled import kernel\n"
        "@kernel\ndef double(x): return 2 * x"
    )
    blocked = tmp_path / "__pycache__"
    blocked.touch()
    code = (
        f"import sys; sys.path.append({str(tmp_path)!r}); from installed import double;"
        "print(double(4), double.stats.cache_path)"
    )
    homeless = {"HOME": str(blocked), "XDG_CACHE_HOME": str(blocked), "NUMBA_CACHE_DIR": ""}
    assert run_python(code, **homeless) == ["8", "None"]
