"""Builders and workers that die, freeze or race."""

from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import psutil

from tests.service.jobs.doomed import COMMITTING, kill_a_builder
from tests.service.jobs.traffic import ADMIN, await_version, routing_load, versions_seen
from tests.service.jobs.workers import (
    add_more,
    finished,
    has_ended,
    plant_stale_tree,
    version_numbers,
    worker,
)
from tests.service.samples import subject_batch
from tests.service.servers import PATIENCE, eventually, serve
from topictree.service.builds.run import build_tree
from topictree.service.documents.ingest import add_documents
from topictree.service.documents.staging import Batch
from topictree.service.jobs.queue import cancel_job, get_job, list_jobs, queue_rebuild
from topictree.service.jobs.schedule import get_schedule, set_schedule
from topictree.service.trees.catalog import show_tree
from topictree.service.versions.loading import version_stamps

STALE_TREE_DOCUMENTS = 140


def stages_of_a_rebuild(database):
    """Learnt from a build that is then undone, so that a new stage is drilled unasked."""
    stages = {}

    class Undo(Exception):
        pass

    def undo(*_published):
        raise Undo

    try:
        build_tree(
            database, "default", progress=lambda s, *_: stages.setdefault(s), on_publish=undo
        )
    except Undo:
        return [*stages, COMMITTING]
    raise AssertionError("The build published without asking.")


def test_a_builder_killed_at_any_stage_leaves_the_old_version_serving(database):
    plant_stale_tree(database)
    stamps, stages = version_stamps(database, "default"), stages_of_a_rebuild(database)
    assert "publishing" in stages and len(stages) > 4
    with serve(database.url, "--no-builds") as server, routing_load(server) as replies:
        for stage in stages:
            job = queue_rebuild(database, "default")
            kill_a_builder(database, stage)
            assert get_job(database, job.id).state == "running", stage
            assert version_stamps(database, "default") == stamps, stage
            if stage != COMMITTING:
                cancel_job(database, job.id)
        assert versions_seen(replies) == {1}
        with worker(database):
            retried = finished(database, job)
        await_version(server, 2)
    assert (retried.outcome, retried.version, retried.attempts) == ("activated", 2, 2)
    assert version_numbers(database) == [1, 2]
    assert show_tree(database, "default").documents == STALE_TREE_DOCUMENTS


def test_a_build_dies_with_its_worker_and_another_worker_finishes_the_job(database):
    plant_stale_tree(database)
    job = queue_rebuild(database, "default")
    with worker(database, job_lease_seconds=1) as first:
        builder = first.builder()
        # With the lock held, the build can end only by dying.
        with database.write("default"):
            first.process.kill()
            eventually(lambda: has_ended(builder))
    assert version_numbers(database) == [1]
    with worker(database):
        retried = finished(database, job)
    assert (retried.outcome, retried.attempts) == ("activated", 2)


def test_a_frozen_worker_that_wakes_cannot_publish(database):
    plant_stale_tree(database)
    job = queue_rebuild(database, "default")
    with worker(database, job_lease_seconds=4) as stale:
        builder = stale.builder()
        # Not while they hold SQLite's lock, or everyone would wait for them.
        with database.write("default"):
            builder.suspend()
            psutil.Process(stale.process.pid).suspend()
        with worker(database) as current:
            assert current.await_log("The build ended")["outcome"] == "activated"
        add_more(database, seed=2)
        builder.resume()
        eventually(lambda: has_ended(builder), PATIENCE)
    assert version_numbers(database) == [1, 2]
    assert (get_job(database, job.id).version, get_job(database, job.id).attempts) == (2, 2)


def test_four_workers_a_tick_and_a_request_publish_one_version(database):
    plant_stale_tree(database)
    with ExitStack() as stack:
        workers = [stack.enter_context(worker(database)) for _ in range(4)]
        server = stack.enter_context(serve(database.url, "--no-builds"))
        for each in workers:
            each.await_log("waiting for jobs")
        stack.enter_context(routing_load(server))

        def schedule_one_tick():
            soon = datetime.now(UTC) + timedelta(seconds=2)
            schedule = set_schedule(database, "default", f"{soon:%S %M %H %d %m} *")
            return schedule.next_run <= soon and schedule

        tick = eventually(schedule_one_tick)
        eventually(lambda: datetime.now(UTC) >= tick.next_run)
        asked = server.admin.post(f"{ADMIN}/rebuild")
        eventually(lambda: get_schedule(database, "default") != tick)
        jobs = [finished(database, job) for job in list_jobs(database)]
        await_version(server, 2)
        started = sum(len(each.logged("The build started")) for each in workers)
    assert asked.status_code == 202 and asked.json()["id"] in {job.id for job in jobs}
    assert sorted(job.outcome for job in jobs) in (["activated"], ["activated", "unchanged"])
    assert started == len(jobs)
    assert version_numbers(database) == [1, 2]
    assert show_tree(database, "default").documents == STALE_TREE_DOCUMENTS


def test_a_rebuild_that_is_killed_keeps_what_it_had_embedded(database):
    old = subject_batch(each=5)
    build_tree(database, "default", [Batch(old.ids, old.texts)], options={"topics": 4})
    new = subject_batch(each=25, seed=1, prefix="new")
    # One long word costs the model little, and makes these texts fill several shards.
    texts = [f"{text} {'-'.join([text.replace(' ', '') * 30] * 4)}" for text in new.texts]
    add_documents(database, "default", [Batch(new.ids, texts)])
    queue_rebuild(database, "default")
    kill_a_builder(database, "embedding", after=1)
    assert version_numbers(database) == [1]
    assert 0 < build_tree(database, "default").embedded < len(texts)
