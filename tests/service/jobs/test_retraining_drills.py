"""Changing the tree under a server that is in use."""

from tests.service.jobs.traffic import (
    ADMIN,
    ROUTE,
    await_more,
    await_version,
    routing_load,
    versions_seen,
)
from tests.service.jobs.workers import FULL_PRIORITY, plant_stale_tree
from tests.service.samples import subject_batch
from tests.service.servers import PATIENCE, eventually, serve
from topictree.service.builds.run import build_tree
from topictree.service.documents.staging import Batch
from topictree.service.jobs.queue import list_jobs
from topictree.service.trees.catalog import show_tree


def test_rolling_back_under_load_fails_no_request_and_mixes_no_versions(database):
    plant_stale_tree(database)
    build_tree(database, "default", options={"topics": 2}, fresh=True)
    leaves = {
        number: {topic.id for topic in show_tree(database, "default", number).topics}
        for number in (1, 2)
    }
    assert leaves[1] != leaves[2]
    with (
        serve(database.url, "--no-builds") as switched,
        serve(database.url, "--no-builds") as following,
        routing_load(switched) as near,
        routing_load(following) as far,
    ):
        for number in (1, 2, 1):
            switched.admin.post(f"{ADMIN}/versions/{number}/activate").raise_for_status()
            for server, replies in ((switched, near), (following, far)):
                await_version(server, number)
                await_more(replies)
    assert versions_seen(near) == versions_seen(far) == {1, 2}
    for results in near + far:
        assert {step["id"] for r in results for step in r["path"]} <= leaves[results[0]["version"]]


def test_a_new_subject_that_is_captured_has_a_topic_after_the_next_tick(database):
    known, novel = subject_batch(), subject_batch([7], each=40)
    build_tree(database, "default", [Batch(known.ids, known.texts)], options={"topics": 4})
    before = {topic.id for topic in show_tree(database, "default").topics}
    with serve(database.url, env=FULL_PRIORITY) as server:

        def route(text):
            return server.client.post(ROUTE, json={"text": text}).raise_for_status().json()

        server.admin.patch(f"{ADMIN}/settings", json={"capture": True}).raise_for_status()
        assert {route(text)["status"] for text in novel.texts} == {"out_of_scope"}
        assert server.admin.get(f"{ADMIN}/drift").json()["out_of_scope_high"]
        server.admin.put(f"{ADMIN}/schedule", json={"cron": "* * * * * *"}).raise_for_status()
        eventually(lambda: any(job.finished_at for job in list_jobs(database)), PATIENCE)
        first = list_jobs(database)[-1]
        assert (first.trigger, first.outcome) == ("schedule", "activated"), first
        eventually(lambda: route(novel.texts[0])["version"] > 1)
        leaves = [result["path"][-1] for result in map(route, novel.texts) if result["path"]]
    assert len(leaves) >= 0.9 * len(novel.texts)
    assert not {leaf["id"] for leaf in leaves} & before
