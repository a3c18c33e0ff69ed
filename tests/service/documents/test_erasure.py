from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
from sqlalchemy import select, update

from tests.routing.text.test_formulas import ASK, LAYOUTS, TICKETS, wrap
from tests.service.samples import leaf_of, plant_tree, subject_batch, subject_vector
from topictree.routing.edits.commands import Pin
from topictree.routing.errors import Conflict
from topictree.routing.router.router import Router
from topictree.routing.text.formulas import key_of
from topictree.routing.tree.outline import Outline
from topictree.service.builds.run import build_tree
from topictree.service.documents.browse import list_documents
from topictree.service.documents.capture import capture_texts
from topictree.service.documents.erase import erase_documents
from topictree.service.documents.ingest import add_documents
from topictree.service.documents.restore import restore_documents
from topictree.service.documents.staging import Batch
from topictree.service.jobs.queue import get_job, queue_rebuild
from topictree.service.policy import set_policy
from topictree.service.store.database import Database
from topictree.service.store.job_tables import jobs
from topictree.service.store.schema import metadata
from topictree.service.store.versions import write_tree
from topictree.service.trees.catalog import delete_tree, list_trees, show_tree
from topictree.service.versions.edits import edit_tree
from topictree.service.versions.loading import active_versions, load_build, load_version
from topictree.service.versions.prune import prune
from topictree.service.versions.topics import topic_examples

SECRET = Batch(["jane-roe"], ["zygomatic fracture claim"], subject_batch([7], each=1).vectors)


def everything(database):
    """Every value in every table, as bytes."""
    with database.read() as connection:
        rows = [
            row for table in metadata.tables.values() for row in connection.execute(select(table))
        ]
    return b"".join(v if isinstance(v, bytes) else str(v).encode() for row in rows for v in row)


def test_no_trace_of_an_erased_document_is_left_in_any_table(database):
    build_tree(database, "default", [subject_batch(), SECRET], options={"topics": 4})
    later = Batch(SECRET.ids, ["mandibular fracture claim"], subject_batch([6], each=1).vectors)
    build_tree(database, "default", [later], mode="add")
    edit_tree(database, "default", Pin("jane-roe", leaf_of(database, 0).id))
    traces = [b"jane-roe", b"mandibular", SECRET.vectors.tobytes(), later.vectors.tobytes()]
    assert all(trace in everything(database) for trace in traces)

    erasure = erase_documents(database, "default", ["jane-roe", "nobody"])
    assert (erasure.erased, erasure.unknown) == (1, ("nobody",))
    assert 3 in erasure.versions_rewritten
    assert not any(trace in everything(database) for trace in [*traces, b"zygomatic"])
    assert load_build(database, "default", 1).ids.count(None) == 1
    assert erase_documents(database, "default", ["jane-roe"]).already_erased == 1


def test_a_leaf_of_one_document_no_longer_points_at_it(database):
    build_tree(database, "default", [subject_batch(), SECRET], options={"topics": 4})
    before = load_version(database, "default").fitted.centroids.scores(SECRET.vectors).max()
    build_tree(database, "alone", [subject_batch(each=1), SECRET], options={"topics": 5})
    assert load_version(database, "alone").fitted.centroids.scores(SECRET.vectors).max() > 0.99
    stamp = active_versions(database)["alone"]
    erase_documents(database, "alone", SECRET.ids)
    assert load_version(database, "alone").fitted.centroids.scores(SECRET.vectors).max() < 0.5
    assert "zygomatic" not in str(show_tree(database, "alone"))
    assert active_versions(database)["alone"] != stamp
    assert load_version(database, "default").fitted.centroids.scores(SECRET.vectors).max() == before


def test_a_keyword_from_an_earlier_text_goes_too(database):
    build_tree(database, "default", [subject_batch(each=1), SECRET], options={"topics": 5})
    stored = load_version(database, "default").fitted
    own = leaf_of(database, 7)
    # The namer takes no keyword from a lone document, so the test has to.
    topics = [replace(t, keywords=("zygomatic",)) if t == own else t for t in stored.outline.topics]
    with database.write("default") as connection:
        write_tree(connection, "default", 1, replace(stored, outline=Outline(tuple(topics))))
    add_documents(database, "default", [replace(SECRET, texts=["nothing to see"])])
    erase_documents(database, "default", SECRET.ids)
    assert "zygomatic" not in str(show_tree(database, "default"))


def test_erasing_from_a_large_leaf_leaves_routing_as_it_was(database):
    plant_tree(database)
    topic, before = leaf_of(database, 0).id, load_version(database, "default").fitted
    typical = topic_examples(database, "default", topic).typical[0]
    erase_documents(database, "default", [typical.id])
    after = load_version(database, "default").fitted
    assert after.outline == before.outline
    vectors = subject_batch(seed=1).vectors
    assert Router(after).route(vectors) == Router(before).route(vectors)
    assert typical not in topic_examples(database, "default", topic).typical


def test_a_leaf_that_loses_most_of_its_documents_still_routes_its_subject(database):
    plant_tree(database, each=500)
    topic = leaf_of(database, 0).id
    erasure = erase_documents(database, "default", subject_batch([0], each=280).ids)
    assert (erasure.erased, erasure.versions_rewritten) == (280, (1,))
    scorer = load_version(database, "default").fitted.centroids
    assert scorer.scores(subject_vector(0)[None]).max() > 0.9
    assert leaf_of(database, 0).id == topic


def test_an_erased_id_is_skipped_by_imports_and_not_restored(database):
    plant_tree(database)
    build_tree(database, "default", [subject_batch(each=29)], mode="replace")
    assert erase_documents(database, "default", ["d0-0", "d0-29"]).erased == 2
    assert restore_documents(database, "default").restored == 3
    report = build_tree(database, "default", [subject_batch()]).imported
    assert (report.erased, report.erased_ids, report.documents) == (2, ("d0-0", "d0-29"), 118)
    assert add_documents(database, "default", [subject_batch()]).erased == 2


def test_captured_copies_of_present_and_earlier_texts_go_and_stay_gone(database):
    add_documents(database, "default", [Batch(["a"], ["first draft"])])
    set_policy(database, "default", capture=True)
    add_documents(database, "default", [Batch(["a"], ["second draft"])])
    capture_texts(database, "default", ["first draft", "second draft", "unrelated"])
    assert erase_documents(database, "default", ["a"]).erased == 1
    assert capture_texts(database, "default", ["first draft", "second draft"]) == 0
    assert [document.text for document in list_documents(database, "default")] == ["unrelated"]


def test_a_captured_copy_goes_whatever_its_line_ends_and_accents(database):
    add_documents(database, "default", [Batch(["a"], ["I am Ren\u00e9.\nRefund me."])])
    set_policy(database, "default", capture=True)
    assert capture_texts(database, "default", ["I am Rene\u0301.\r\nRefund me.\r\n", "\0"]) == 1
    erase_documents(database, "default", ["a"])
    assert not list_documents(database, "default")


def test_a_running_build_cannot_bring_an_erased_document_back(database):
    plant_tree(database)
    add_documents(database, "default", [SECRET])

    def erase(stage, done=0, total=0):
        if stage == "publishing":
            erase_documents(database, "default", SECRET.ids)

    more = subject_batch(each=2, seed=1, prefix="more")
    build_tree(database, "default", [more, SECRET], mode="add", progress=erase)
    assert show_tree(database, "default").documents == 128
    assert not any(t in everything(database) for t in (b"zygomatic", SECRET.vectors.tobytes()))


@pytest.mark.parametrize("being_read", [False, True])
def test_sqlite_files_hold_no_byte_of_erased_texts(tmp_path, monkeypatch, being_read):
    monkeypatch.setattr("topictree.service.store.scrubbing._WAIT_MILLISECONDS", 10)
    database = Database(f"sqlite:///{tmp_path / 'a.db'}")
    random = np.random.default_rng(0)
    texts = {f"id{n}": f"<secret{n}>" + "x" * random.integers(400) for n in range(6000)}
    ids = list(texts)
    # Many small imports make SQLite move rows between pages, which leaves copies behind.
    for start in range(0, len(ids), 100):
        part = ids[start : start + 100]
        add_documents(database, "default", [Batch(part, [texts[name] for name in part])])
    with database.connect() as bystander:
        bystander.exec_driver_sql("SELECT count(*) FROM trees").all()
        with database.read() if being_read else nullcontext(bystander) as reader:
            reader.exec_driver_sql("SELECT count(*) FROM trees").all()
            remains = erase_documents(database, "default", ids[::3]).remains
        assert ("stray bytes" in remains) == being_read
        if being_read:
            prune(database, "default")
        files = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    found = {
        int(piece.partition(b">")[0]) for piece in files.split(b"<secret")[1:] if b">" in piece[:5]
    }
    assert found == {n for n in range(6000) if n % 3}


@pytest.mark.parametrize("fate", ["replaced", "replaced and pruned", "purged"])
def test_a_name_goes_from_later_versions_though_its_text_is_lost(
    database, pass_days, monkeypatch, fate
):
    plant_tree(database)
    stored, own = load_version(database, "default").fitted, leaf_of(database, 0)
    topics = [replace(t, name="okonkwo & refund") if t == own else t for t in stored.outline.topics]
    with database.write("default") as connection:
        write_tree(connection, "default", 1, replace(stored, outline=Outline(tuple(topics))))
    others = [leaf_of(database, subject).name for subject in (1, 2, 3)]

    if fate == "purged":
        build_tree(database, "default", [subject_batch(each=29)], mode="replace")
    else:
        redacted = Batch(["d0-29"], ["[redacted]"], subject_vector(1)[None])
        build_tree(database, "default", [redacted], mode="add")
    if fate == "replaced and pruned":
        monkeypatch.setattr("topictree.service.versions.prune.NEWEST_SPARED", 1)
    pass_days(60)
    pruned = prune(database, "default")
    assert (bool(pruned.documents), bool(pruned.versions)) == (fate == "purged", "pruned" in fate)

    assert erase_documents(database, "default", ["d0-29"]).erased == 1
    assert [leaf_of(database, subject).name for subject in range(4)] == ["refund", *others]
    assert b"okonkwo" not in everything(database)


def test_a_documents_fields_and_label_go_with_it(database):
    secret = replace(SECRET, labels=[("Litigation",)], fields=[{"email": "jane@example.org"}])
    plant_tree(database)
    add_documents(database, "default", [secret])
    add_documents(database, "default", [replace(SECRET, texts=["rewritten"])])
    traces = b"Litigation", b"jane@example.org", b"zygomatic"
    assert all(trace in everything(database) for trace in traces)
    erase_documents(database, "default", SECRET.ids)
    assert not any(trace in everything(database) for trace in traces)


def test_deleting_a_tree_leaves_no_text(tmp_path):
    database = Database(f"sqlite:///{tmp_path / 'a.db'}")
    for start in range(0, 3000, 100):
        ids = [f"id{n}" for n in range(start, start + 100)]
        for tree, text in ("default", "<secret>"), ("other", "harmless"):
            add_documents(
                database, tree, [Batch(ids, [text + "x" * (n * 7 % 400) for n in range(100)])]
            )
    with database.connect() as bystander:
        bystander.exec_driver_sql("SELECT count(*) FROM trees").all()
        assert delete_tree(database, "default").remains is None
        files = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert b"harmless" in files
    assert b"<secret>" not in files


@pytest.mark.parametrize("made_again", [False, True])
def test_a_running_build_does_not_undo_a_deletion(database, made_again):
    def delete(stage, done=0, total=0):
        if stage == "publishing":
            erase_documents(database, "default", SECRET.ids)
            delete_tree(database, "default")
            if made_again:
                add_documents(database, "default", [subject_batch(each=1)])

    add_documents(database, "default", [SECRET])
    with pytest.raises(Conflict, match="deleted during the build"):
        build_tree(database, "default", [subject_batch(), SECRET], progress=delete)
    assert [tree.documents for tree in list_trees(database)] == [4] * made_again
    assert not any(t in everything(database) for t in (b"zygomatic", SECRET.vectors.tobytes()))


def test_an_erased_text_leaves_the_taxonomy_of_a_queued_build(database):
    def taxonomy(*examples):
        return ["Other", {"name": "Claims", "children": [{"name": "Bones", "examples": examples}]}]

    plant_tree(database)
    add_documents(database, "default", [SECRET])
    job = queue_rebuild(database, "default", {"taxonomy": taxonomy("a wrist", *SECRET.texts)})
    erase_documents(database, "default", SECRET.ids)
    (kept,) = get_job(database, job.id).options["taxonomy"][1]["children"]
    assert kept == {"name": "Bones", "examples": ["a wrist"]}


@pytest.mark.parametrize("replaced", [False, True])
def test_the_cleaning_rules_forget_a_name_that_only_erased_mail_had(database, replaced):
    texts = wrap(LAYOUTS[2], TICKETS[:120])
    batch = replace(subject_batch(), texts=texts)
    build_tree(database, "default", [batch], options={"topics": 4})
    hers = [id_ for id_, text in zip(batch.ids, texts, strict=True) if "Quill" in text]
    if replaced:
        redacted = Batch(hers, ["[redacted]"] * len(hers), batch.vectors[: len(hers)])
        add_documents(database, "default", [redacted], overwrite=True)
    assert str(key_of("Quill")).encode() in everything(database)
    erase_documents(database, "default", hers)
    assert str(key_of("Quill")).encode() not in everything(database)
    mail = LAYOUTS[2].format(ask=ASK, name="Max Lowe", row=0)
    assert load_version(database, "default").fitted.pipeline.clean(mail) == ASK


def test_an_example_cut_from_an_earlier_text_goes(database):
    plant_tree(database)
    add_documents(database, "default", [SECRET])
    job = queue_rebuild(
        database, "default", {"taxonomy": [{"name": "A", "examples": SECRET.texts}]}
    )
    add_documents(database, "default", [replace(SECRET, texts=["rewritten"])])
    erase_documents(database, "default", SECRET.ids)
    assert get_job(database, job.id).options["taxonomy"] == [{"name": "A", "examples": []}]


def test_a_failed_jobs_error_no_longer_names_the_document(database):
    plant_tree(database)
    add_documents(database, "default", [SECRET])
    queue_rebuild(database, "default", {})
    with database.write() as connection:
        connection.execute(update(jobs).values(error="No vector is stored for 'jane-roe'."))
    erase_documents(database, "default", SECRET.ids)
    assert b"jane-roe" not in everything(database)
