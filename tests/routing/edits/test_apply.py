import json
from dataclasses import replace

import numpy as np
import pytest

from tests.routing.retraining.subjects import Retrained, around, corpus_of, documents, without
from topictree.routing.builder.build import finish
from topictree.routing.builder.scorer.fit import Refit
from topictree.routing.edits.apply import apply_edit
from topictree.routing.edits.commands import (
    Lock,
    Merge,
    Move,
    Pin,
    Rename,
    Split,
    Unpin,
    edit_from_json,
    edit_to_json,
)
from topictree.routing.edits.operations import reshape
from topictree.routing.errors import Conflict, InvalidInput, NotFound
from topictree.routing.text.pipeline import TextPipeline
from topictree.routing.tree.editor import Editor
from topictree.routing.tree.lineage import Change
from topictree.routing.tree.options import BuildOptions
from topictree.routing.tree.serialization import arrays_of, settings_of, tree_from

SUBJECTS = range(12)


def outlier(tree):
    """Add a document a little way off subject 0, and return its id."""
    vector = around(tree.held["0/0/0"][0], 1, seed=0, noise=0.3)[0]
    tree.retrain(tree.held | {"0/odd/0": (vector, "odd")})
    return "0/odd/0"


def test_a_rename_touches_nothing_but_the_name(tree):
    before = tree.fitted
    tree.edit(Rename(tree.leaf(0), "  Lost \n cards "))
    assert tree.outline.by_id[tree.leaf(0)].name == "Lost cards"
    assert tree.fitted.filing is before.filing
    assert tree.fitted.dendrogram is before.dendrogram


def test_a_merged_leaf_takes_every_document_of_both_and_no_other(tree):
    vectors = corpus_of(documents(SUBJECTS, batch=1, noise=2)).vectors
    lost, kept, before = tree.leaf(0), tree.leaf(5), tree.route(vectors)
    tree.edit(Merge((lost,), kept))
    assert tree.route(vectors) == [kept if leaf == lost else leaf for leaf in before]
    assert tree.lineage == [Change("merged", lost, (kept,))]


def test_merging_groups_pools_their_children(tree):
    lost, kept = tree.parent(0), tree.parent(4)
    tree.edit(Merge((lost,), kept))
    assert {tree.parent(subject) for subject in range(8)} == {kept}
    assert tree.heirs(lost) == (kept,)


def test_a_group_becomes_a_leaf_when_all_its_children_are_merged_into_it(tree):
    group = tree.parent(0)
    tree.edit(Merge([tree.leaf(subject) for subject in range(4)], group))
    assert {tree.leaf(subject) for subject in range(4)} == {group}


def test_a_leaf_merged_into_a_group_joins_one_of_its_leaves(tree):
    lost, group = tree.leaf(0), tree.parent(4)
    tree.edit(Merge((lost,), group))
    assert tree.heirs(lost) == (tree.leaf(0),)
    assert tree.parent(0) == group


@pytest.mark.parametrize("kind", ["move", "merge"])
def test_a_group_left_with_one_child_keeps_its_id_and_name(tree, kind):
    tree.edit(Rename(group := tree.parent(0), "Billing"))
    for leaf in map(tree.leaf, range(3)):
        tree.edit(Move(leaf, tree.parent(4)) if kind == "move" else Merge((leaf,), tree.leaf(3)))
    tree.retrain(tree.held | documents([20]))
    assert tree.path(3) == [group, tree.leaf(3)]
    assert tree.outline.by_id[group].name == "Billing"
    tree.edit(Move(tree.leaf(3), None))
    assert Change("retired", group) in tree.lineage


def test_a_stored_count_does_not_undo_a_split_until_it_is_given_again():
    tree = Retrained.of(documents(SUBJECTS), topics=11)
    tree.edit(Split(max(tree.outline.leaves, key=lambda leaf: leaf.size).id))
    options = tree.fitted.options.updated({"false_alarm_rate": 0.05})
    assert tree.retrain(tree.held, options, counts_given=False) == ()
    assert tree.fitted.options.false_alarm_rate == 0.05
    tree.retrain(tree.held, options)
    assert len(tree.outline.leaves) == 11
    tree.retrain(tree.held, options.updated({"topics": "auto"}))
    assert (tree.fitted.options.topics, len(tree.outline.leaves)) == (None, 12)


def test_many_arbitrary_pins_retire_no_id(tree):
    editor, random = Editor.of(tree.fitted), np.random.default_rng(0)
    for document in random.permutation(list(tree.held))[:300]:
        reshape(editor, Pin(document, tree.leaf(random.integers(12))), corpus_of(tree.held))
    tree.fitted = finish(
        editor,
        corpus_of(tree.held),
        tree.fitted.options,
        TextPipeline(),
        previous=tree.fitted,
        refit=Refit.NOTHING,
    )
    assert tree.retrain(tree.held | documents([0], each=2, batch=1)) == ()


@pytest.mark.parametrize("options", [None, BuildOptions(topics=7), BuildOptions(levels=(4, 9))])
def test_a_locked_leaf_keeps_its_whole_path_in_a_fresh_build(tree, options):
    tree.edit(Move(tree.parent(0), tree.parent(4)))
    tree.edit(Move(tree.leaf(8), tree.parent(0)))
    tree.edit(Lock(tree.leaf(8)))
    path = tree.path(8)
    tree.retrain(without(tree.held, 0, 1, 2, 3) | documents([20, 21]), options, fresh=True)
    assert tree.path(8) == path


def test_a_split_leaf_lives_on_above_its_parts(tree):
    tree.edit(Merge((tree.leaf(0),), merged := tree.leaf(1)))
    logged = tree.edit(Split(merged))
    assert set(logged.ids) == {tree.leaf(0), tree.leaf(1)}
    assert tree.parent(0) == tree.parent(1) == merged


def test_a_split_at_the_greatest_depth_makes_siblings():
    tree = Retrained.of(documents(range(2), each=400), topics=2)
    for _ in range(5):
        leaf = max(tree.outline.leaves, key=lambda t: (len(tree.outline.paths[t.id]), t.size)).id
        parts = tree.edit(Split(leaf)).ids
    assert tree.outline.depth == 5
    assert tree.heirs(leaf) == parts


def test_a_pin_takes_the_document_and_its_paraphrases_and_little_else(tree):
    document, target = outlier(tree), tree.leaf(5)
    others = corpus_of(documents(SUBJECTS, batch=1)).vectors
    before = tree.route(others)
    tree.edit(Pin(document, target))
    assert set(tree.route(around(tree.held[document][0], 20, seed=1, noise=0.2))) == {target}
    assert tree.route(others) == before
    tree.edit(Unpin(document))
    assert tree.leaf_of(document) == tree.leaf(0)


def test_the_later_of_two_pins_of_one_text_wins(tree):
    tree.retrain(tree.held | {"0/copy/0": tree.held["0/0/0"]})
    tree.edit(Pin("0/0/0", tree.leaf(4)))
    tree.edit(Pin("0/copy/0", tree.leaf(8)))
    assert tree.fitted.curation.corrections == {"0/copy/0": tree.leaf(8)}


@pytest.mark.parametrize("fresh", [False, True])
def test_edits_survive_a_rebuild(fresh):
    tree = Retrained.of(documents(SUBJECTS), topics=12)
    document, renamed, merged, halved = outlier(tree), tree.leaf(2), tree.leaf(5), tree.leaf(9)
    tree.edit(Rename(renamed, "Refunds"))
    tree.edit(Merge((tree.leaf(1),), merged))
    tree.edit(Pin(document, tree.leaf(6)))
    parts = tree.edit(Split(halved)).ids
    tree.edit(Move(tree.leaf(3), None))
    for batch in (1, 2):
        tree.retrain(tree.held | documents(SUBJECTS, each=10, batch=batch), fresh=fresh)
    assert tree.outline.by_id[tree.leaf(2)].name == "Refunds"
    assert tree.leaf(1) == tree.leaf(5) == merged
    assert tree.leaf_of(document) == tree.leaf(6)
    assert {topic.id for topic in tree.outline.children[halved]} == set(parts)
    assert tree.parent(3) is None


def test_a_pin_outlasts_its_document_and_keeps_its_leaf_alive(tree):
    vector, target = tree.held["0/0/0"][0], tree.leaf(5)
    tree.edit(Pin("0/0/0", target))
    tree.retrain(without(tree.held, 0, 5))
    assert tree.route(vector[None]) == [target]


@pytest.mark.parametrize("options", [None, BuildOptions(topics=6), BuildOptions(levels=(2, 9))])
def test_a_locked_group_stays_whole_through_any_rebuild(tree, options):
    group = tree.parent(0)
    tree.edit(Lock(group))
    children = [(topic.id, topic.name) for topic in tree.outline.children[group]]
    tree.retrain(without(tree.held, 3), options)
    assert [(topic.id, topic.name) for topic in tree.outline.children[group]] == children
    assert {tree.parent(subject) for subject in range(3)} == {group}
    assert len(tree.outline.leaves) == (options.leaf_count if options else 12)


def test_counts_that_locks_rule_out_are_refused(tree):
    tree.edit(Lock(tree.parent(0)))
    with pytest.raises(Conflict, match="locked"):
        tree.retrain(tree.held, BuildOptions(topics=3))


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda t: Rename("nosuch", "a"), NotFound, "no topic"),
        (lambda t: Rename(t.leaf(0), " "), InvalidInput, "characters"),
        (lambda t: Rename(t.leaf(0), "a\x00b"), InvalidInput, "control"),
        (lambda t: Move(t.parent(0), t.leaf(0)), InvalidInput, "under itself"),
        (lambda t: Move(t.leaf(0), t.leaf(1)), InvalidInput, "is a leaf"),
        (lambda t: Move(t.leaf(0), t.parent(8)), Conflict, "locked"),
        (lambda t: Merge((t.leaf(0),), t.leaf(0)), InvalidInput, "two different"),
        (lambda t: Merge((t.parent(0),), t.leaf(0)), InvalidInput, "under it"),
        (lambda t: Merge((t.leaf(8),), t.leaf(0)), Conflict, "locked"),
        (lambda t: Split(t.parent(0)), InvalidInput, "subtopics"),
        (lambda t: Split(t.leaf(0), parts=1), InvalidInput, "at least 2"),
        (lambda t: Split(t.leaf(0), parts=41), InvalidInput, "40 distinct"),
        (lambda t: Pin("nosuch", t.leaf(0)), NotFound, "no document"),
        (lambda t: Unpin("0/0/0"), NotFound, "not pinned"),
    ],
)
def test_an_edit_that_cannot_work_says_why(tree, make, error, words):
    tree.edit(Lock(tree.parent(8)))
    with pytest.raises(error, match=words):
        apply_edit(tree.fitted, make(tree), corpus_of(tree.held))


@pytest.mark.parametrize(
    "edit",
    [
        Rename("a", "b"),
        Lock("a", locked=False),
        Move("a", None),
        Merge(("a", "b"), "c"),
        Split("a", 2, ("b", "c")),
        Pin("d", "a"),
        Unpin("d"),
    ],
)
def test_an_edit_comes_back_from_json(edit):
    assert edit_from_json(json.loads(json.dumps(edit_to_json(edit)))) == edit


def test_a_stored_version_rebuilds_as_the_one_in_memory_does(tree):
    tree.edit(Merge((tree.leaf(0),), tree.leaf(5)))
    tree.edit(Pin("1/0/0", tree.leaf(9)))
    stored, fitted = tree.copy(), tree.fitted
    settings = json.loads(json.dumps(settings_of(fitted)))
    loaded = tree_from(fitted.outline, settings, arrays_of(fitted))
    stored.fitted = replace(loaded, filing=fitted.filing, dendrogram=fitted.dendrogram)
    held = tree.held | documents([12])
    assert stored.retrain(held) == tree.retrain(held)
    assert np.array_equal(stored.fitted.centroids.points, tree.fitted.centroids.points)
