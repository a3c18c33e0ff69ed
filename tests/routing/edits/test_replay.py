import pytest

from tests.routing.retraining.subjects import corpus_of, documents, without
from topictree.routing.edits.commands import Lock, Merge, Move, Pin, Rename, Split
from topictree.routing.edits.replay import replay_edits
from topictree.routing.tree.lineage import Change


def replay(tree, held, edits, **how):
    """Hold a rebuild, edit the active version, and then publish the rebuild with the edits."""
    revision = tree.revise(held, **how)
    logged = [tree.edit(edit() if callable(edit) else edit) for edit in edits]
    leaves = tree.leaves_of(held)
    revision, skipped = replay_edits(
        revision, logged, corpus_of(held), tree.fitted, leaves, taken=tree.taken
    )
    tree.publish(held, revision)
    return revision, skipped


def test_edits_made_while_a_build_was_held_are_in_it_when_it_goes_live(tree):
    edits = [
        Rename(tree.leaf(0), "Refunds"),
        Merge((tree.leaf(1),), tree.leaf(5)),
        Move(tree.leaf(2), tree.parent(8)),
        Pin("9/0/0", tree.leaf(10)),
    ]
    revision, skipped = replay(tree, tree.held | documents([20]), edits)
    assert not skipped
    assert revision.lineage == (Change("added", tree.leaf(20)),)
    assert tree.outline.by_id[tree.leaf(0)].name == "Refunds"
    assert tree.leaf(1) == tree.leaf(5)
    assert tree.parent(2) == tree.parent(8)
    assert tree.leaf_of("9/0/0") == tree.leaf(10)


def test_the_parts_of_a_split_keep_their_ids_and_their_subjects(tree):
    tree.edit(Merge((tree.leaf(0),), merged := tree.leaf(1)))
    alone = tree.copy()
    alone.edit(Split(merged))
    replay(tree, tree.held | documents([20]), [Split(merged), lambda: Rename(tree.leaf(0), "Zero")])
    assert (tree.leaf(0), tree.leaf(1)) == (alone.leaf(0), alone.leaf(1))
    assert tree.outline.by_id[tree.leaf(0)].name == "Zero"


@pytest.mark.parametrize("fresh", [False, True])
def test_a_lock_brings_back_a_topic_that_the_build_had_retired(tree, fresh):
    leaf = tree.leaf(3)
    replay(tree, without(tree.held, 3), [Lock(leaf)], fresh=fresh)
    assert tree.outline.by_id[leaf].locked


def test_an_edit_of_a_subject_that_is_gone_is_skipped_with_the_reason(tree):
    edit = Rename(tree.leaf(3), "Gone")
    ((skipped, reason),) = replay(tree, without(tree.held, 3), [edit])[1]
    assert skipped == edit
    assert edit.topic in reason
