from dataclasses import replace

import pytest
from sqlalchemy import func, select

from tests.service.samples import leaf_of, plant_tree, rows_of, subject_batch
from topictree.routing.edits.commands import Lock, Merge, Move, Pin, Rename, Split
from topictree.routing.errors import Conflict, InvalidInput, NotFound
from topictree.routing.router.router import Router
from topictree.routing.tree.lineage import Revision
from topictree.service.builds.run import build_tree
from topictree.service.documents.browse import list_documents
from topictree.service.documents.erase import erase_documents
from topictree.service.documents.ingest import add_documents
from topictree.service.documents.restore import restore_documents
from topictree.service.documents.staging import Batch
from topictree.service.policy import set_policy
from topictree.service.store.catalog import ensure_tree
from topictree.service.store.tables import blobs
from topictree.service.store.vectors import read_entries
from topictree.service.trees.catalog import delete_tree, list_trees, show_tree
from topictree.service.trees.report import report_topics
from topictree.service.versions.approval import activate_version, preview_switch, reject_version
from topictree.service.versions.edits import edit_tree, list_edits
from topictree.service.versions.history import keep_version, list_versions
from topictree.service.versions.loading import (
    active_versions,
    load_build,
    load_version,
    note_requested,
)
from topictree.service.versions.prune import prune
from topictree.service.versions.publish import write_version
from topictree.service.versions.topics import show_topic, successors_of, topic_examples


@pytest.fixture
def leaves(database):
    """The ids of a new tree's leaves, by subject."""
    plant_tree(database)
    return [leaf_of(database, subject).id for subject in range(4)]


def edit(database, change, **options):
    return edit_tree(database, "default", change, **options)


def grow(database, seed):
    more = subject_batch(each=2, seed=seed, prefix=f"more{seed}-")
    return build_tree(database, "default", [more], mode="add")


def upheave(database):
    """Half of the subjects vanish."""
    return build_tree(database, "default", [subject_batch(range(2))], mode="replace")


def numbers(database):
    return [version.version for version in list_versions(database, "default")]


def heirs(database, topic):
    view = show_topic(database, "default", topic)
    assert view.retired
    return {successor.id for successor in view.successors}


def test_the_gate_holds_an_upheaval_until_it_is_activated(database, leaves):
    report = upheave(database)
    assert (report.outcome, report.held_version) == ("held", 2)
    assert "budget is 15" in report.reason
    assert {topic.id for topic in report.change.removed} >= set(leaves[2:])
    held, active = list_versions(database, "default")
    assert (held.held, held.hold_reason, active.active) == (True, report.reason, True)

    again = build_tree(database, "default")
    assert (again.outcome, again.version, again.held_version) == ("unchanged", 1, 2)
    assert activate_version(database, "default", 2).active
    assert list_trees(database)[0].held_since is None
    assert show_topic(database, "default", leaves[3]).retired


def test_a_hold_ends_when_the_documents_behind_it_are_restored(database, leaves):
    upheave(database)
    restore_documents(database, "default")
    assert build_tree(database, "default").held_version is None
    assert (list_trees(database)[0].held_since, numbers(database)) == (None, [1])


def test_the_budget_belongs_to_the_tree(database, leaves):
    set_policy(database, "default", gate_budget=0.9)
    assert upheave(database).outcome == "activated"


def test_one_version_is_held_and_the_wait_counts_from_the_first(database, leaves):
    upheave(database)
    since = list_trees(database)[0].held_since
    build_tree(database, "default", [subject_batch(range(2), 2, seed=1, prefix="n")], mode="add")
    summary = list_trees(database)[0]
    assert (summary.held_version, summary.held_since, numbers(database)) == (3, since, [3, 1])


def test_after_a_rollback_builds_are_held_until_one_is_activated(database, leaves):
    grow(database, 1)
    activate_version(database, "default", 1)
    activate_version(database, "default", 1)
    assert list_trees(database)[0].documents == 128
    assert edit(database, Rename(leaves[0], "Money")).active
    report = build_tree(database, "default")
    assert (report.outcome, "rolled back" in report.reason) == ("held", True)
    activate_version(database, "default", report.version)
    assert grow(database, 2).outcome == "activated"


def test_edits_made_while_a_version_is_held_go_live_with_it(database, leaves):
    upheave(database)
    edit(database, Rename(leaves[0], "Money"))
    edit(database, Rename(leaves[3], "Power"))
    live = activate_version(database, "default", 2)
    assert (live.version, live.active, live.documents) == (5, True, 60)
    assert (leaf_of(database, 0).id, leaf_of(database, 0).name) == (leaves[0], "Money")
    assert show_topic(database, "default", leaves[3]).retired
    assert build_tree(database, "default").held_version is None


def pin_a_newcomer(database, topic):
    add_documents(database, "default", [subject_batch([1], each=1, seed=5, prefix="late")])
    edit(database, Pin("late1-0", topic))


def test_a_document_added_and_pinned_during_a_hold_stays_pinned(database, leaves):
    upheave(database)
    pin_a_newcomer(database, leaves[0])
    live = activate_version(database, "default", 2)
    assert (live.summary, live.documents) == ("Version 2 with the edits made since", 61)
    assert load_version(database, "default").fitted.curation.corrections == {"late1-0": leaves[0]}


@pytest.mark.parametrize("fresh", [False, True])
def test_a_document_added_and_pinned_during_a_build_stays_pinned(database, leaves, fresh):
    def interrupt(stage, done=0, total=0):
        if stage == "publishing" and numbers(database) == [1]:
            pin_a_newcomer(database, leaves[0])

    add_documents(database, "default", [subject_batch([4])])
    assert build_tree(database, "default", fresh=fresh, progress=interrupt).version == 3
    assert load_version(database, "default").fitted.curation.corrections == {"late1-0": leaves[0]}


def test_the_preview_of_a_held_version_is_what_approval_then_changes(database, leaves):
    upheave(database)
    for change in Rename(leaves[0], "Money"), Split(leaves[1]), Lock(leaves[0]):
        edit(database, change)
    edit(database, Rename(leaves[3], "Power"))
    change = preview_switch(database, "default", 6, 2)[0]
    assert (change.renamed, change.locked) == ((), ())
    assert (change.edits_applied, change.edits_skipped) == (3, 1)
    assert numbers(database) == [6, 5, 4, 3, 2, 1]
    activate_version(database, "default", 2)
    happened = preview_switch(database, "default", 6, 7)[0]
    assert happened == replace(change, after=7, edits_applied=0, edits_skipped=0)


def test_an_id_is_absent_before_it_is_made_and_withdrawn_by_a_rollback(database, leaves):
    def standing(version=None):
        view = show_topic(database, "default", topic, version)
        return view.state, view.retired, view.made_in

    build_tree(database, "default", [subject_batch([4])], mode="add")
    topic = leaf_of(database, 4).id
    assert (standing(), standing(1)) == (("live", False, 2), ("absent", False, 2))
    edit(database, Merge((topic,), into=leaves[0]))
    assert standing() == ("retired", True, 2)
    activate_version(database, "default", 1)
    assert (standing(), heirs(database, topic)) == (("withdrawn", True, 2), set())


def test_every_edit_makes_a_logged_version_and_survives_a_rebuild(database, leaves):
    edit(database, Rename(leaves[0], "Money"))
    edit(database, Merge((leaves[1],), into=leaves[0]))
    edit(database, Split(leaves[2]))
    edit(database, Pin("d3-0", leaves[0]))
    edit(database, Lock(leaves[3]))
    log = list_edits(database, "default")
    assert [(entry.version, entry.action) for entry in log] == list(
        zip([6, 5, 4, 3, 2], ["lock", "pin", "split", "merge", "rename"], strict=True)
    )
    assert grow(database, 1).outcome == "activated"

    fitted = load_version(database, "default").fitted
    assert leaf_of(database, 1).name == "Money"
    assert leaf_of(database, 2).id in log[2].details["ids"]
    assert fitted.outline.by_id[leaves[3]].locked
    pinned = Router(fitted).route(subject_batch([3]).vectors[:1], force=True)[0]
    assert pinned.path[-1].id == leaves[0]


def test_a_move_refiles_the_documents_with_their_topic(database):
    plant_tree(database, subjects=range(6), options={"levels": [2, 6]})
    leaf = leaf_of(database, 0)
    edit(database, Move(leaf.id, None))
    stored = load_build(database, "default")
    outline = stored.fitted.outline
    assert outline.by_id[leaf.id].parent is None
    assert {outline.leaves[number].id for number in stored.fitted.filing.leaves[:30]} == {leaf.id}


def test_an_edit_that_cannot_apply_makes_no_version(database, leaves):
    with pytest.raises(NotFound):
        edit(database, Rename("nowhere", "Money"))
    with pytest.raises(NotFound, match="no document"):
        edit(database, Pin("nobody", leaves[0]))
    with pytest.raises(Conflict, match="now active"):
        edit(database, Rename(leaves[0], "Money"), base_version=7)
    assert numbers(database) == [1]


def test_a_name_that_no_database_could_store_is_refused(database, leaves):
    for name in "a\0b", "a\ud800b":
        with pytest.raises(InvalidInput):
            edit(database, Rename(leaves[0], name))


def test_a_retired_id_resolves_through_pruned_versions(database, leaves, pass_days):
    edit(database, Merge((leaves[0],), into=leaves[1]))
    edit(database, Merge((leaves[1],), into=leaves[2]))
    for number in range(10):
        edit(database, Rename(leaves[3], f"Name {number}"))
    pass_days(8)
    assert prune(database, "default").versions == (1, 2, 3)
    assert heirs(database, leaves[0]) == {leaves[2]}
    assert successors_of(database, "default")[leaves[0]] == (leaves[2],)
    assert [event.version for event in show_topic(database, "default", leaves[0]).lineage] == [1, 2]
    assert len(list_edits(database, "default")) == 12
    # The renames share the filing of a version that has now gone.
    assert len(load_build(database, "default").ids) == 120
    with pytest.raises(NotFound, match="never"):
        show_topic(database, "default", "nowhere")


def test_ids_that_a_rollback_withdrew_lead_back_and_are_not_reused(database, leaves):
    edit(database, Split(leaves[0]))
    parts = list_edits(database, "default")[0].details["ids"]
    activate_version(database, "default", 1)
    assert heirs(database, parts[0]) == {leaves[0]}
    removed = preview_switch(database, "default", 2, 1)[0].removed
    assert {topic.id: topic.successors for topic in removed} == dict.fromkeys(parts, (leaves[0],))
    edit(database, Split(leaves[0]))
    assert not set(parts) & set(list_edits(database, "default")[0].details["ids"])


def test_pruning_spares_recent_pinned_and_kept_versions(database, leaves, pass_days):
    for number in range(13):
        edit(database, Rename(leaves[0], f"Name {number}"))
    assert prune(database, "default").versions == ()
    note_requested(database, "default", 2)
    keep_version(database, "default", 3)
    pass_days(8)
    assert prune(database, "default").versions == (1, 4)
    pass_days(30)
    assert prune(database, "default").versions == (2,)
    for number, cause in (2, "pruned"), (99, "no version"), (2**70, "no version"):
        with pytest.raises(NotFound, match=cause):
            activate_version(database, "default", number)


def test_pruning_frees_old_filings_and_replaced_vectors(database, leaves, pass_days, monkeypatch):
    monkeypatch.setattr("topictree.service.versions.prune.NEWEST_SPARED", 1)
    other_vectors = replace(subject_batch(each=2), vectors=subject_batch(each=2, seed=1).vectors)
    build_tree(database, "default", [other_vectors], mode="add")
    pass_days(8)
    with database.read() as connection:
        before = connection.scalar(select(func.count()).select_from(blobs))
    assert prune(database, "default").vectors == 8
    with database.read() as connection:
        assert len(read_entries(connection)) == 120
        assert connection.scalar(select(func.count()).select_from(blobs)) < before
    assert build_tree(database, "default", fresh=True).outcome == "activated"


def test_a_number_that_recurs_has_another_stamp(database, leaves):
    before = active_versions(database)["default"]
    delete_tree(database, "default")
    plant_tree(database, subjects=range(4, 8))
    after = active_versions(database)["default"]
    assert (after.number, after != before) == (before.number, True)


def test_examples_are_distinct_documents_of_the_topic_as_it_read_them(database):
    batch = subject_batch()
    copies = rows_of(batch, range(30))
    copies = Batch([f"d0-copy{n}" for n in range(30)], copies.texts, copies.vectors)
    build_tree(database, "default", [batch, copies], options={"topics": 4})
    topic = leaf_of(database, 0).id
    examples = topic_examples(database, "default", topic, limit=4)
    assert examples.typical != examples.borderline
    for group in examples.typical, examples.borderline:
        assert len({example.text for example in group}) == 4
        assert all(example.id.startswith("d0-") for example in group)

    best = examples.typical[0].id
    add_documents(database, "default", [Batch([best], ["other words"], batch.vectors[-1:])])
    assert best not in {e.id for e in topic_examples(database, "default", topic).typical}
    assert show_tree(database, "default").documents == 150


def test_approval_does_not_bring_back_an_edit_that_was_rolled_back(database, leaves):
    edit(database, Rename(leaves[0], "Mistake"))
    held = upheave(database).version
    activate_version(database, "default", 1)
    with pytest.raises(Conflict, match="rolled back"):
        activate_version(database, "default", held)
    activate_version(database, "default", build_tree(database, "default").version)
    assert show_tree(database, "default").documents == 60
    assert leaf_of(database, 0).name != "Mistake"


def test_activating_refuses_to_undo_what_was_not_seen(database, leaves):
    edit(database, Rename(leaves[0], "Money"))
    edit(database, Rename(leaves[1], "A colleague's"))
    with pytest.raises(Conflict, match="3 is now active, not 2"):
        activate_version(database, "default", 1, base_version=2)
    assert activate_version(database, "default", 1, base_version=3).version == 1


def test_a_rejected_version_cannot_go_live(database, leaves):
    upheave(database)
    with pytest.raises(Conflict, match="not held"):
        reject_version(database, "default", 1)
    assert reject_version(database, "default", 2).version == 1
    assert (list_trees(database)[0].held_since, numbers(database)) == (None, [1])
    with pytest.raises(NotFound):
        activate_version(database, "default", 2)


def test_a_version_with_no_documents_is_edited_and_later_retrained(database, leaves):
    fitted = load_version(database, "default").fitted
    with database.write("bare") as connection:
        ensure_tree(connection, "bare")
        write_version(
            connection, "bare", Revision.first(fitted), kind="import", summary="", base=None
        )
    edit_tree(database, "bare", Rename(leaves[0], "Money"))
    with pytest.raises(Conflict, match="not stored"):
        edit_tree(database, "bare", Split(leaves[0]))
    assert topic_examples(database, "bare", leaves[0]).typical == ()
    assert report_topics(database, "bare").counts == ()

    add_documents(database, "bare", [subject_batch()])
    add_documents(database, "bare", [subject_batch([0], each=1, seed=1)])
    assert erase_documents(database, "bare", ["d0-0"]).erased == 1
    assert list_documents(database, "bare")[0].path == ()
    assert build_tree(database, "bare").outcome == "activated"
    assert leaf_of(database, 0, tree="bare").name == "Money"
    assert list_documents(database, "bare")[0].path[-1].id == leaves[3]
