"""Real workers and the builds that they start, as a test can watch and disturb them."""

import json
import subprocess
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.service.samples import plant_tree, subject_batch
from tests.service.servers import COMMAND, PATIENCE, environment, eventually
from topictree.service.documents.ingest import add_documents
from topictree.service.jobs.queue import get_job
from topictree.service.versions.history import list_versions

# At a low priority, a build on a busy machine would hardly run.
FULL_PRIORITY = {"TOPICTREE_BUILD_NICENESS": "0"}


@dataclass(frozen=True)
class RunningWorker:
    process: subprocess.Popen
    log_file: Path

    def logged(self, message):
        lines = self.log_file.read_text().splitlines(keepends=True)
        return [json.loads(line) for line in lines if message in line and line.endswith("}\n")]

    def await_log(self, message, times=1):
        return eventually(lambda: self.logged(message)[times - 1 :], PATIENCE)[0]

    def builder(self, number=1):
        """The process of this worker's nth build, as soon as there is one."""
        return psutil.Process(self.await_log("The build started", number)["build_process"])


@contextmanager
def worker(database, **settings):
    """`topictree worker`, with settings given by their names in Python."""
    variables = {f"TOPICTREE_{name.upper()}": str(value) for name, value in settings.items()}
    with tempfile.NamedTemporaryFile("ab") as log:
        process = subprocess.Popen(
            [*COMMAND[:-1], "worker"],
            env={**environment(database.url), **FULL_PRIORITY, **variables},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        try:
            yield RunningWorker(process, Path(log.name))
        finally:
            with suppress(psutil.NoSuchProcess):
                for child in psutil.Process(process.pid).children():
                    child.kill()
            process.kill()
            process.wait()
            print(Path(log.name).read_text())


def plant_stale_tree(database, **batch):
    """A tree at version 1, with documents that it has yet to be rebuilt from."""
    plant_tree(database, **batch)
    add_more(database, seed=1, **batch)


def add_more(database, seed, **batch):
    more = subject_batch(**{**batch, "each": 5}, seed=seed, prefix=f"more{seed}-")
    add_documents(database, "default", [more])


def finished(database, job):
    def ended():
        current = get_job(database, job.id)
        return current.finished_at and current

    return eventually(ended, PATIENCE)


def version_numbers(database):
    return [version.version for version in reversed(list_versions(database, "default"))]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def all_at_once(*calls):
    """Each call's result, from threads that set off together."""
    barrier = threading.Barrier(len(calls))

    def run(call):
        barrier.wait()
        return call()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))
