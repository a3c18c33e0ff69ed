from dataclasses import replace
from datetime import UTC, datetime

import pytest

from tests.service.samples import leaf_of, plant_tree, rows_of, subject_batch
from topictree import TopicTree
from topictree.routing.edits.commands import Lock, Merge, Pin, Split
from topictree.routing.errors import Conflict
from topictree.routing.library.snapshot import load_snapshot
from topictree.service.builds.run import build_tree
from topictree.service.documents.browse import list_documents
from topictree.service.documents.erase import erase_documents
from topictree.service.documents.ingest import add_documents
from topictree.service.exports.export import export_tree
from topictree.service.policy import get_columns, set_columns, set_policy
from topictree.service.trees.catalog import show_tree
from topictree.service.versions.approval import activate_version
from topictree.service.versions.corrections import Labelled, correct_tree
from topictree.service.versions.edits import edit_tree
from topictree.service.versions.importing import import_tree
from topictree.service.versions.loading import load_version
from topictree.service.versions.topics import show_topic


@pytest.fixture
def promote(database, tmp_path):
    """Sends a tree through a file. The tree `default` is planted."""
    plant_tree(database)

    def send(source="default", target="live", **options):
        export_tree(database, source, "tree", tmp_path / "t.tree", **options)
        return import_tree(database, target, load_snapshot(tmp_path / "t.tree"))

    return send


def ids_of(database, tree="live"):
    return [leaf_of(database, subject, tree=tree).id for subject in range(4)]


def test_ids_and_lineage_come_along_and_a_change_that_keeps_paths_passes_the_gate(
    database, promote
):
    first, second, third, fourth = ids_of(database, "default")
    edit_tree(database, "default", Merge((second,), first))
    assert promote().outcome == "activated"
    assert ids_of(database) == [first, first, third, fourth]
    edit_tree(database, "default", Split(fourth))
    assert promote().outcome == promote().outcome == "activated"
    edit_tree(database, "default", Merge((first,), third))
    activate_version(database, "live", promote().version)
    retired = show_topic(database, "live", second)
    assert (retired.state, [heir.id for heir in retired.successors]) == ("retired", [third])


@pytest.mark.parametrize("documents", [{}, {"seed": 1, "prefix": "other", "each": 20}])
def test_an_imported_tree_keeps_its_ids_when_it_is_retrained(database, promote, documents):
    promote()
    add_documents(database, "live", [subject_batch(**documents)])
    assert build_tree(database, "live").outcome != "held"
    assert ids_of(database) == ids_of(database, "default")
    edit_tree(database, "live", Split(ids_of(database)[0]))


def test_a_few_documents_cannot_spoil_an_imported_tree(database, promote):
    promote()
    add_documents(database, "live", [rows_of(subject_batch(), range(8))])
    with pytest.raises(Conflict, match="not stored"):
        edit_tree(database, "live", Pin("d0-0", ids_of(database)[1]))
    assert build_tree(database, "live").outcome == "held"


def test_an_import_is_judged_by_the_documents_of_the_tree_that_it_replaces(database, promote):
    promote(with_text=True)
    reordered = rows_of(subject_batch(each=40), range(159, -1, -1))
    build_tree(database, "default", [reordered], mode="add")
    assert promote().outcome == "activated"


def test_with_text_the_documents_come_along(database, promote):
    assert promote(with_text=True).imported.added == 120
    assert build_tree(database, "live").outcome == "unchanged"
    assert show_tree(database, "live").topics == show_tree(database, "default").topics


@pytest.mark.parametrize("with_text", [True, False])
def test_a_tree_with_other_ids_is_held_and_once_approved_succeeds_them(
    database, promote, with_text
):
    promote(with_text=with_text)
    before = ids_of(database)
    plant_tree(database, "other", seed=1, prefix="other")
    held = promote("other")
    assert (held.outcome, ids_of(database)) == ("held", before)
    assert "100.0%" in held.reason
    activate_version(database, "live", held.version)
    heirs = [show_topic(database, "live", topic).successors[0].id for topic in before]
    assert heirs == ids_of(database) == ids_of(database, "other")


def test_another_encoder_or_the_loss_of_a_locked_topic_is_held(database, promote):
    promote()
    plant_tree(database, "wide", width=20)
    assert "another model" in promote("wide").reason
    first, second, *_ = ids_of(database)
    edit_tree(database, "live", Lock(second))
    edit_tree(database, "default", Merge((second,), first))
    assert "locked" in promote().reason


def test_an_erased_document_neither_leaves_in_a_file_nor_returns_in_one(
    database, promote, tmp_path
):
    edit_tree(database, "default", Pin("d0-0", ids_of(database, "default")[1]))
    promote(with_text=True)
    erase_documents(database, "live", ["d0-0"])
    assert promote(with_text=True).imported.erased_ids == ("d0-0",)
    assert not load_version(database, "live").fitted.curation.corrections
    promote("live", "third", with_text=True)
    sent = load_snapshot(tmp_path / "t.tree")
    assert "d0-0" not in [*sent.ids, *sent.documents.ids]
    assert len(TopicTree.load(tmp_path / "t.tree").update().paths) == 119


def test_importing_a_file_from_before_an_erasure_changes_no_other_version(database, promote):
    promote(with_text=True)
    erase_documents(database, "live", ["d0-0"])
    before = load_version(database, "live", 1)
    promote()
    assert load_version(database, "live", 1).stamp == before.stamp


def test_a_guided_tree_can_be_regrouped_without_its_documents(database, promote):
    labels = [("ABCD"[row // 30],) for row in range(120)]
    build_tree(database, "guided", [replace(subject_batch(), labels=labels)])
    promote("guided")
    first, second = ids_of(database)[:2]
    edit_tree(database, "live", Merge([second], first))
    assert ids_of(database)[:2] == [first, first]


def test_an_import_leaves_no_other_model_for_a_later_build_to_load(database, promote, tmp_path):
    promote()
    sent = load_snapshot(tmp_path / "t.tree")
    naming = replace(sent.tree, options=replace(sent.tree.options, model="elsewhere"))
    import_tree(database, "third", replace(sent, tree=naming))
    assert load_version(database, "third").fitted.options.model is None


def test_dates_fields_and_columns_come_along_even_through_the_library(database, promote, tmp_path):
    dates = [datetime(1960 + n, 1, 2, 3, 4, 5, 6, UTC) if n % 2 else None for n in range(120)]
    fields = [{"Kanal": f"E-Mail\n\u00e9 {n}"} if n % 3 else {} for n in range(120)]
    add_documents(database, "default", [replace(subject_batch(), dates=dates, fields=fields)])
    set_columns(database, "default", columns := {"text": ["Body"], "date": "On", "day_first": True})

    def details(tree):
        return {d.id: (d.date, d.fields) for d in list_documents(database, tree, limit=200)}

    promote(target="bare")
    assert get_columns(database, "bare") == columns
    assert not load_snapshot(tmp_path / "t.tree").details.fields
    promote(with_text=True)
    tree = TopicTree.load(tmp_path / "t.tree")
    tree.split(tree.leaves[0]).save(tmp_path / "t.tree", with_text=True)
    import_tree(database, "third", load_snapshot(tmp_path / "t.tree"))
    given = dict(zip(subject_batch().ids, zip(dates, fields, strict=True), strict=True))
    assert details("live") == details("third") == given


def test_an_import_that_would_undo_corrections_or_drop_a_label_is_held(database, promote):
    promote(with_text=True)
    set_policy(database, "live", gate_budget=1)
    correct_tree(database, "live", [Labelled("A row", "d0-0", ("Billing",))])
    report = promote()
    assert report.outcome == "held"
    assert "1 of your own topics" in report.reason and "1 of the corrections" in report.reason


def test_nothing_that_is_held_takes_the_place_of_held_corrections(database, promote):
    edit_tree(database, "default", Lock(leaf_of(database, 3).id))
    swapped = [Labelled("A row", id_, ("One",)) for id_ in subject_batch(range(3)).ids[::2]]
    correct_tree(database, "default", swapped)
    set_policy(database, "default", gate_budget=0)
    held = correct_tree(database, "default", [replace(row, label=("Two",)) for row in swapped[:20]])
    plant_tree(database, "other", range(4, 8))
    assert held.outcome == "held"
    with pytest.raises(Conflict, match=f"corrections of version {held.version}"):
        promote("other", "default")
    assert activate_version(database, "default", held.version).version == held.version
