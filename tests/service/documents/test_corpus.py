import pytest

from tests.service.samples import leaf_of, plant_tree, subject_batch
from topictree.routing.errors import InvalidInput
from topictree.routing.text.pipeline import DEFAULT_MODEL
from topictree.service.builds.run import build_tree
from topictree.service.documents.capture import capture_texts
from topictree.service.documents.erase import erase_documents
from topictree.service.documents.ingest import add_documents
from topictree.service.documents.staging import Batch
from topictree.service.policy import set_policy
from topictree.service.store.vectors import read_entries
from topictree.service.trees.catalog import list_trees, show_tree

SUBJECTS = subject_batch(range(3), each=12)
TEXTS = Batch(SUBJECTS.ids, SUBJECTS.texts)


def kept_vectors(database):
    with database.read() as connection:
        return len(read_entries(connection))


def test_nothing_is_embedded_twice(database):
    assert build_tree(database, "default", [TEXTS]).embedded == 36
    more = Batch(
        ["copy", "markup", "new", "new too", TEXTS.ids[0], "blank"],
        [TEXTS.texts[1], f"<p>{TEXTS.texts[2]}</p>", "a parcel", "a parcel", "a refund", "<p></p>"],
    )
    report = build_tree(database, "default", [more], mode="add")
    assert (report.embedded, show_tree(database, "default").documents) == (2, 40)
    assert "1 document" in report.notices[0]
    assert build_tree(database, "default").outcome == "unchanged"
    assert build_tree(database, "default", fresh=True).embedded == 0
    assert build_tree(database, "other", [TEXTS]).embedded == 0


def test_an_interrupted_build_keeps_what_it_had_embedded(database, monkeypatch):
    monkeypatch.setattr("topictree.routing.corpus.gather._SHARD_COST", 1000)
    reached = []

    def interrupt(stage, done=0, total=0):
        if stage == "embedding" and done > 10:
            reached.append(done)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build_tree(database, "default", [TEXTS], progress=interrupt)
    assert list_trees(database) == []
    assert build_tree(database, "default", [TEXTS]).embedded == 36 - reached[0] > 0


def test_the_embeddings_of_a_build_that_was_never_resumed_are_pruned(database, pass_days):
    def refuse(connection, outcome, number):
        raise TimeoutError

    with pytest.raises(TimeoutError):
        build_tree(database, "abandoned", [TEXTS], on_publish=refuse)
    plant_tree(database)
    assert kept_vectors(database) == 120 + 36
    pass_days(3)
    build_tree(database, "default")
    assert kept_vectors(database) == 120


def test_supplied_vectors_never_stand_in_for_an_embedding(database):
    supplied = Batch(TEXTS.ids, TEXTS.texts, subject_batch(range(3), each=12, width=384).vectors)
    assert build_tree(database, "a", [supplied], options={"model": DEFAULT_MODEL}).embedded == 0
    assert build_tree(database, "b", [TEXTS]).embedded == 36
    with pytest.raises(InvalidInput, match="16 dimensions"):
        build_tree(database, "c", [SUBJECTS], options={"model": DEFAULT_MODEL})


def test_a_change_of_encoder_keeps_ids_and_leaves_the_old_vectors_behind(database):
    plant_tree(database, subjects=range(3), each=12)
    ids = {leaf_of(database, subject).id for subject in range(3)}
    report = build_tree(database, "default", options={"model": DEFAULT_MODEL})
    assert (report.outcome, report.embedded) == ("activated", 36)
    assert {topic.id for topic in show_tree(database, "default").topics} == ids
    add_documents(database, "default", [Batch(["new"], ["my parcel is late"])])
    assert build_tree(database, "default").embedded == 1


def test_captured_texts_join_the_next_rebuild(database):
    build_tree(database, "default", [TEXTS])
    set_policy(database, "default", capture=True)
    capture_texts(database, "default", ["where is my parcel", "I forgot my password"])
    build_tree(database, "default")
    assert show_tree(database, "default").documents == 38


def test_embeddings_of_earlier_texts_are_pruned(database, pass_days):
    build_tree(database, "default", [TEXTS])
    pass_days(3)
    build_tree(database, "default", [Batch([TEXTS.ids[0]], ["a refund"])], mode="add")
    assert kept_vectors(database) == 36


def test_a_running_build_cannot_keep_the_embedding_of_an_erased_document(database):
    add_documents(database, "default", [TEXTS])

    def erase(stage, done=0, total=0):
        if stage == "embedding":
            erase_documents(database, "default", [TEXTS.ids[0]])

    build_tree(database, "default", progress=erase)
    assert kept_vectors(database) == show_tree(database, "default").documents == 35


def test_erasing_one_of_two_copies_leaves_the_other_its_embedding(database):
    twins = Batch([*TEXTS.ids, "twin"], [*TEXTS.texts, TEXTS.texts[0]])
    build_tree(database, "default", [twins])
    erase_documents(database, "default", [TEXTS.ids[0]])
    assert build_tree(database, "default").embedded == 0
    assert kept_vectors(database) == 36
