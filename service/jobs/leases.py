"""A worker's hold on a job. Every time here is read from the database's clock."""

import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, and_, exists, or_, select, update
from sqlalchemy.exc import IntegrityError

from topictree.routing.errors import Conflict
from topictree.service.jobs.queue import Job, work_digest
from topictree.service.store.database import Database, database_now
from topictree.service.store.job_tables import QUEUED, RUNNING, jobs

# Enough to outlast a restart and an unlucky kill; a build that dies every time has another cause.
MAX_ATTEMPTS = 3

WAITING_STAGE = "waiting for a worker"
# Allows for other workers being set to take longer leases than this one.
_CLOCK_SLACK = timedelta(hours=1)


@dataclass(frozen=True)
class Lease:
    """`job` is as it was when claimed.

    Expiry only lets another worker claim the job. What shuts out a stale worker is that the claim
    replaces the token.
    """

    job: Job
    token: str
    seconds: float


def claim_job(database: Database, seconds: float) -> Lease | None:
    """Take the oldest job that is free to run: queued, or left by a worker that fell silent."""
    with database.read() as connection:
        claimable = _claimable(database_now(connection), seconds)
        number = connection.scalar(
            select(jobs.c.number).where(claimable).order_by(jobs.c.queued_at).limit(1)
        )
    if number is None:
        return None
    token = secrets.token_hex(16)
    try:
        with database.write() as connection:
            now = database_now(connection)
            this_job = update(jobs).where(jobs.c.number == number, _claimable(now, seconds))
            connection.execute(
                this_job.where(jobs.c.attempts >= MAX_ATTEMPTS).values(
                    _failure(_given_up("Its worker stopped answering."), now)
                )
            )
            connection.execute(
                this_job.values(
                    state="running",
                    stage="starting",
                    progress=None,
                    attempts=jobs.c.attempts + 1,
                    lease=token,
                    lease_expires_at=now + timedelta(seconds=seconds),
                    started_at=now,
                )
            )
            row = connection.execute(select(jobs).filter_by(number=number, lease=token)).first()
            if row is not None:
                digest = work_digest(connection, row.tree, row.options, row.fresh)
                connection.execute(
                    update(jobs).filter_by(number=number).values(request_digest=digest)
                )
    except IntegrityError:
        # Another worker has just started another job of the same tree.
        return None
    return None if row is None else Lease(Job.of(row), token, seconds)


def renew(database: Database, lease: Lease, stage: str, progress: float | None) -> bool:
    """Extend the lease and show the progress. False means that the build has to be ended."""
    with database.write() as connection:
        expiry = database_now(connection) + timedelta(seconds=lease.seconds)
        if _update(connection, lease, stage=stage, progress=progress, lease_expires_at=expiry):
            return True
        # A build goes on tidying up for a while after it has published.
        return connection.scalar(select(jobs.c.state).where(_latest(lease))) == "succeeded"


def succeed(lease: Lease, connection: Connection, outcome: str, version: int) -> None:
    """Finish the job inside the transaction that publishes, or raise and so undo the publishing."""
    if not _update(
        connection,
        lease,
        state="succeeded",
        stage="done",
        progress=1.0,
        outcome=outcome,
        version=version,
        finished_at=database_now(connection),
    ):
        raise Conflict(f"The job {lease.job.id} was cancelled or has passed to another worker.")


def fail(database: Database, lease: Lease, error: str) -> None:
    with database.write() as connection:
        _update(connection, lease, **_failure(error, database_now(connection)))


def retry(database: Database, lease: Lease, cause: str) -> None:
    """Offer an interrupted job to any worker, or fail it if that was its last attempt."""
    if lease.job.attempts >= MAX_ATTEMPTS:
        fail(database, lease, _given_up(cause))
    else:
        _release(database, lease, lease.job.attempts)


def hand_back(database: Database, lease: Lease) -> None:
    """Offer the job to any worker. A shutdown is not its fault, so the attempt does not count."""
    _release(database, lease, lease.job.attempts - 1)


def _release(database: Database, lease: Lease, attempts: int) -> None:
    """The job stays `running`, which keeps its place ahead of the tree's queued jobs."""
    with database.write() as connection:
        _update(
            connection,
            lease,
            stage=WAITING_STAGE,
            progress=None,
            attempts=attempts,
            lease=None,
            lease_expires_at=database_now(connection),
        )


def _claimable(now: datetime, seconds: float) -> ColumnElement[bool]:
    other = jobs.alias()
    tree_is_busy = exists().where(other.c.tree == jobs.c.tree, other.c.state == "running")
    expiry = jobs.c.lease_expires_at
    # A lease that ends far ahead was last renewed before the clock was set back.
    is_abandoned = or_(expiry <= now, expiry > now + timedelta(seconds=seconds) + _CLOCK_SLACK)
    return or_(and_(QUEUED, ~tree_is_busy), and_(RUNNING, is_abandoned))


def _latest(lease: Lease) -> ColumnElement[bool]:
    return and_(jobs.c.id == lease.job.id, jobs.c.lease == lease.token)


def _update(connection: Connection, lease: Lease, /, **values: Any) -> bool:
    """Change the job if it is running under this lease, and say whether it was."""
    statement = update(jobs).where(_latest(lease), RUNNING).values(values)
    return connection.execute(statement).rowcount == 1


def _failure(error: str, now: datetime) -> dict[str, Any]:
    return {"state": "failed", "error": error, "finished_at": now}


def _given_up(cause: str) -> str:
    return f"The build was interrupted {MAX_ATTEMPTS} times, so it was given up. {cause}"
