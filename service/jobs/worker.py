"""Running queued and scheduled builds, one at a time. Many workers may share a database."""

import logging
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from topictree.routing.errors import Unavailable
from topictree.service.jobs import leases
from topictree.service.jobs.background import BackgroundLoop
from topictree.service.jobs.build_process import BuildProcess, Failure
from topictree.service.jobs.health import prune_jobs
from topictree.service.jobs.leases import Lease
from topictree.service.jobs.queue import get_job
from topictree.service.jobs.schedule import queue_due_builds
from topictree.service.settings import Settings
from topictree.service.store.database import Database
from topictree.service.store.timeouts import quick_timeouts

logger = logging.getLogger(__name__)

# An idle look is two small reads, and a rebuild should seem to start at once.
POLL_SECONDS = 0.25
# How often a lease is renewed while its stage stays the same, and so how soon a cancel is noticed.
RENEW_SECONDS = 1.0
_FOLLOW_SECONDS = 0.1


class Worker(BackgroundLoop):
    """Stopping it kills the running build and hands its job back."""

    def __init__(self, database: Database, settings: Settings) -> None:
        super().__init__("worker", POLL_SECONDS)
        self._database = database
        self._settings = settings

    def run_until(self, *signals: signal.Signals) -> None:
        """Block the main thread until one of `signals` comes."""
        for number in signals:
            signal.signal(number, lambda *_: self.stopping.set())
        logger.info("The worker is waiting for jobs")
        with self:
            self.join()

    @quick_timeouts()
    def step(self) -> None:
        """Queue the builds that are due, and see one job through."""
        queue_due_builds(self._database)
        lease = leases.claim_job(self._database, self._settings.job_lease_seconds)
        if lease is None:
            return
        failure = self._build(lease)
        if failure is not None and not failure.passing:
            self._record(partial(leases.fail, self._database, lease, failure.error))
        elif self.stopping.is_set():
            leases.hand_back(self._database, lease)
        elif failure is not None:
            _log(lease, "The build was interrupted", error=failure.error)
            self._record(partial(leases.retry, self._database, lease, failure.error))
        job = get_job(self._database, lease.job.id)
        _log(
            lease,
            "The build ended",
            state=job.state,
            outcome=job.outcome,
            version=job.version,
            error=job.error,
        )
        prune_jobs(self._database, job.tree)

    def _build(self, lease: Lease) -> Failure | None:
        """None if the build succeeded, lost its job or was stopped."""
        stall_seconds = self._settings.job_stall_seconds
        renew_seconds = min(RENEW_SECONDS, lease.seconds / 3)
        shown_stage, renewed_at = lease.job.stage, time.monotonic()
        with BuildProcess(self._database.url, lease, self._settings) as build:
            _log(lease, "The build started", build_process=build.pid)
            while build.follow(_FOLLOW_SECONDS):
                if self.stopping.is_set():
                    return None
                if build.seconds_without_progress > stall_seconds:
                    return Failure(
                        f"The build made no progress for {stall_seconds:g} seconds at the stage "
                        f"{build.stage!r}, so it was ended. If the stage needs longer, raise "
                        "TOPICTREE_JOB_STALL_SECONDS."
                    )
                if build.stage != shown_stage or time.monotonic() - renewed_at >= renew_seconds:
                    # The build may outlast an outage, and cannot publish if the job has moved on.
                    with suppress(Unavailable):
                        if not leases.renew(self._database, lease, build.stage, build.progress):
                            return None
                    shown_stage, renewed_at = build.stage, time.monotonic()
            return build.failure

    def _record(self, write: Callable[[], None]) -> None:
        """Keep trying, since what ended the build, a full disk say, may also stop this write."""
        while True:
            try:
                return write()
            except Unavailable:
                if self.stopping.wait(RENEW_SECONDS):
                    raise


def _log(lease: Lease, message: str, **fields: object) -> None:
    job = {"job": lease.job.id, "tree": lease.job.tree, "attempt": lease.job.attempts}
    level = logging.WARNING if fields.get("error") else logging.INFO
    logger.log(level, message, extra={"fields": {**job, **fields}})
