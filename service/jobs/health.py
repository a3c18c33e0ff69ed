"""Whether retraining is keeping up, and how much of its history is kept to tell."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection, Row, delete, func, select

from topictree.service.store.catalog import require_tree
from topictree.service.store.database import Database, database_now
from topictree.service.store.job_tables import jobs
from topictree.service.store.tables import trees, versions

RESULTS = ("queued", "running", "activated", "held", "unchanged", "failed", "cancelled")

# A finished job goes when it is this old, or this far down its tree's list.
KEPT_JOB_DAYS = 90
KEPT_JOBS = 1000


@dataclass(frozen=True)
class RetrainingHealth:
    """A duration of 0 means not held, or not failing. `jobs` counts the kept jobs by result."""

    tree: str
    held_version: int | None
    held_seconds: float
    failing_seconds: float
    last_error: str | None
    jobs: dict[str, int]


def retraining_health(database: Database, tree: str | None = None) -> list[RetrainingHealth]:
    """For one tree, or for each."""
    with database.read() as connection:
        if tree is None:
            rows = connection.execute(select(trees).order_by(trees.c.name)).all()
        else:
            rows = [require_tree(connection, tree)]
        return [_health(connection, row) for row in rows]


def prune_jobs(database: Database, tree: str) -> None:
    """Spares the failures that say how long retraining has been failing, and why."""
    with database.write() as connection:
        failures = _failures_since_last_build(connection, tree)
        recent = (
            select(jobs.c.number)
            .where(jobs.c.tree == tree)
            .order_by(jobs.c.number.desc())
            .limit(KEPT_JOBS)
        )
        oldest = database_now(connection) - timedelta(days=KEPT_JOB_DAYS)
        connection.execute(
            delete(jobs).where(
                jobs.c.tree == tree,
                jobs.c.finished_at.is_not(None),
                (jobs.c.finished_at < oldest) | jobs.c.number.not_in(recent),
                jobs.c.number.not_in([job.number for job in failures[:1] + failures[-1:]]),
            )
        )


def _health(connection: Connection, tree: Row) -> RetrainingHealth:
    now = database_now(connection)
    failures = _failures_since_last_build(connection, tree.name)
    result = func.coalesce(jobs.c.outcome, jobs.c.state)
    by_result = select(result, func.count()).where(jobs.c.tree == tree.name).group_by(result)
    counts = dict(connection.execute(by_result).all())
    return RetrainingHealth(
        tree.name,
        tree.held_version,
        (now - tree.held_since).total_seconds() if tree.held_since else 0.0,
        (now - failures[0].finished_at).total_seconds() if failures else 0.0,
        failures[-1].error if failures else None,
        {name: counts.get(name, 0) for name in RESULTS},
    )


def _failures_since_last_build(connection: Connection, tree: str) -> list[Row]:
    """Oldest first. A build from the command line has no job, and ends a run of failures too."""
    successes: list[datetime | None] = [
        connection.scalar(
            select(func.max(jobs.c.finished_at)).filter_by(tree=tree, state="succeeded")
        ),
        connection.scalar(
            select(func.max(versions.c.created_at)).where(
                versions.c.tree == tree, versions.c.kind.not_in(("edit", "correction"))
            )
        ),
    ]
    return list(
        connection.execute(
            select(jobs.c.number, jobs.c.finished_at, jobs.c.error)
            .filter_by(tree=tree, state="failed")
            .where(*(jobs.c.finished_at > success for success in successes if success))
            .order_by(jobs.c.finished_at)
        )
    )
