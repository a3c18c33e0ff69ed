from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from sqlalchemy import inspect

from tests.service.samples import plant_tree, rows_of, subject_batch
from topictree.routing.errors import ConfirmationNeeded, Conflict, InvalidInput, NotFound
from topictree.service.builds.inputs import read_inputs
from topictree.service.builds.run import build_tree
from topictree.service.documents.browse import get_document, list_documents
from topictree.service.documents.capture import capture_texts
from topictree.service.documents.erase import erase_documents
from topictree.service.documents.ingest import add_documents
from topictree.service.documents.restore import restore_documents, restore_texts
from topictree.service.documents.staging import Batch
from topictree.service.policy import get_policy, set_policy
from topictree.service.store.database import Database
from topictree.service.trees.catalog import delete_tree, list_trees, show_tree
from topictree.service.versions.loading import load_build
from topictree.service.versions.prune import prune


def add(database, texts, tree="default", **options):
    return add_documents(database, tree, [Batch(list(texts), list(texts.values()))], **options)


def stored(database, tree="default"):
    return {d.id: d.text for d in list_documents(database, tree, limit=10_000)}


def counts(report):
    return report.added, report.changed, report.unchanged, report.documents


def test_adding_is_idempotent_and_accounts_for_every_document(database):
    assert counts(add(database, {"a": "one", "b/c": "two"})) == (2, 0, 0, 2)
    assert counts(add(database, {"a": "one", "b/c": "two"})) == (0, 0, 2, 2)
    assert counts(add(database, {"a": "one", "b/c": "deux", "007": "two"})) == (1, 1, 1, 3)
    assert stored(database) == {"a": "one", "b/c": "deux", "007": "two"}


def test_any_run_of_imports_and_erasures_agrees_with_a_dictionary(database):
    random = np.random.default_rng(0)
    add(database, expected := {"first": "text"})
    erased = set()
    for _ in range(25):
        texts = {f"id{n}": f"text {random.integers(3)}" for n in random.integers(40, size=8)}
        report = add(database, texts)
        usable = {name: text for name, text in texts.items() if name not in erased}
        new, same = usable.keys() - expected.keys(), usable.items() & expected.items()
        expected |= usable
        assert report.erased == len(texts) - len(usable)
        assert counts(report) == (
            len(new),
            len(usable) - len(new) - len(same),
            len(same),
            len(expected),
        )
        name = f"id{random.integers(40)}"
        assert erase_documents(database, "default", [name]).erased == (name in expected)
        if expected.pop(name, None):
            erased.add(name)
    assert stored(database) == expected


def test_trees_do_not_share_documents(database):
    add(database, {"a": "here"})
    add(database, {"a": "there"}, tree="other")
    assert (stored(database), stored(database, "other")) == ({"a": "here"}, {"a": "there"})
    delete_tree(database, "other")
    assert [tree.tree for tree in list_trees(database)] == ["default"]
    assert counts(add(database, {"b": "again"}, tree="other")) == (1, 0, 0, 1)


def test_awkward_text_is_stored_alike_on_both_databases(database):
    add(database, {"é/'%s?": "tab\t\\N 日本語 😀\r\n", "nul": "a\0b", "half": "a\ud800b"})
    assert stored(database) == {"é/'%s?": "tab\t\\N 日本語 😀", "nul": "ab", "half": "a\ufffdb"}
    for name in ("a\0b", "a\ud800", ""):
        with pytest.raises(InvalidInput, match="id"):
            add(database, {name: "text"})
        with pytest.raises(InvalidInput, match="name"):
            add(database, {"a": "text"}, tree=name)
        with pytest.raises(NotFound):
            get_document(database, "default", name)
        with pytest.raises(NotFound):
            show_tree(database, name)


def test_an_export_that_counts_from_one_again_is_stopped(database):
    monday = {str(number): f"monday {number}" for number in range(20)}
    tuesday = {str(number): f"tuesday {number}" for number in range(25)}
    add(database, monday)
    with pytest.raises(Conflict, match="20 of the 20"):
        add(database, tuesday)
    assert stored(database) == monday
    assert counts(add(database, tuesday, overwrite=True)) == (5, 20, 0, 25)


def test_an_import_that_breaks_midway_stores_nothing(database):
    def batches():
        yield Batch(["a"], ["fine"])
        raise InvalidInput("Row 2 is broken.")

    with pytest.raises(InvalidInput):
        add_documents(database, "default", batches())
    assert list_trees(database) == []


@pytest.mark.parametrize(
    ("batch", "cause"),
    [
        (Batch(["x", "x"], ["one", "two"], np.ones((2, 16))), "two documents"),
        (Batch(["x"], [""]), "neither text nor a vector"),
        (Batch(["x"], ["text"]), "has no model"),
        (Batch(["x"], ["text"], np.ones((1, 8))), "8 dimensions"),
        (Batch(["x"], ["text"], np.ones((2, 16))), "shape"),
        (Batch(["x"], ["text"], np.zeros((1, 16))), "zeros"),
        (Batch(["x"], ["text"], np.full((1, 16), 1e300)), "infinity"),
    ],
)
def test_a_document_that_no_build_could_use_is_refused(tmp_path, batch, cause):
    database = Database(f"sqlite:///{tmp_path / 'a.db'}")
    plant_tree(database)
    with pytest.raises(InvalidInput, match=cause):
        add_documents(database, "default", [batch])
    assert len(stored(database)) == 120


def test_the_same_text_without_a_vector_keeps_its_vector(database):
    batch = subject_batch()
    plant_tree(database)
    report = add_documents(database, "default", [Batch(batch.ids, batch.texts)])
    assert counts(report) == (0, 0, 120, 120)
    assert get_document(database, "default", "d0-0").has_vector


def test_vectors_in_many_blocks_reach_the_build_intact(database, monkeypatch):
    monkeypatch.setattr("topictree.service.store.vectors.BLOCK_BYTES", 16 * 4 * 3)
    monkeypatch.setattr("topictree.service.store.documents._LOOKUP_LIMIT", 10)
    batch = subject_batch()
    add_documents(database, "pieces", [rows_of(batch, range(70)), rows_of(batch, range(60, 100))])
    build_tree(
        database, "pieces", [rows_of(batch, range(90, 120))], mode="add", options={"topics": 4}
    )
    plant_tree(database)
    pieces, whole = load_build(database, "pieces"), load_build(database, "default")
    assert pieces.ids == whole.ids
    np.testing.assert_array_equal(pieces.fitted.filing.fits, whole.fitted.filing.fits)


def test_a_corpus_that_lacks_stored_documents_must_say_what_becomes_of_them(database):
    plant_tree(database)
    with pytest.raises(Conflict, match=r"30 documents.*add.*replace"):
        build_tree(database, "default", [subject_batch(range(3))])
    with pytest.raises(ConfirmationNeeded, match="90 of"):
        build_tree(database, "default", [subject_batch(range(1))], mode="replace")
    assert len(stored(database)) == 120


def test_dropped_documents_can_be_restored_for_thirty_days(database, pass_days):
    plant_tree(database)
    fewer = [subject_batch(each=25)]
    assert build_tree(database, "default", fewer, mode="replace").imported.dropped == 20
    assert len(stored(database)) == 100
    pass_days(29)
    build_tree(database, "default")
    assert restore_documents(database, "default").restored == 20
    build_tree(database, "default")
    assert show_tree(database, "default").documents == 120

    build_tree(database, "default", fewer, mode="replace")
    pass_days(31)
    assert restore_documents(database, "default").restored == 0
    build_tree(database, "default")
    with pytest.raises(NotFound):
        get_document(database, "default", "d0-29")


def test_a_replacement_spares_documents_accepted_while_it_ran(database):
    plant_tree(database)
    late = subject_batch([0], each=30, seed=1)

    def meanwhile(stage, done=0, total=0):
        if stage == "publishing":
            add_documents(
                database, "default", [rows_of(late, [29]), subject_batch([0], 1, prefix="n")]
            )

    build_tree(database, "default", [subject_batch(each=25)], mode="replace", progress=meanwhile)
    assert {"d0-29", "n0-0"} <= stored(database).keys()
    assert "d0-28" not in stored(database)


def test_a_window_keeps_the_most_recent_documents(database, pass_days):
    plant_tree(database)
    pass_days(10)
    add_documents(database, "default", [subject_batch(seed=1, prefix="new")])
    set_policy(database, "default", window_documents=230)
    assert build_tree(database, "default").imported.dropped == 10
    set_policy(database, "default", window_documents=None, window_days=7)
    # Adding an old document again does not make it recent.
    build_tree(database, "default", [subject_batch()], mode="add")
    assert stored(database).keys() == set(subject_batch(prefix="new").ids)

    pass_days(10)
    with pytest.raises(InvalidInput, match="window"):
        build_tree(database, "default")
    assert len(stored(database)) == 120


def test_nothing_is_captured_until_it_is_turned_on_and_then_only_the_latest(database):
    add(database, {"a": "given"})
    assert capture_texts(database, "default", ["routed"]) == 0
    set_policy(database, "default", capture=True, capture_cap=3)
    assert capture_texts(database, "default", ["one", "two", "one", " "]) == 2
    assert capture_texts(database, "default", ["two", "three", "four"]) == 2
    assert sorted(stored(database).values()) == ["four", "given", "three", "two"]


@pytest.mark.parametrize("change", [{"capture_cap": 0}, {"window_days": 10**9}, {"gate_budget": 2}])
def test_a_policy_out_of_range_changes_nothing(database, change):
    add(database, {"a": "text"})
    before = get_policy(database, "default")
    with pytest.raises(InvalidInput):
        set_policy(database, "default", capture=True, **change)
    assert get_policy(database, "default") == before


def details(database, name):
    document = get_document(database, "default", name)
    return document.label, document.date, document.fields


def test_labels_dates_and_fields_stay_until_others_are_given(database):
    def put(**columns):
        return counts(add_documents(database, "default", [Batch(["a"], ["text"], **columns)]))[:3]

    day, fields = datetime(1969, 7, 20, tzinfo=UTC), {"channel": 'e"mail\n', "é": ""}
    assert put(labels=[(" Billing ", "Refunds")], dates=[day], fields=[fields]) == (1, 0, 0)
    assert put() == put(labels=[()], dates=[None], fields=[{}]) == (0, 0, 1)
    assert put(labels=[("Cards",)]) == (0, 1, 0)
    assert details(database, "a") == (("Cards",), day, {"channel": 'e"mail', "é": ""})
    assert put(fields=[{"channel": "chat"}]) == (0, 1, 0)
    assert details(database, "a") == (("Cards",), day, {"channel": "chat"})


def test_a_change_of_label_alone_calls_for_a_build(database):
    plant_tree(database)
    assert read_inputs(database, "default", None).already_built
    add_documents(
        database, "default", [replace(rows_of(subject_batch(), [1]), labels=[("A", "B")])]
    )
    inputs = read_inputs(database, "default", None)
    assert not inputs.already_built
    assert inputs.selection.labels()[:3] == [(), ("A", "B"), ()]


@pytest.mark.parametrize("updates_expected", [False, True])
def test_even_two_rows_that_count_from_one_are_stopped(database, updates_expected):
    options = {"updates_expected": updates_expected}
    add(database, {"1": "monday one", "2": "monday two", "3": "monday three"})
    with pytest.raises(Conflict, match="counts from 1"):
        add(database, {"1": "tuesday one", "2": "tuesday two"}, **options)
    assert add(database, {"1": "corrected"}, **options).replaced == 1
    assert add(database, {"2": "also corrected", "3": "and this"}, **options).replaced == 2


def test_replaced_texts_come_back_import_by_import(database, pass_days):
    first = replace(subject_batch(), fields=[{"day": "monday"}] * 120)
    build_tree(database, "default", [first], options={"topics": 4})
    monday = stored(database)
    add_documents(database, "default", [subject_batch(each=10, seed=1)], overwrite=True)
    tuesday = stored(database)
    last = replace(subject_batch(each=5, seed=2), fields=[{"day": "wednesday"}] * 20)
    build_tree(database, "default", [last], mode="add", overwrite=True)
    wednesday = stored(database)
    pass_days(400)
    prune(database, "default")

    assert restore_texts(database, "default").restored == 20
    assert stored(database) == tuesday
    assert restore_texts(database, "default").restored == 40
    assert (stored(database), details(database, "d0-0")[2]) == (monday, {"day": "monday"})
    assert build_tree(database, "default").outcome == "activated"
    assert restore_texts(database, "default", ["d0-0", "d0-0"]).restored == 1
    assert stored(database) == monday | {"d0-0": wednesday["d0-0"]}
    with pytest.raises(NotFound, match="no earlier text"):
        restore_texts(database, "default", ["d0-1", "d0-29"])


def test_a_window_counts_from_a_documents_own_date(database):
    now = datetime.now(UTC)
    dates = [now - timedelta(days=row % 30, hours=1) for row in range(120)]
    add_documents(database, "default", [replace(subject_batch(), dates=dates)])
    set_policy(database, "default", window_days=20)
    build_tree(database, "default")
    assert stored(database).keys() == set(subject_batch(each=20).ids)
    set_policy(database, "default", window_documents=60)
    build_tree(database, "default")
    assert stored(database).keys() == set(subject_batch(each=15).ids)


def test_a_window_keeps_the_newest_after_the_clock_is_put_back(database, pass_days):
    plant_tree(database)
    pass_days(-30)
    newest = subject_batch(seed=1, prefix="new")
    add_documents(database, "default", [newest])
    set_policy(database, "default", window_documents=120)
    build_tree(database, "default")
    assert stored(database).keys() == set(newest.ids)


def test_a_large_import_keeps_the_indexes_whether_it_fails_or_not(database, monkeypatch):
    def indexes():
        with database.read() as connection:
            return sorted(index["name"] for index in inspect(connection).get_indexes("documents"))

    before = indexes()
    monkeypatch.setattr("topictree.service.store.documents._LARGE_IMPORT", 1)
    with monkeypatch.context() as failing, pytest.raises(ZeroDivisionError):
        failing.setattr("topictree.service.store.documents.add_part", lambda *_: 1 / 0)
        add_documents(database, "default", [subject_batch()])
    assert indexes() == before
    assert add_documents(database, "default", [subject_batch()]).documents == 120
    assert indexes() == before != []
