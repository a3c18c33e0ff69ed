"""A build in a process of its own, where a crash or a lack of memory takes nothing else down.

The child imports this module before it lowers its priority, and on Linux a thread keeps the
priority it was born with. So NumPy, which starts threads, must not be imported at the top.
"""

import errno
import logging
import multiprocessing
import os
import pickle
import signal
import threading
import time
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Self

from topictree.routing.errors import NotFound, TopicTreeError

if TYPE_CHECKING:
    from topictree.service.jobs.leases import Lease
    from topictree.service.settings import Settings

logger = logging.getLogger(__name__)

# Progress within a stage is sent no more often than this.
_REPORT_SECONDS = 0.1


@dataclass(frozen=True)
class Failure:
    """`passing` says that the cause may be gone at the next attempt."""

    error: str
    passing: bool = False


class BuildProcess:
    """Starts the build on entry and kills it on exit. Since publishing is one transaction, a build
    can be killed at any moment. `failure` says why it ended without success.
    """

    def __init__(self, database_url: str, lease: "Lease", settings: "Settings") -> None:
        self.stage = "starting"
        self.progress: float | None = None
        self._advanced_at = time.monotonic()
        self.failure: Failure | None = None
        context = multiprocessing.get_context("spawn")
        self._reports, self._childs_end = context.Pipe(duplex=False)
        # Pickled here, so that the child imports what it needs only after lowering its priority.
        order = pickle.dumps((database_url, lease, settings))
        self._process = context.Process(
            target=_run, args=(settings.build_niceness, order, self._childs_end)
        )

    def __enter__(self) -> Self:
        with self._childs_end:
            self._process.start()
        return self

    def __exit__(self, *_error: object) -> None:
        self._process.kill()
        self._process.join()
        self._process.close()
        self._reports.close()

    @property
    def pid(self) -> int | None:
        return self._process.pid

    @property
    def seconds_without_progress(self) -> float:
        return time.monotonic() - self._advanced_at

    def follow(self, seconds: float) -> bool:
        """Take in the build's reports for this long. False once it has ended."""
        deadline = time.monotonic() + seconds
        try:
            while self._reports.poll(max(0.0, deadline - time.monotonic())):
                report = self._reports.recv()
                if report is None or isinstance(report, Failure):
                    self.failure = report
                    return False
                self.stage, self.progress = report
                self._advanced_at = time.monotonic()
        except (EOFError, OSError):
            self._process.join(seconds)
            self.failure = Failure(self._obituary(), passing=True)
            return False
        return True

    def _obituary(self) -> str:
        died = f"The build's process died at the stage {self.stage!r}"
        code = self._process.exitcode
        if code is None or code >= 0:
            return f"{died}."
        if code == -signal.SIGKILL:
            return f"{died}: it was killed, perhaps for want of memory."
        return f"{died}: {signal.strsignal(-code)}."


class _Reporter:
    """The child's `Progress`."""

    def __init__(self, reports: Connection) -> None:
        self.stage = "starting"
        self._reports = reports
        self._sent_at = 0.0

    def __call__(self, stage: str, done: int = 0, total: int = 0) -> None:
        if stage != self.stage or time.monotonic() - self._sent_at >= _REPORT_SECONDS:
            self.stage, self._sent_at = stage, time.monotonic()
            self._reports.send((stage, min(1.0, done / total) if total else None))


def _run(niceness: int, order: bytes, reports: Connection) -> None:
    if hasattr(os, "nice"):
        os.nice(niceness)
    # Ctrl-C reaches the whole process group. The worker decides what becomes of the build.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    url, lease, settings = pickle.loads(order)
    reports.send(_build(url, lease, settings, _Reporter(reports)))


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _build(url: str, lease: "Lease", settings: "Settings", progress: _Reporter) -> Failure | None:
    from topictree.routing.dask_executor import connect
    from topictree.service.builds.run import build_tree
    from topictree.service.jobs.leases import succeed
    from topictree.service.logs import start_logging
    from topictree.service.store.database import Database
    from topictree.service.store.engines import DatabaseAway

    start_logging(settings.log_level)
    try:
        with Database(url, create=False) as database, connect(settings.dask_scheduler) as executor:
            report = build_tree(
                database,
                lease.job.tree,
                options=lease.job.options,
                fresh=lease.job.fresh,
                progress=progress,
                executor=executor,
                on_publish=partial(succeed, lease),
            )
    except TopicTreeError as error:
        # A tree that is deleted takes its job along, so what is not found is SQLite's file.
        return Failure(str(error), passing=isinstance(error, DatabaseAway | NotFound))
    except Exception as error:
        logger.exception("The build broke down", extra={"fields": {"job": lease.job.id}})
        return Failure(f"The build failed at the stage {progress.stage!r}: {_cause(error)}.")
    for notice in report.notices:
        logger.info(notice, extra={"fields": {"job": lease.job.id}})
    return None


def _cause(error: Exception) -> str:
    """Another library's message may quote a document, so it is never passed on."""
    if isinstance(error, ModuleNotFoundError):
        return f"{error.name} is not installed, and a build needs the full install"
    if isinstance(error, MemoryError):
        return "it ran out of memory"
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "the disk is full"
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno).lower()
    return f"an unexpected {type(error).__name__}, whose place is in the worker's log"
