"""A database that stops, fills up or goes back in time under a running server."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg
import pytest

from tests.service.jobs.traffic import (
    ADMIN,
    await_more,
    await_version,
    route,
    routing_load,
)
from tests.service.jobs.workers import (
    FULL_PRIORITY,
    finished,
    plant_stale_tree,
    version_numbers,
    worker,
)
from tests.service.samples import plant_tree, subject_batch
from tests.service.servers import eventually, serve
from topictree.service.builds.run import build_tree
from topictree.service.documents.ingest import add_documents
from topictree.service.jobs.queue import queue_rebuild
from topictree.service.store.database import Database
from topictree.service.trees.catalog import show_tree
from topictree.service.trees.drift import drift_report

KINDS = ["sqlite", "postgresql"]


@pytest.fixture(params=KINDS)
def stoppable(request, tmp_path):
    """A database, and the functions that take it away and bring it back."""
    if request.param == "sqlite":
        folder, away = tmp_path / "mounted", tmp_path / "away"
        folder.mkdir()
        url = f"sqlite:///{folder / 'topictree.db'}"
        stop, start = lambda: folder.rename(away), lambda: away.rename(folder)
    else:
        server = request.getfixturevalue("private_postgres")
        url, stop, start = server.create_database(), lambda: server.stop("immediate"), server.start
    with Database(url) as database:
        yield database, stop, start


def test_routing_outlasts_an_outage_and_everything_recovers(stoppable):
    database, stop, start = stoppable
    plant_stale_tree(database)
    job = queue_rebuild(database, "default")
    with serve(database.url, "--no-builds") as server:
        with routing_load(server) as replies, worker(database) as running:
            builder = running.builder()
            stop()
            eventually(lambda: server.admin.get(f"{ADMIN}/jobs").status_code == 503)
            running.await_log("The build was interrupted")
            await_more(replies)
            assert server.is_ready() and not builder.is_running()
            start()
            retried = finished(database, job)
            await_more(replies)
            eventually(lambda: replies[-1][0]["version"] == 2)
        routed = sum(map(len, replies))
        eventually(lambda: drift_report(database, "default").requests == routed)
    assert (retried.outcome, retried.attempts) == ("activated", 2)
    assert version_numbers(database) == [1, 2]


@pytest.fixture
def small_disk():
    if os.geteuid() != 0:
        pytest.skip("Only root can mount a small disk")
    with tempfile.TemporaryDirectory(prefix="topictree-disk-") as folder:
        if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", folder]).returncode:
            pytest.skip("A small disk cannot be mounted here")
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.fixture(params=KINDS)
def on_small_disk(request, small_disk):
    url = f"sqlite:///{small_disk / 'topictree.db'}"
    if request.param == "postgresql":
        server = request.getfixturevalue("private_postgres")
        (space := small_disk / "space").mkdir()
        shutil.chown(space, server.user)
        with psycopg.connect(server.url(), autocommit=True) as connection:
            connection.execute(f"CREATE TABLESPACE small LOCATION '{space}'")
            connection.execute("CREATE DATABASE cramped TABLESPACE small")
        url = server.url("cramped")
    with Database(url) as database:
        yield database


@contextmanager
def filled(disk, spare):
    ballast = disk / "ballast"
    ballast.write_bytes(bytes(shutil.disk_usage(disk).free - spare))
    yield
    ballast.unlink()


def test_a_full_disk_fails_the_job_and_the_next_one_succeeds(on_small_disk, small_disk):
    database = on_small_disk
    # Many wide centroids make a version too large for the room that is left.
    plant_stale_tree(database, subjects=range(200), each=10, width=384)
    with worker(database):
        with filled(small_disk, spare=150_000):
            failed = finished(database, queue_rebuild(database, "default"))
            assert version_numbers(database) == [1]
        succeeded = finished(database, queue_rebuild(database, "default"))
    assert (failed.state, failed.attempts) == ("failed", 1)
    assert "disk is full" in failed.error
    assert (succeeded.version, show_tree(database, "default").documents) == (2, 3_000)


@pytest.fixture
def backup(request, database, tmp_path):
    """Takes a backup as the manual says, and gives the function that restores it."""

    def copy(source, target):
        with closing(sqlite3.connect(source)) as reading, closing(sqlite3.connect(target)) as into:
            reading.backup(into)

    def take():
        if database.is_sqlite:
            copy(str(database), tmp_path / "backup.db")
            return lambda: copy(tmp_path / "backup.db", str(database))
        postgres = request.getfixturevalue("postgres")
        postgres.run("pg_dump", "--format=custom", "--file=backup.dump", database.url)
        options = "--clean", "--if-exists", "--single-transaction", f"--dbname={database.url}"
        return lambda: postgres.run("pg_restore", *options, "backup.dump")

    return take


def topic_ids(database):
    return {topic.id for topic in show_tree(database, "default").topics}


def leaf(server, subject, **body):
    return route(server, subject, **body).raise_for_status().json()["path"][-1]["id"]


def test_a_restored_backup_is_served_and_its_next_rebuild_reuses_no_id(database, backup):
    plant_tree(database)
    original, restore = topic_ids(database), backup()
    build_tree(database, "default", [subject_batch([4])], mode="add")
    lost = topic_ids(database) - original
    with serve(database.url, env=FULL_PRIORITY) as server, routing_load(server):
        assert leaf(server, 4) == leaf(server, 4, version=2) in lost
        restore()
        await_version(server, 1)
        eventually(lambda: route(server, 4, version=2).status_code == 404)

        add_documents(database, "default", [subject_batch([5])])
        assert finished(database, queue_rebuild(database, "default")).version == 2
        await_version(server, 2)
        added = topic_ids(database) - original
        assert leaf(server, 5) == leaf(server, 5, version=2) in added
        assert leaf(server, 4) not in lost
    assert not added & lost
