import json

import numpy as np
import pytest

from tests.routing.builder.subjects import WIDTH, subjects
from topictree import TopicTree
from topictree.routing.builder.build import build
from topictree.routing.router.router import Router
from topictree.routing.text.pipeline import TextPipeline
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.options import BuildOptions
from topictree.routing.tree.serialization import arrays_of, settings_of, tree_from

BUILT = 4000


@pytest.fixture(scope="module")
def vectors():
    return subjects([400] * 20, families=np.arange(20) // 5, noise=1.7)[0]


def built_from(vectors, **options):
    corpus = Corpus([str(row) for row in range(BUILT)], vectors[:BUILT], lambda r: [""] * len(r))
    return build(corpus, BuildOptions(levels=(4, 20), **options), TextPipeline())


@pytest.fixture(scope="module")
def built(vectors):
    return built_from(vectors)


@pytest.fixture(scope="module")
def router(built):
    return Router(built)


@pytest.fixture(scope="module")
def forced(router, vectors):
    return router.route(vectors[BUILT:], force=True)


def test_confidence_is_the_sum_over_the_leaves_below(router, vectors, forced):
    spans = router.fitted.outline.spans
    for result, leaves in zip(forced, router.walker.probabilities(vectors[BUILT:]), strict=True):
        for step in (*result.path, *result.alternatives):
            assert abs(step.confidence - leaves[spans[step.id]].sum()) < 2e-4
        assert result.path[0].confidence >= result.path[1].confidence


def test_confidence_is_the_chance_that_the_nearest_document_is_filed_there(built, vectors, forced):
    outline, points = built.outline, built.centroids.space.project(vectors)
    nearest = built.filing.leaves[(points[BUILT:] @ points[:BUILT].T).argmax(axis=1)]
    for level in (0, 1):
        steps = [result.path[level] for result in forced]
        right = np.array([n in outline.spans[s.id] for n, s in zip(nearest, steps, strict=True)])
        confidences = np.array([step.confidence for step in steps])
        assert confidences.mean() == pytest.approx(right.mean(), abs=0.03)
    assert right.mean() < 0.95
    for third in np.array_split(np.argsort(confidences), 3):
        assert confidences[third].mean() == pytest.approx(right[third].mean(), abs=0.08)


@pytest.mark.parametrize("rate", [0.02, 0.1])
def test_new_documents_are_called_out_of_scope_at_the_stated_rate(vectors, rate):
    results = Router(built_from(vectors, false_alarm_rate=rate)).route(vectors[BUILT:])
    assert np.mean([r.status == "out_of_scope" for r in results]) == pytest.approx(rate, rel=0.4)


def test_typicality_is_spread_evenly_over_new_documents(forced):
    quartiles = np.quantile([result.typicality for result in forced], [0.25, 0.5, 0.75])
    assert quartiles == pytest.approx([0.25, 0.5, 0.75], abs=0.05)


def test_an_unrelated_document_is_out_of_scope(router):
    results = router.route(np.random.default_rng(5).standard_normal((200, WIDTH)))
    outside = [result for result in results if result.status == "out_of_scope"]
    assert len(outside) > 190
    assert all(not result.path and result.typicality < 0.03 for result in outside)


def test_between_two_siblings_the_walk_stops_at_their_parent(built, router, vectors):
    outline, leaves = built.outline, built.filing.leaves
    first, second = (vectors[:BUILT][leaves == leaf].mean(axis=0) for leaf in (0, 1))
    results = router.route([w * first + (1 - w) * second for w in np.linspace(0, 1, 51)])
    assert (results[0].status, results[-1].status) == ("routed", "routed")
    between = next(result for result in results if result.status == "ambiguous")
    assert [step.id for step in between.path] == [outline.leaves[0].parent]
    assert {step.id for step in between.alternatives[:2]} == {t.id for t in outline.leaves[:2]}


def test_force_finishes_the_path_and_keeps_the_status(router, vectors, forced):
    plain = router.route(vectors[BUILT:])
    assert {result.status for result in plain} == {"routed", "ambiguous", "out_of_scope"}
    for short, full in zip(plain, forced, strict=True):
        assert (short.status, short.path) == (full.status, full.path[: len(short.path)])
        assert (short.path == full.path) == (short.status == "routed")


def test_batch_companions_change_no_digit(router, vectors, forced):
    assert [router.route([v], force=True)[0] for v in vectors[BUILT:][:300]] == forced[:300]


@pytest.mark.parametrize("scale", [2.0**-100, 2.0**100])
def test_only_the_direction_of_a_vector_matters(router, vectors, forced, scale):
    scaled = vectors[BUILT:][:20].astype(float) * scale
    assert router.route(scaled, force=True) == forced[:20]


@pytest.mark.parametrize(
    ("bad", "status", "cause"),
    [
        ([1.0, 2.0], "error", f"takes {WIDTH}"),
        ([np.nan] * WIDTH, "error", "NaN"),
        ([0] * WIDTH, "error", "zeros"),
        (["one"] * WIDTH, "error", "list of numbers"),
        ("my card", "error", "routes vectors only"),
        (" \n", "empty", ""),
        (None, "empty", ""),
    ],
)
def test_a_bad_item_does_not_touch_its_neighbours(router, vectors, forced, bad, status, cause):
    before, result, after = router.route([vectors[BUILT], bad, vectors[BUILT + 1]], force=True)
    assert [before, after] == forced[:2]
    assert (result.status, result.path) == (status, ())
    assert cause in (result.error or "")


def test_greedy_descent_takes_the_nearest_child_centroid(built, router, vectors):
    outline, scorer = built.outline, built.centroids
    weighed = scorer.points * np.array([[leaf.size] for leaf in outline.leaves])
    tops = np.stack([weighed[outline.spans[top.id]].sum(axis=0) for top in outline.children[None]])
    cosines = scorer.space.project(vectors[:500]) @ tops.T / np.linalg.norm(tops, axis=1)
    expected = [outline.children[None][place].id for place in cosines.argmax(axis=1)]
    assert [r.path[0].id for r in router.route(vectors[:500], force=True, greedy=True)] == expected


def test_an_explanation_follows_the_path(router, vectors):
    result = router.route(vectors[:1], force=True, explain=True)[0]
    assert [choice.candidates[0].id for choice in result.explanation] == [s.id for s in result.path]
    assert sum(step.confidence for step in result.explanation[0].candidates) == pytest.approx(
        1, abs=1e-3
    )


def test_a_tree_routes_the_same_from_its_stored_parts(built, vectors, forced):
    tree = built
    settings = json.loads(json.dumps(settings_of(tree)))
    again = tree_from(tree.outline, settings, arrays_of(tree))
    assert Router(again).route(vectors[BUILT:], force=True) == forced


def test_the_stated_rate_holds_for_a_corpus_with_fewer_documents_than_dimensions():
    rates = []
    for seed in range(5):
        vectors = subjects([200] * 6, seed, width=384)[0]
        results = TopicTree.from_vectors(vectors[:200]).route(vectors[200:])
        rates.append(np.mean([result.status == "out_of_scope" for result in results]))
    assert np.mean(rates) < 0.04
