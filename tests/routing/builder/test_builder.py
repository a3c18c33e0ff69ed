from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster.hierarchy import is_valid_linkage
from sklearn.metrics import adjusted_rand_score

from tests.routing.builder.subjects import WIDTH, leaf_ids, subjects
from topictree import InvalidInput, TopicTree, cut
from topictree.routing.hierarchy.methods import METHODS


def assert_sound(tree, vectors):
    children = Counter(topic.parent for topic in tree.topics)
    assert all(count > 1 for parent, count in children.items() if parent)
    assert max(map(len, tree.paths)) <= 5
    assert len({topic.id for topic in tree.topics}) == len(tree.topics)
    held = Counter(topic.id for path in tree.paths for topic in path)
    assert {topic.id: topic.size for topic in tree.topics} == held
    routed = [result.path[-1].id for result in tree.route(vectors, force=True)]
    assert routed == list(leaf_ids(tree))
    if len(vectors) > 1:
        assert is_valid_linkage(tree.merges)
        by_cut = cut(tree.merges, clusters=len(tree.leaves))[tree.units]
        assert adjusted_rand_score(by_cut, routed) == 1


def test_finds_subjects_and_their_families_with_no_options():
    vectors, labels = subjects([60] * 20, families=np.arange(20) // 5, noise=0.7)
    tree = TopicTree.from_vectors(vectors)
    assert_sound(tree, vectors)
    assert adjusted_rand_score(labels, leaf_ids(tree)) == 1
    assert adjusted_rand_score(labels // 5, [path[0].id for path in tree.paths]) == 1


def test_noise_is_one_topic():
    vectors, _ = subjects([800])
    assert len(TopicTree.from_vectors(vectors).leaves) == 1


def test_every_level_is_readable():
    vectors, _ = subjects([20] * 150, noise=0.6)
    tree = TopicTree.from_vectors(vectors)
    assert len(tree.leaves) > 140
    assert max(Counter(topic.parent for topic in tree.topics).values()) <= 12


@pytest.mark.parametrize("options", [{}, {"topics": 3}])
def test_a_small_subject_is_not_folded_into_an_unrelated_one(options):
    # The large subject has parts, which Ward would sooner split than keep the small one.
    vectors, labels = subjects([300] * 9 + [270, 30], families=[0] * 9 + [1, 2])
    labels = np.maximum(labels, 8)
    leaves = leaf_ids(TopicTree.from_vectors(vectors, **options))
    assert all(len(set(labels[leaves == leaf])) == 1 for leaf in set(leaves))


def test_oddities_do_not_become_topics():
    vectors, _ = subjects([200] * 5 + [1] * 10)
    assert min(topic.size for topic in TopicTree.from_vectors(vectors).topics) >= 200


@pytest.mark.parametrize("jitter", [0, 0.01])
def test_copies_get_one_path_and_do_not_shape_the_rest(jitter):
    vectors, labels = subjects([25] * 4 + [1])
    reply = vectors[labels == 4] + jitter * np.random.default_rng(1).normal(size=(500, WIDTH))
    leaves = leaf_ids(TopicTree.from_vectors(np.concatenate([vectors[labels < 4], reply])))
    assert len(set(leaves[100:])) == 1
    assert adjusted_rand_score(labels[labels < 4], leaves[:100]) == 1


def test_a_text_sent_many_times_is_not_folded_into_an_unrelated_topic():
    vectors, labels = subjects([25] * 4 + [1])
    copies = np.repeat(vectors[labels == 4], 500, axis=0)
    leaves = leaf_ids(TopicTree.from_vectors(np.concatenate([vectors[labels < 4], copies])))
    assert leaves[-1] not in leaves[:100]


def test_copies_that_differ_in_a_number_leave_the_other_topics_as_they_were():
    vectors, labels = subjects([8] * 12 + [1], noise=0.6)
    tickets = vectors[labels < 12]
    replies = vectors[labels == 12] + 0.02 * np.random.default_rng(1).normal(size=(500, WIDTH))
    texts = [""] * len(tickets) + [f"Your ticket is A-{number}." for number in range(500)]
    tree = TopicTree.from_vectors(np.concatenate([tickets, replies]), texts)
    alone = TopicTree.from_vectors(tickets)
    assert list(leaf_ids(tree)[: len(tickets)]) == list(leaf_ids(alone))
    assert [(len(path), path[0].size) for path in set(tree.paths[len(tickets) :])] == [(1, 500)]


def test_a_near_copy_does_not_draw_the_gap_cut_to_the_bottom():
    vectors, _ = subjects([1] * 150)
    tree = TopicTree.from_vectors(np.concatenate([vectors, vectors[:1] + 1e-3]), cut="gap")
    assert len(tree.leaves) <= 76


def test_row_order_changes_nothing():
    vectors, _ = subjects([50] * 14, noise=1.6)
    texts = [f"word{row % 23} thing{row % 7}" for row in range(len(vectors))]
    order = np.random.default_rng(1).permutation(len(vectors))
    first = TopicTree.from_vectors(vectors, texts)
    second = TopicTree.from_vectors(vectors[order], [texts[row] for row in order])
    assert first.topics == second.topics
    assert first.route(vectors) == second.route(vectors)
    assert np.array_equal(first.merges, second.merges)


def test_words_that_ignore_the_subjects_do_not_make_topics():
    vectors, labels = subjects([100] * 6)
    closings = ["regards", "thanks", "cheers", "best", "sincerely"]
    texts = [closings[row % 5] for row in range(len(vectors))]
    assert adjusted_rand_score(labels, leaf_ids(TopicTree.from_vectors(vectors, texts))) == 1


def test_levels_give_exact_counts():
    vectors, _ = subjects([30] * 24, families=np.arange(24) // 4)
    tree = TopicTree.from_vectors(vectors, levels=(2, 6, 24))
    assert_sound(tree, vectors)
    assert [len({path[:depth] for path in tree.paths}) for depth in (1, 2, 3)] == [2, 6, 24]


@pytest.mark.parametrize("method", METHODS)
def test_every_linkage_builds_a_sound_tree(method):
    vectors, labels = subjects([20] * 14, noise=0.5)
    tree = TopicTree.from_vectors(vectors, topics=14, linkage=method)
    assert_sound(tree, vectors)
    assert adjusted_rand_score(labels, leaf_ids(tree)) > 0.8


@pytest.mark.parametrize("options", [{"cut": "gap"}, {"cut": "adaptive"}, {"height": 2.5}])
def test_leaves_can_come_from_a_cut(options):
    vectors, labels = subjects([40] * 4, noise=0.5)
    assert adjusted_rand_score(labels, leaf_ids(TopicTree.from_vectors(vectors, **options))) == 1


@settings(max_examples=60)
@given(st.integers(1, 40), st.integers(1, 3), st.sampled_from([2, 8, 64]), st.data())
def test_any_small_corpus_gives_a_sound_tree(distinct, copies, width, data):
    angles = np.arange(distinct) * 2 * np.pi / distinct
    vectors = np.random.default_rng(distinct).standard_normal((distinct, width))
    if width == 2:
        vectors = np.column_stack([np.cos(angles), np.sin(angles)])
    vectors = np.repeat(vectors, copies, axis=0).astype(np.float32)
    topics = data.draw(st.none() | st.integers(1, distinct))
    tree = TopicTree.from_vectors(vectors, topics=topics)
    assert_sound(tree, vectors)
    assert topics in (None, len(tree.leaves))


@pytest.mark.parametrize(
    ("vectors", "options", "cause"),
    [
        (np.ones((60, 4)), {"topics": 2}, "only 1 distinct document"),
        ([[1, 0], [2, 0]], {"topics": 2}, "only 1 distinct document"),
        (np.empty((0, 4)), {}, "no documents"),
        ([[1, 2], [np.nan, 1]], {}, "index 1 has a vector with NaN"),
        ([[1, 2], [0, 0]], {}, "index 1 has a vector of zeros"),
        ([[1, 2], [1]], {}, "all of one length"),
        (np.eye(4), {"topic": 3}, "no build option called 'topic'"),
        (np.eye(4), {"topics": 0}, "at least 1"),
        (np.eye(4), {"topics": 2.5}, "whole number"),
        (np.eye(4), {"levels": (3, 2)}, "rise"),
        (np.eye(4), {"topics": 2, "levels": (2,)}, "only one of"),
        (np.eye(4), {"linkage": "median"}, "median"),
    ],
)
def test_what_cannot_work_is_refused_by_its_cause(vectors, options, cause):
    with pytest.raises(InvalidInput, match=cause):
        TopicTree.from_vectors(vectors, **options)


def test_a_small_corpus_gets_one_leaf_for_each_subject_however_it_is_phrased():
    phrasings, which = subjects([7] * 18, noise=0.6)
    topics = np.random.default_rng(1).standard_normal((6, phrasings.shape[1])).astype(np.float32)
    vectors = topics[which // 3] / phrasings.shape[1] ** 0.5 + 0.55 * phrasings
    assert adjusted_rand_score(which // 3, leaf_ids(TopicTree.from_vectors(vectors))) == 1
