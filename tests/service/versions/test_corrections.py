from dataclasses import replace

import pytest

from tests.service.samples import subject_batch, subject_vector
from topictree.routing.edits.commands import Pin, Rename
from topictree.routing.errors import Conflict, InvalidInput, NotFound
from topictree.routing.router.router import Router
from topictree.service.builds.run import build_tree
from topictree.service.documents.browse import get_document, list_documents
from topictree.service.documents.erase import erase_documents
from topictree.service.documents.ingest import add_documents
from topictree.service.trees.labels import review_tree
from topictree.service.versions.approval import activate_version, preview_switch
from topictree.service.versions.corrections import Labelled, correct_tree
from topictree.service.versions.edits import edit_tree, list_edits
from topictree.service.versions.history import list_versions
from topictree.service.versions.loading import load_version

SWAP = {f"d{subject}-{n}": "BA"[subject] for subject in (0, 1) for n in range(0, 30, 3)}


@pytest.fixture
def guided(database):
    """Subjects 0 to 2 are labelled A, B and C on every third document, and subject 3 is not."""
    labels = [("ABC"[row // 30],) if row % 3 == 0 and row < 90 else () for row in range(120)]
    build_tree(database, "default", [replace(subject_batch(), labels=labels)])
    return database


def correct(database, labels, *more):
    given = [Labelled("Row 1", id, (name,)) for id, name in labels.items()]
    return correct_tree(database, "default", [*given, *more])


def answers(database, subjects=range(4)):
    router = Router(load_version(database, "default").fitted)
    return ["".join(r.label) for r in router.route([subject_vector(n) for n in subjects])]


def new_document(subject=3):
    return Labelled("Row 2", "new", ("D",), "battery cable", subject_vector(subject) + 0.01)


def test_corrections_are_one_version_that_a_rollback_undoes(guided):
    report = correct(guided, {"d3-0": "D", "d3-1": "D"}, new_document())
    assert (report.outcome, report.version, report.corrected, report.added) == (
        "activated",
        2,
        3,
        1,
    )
    assert report.accuracy_before < report.accuracy_after == 1
    assert answers(guided) == ["A", "B", "C", "D"]
    assert get_document(guided, "default", "new").label == ("D",)
    assert correct(guided, {"d3-0": "d"}, new_document()).outcome == "unchanged"
    assert build_tree(guided, "default").outcome == "unchanged"

    activate_version(guided, "default", 1)
    assert answers(guided) == ["A", "B", "C", ""]
    assert get_document(guided, "default", "new").label == ()
    activate_version(guided, "default", build_tree(guided, "default", fresh=True).version)
    assert answers(guided) == ["A", "B", "C", ""]


def test_an_unknown_id_with_no_text_changes_nothing(guided):
    with pytest.raises(NotFound, match=r"Row 1 has no text.*'nobody'"):
        correct(guided, {"d3-0": "D", "nobody": "D"}, new_document())
    assert len(list_versions(guided, "default")) == 1
    assert len(list_documents(guided, "default", limit=200)) == 120


def test_held_corrections_outlast_a_build_and_are_approved_on_top_of_it(guided):
    held = correct(guided, SWAP)
    assert held.outcome == "held" and answers(guided) == ["A", "B", "C", ""]
    with pytest.raises(Conflict, match="the corrections of version 2"):
        correct(guided, SWAP | {"d3-0": "D"})
    assert correct(guided, {"d3-0": "D", "d3-1": "D"}).outcome == "activated"
    add_documents(guided, "default", [subject_batch(each=3, seed=1, prefix="e")])
    assert build_tree(guided, "default").outcome == "activated"

    assert not preview_switch(guided, "default", 4, held.version)[0].removed
    approved = activate_version(guided, "default", held.version)
    assert approved.documents == 132 and answers(guided) == ["B", "A", "C", "D"]
    assert not any(version.held for version in list_versions(guided, "default"))


def test_held_corrections_go_live_as_they_are_if_nothing_came_since(guided):
    assert activate_version(guided, "default", correct(guided, SWAP).version).version == 2
    assert answers(guided) == ["B", "A", "C", ""]


def test_a_held_build_gets_the_corrections_made_since(guided):
    correct(guided, {"d0-1": "A"})
    activate_version(guided, "default", 1)
    held = build_tree(guided, "default", [subject_batch(each=3, seed=1, prefix="e")], mode="add")
    (made,) = correct(guided, {"d3-0": "D"}, new_document()).topics_made
    assert held.outcome == "held" and list_versions(guided, "default")[1].held
    assert activate_version(guided, "default", held.version).documents == 133
    assert answers(guided) == ["A", "B", "C", "D"]
    assert load_version(guided, "default").fitted.outline.by_id[made.id].name == "D"


def test_putting_wrong_labels_right_claims_no_gain_for_a_tree_that_ignored_them(database):
    labels = [("ABCD"[row // 30],) for row in range(120)]
    labels[0], labels[30], labels[60] = ("B",), ("C",), ("D",)
    build_tree(database, "default", [replace(subject_batch(), labels=labels)])
    assert load_version(database, "default").fitted.calibration.labels.accuracy < 1
    report = correct(database, {"d0-0": "A", "d1-0": "B", "d2-0": "C"})
    assert report.accuracy_before == pytest.approx(report.accuracy_after)


def test_wrong_labels_that_a_tree_had_learned_count_against_it_once(database):
    labels = [("ABCD"[row // 30],) for row in range(120)]
    strays = replace(subject_batch(range(4, 8), 1), labels=[("A",), ("B",), ("C",), ("D",)])
    build_tree(database, "default", [replace(subject_batch(), labels=labels), strays])
    report = correct(database, dict(zip(strays.ids, "BCDA", strict=True)))
    assert report.accuracy_before == pytest.approx(120 / 124)


def test_labels_that_came_before_an_edit_are_learned_by_the_next_build(guided):
    add_documents(guided, "default", [replace(subject_batch([3]), labels=[("D",)] * 30)])
    first = load_version(guided, "default").fitted.outline.topics[0].id
    edit_tree(guided, "default", Rename(first, "First"))
    edit_tree(guided, "default", Pin("d2-1", first))
    activate_version(guided, "default", build_tree(guided, "default").version)
    assert answers(guided, [3]) == ["D"]


def test_a_label_that_would_fail_every_build_is_not_stored(guided):
    with pytest.raises(InvalidInput, match="'A' stands under two parents"):
        add_documents(guided, "default", [replace(subject_batch([3]), labels=[("B", "A")] * 30)])
    assert build_tree(guided, "default").outcome == "unchanged"


@pytest.mark.parametrize("tree", ["default", "unbuilt"])
def test_two_imports_cannot_give_one_name_two_parents(guided, tree):
    def add(subject, label):
        add_documents(guided, tree, [replace(subject_batch([subject]), labels=[label] * 30)])

    add(3, ("Cards", "Lost"))
    with pytest.raises(InvalidInput, match="'Lost' stands under two parents"):
        add(2, ("Parcels", "Lost"))
    # Once no other document has the first parent, the name can move.
    add(3, ("Parcels", "Lost"))
    add(2, ("Parcels", "Lost"))
    assert build_tree(guided, tree).outcome != "unchanged"


def test_erasure_takes_a_corrected_document_from_the_log_and_every_version(guided):
    correct(guided, {"d3-0": "D", "d3-1": "D"})
    erase_documents(guided, "default", ["d3-0"])
    assert list_edits(guided, "default")[0].details == {"documents": ["d3-1"], "labels": [["D"]]}
    assert list(load_version(guided, "default").fitted.curation.corrections) == ["d3-1"]
    again = correct(guided, {"d3-0": "D", "d3-2": "D"})
    assert (again.erased, again.corrected) == (1, 1)


def test_review_reads_documents_that_came_since_the_build(guided):
    add_documents(guided, "default", [subject_batch([5], 60, prefix="e")])
    first = review_tree(guided, "default", 2).items[0]
    assert first.reason == "unlabelled" and first.id.startswith(("e5", "d3"))
    assert any(item.id.startswith("e5") for item in review_tree(guided, "default", 5).items)
