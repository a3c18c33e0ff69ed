from dataclasses import astuple, replace

import numpy as np
import pytest

from tests.service.samples import leaf_of, plant_tree, subject_batch
from topictree.routing.builder.filing import file_corpus
from topictree.routing.edits.commands import Rename
from topictree.routing.errors import InvalidInput, NotFound
from topictree.routing.tree.corpus import Corpus
from topictree.service.builds.run import build_tree
from topictree.service.documents.browse import list_documents
from topictree.service.documents.ingest import add_documents
from topictree.service.documents.staging import Batch
from topictree.service.store.versions import read_build, require_version
from topictree.service.trees.catalog import list_trees, show_tree
from topictree.service.versions.approval import activate_version
from topictree.service.versions.edits import edit_tree
from topictree.service.versions.history import list_versions
from topictree.service.versions.loading import active_versions

MORE = subject_batch(each=3, seed=1, prefix="more")


def once_at(stage_name, action):
    waiting = [action]

    def progress(stage, done=0, total=0):
        if stage == stage_name and waiting:
            waiting.pop()()

    return progress


def of_width(width):
    """The planted documents, as another model would embed them."""
    return replace(subject_batch(), vectors=subject_batch(width=width).vectors)


def state(database):
    return active_versions(database), list_documents(database, "default", limit=1000)


def test_a_first_build_goes_live_with_its_documents(database):
    report = plant_tree(database)
    assert (report.outcome, report.version, report.imported.added) == ("activated", 1, 120)
    assert len({leaf_of(database, subject).id for subject in range(4)}) == 4
    assert show_tree(database, "default").documents == 120


@pytest.mark.parametrize("rows", [[0], [0, 3], [0] * 60])
def test_a_tiny_corpus_gives_a_tree_that_can_grow(database, rows):
    tiny = Batch([f"tiny{n}" for n in range(len(rows))], ["text"] * len(rows), MORE.vectors[rows])
    build_tree(database, "default", [tiny], options={"false_alarm_rate": 0})
    assert show_tree(database, "default").documents == len(rows)
    assert build_tree(database, "default", [subject_batch()], mode="add").version == 2


def test_nothing_changed_nothing_built(database):
    plant_tree(database)
    assert build_tree(database, "default").outcome == "unchanged"
    assert plant_tree(database).outcome == "unchanged"
    assert len(list_versions(database, "default")) == 1


def test_a_rebuild_keeps_the_ids_and_reports_the_change(database):
    plant_tree(database)
    report = build_tree(database, "default", [MORE], mode="add")
    assert (report.outcome, report.version, report.change.removed) == ("activated", 2, ())
    assert all(leaf_of(database, s).id == leaf_of(database, s, version=1).id for s in range(4))
    assert show_tree(database, "default").documents == 132


def test_a_build_that_cannot_work_loses_nothing(database):
    plant_tree(database)
    before = state(database)
    copies = Batch(list("abcdef"), ["same"] * 6, MORE.vectors[[0] * 6])
    for batch, options in [
        (MORE, {"topics": 9999}),
        (copies, {"topics": 5}),
        (MORE, {"linkage": "nonsense"}),
        (MORE, {"nonsense": 1}),
        (of_width(8), {}),
        (Batch([], []), {}),
    ]:
        with pytest.raises(InvalidInput):
            build_tree(database, "default", [batch], options=options, mode="replace", confirm=True)
        assert state(database) == before


def test_a_failed_first_build_leaves_no_tree(database):
    with pytest.raises(InvalidInput):
        plant_tree(database, options={"topics": 9999})
    assert list_trees(database) == []
    with pytest.raises(NotFound, match="no tree named"):
        build_tree(database, "default")


def test_the_hook_shares_the_publishing_transaction(database):
    plant_tree(database)
    before, seen = state(database), []

    def refuse(connection, outcome, number):
        seen.append((outcome, number, active_versions(database)["default"].number))
        raise TimeoutError

    with pytest.raises(TimeoutError):
        build_tree(database, "default", [MORE], mode="add", on_publish=refuse)
    assert seen == [("activated", 2, 1)]
    assert state(database) == before


def test_counts_bind_when_given_or_fresh_but_not_on_a_plain_rebuild(database):
    def leaves():
        return list_trees(database)[0].topics

    plant_tree(database)
    build_tree(database, "default", [subject_batch([4], each=60)], mode="add")
    assert leaves() == 5
    assert build_tree(database, "default", fresh=True).outcome == "activated"
    assert leaves() == 4
    assert build_tree(database, "default", options={"levels": [2, 5]}).outcome == "activated"
    options = show_tree(database, "default").options
    assert (leaves(), options["topics"], options["levels"]) == (5, None, (2, 5))
    activate_version(database, "default", 1)
    assert show_tree(database, "default").options["topics"] == 4


def test_a_fresh_build_on_other_vectors_carries_ids_by_shared_documents(database):
    plant_tree(database)
    build_tree(database, "default", [of_width(24)], fresh=True)
    for subject in range(4):
        assert leaf_of(database, subject, width=24).id == leaf_of(database, subject, version=1).id
    add_documents(database, "default", [subject_batch(each=2, prefix="more", seed=1, width=24)])
    assert build_tree(database, "default").outcome == "activated"


def test_an_edit_made_during_a_build_survives_it(database):
    plant_tree(database)
    rename = Rename(leaf_of(database, 0).id, "Money")
    progress = once_at("publishing", lambda: edit_tree(database, "default", rename))
    report = build_tree(database, "default", [MORE], mode="add", progress=progress)
    assert (report.outcome, report.version) == ("activated", 3)
    assert leaf_of(database, 0).name == "Money"


def test_a_rollback_during_a_build_is_not_undone_by_it(database):
    plant_tree(database)
    edit_tree(database, "default", Rename(leaf_of(database, 0).id, "Mistake"))
    progress = once_at("publishing", lambda: activate_version(database, "default", 1))
    report = build_tree(database, "default", [MORE], mode="add", progress=progress)
    assert (report.outcome, active_versions(database)["default"].number) == ("held", 1)
    assert leaf_of(database, 0, report.version).name != "Mistake"


def test_two_builds_at_once_publish_once(database):
    plant_tree(database)
    add_documents(database, "default", [MORE])
    progress = once_at("publishing", lambda: build_tree(database, "default"))
    assert build_tree(database, "default", progress=progress).outcome == "unchanged"
    assert [version.version for version in list_versions(database, "default")] == [2, 1]


def test_vectors_too_large_for_memory_give_the_same_tree(database, monkeypatch):
    plant_tree(database)
    monkeypatch.setattr("topictree.service.documents.staging._IN_MEMORY_BYTES", 0)
    add_documents(database, "mapped", [subject_batch()])
    build_tree(database, "mapped", options={"topics": 4})
    assert show_tree(database, "mapped").topics == show_tree(database, "default").topics


def test_a_rebuild_that_moves_no_centroid_files_only_the_new_documents(database):
    filed = []

    class Counting:
        def map(self, task, shared, shards):
            for shard in shards:
                filed.append(len(shard[0]))
                yield task(shared, shard)

    planted = subject_batch()
    plant_tree(database)
    add_documents(database, "default", [MORE])
    assert build_tree(database, "default", executor=Counting()).version == 2
    # So are the few old ones that the new threshold may put in or out of scope.
    assert 0 <= sum(filed) - len(MORE.ids) <= 0.03 * len(planted.ids)
    with database.read() as connection:
        build = read_build(connection, require_version(connection, "default")).fitted
    texts, vectors = planted.texts + MORE.texts, np.concatenate([planted.vectors, MORE.vectors])
    afresh = file_corpus(build, Corpus(texts, vectors, lambda rows: [texts[row] for row in rows]))
    assert np.array_equal(astuple(build.filing), astuple(afresh))
