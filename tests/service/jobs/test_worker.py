import signal
from contextlib import closing
from socket import socket

import psutil
import pytest

from tests.service.jobs.workers import (
    finished,
    has_ended,
    plant_stale_tree,
    version_numbers,
    worker,
)
from tests.service.servers import PATIENCE, eventually
from topictree.service.jobs.leases import MAX_ATTEMPTS, WAITING_STAGE
from topictree.service.jobs.queue import cancel_job, get_job, queue_rebuild
from topictree.service.trees.catalog import show_tree


@pytest.fixture
def job(sqlite):
    plant_stale_tree(sqlite)
    return queue_rebuild(sqlite, "default")


def test_a_failed_job_says_why_and_the_next_runs_with_its_options(sqlite):
    plant_stale_tree(sqlite)
    impossible = queue_rebuild(sqlite, "default", {"topics": 9999})
    possible = queue_rebuild(sqlite, "default", {"levels": [2, 4]}, fresh=True)
    with worker(sqlite):
        failed, succeeded = finished(sqlite, impossible), finished(sqlite, possible)
    assert (failed.state, failed.attempts, failed.version) == ("failed", 1, None)
    assert "9999" in failed.error.replace(",", "")
    assert (succeeded.outcome, succeeded.version, succeeded.error) == ("activated", 2, None)
    assert len(show_tree(sqlite, "default").topics) == 6


def test_every_thread_of_a_build_runs_at_low_priority(sqlite, job):
    with worker(sqlite, build_niceness=3) as running:
        builder = running.builder()
        eventually(lambda: get_job(sqlite, job.id).stage != "starting", PATIENCE)
        priorities = {psutil.Process(thread.id).nice() for thread in builder.threads()}
        assert priorities == {min(psutil.Process(running.process.pid).nice() + 3, 19)}


def test_a_builder_that_is_killed_every_time_is_given_up(sqlite, job):
    with worker(sqlite) as running:
        for attempt in range(1, MAX_ATTEMPTS + 1):
            running.builder(attempt).kill()
        failed = finished(sqlite, job)
    assert (failed.state, failed.attempts) == ("failed", MAX_ATTEMPTS)
    assert "killed, perhaps for want of memory" in failed.error


def test_a_build_that_stops_progressing_is_ended_and_failed(sqlite, job):
    with worker(sqlite, job_stall_seconds=1) as running:
        builder = running.builder()
        builder.suspend()
        failed = finished(sqlite, job)
        assert has_ended(builder)
    assert "no progress for 1 second" in failed.error
    assert version_numbers(sqlite) == [1]


def test_cancelling_ends_the_running_build(sqlite, job):
    with worker(sqlite) as running:
        builder = running.builder()
        builder.suspend()
        cancel_job(sqlite, job.id)
        assert running.await_log("The build ended")["state"] == "cancelled"
        assert has_ended(builder)
    assert version_numbers(sqlite) == [1]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_worker_that_is_told_to_stop_hands_its_job_back(sqlite, job, number):
    with worker(sqlite) as running:
        builder = running.builder()
        builder.suspend()
        running.process.send_signal(number)
        assert running.process.wait(PATIENCE) == 0
        assert has_ended(builder)
    waiting = get_job(sqlite, job.id)
    assert (waiting.stage, waiting.attempts) == (WAITING_STAGE, 0)


def test_an_unreachable_cluster_fails_the_job_and_loses_nothing(sqlite, job):
    pytest.importorskip("distributed")
    with closing(socket()) as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with worker(sqlite, dask_scheduler=address):
            failed = finished(sqlite, job)
    assert failed.error == f"The Dask scheduler at {address} cannot be reached."
    assert version_numbers(sqlite) == [1]
