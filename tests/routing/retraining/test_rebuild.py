from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from tests.routing.retraining.subjects import (
    WIDTH,
    Retrained,
    corpus_of,
    direction,
    documents,
    without,
)
from topictree.routing.edits.commands import Lock
from topictree.routing.errors import InvalidInput
from topictree.routing.retraining.old_topics import approve
from topictree.routing.retraining.rebuild import rebuild
from topictree.routing.router.walk import Walker
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.lineage import Change
from topictree.routing.tree.options import BuildOptions
from topictree.routing.tree.outline import READABLE_CHILDREN, Outline
from topictree.routing.vectors.geometry import unit

SUBJECTS = range(12)


def ids_and_names(tree):
    return {topic.id: topic.name for topic in tree.outline.topics}


def agreement(tree, subjects):
    unseen = documents(subjects, each=10, batch=99)
    truth = [document.split("/")[0] for document in unseen]
    return adjusted_rand_score(truth, tree.route(corpus_of(unseen).vectors))


def turn(tree, subject, start, end, nights, after_each=lambda: None):
    """Replace a subject's documents each night with ones a little further along an arc."""
    for night, share in enumerate(np.linspace(0, 1, nights + 1)[1:], len(tree.taken) * 100):
        centre = unit(((1 - share) * start + share * end)[None])[0]
        tree.retrain(without(tree.held, subject) | documents([subject], batch=night, centre=centre))
        after_each()


def test_an_unchanged_corpus_in_any_order_builds_nothing(tree):
    assert tree.revise(dict(reversed(tree.held.items()))) is None
    assert tree.revise(tree.held, tree.fitted.options) is None


def test_an_empty_corpus_is_refused(tree):
    empty = Corpus([], np.empty((0, WIDTH), np.float32), lambda rows: [])
    with pytest.raises(InvalidInput, match="no documents"):
        rebuild(empty, tree.fitted, np.empty(0, int))


@pytest.mark.parametrize("topics", [3, 12])
def test_churn_changes_no_id_name_or_centroid_even_where_leaves_hold_several_subjects(topics):
    tree = Retrained.of(documents(SUBJECTS), topics=topics)
    named, centroids = ids_and_names(tree), tree.fitted.centroids.points
    for batch in range(1, 6):
        assert tree.retrain(documents(SUBJECTS, batch=batch)) == ()
        assert not tree.verdict.held
    assert ids_and_names(tree) == named
    assert np.array_equal(tree.fitted.centroids.points, centroids)


def test_a_new_subject_gets_a_named_leaf_among_its_own_family():
    tree = Retrained.of(documents(range(1, 12)), topics=11)
    tree.retrain(tree.held, BuildOptions(levels=(3, 11)))
    named = ids_and_names(tree)
    assert tree.retrain(tree.held | documents([0])) == (Change("added", tree.leaf(0)),)
    assert tree.parent(0) == tree.parent(1)
    assert named.items() < ids_and_names(tree).items()
    assert not tree.verdict.held


def test_a_subject_that_arrives_two_documents_a_night_gets_a_leaf(tree):
    before = set(tree.outline.by_id)
    for batch in range(8):
        tree.retrain(tree.held | documents([20], each=2, batch=batch))
    assert set(tree.outline.by_id) - before == {tree.leaf(20)}


def test_several_subjects_that_fall_in_one_leaf_each_get_their_own():
    tree = Retrained.of(documents(range(0, 8, 4), each=200), topics=2)
    tree.retrain(tree.held | documents(range(20, 44, 4)))
    assert agreement(tree, [0, 4, *range(20, 44, 4)]) == 1


def test_scattered_strays_and_copies_make_no_topic(tree):
    strays = documents([50], each=60, noise=100)
    copies = {f"51/0/{n}": (direction(51), "out of office") for n in range(500)}
    centroids = tree.fitted.centroids.points
    assert tree.retrain(tree.held | copies) == ()
    assert np.array_equal(tree.fitted.centroids.points, centroids)
    assert tree.retrain(tree.held | strays) == ()


def test_a_subject_that_goes_is_retired_and_its_id_does_not_come_back(tree):
    leaf, held = tree.leaf(3), tree.held
    assert tree.retrain(without(held, 3)) == (Change("retired", leaf),)
    tree.retrain(held)
    assert tree.leaf(3) != leaf
    assert agreement(tree, SUBJECTS) == 1


def test_a_subject_that_only_grows_rare_keeps_its_leaf(tree):
    assert tree.retrain(without(tree.held, 3) | documents([3], each=10, batch=1)) == ()


def test_a_corpus_that_shrinks_evenly_keeps_its_topics(tree):
    assert tree.retrain(documents(SUBJECTS, each=4)) == ()


def test_a_subject_that_shifts_a_little_is_followed_under_its_id(tree):
    leaf, shifted = tree.leaf(0), unit((direction(0) + 0.4 * direction(40))[None])
    fit = Walker(tree.fitted).walk(shifted).fits[0]
    turn(tree, 0, direction(0), shifted[0], nights=3)
    assert tree.lineage == []
    assert tree.route(shifted) == [leaf]
    assert Walker(tree.fitted).walk(shifted).fits[0] > fit


def test_a_subject_that_creeps_into_another_leaves_its_id_behind(tree):
    leaf = tree.leaf(0)
    turn(tree, 0, direction(0), direction(40), nights=12)
    assert leaf not in tree.outline.by_id
    assert tree.heirs(leaf) == (tree.leaf(40),)
    assert {change.kind for change in tree.lineage} == {"crept", "added"}


def test_creep_is_measured_from_the_last_approval(tree):
    def approved():
        tree.fitted = approve(tree.fitted)

    leaf = tree.leaf(0)
    turn(tree, 0, direction(0), direction(40), nights=12, after_each=approved)
    assert tree.leaf(40) == leaf


def test_a_locked_leaf_does_not_follow_its_documents_to_another_subject(tree):
    tree.edit(Lock(leaf := tree.leaf(0)))
    turn(tree, 0, direction(0), direction(40), nights=10)
    assert tree.leaf(0) == leaf != tree.leaf(40)


def test_a_group_does_not_follow_its_leaves_to_other_subjects(tree):
    group = tree.parent(0)
    for subject in range(4):
        turn(tree, subject, direction(subject), direction(40 + 4 * subject), nights=8)
    assert group not in tree.outline.by_id


def test_labelled_topics_outlast_fading_drift_and_convergence(tree):
    paths = {tree.leaf(subject): tree.path(subject) for subject in (0, 1, 2)}
    paths[group] = [group := tree.parent(4)]
    topics = (replace(topic, labelled=topic.id in paths) for topic in tree.outline.topics)
    tree.fitted = replace(tree.fitted, outline=Outline(tuple(topics)))
    tree.retrain(without(tree.held, 0, 4, 5, 6, 7))
    turn(tree, 1, direction(1), direction(40), nights=8)
    turn(tree, 2, direction(2), direction(3), nights=8)
    assert {topic: [t.id for t in tree.outline.paths[topic]] for topic in paths} == paths
    assert tree.path(4)[0] == group


def test_two_subjects_that_become_one_end_in_one_leaf(tree):
    leaf, kept = tree.leaf(0), tree.leaf(1)
    turn(tree, 0, direction(0), direction(1), nights=15)
    assert len(tree.outline.leaves) == 11
    assert tree.heirs(leaf) == (kept,)


def test_two_leaves_that_meet_halfway_are_merged():
    middle, offset = direction(40), direction(44)
    ends = unit(np.stack([middle + 0.45 * offset, middle - 0.45 * offset]))
    held = documents([40], centre=ends[0]) | documents([44], centre=ends[1])
    tree = Retrained.of(documents(range(0, 24, 4)) | held, topics=8)
    first, second = tree.route(ends)
    for batch, apart in enumerate((0.3, 0.2, 0.1, 0), 1):
        for subject, sign in ((40, 1), (44, -1)):
            centre = unit((middle + sign * apart * offset)[None])[0]
            held = without(held, subject) | documents([subject], batch=batch, centre=centre)
        tree.retrain(without(tree.held, 40, 44) | held)
    assert tree.lineage in (
        [Change("merged", first, (second,))],
        [Change("merged", second, (first,))],
    )


def test_a_subject_that_parts_in_two_is_split(tree):
    leaf, offset = tree.leaf(0), 0.9 * direction(40)
    halves = unit(np.stack([direction(0) + offset, direction(0) - offset]))
    held = without(tree.held, 0)
    for batch, centre in enumerate(halves, 1):
        held |= documents([0], batch=batch, centre=centre)
    tree.retrain(held)
    assert len({leaf, *tree.route(halves)}) == 3


def test_paths_stay_as_subjects_arrive_for_years():
    tree = Retrained.of(documents(range(12), each=90), levels=(3, 12))
    first = {subject: tree.path(subject) for subject in SUBJECTS}
    arrivals = np.random.default_rng(0).permutation(np.arange(12, 72))
    for subjects in arrivals.reshape(12, -1).tolist():
        tree.retrain(tree.held | documents(subjects, each=20))
    assert {subject: tree.path(subject) for subject in SUBJECTS} == first
    assert {tree.path(n)[0] for n in arrivals}.isdisjoint(path[0] for path in first.values())
    assert agreement(tree, range(72)) > 0.95


def test_many_small_unrelated_subjects_are_grouped_beside_the_old_topics(tree):
    old, added = tree.outline.by_id, documents(range(20, 100), each=4)
    tree.retrain(tree.held | added)
    assert np.mean([tree.leaf_of(document) in old for document in added]) < 0.1
    assert {tree.path(n)[0] for n in range(20, 100) if tree.leaf(n) not in old}.isdisjoint(old)
    assert len(tree.outline.children[None]) - 3 <= READABLE_CHILDREN
    assert tree.verdict.moved == 0


def family_tree():
    """Too few documents of each subject for more than a leaf to each family."""
    tree = Retrained.of(documents(SUBJECTS, each=4), topics=3)
    tree.fitted = replace(tree.fitted, options=BuildOptions())
    return tree


def test_leaves_that_grow_divide_beneath_their_own_ids():
    tree = family_tree()
    paths, named = {subject: tree.path(subject) for subject in SUBJECTS}, ids_and_names(tree)
    tree.retrain(tree.held | documents(SUBJECTS, batch=1))
    assert {subject: tree.path(subject)[:-1] for subject in SUBJECTS} == paths
    assert named.items() < ids_and_names(tree).items()
    assert agreement(tree, SUBJECTS) == 1
    assert tree.verdict.moved == 0
    assert not tree.verdict.held


def test_a_leaf_that_is_locked_or_has_not_grown_does_not_divide():
    tree = family_tree()
    tree.edit(Lock(locked := tree.leaf(0)))
    steady, centroids = tree.leaf(4), tree.fitted.centroids.points
    tree.retrain(tree.held | documents([0, 1, 2, 3, 8, 9, 10, 11], batch=1))
    assert (tree.leaf(0), tree.leaf(4)) == (locked, steady)
    assert len({tree.leaf(subject) for subject in range(8, 12)}) == 4
    assert sum((row == tree.fitted.centroids.points).all(axis=1).any() for row in centroids) == 2


def test_leaves_do_not_divide_in_a_tree_built_to_a_count():
    tree = Retrained.of(documents(SUBJECTS, each=4), topics=3)
    assert tree.retrain(tree.held | documents(SUBJECTS, batch=1)) == ()


def test_at_the_greatest_depth_parts_go_beside_their_leaf_a_few_at_a_time(monkeypatch):
    monkeypatch.setattr("topictree.routing.retraining.growth.MAX_DEPTH", 1)
    monkeypatch.setattr("topictree.routing.retraining.growth.MOST_MOVED", 0.1)
    tree = family_tree()
    tree.retrain(tree.held | documents(SUBJECTS, batch=1))
    assert (len(tree.outline.topics), tree.outline.depth) == (4, 1)
    assert tree.verdict.moved == pytest.approx(1 / 12)


@pytest.mark.parametrize(
    ("change", "explicit"),
    [({"false_alarm_rate": 0.1}, False), ({"linkage": "average"}, True), ({"topics": 5}, True)],
)
def test_only_options_that_ask_for_other_topics_go_round_the_gate(tree, change, explicit):
    options = tree.fitted.options.updated(change)
    assert tree.revise(tree.held, options, counts_given="topics" in change).explicit == explicit


def test_a_tiny_first_tree_that_grows_a_hundredfold_is_as_good_as_a_fresh_one():
    tree = Retrained.of(documents(range(3), each=4))
    held = tree.held | documents(range(24), each=50, batch=1)
    tree.retrain(held)
    assert agreement(tree, range(24)) >= agreement(Retrained.of(held), range(24)) - 0.02


def test_a_corpus_mostly_replaced_gets_new_topics_keeps_the_survivors_and_is_held(tree):
    survivors = {subject: tree.leaf(subject) for subject in range(2)}
    held = documents(range(2)) | documents(range(20, 36))
    tree.retrain(held)
    subjects = [0, 1, *range(20, 36)]
    assert agreement(tree, subjects) >= agreement(Retrained.of(held), subjects) - 0.02
    assert {subject: tree.leaf(subject) for subject in range(2)} == survivors
    assert tree.verdict.held


def test_a_fresh_build_carries_ids_and_names_at_every_level(tree):
    named = ids_and_names(tree)
    revision = tree.revise(tree.held | documents(SUBJECTS, each=10, batch=1), fresh=True)
    assert revision.explicit
    assert {t.id: t.name for t in revision.tree.outline.topics} == named


@pytest.mark.parametrize("width", [WIDTH, 2 * WIDTH])
def test_ids_are_carried_over_a_change_of_encoder(tree, width):
    encoder = np.linalg.qr(np.random.default_rng(0).normal(size=(width, WIDTH)))[0]
    before = [tree.leaf_of(document) for document in tree.held]
    held = {id_: ((encoder @ v).astype(np.float32), text) for id_, (v, text) in tree.held.items()}
    assert tree.retrain(held) == ()
    assert [tree.leaf_of(document) for document in held] == before


def test_fewer_topics_take_the_ids_of_the_groups_and_succeed_the_leaves(tree):
    leaf, group = tree.leaf(0), tree.parent(0)
    tree.retrain(tree.held, BuildOptions(topics=3))
    assert tree.heirs(leaf) == (tree.leaf(0),) == (group,)


@pytest.mark.parametrize("subjects", [range(10), range(15)])
def test_counts_given_again_bind_and_most_ids_stay(tree, subjects):
    before = set(tree.outline.by_id)
    tree.retrain(documents(subjects), BuildOptions(levels=(3, 12)))
    assert (len(tree.outline.children[None]), len(tree.outline.leaves)) == (3, 12)
    assert len(before & set(tree.outline.by_id)) >= 10


@pytest.mark.parametrize("fresh", [False, True])
def test_a_rebuild_does_not_depend_on_the_order_of_rows(tree, fresh):
    held = without(tree.held, 2) | documents([13, 20]) | {"0/copy/0": tree.held["0/0/0"]}
    shuffled = {id_: held[id_] for id_ in np.random.default_rng(0).permutation(list(held))}
    other = tree.copy()
    assert tree.retrain(held, fresh=fresh) == other.retrain(shuffled, fresh=fresh)
    assert tree.outline == other.outline
    assert np.array_equal(tree.fitted.centroids.points, other.fitted.centroids.points)


def test_a_corpus_larger_than_the_sample_is_judged_alike(tree, monkeypatch):
    monkeypatch.setattr("topictree.routing.tree.statistics.KNOWN_DOCUMENTS", 500)
    monkeypatch.setattr("topictree.routing.tree.statistics.NEW_DOCUMENTS", 300)
    assert tree.retrain(tree.held | documents(SUBJECTS, each=100, batch=1)) == ()
    assert tree.retrain(tree.held | documents([20])) == (Change("added", tree.leaf(20)),)


@pytest.mark.parametrize("count", [1, 2, 10])
def test_the_smallest_trees_can_be_rebuilt(count):
    tree = Retrained.of(documents([0], each=count))
    for held in (documents([0], count + 1), documents([4], 1), documents([8, 12], 30)):
        tree.retrain(held)
    assert tree.leaf(8) != tree.leaf(12)


def test_a_text_that_arrives_hundreds_of_times_gets_a_leaf_and_keeps_it():
    tree = Retrained.of(documents(SUBJECTS))
    before = dict(zip(tree.held, tree.route(corpus_of(tree.held).vectors), strict=True))
    reply = (direction(40), "I am out of the office")
    lineage = tree.retrain(tree.held | {f"40/0/{n}": reply for n in range(300)})
    leaf = tree.leaf(40)
    assert leaf in {change.topic for change in lineage if change.kind == "added"}
    assert tree.outline.by_id[leaf].size == 300
    assert all(tree.leaf_of(document) == topic for document, topic in before.items())
    assert not tree.retrain(tree.held | documents([0], each=5, batch=1))
    assert tree.leaf(40) == leaf


def test_an_id_does_not_pass_to_a_topic_that_is_mostly_other_subjects():
    held = documents([0], each=45) | documents([1, 2], each=35) | documents([4, 8])
    tree = Retrained.of(held, levels=(5,))
    small, apart = tree.leaf(0), tree.leaf(4)
    tree.retrain(held, BuildOptions(topics=3))
    assert tree.leaf(0) == tree.leaf(1) == tree.leaf(2) != small
    assert (tree.heirs(small), tree.leaf(4)) == ((tree.leaf(0),), apart)


def test_a_topic_that_grows_tenfold_by_new_documents_keeps_its_id(tree):
    named = ids_and_names(tree)
    tree.retrain(tree.held | documents([0], each=400, batch=1), fresh=True)
    assert ids_and_names(tree) == named


def test_an_id_does_not_follow_its_documents_into_a_large_new_subject():
    tree = Retrained.of(documents([0], each=10) | documents([4, 8], each=200), topics=3)
    small = tree.leaf(0)
    tree.retrain(tree.held | documents([1], each=300), fresh=True)
    assert tree.leaf(0) == tree.leaf(1) != small


def test_a_new_subject_in_three_wordings_gets_one_leaf(tree):
    held, before = tree.held, len(tree.outline.leaves)
    for wording in range(3):
        centre = unit((direction(80) + 0.5 * direction(100 + 4 * wording))[None])[0]
        held = held | documents([80], each=14, batch=wording, centre=centre)
    tree.retrain(held)
    assert len(tree.outline.leaves) == before + 1
