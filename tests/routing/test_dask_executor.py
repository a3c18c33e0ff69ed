import csv
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from tests.routing.cluster_tasks import note_copy, refuse, scale, set_status
from topictree.routing.builder.build import build
from topictree.routing.dask_executor import SHARDS_PER_THREAD, connect
from topictree.routing.embedding.encoder import embed_shard, identify_model
from topictree.routing.errors import InvalidInput, Unavailable
from topictree.routing.executor import IN_PROCESS
from topictree.routing.text.pipeline import DEFAULT_MODEL, TextPipeline
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.options import BuildOptions

ROOT = Path(__file__).parents[2]


class Dask:
    """A real scheduler on loopback, and its worker processes."""

    def __init__(self, folder):
        self.folder, self.workers = folder, []
        file = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", file)
        while not (file.exists() and file.read_text().endswith("}")):
            assert self.scheduler.poll() is None
            time.sleep(0.05)
        self.address = json.loads(file.read_text())["address"]

    def add_workers(self, count):
        from distributed import Client

        options = ("--nthreads", "1", "--no-nanny", "--local-directory", self.folder)
        self.workers += [self._start("worker", self.address, *options) for _ in range(count)]
        with Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(len(self.workers), timeout=300)

    def kill_worker(self):
        worker = self.workers.pop(0)
        worker.kill()
        worker.wait()

    def _start(self, role, *options):
        loopback = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        return subprocess.Popen(
            [sys.executable, "-m", "dask", role, *loopback, *map(str, options)],
            env={**os.environ, "PYTHONPATH": str(ROOT)},
            stderr=subprocess.DEVNULL,
        )


@contextmanager
def running(folder):
    dask = Dask(folder)
    try:
        yield dask
    finally:
        for process in (*dask.workers, dask.scheduler):
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def shared_dask(tmp_path_factory):
    with running(tmp_path_factory.mktemp("dask")) as dask:
        yield dask


@pytest.fixture
def dask(shared_dask):
    shared_dask.add_workers(2 - len(shared_dask.workers))
    return shared_dask


@pytest.fixture
def executor(dask):
    with connect(dask.address) as executor:
        yield executor


def test_with_no_address_the_work_stays_in_this_process():
    with connect(None) as executor:
        assert executor is IN_PROCESS


def test_results_come_in_order_and_shards_are_read_lazily(executor):
    numbers = iter(range(30))
    results = executor.map(scale, 3, numbers)
    assert next(results) == 0
    assert next(numbers) == 2 * SHARDS_PER_THREAD
    assert list(results) == [3 * n for n in range(1, 30) if n != 2 * SHARDS_PER_THREAD]


def test_both_workers_work_and_each_gets_the_shared_value_once(executor):
    copies = set(executor.map(note_copy, {"model": bytes(1_000_000)}, range(20)))
    assert len(copies) == len({process for process, _ in copies}) == 2


def test_a_tasks_own_error_arrives_as_it_is(executor):
    with pytest.raises(InvalidInput, match="Shard 0 is wrong"):
        list(executor.map(refuse, None, range(3)))


class KillingOne:
    """Kills a worker once the first result of any stage is in, while others are in flight."""

    def __init__(self, executor, dask):
        self.executor, self.dask = executor, dask

    def map(self, task, shared, shards):
        for result in self.executor.map(task, shared, shards):
            if len(self.dask.workers) == 2:
                self.dask.kill_worker()
            yield result


def built_from_text(executor):
    with (ROOT / "examples/tickets.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))[:240]
    texts = [row["text"] for row in rows]
    identity = identify_model(DEFAULT_MODEL)
    shards = (texts[start : start + 20] for start in range(0, len(texts), 20))
    vectors = np.concatenate([e.vectors for e in executor.map(embed_shard, identity, shards)])
    corpus = Corpus([row["id"] for row in rows], vectors, lambda some: [texts[r] for r in some])
    return build(corpus, BuildOptions(topics=8), TextPipeline(model=identity), executor=executor)


def test_a_build_from_text_gives_the_local_topics_though_a_worker_dies(executor, dask):
    from sklearn.metrics import adjusted_rand_score

    local = built_from_text(IN_PROCESS)
    remote = built_from_text(KillingOne(executor, dask))
    assert len(dask.workers) == 1
    assert adjusted_rand_score(local.filing.leaves, remote.filing.leaves) > 0.98


def test_a_summarised_build_is_identical_though_a_worker_dies(executor, dask, monkeypatch):
    monkeypatch.setattr("topictree.routing.tree.options.EXACT_DOCUMENTS", 1000)
    monkeypatch.setattr("topictree.routing.builder.micro_clusters.MICRO_CLUSTERS", 500)
    monkeypatch.setattr("topictree.routing.builder.micro_clusters.SHARD_ROWS", 200)
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(12, 16))[rng.integers(12, size=3000)]
    vectors = (vectors + rng.normal(scale=0.4, size=vectors.shape)).astype(np.float32)
    corpus = Corpus([str(row) for row in range(len(vectors))], vectors, lambda r: [""] * len(r))
    local, remote = (
        build(corpus, BuildOptions(topics=12), TextPipeline(), executor=each)
        for each in (IN_PROCESS, KillingOne(executor, dask))
    )
    assert remote.summarised
    assert len(dask.workers) == 1
    assert remote.outline.topics == local.outline.topics
    assert np.array_equal(remote.filing.leaves, local.filing.leaves)


def test_work_leaves_a_paused_worker_and_fails_when_all_are_paused(executor, monkeypatch):
    client = executor.client
    first, second = client.nthreads()
    try:
        results = executor.map(note_copy, {}, range(12))
        next(results)
        client.run(set_status, "paused", workers=[first])
        assert len(list(results)) == 11

        client.run(set_status, "paused", workers=[second])
        monkeypatch.setattr("topictree.routing.dask_executor.NO_WORKER_SECONDS", 0.1)
        with pytest.raises(Unavailable, match="paused for want of memory"):
            list(executor.map(scale, 2, range(4)))
    finally:
        client.run(set_status, "running")
    while len(executor.await_workers(60)) < 2:
        time.sleep(0.05)


def test_work_waits_for_a_new_worker_after_the_last_has_died(executor, dask):
    results = executor.map(scale, 2, range(20))
    first = next(results)
    dask.kill_worker()
    dask.kill_worker()
    dask.add_workers(1)
    assert [first, *results] == list(range(0, 40, 2))


def test_a_cluster_that_loses_all_its_workers_or_has_none_is_unavailable(shared_dask, monkeypatch):
    shared_dask.add_workers(0 if shared_dask.workers else 1)
    monkeypatch.setattr("topictree.routing.dask_executor.NO_WORKER_SECONDS", 0.1)
    with connect(shared_dask.address) as executor:
        while shared_dask.workers:
            shared_dask.kill_worker()
        with pytest.raises(Unavailable, match="has no workers"):
            list(executor.map(scale, 2, range(20)))
    monkeypatch.setattr("topictree.routing.dask_executor.CONNECT_SECONDS", 1)
    with pytest.raises(Unavailable, match="has no workers"), connect(shared_dask.address):
        pass


def test_a_scheduler_that_dies_midway_fails_the_work(tmp_path, monkeypatch):
    monkeypatch.setattr("topictree.routing.dask_executor.CONNECT_SECONDS", 2)
    with running(tmp_path) as dask:
        dask.add_workers(1)
        with connect(dask.address) as executor:
            results = executor.map(scale, 2, range(100))
            next(results)
            dask.scheduler.kill()
            with pytest.raises(Unavailable, match="scheduler was lost"):
                list(results)


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:{port}", "nonsense://127.0.0.1:{port}"])
def test_an_unreachable_scheduler_is_named(monkeypatch, address):
    monkeypatch.setattr("topictree.routing.dask_executor.CONNECT_SECONDS", 0.3)
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        address = address.format(port=not_listening.getsockname()[1])
        with pytest.raises(Unavailable, match=f"{address} cannot be reached"), connect(address):
            pass
