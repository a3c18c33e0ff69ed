from datetime import date

import pytest

from tests.service.jobs.workers import all_at_once
from tests.service.samples import subject_batch
from topictree.routing.errors import Unavailable
from topictree.routing.router.results import RouteResult, Step
from topictree.service.documents.browse import list_documents
from topictree.service.documents.ingest import add_documents
from topictree.service.jobs.recorder import WAITING_TEXTS, TrafficRecorder
from topictree.service.policy import set_policy
from topictree.service.store.database import Database
from topictree.service.store.traffic import count_by_day, count_by_version


def result(status="routed", path=("top", "leaf"), alternatives=(), tree="default"):
    steps = (tuple(Step(each, each, 0.5) for each in ids) for ids in (path, alternatives))
    return RouteResult(tree, 1, status, *steps)


def leaves(database):
    with database.read() as connection:
        return count_by_version(connection, "default", date.min).get(1, {})


def captured(database):
    documents = list_documents(database, "default", limit=2 * WAITING_TEXTS)
    return {document.text for document in documents if document.captured}


def test_a_document_counts_for_its_likeliest_leaf_with_or_without_force(unbuilt):
    with TrafficRecorder(unbuilt) as recorder:
        stopped = [result("ambiguous", ["top"], ["leaf", "rival"]), result("out_of_scope", [])]
        recorder.record([result(), *stopped, result("empty", [])], [None] * 4)
        forced = [result("ambiguous", alternatives=["rival"]), result("out_of_scope")]
        recorder.record(forced, [None] * 2, forced=True)
    assert leaves(unbuilt) == {"leaf": 3, "": 3}
    with unbuilt.read() as connection:
        days = count_by_day(connection, "default", date.min).values()
    assert sum(day.get("ambiguous", 0) for day in days) == 2


def test_replicas_add_up(unbuilt):
    def replica():
        recorder = TrafficRecorder(unbuilt)
        for _ in range(5):
            recorder.record([result(), result(path=["another"])], [None] * 2)
            recorder.flush()

    all_at_once(*[replica] * 4)
    assert leaves(unbuilt) == {"leaf": 20, "another": 20}


def test_only_text_routed_while_capture_is_on_is_stored(unbuilt):
    recorder = TrafficRecorder(unbuilt)
    recorder.record([result()], ["long before"])
    recorder.flush()
    recorder.record([result()], ["just before"])
    set_policy(unbuilt, "default", capture=True)
    results = [result(), result("out_of_scope", []), result("error", []), result()]
    recorder.record(results, ["known", "novel", "invalid", [0.5, 0.5]])
    recorder.flush()
    set_policy(unbuilt, "default", capture=False)
    recorder.record([result()], ["after"])
    recorder.flush()
    assert captured(unbuilt) == {"known", "novel"}


def test_a_flood_is_all_counted_and_its_texts_are_sampled(sqlite):
    add_documents(sqlite, "default", [subject_batch(each=1)])
    set_policy(sqlite, "default", capture=True, capture_cap=2 * WAITING_TEXTS)
    texts = [f"text {number}" for number in range(WAITING_TEXTS + 50)]
    with TrafficRecorder(sqlite) as recorder:
        recorder.record([result()] * len(texts), texts)
    assert (leaves(sqlite), len(captured(sqlite))) == ({"leaf": len(texts)}, WAITING_TEXTS)


def test_traffic_for_a_deleted_tree_holds_up_no_other(unbuilt):
    with TrafficRecorder(unbuilt) as recorder:
        recorder.record([result(tree="deleted"), result()], ["one", "two"])
    assert leaves(unbuilt) == {"leaf": 1}


def test_an_outage_loses_no_count_and_no_text(tmp_path):
    folder = tmp_path / "mounted"
    folder.mkdir()
    with Database(f"sqlite:///{folder / 'topictree.db'}") as database:
        add_documents(database, "default", [subject_batch(each=1)])
        set_policy(database, "default", capture=True)
        recorder = TrafficRecorder(database)
        away = folder.rename(tmp_path / "away")
        for text in ("one", "two"):
            recorder.record([result()], [text])
            with pytest.raises(Unavailable):
                recorder.flush()
        away.rename(folder)
        recorder.flush()
        assert (leaves(database), captured(database)) == ({"leaf": 2}, {"one", "two"})
