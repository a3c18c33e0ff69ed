"""A tree's retraining schedule, and the ticks that queue its builds."""

import logging
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache

from sqlalchemy import delete, select, update

from topictree.routing.errors import InvalidInput
from topictree.service.jobs.cron import next_tick
from topictree.service.jobs.queue import Job, enqueue
from topictree.service.store.catalog import require_tree
from topictree.service.store.database import Database, database_now
from topictree.service.store.job_tables import schedules

logger = logging.getLogger(__name__)

# A clock that is set back by less than a few minutes does not repeat the tick that it has just run.
_SMALL_CORRECTION = timedelta(minutes=5)


@dataclass(frozen=True)
class Schedule:
    """A `next_run` in the past means that no worker has been free since then."""

    tree: str
    cron: str
    timezone: str
    next_run: datetime


def set_schedule(database: Database, tree: str, cron: str, timezone: str = "UTC") -> Schedule:
    cron = " ".join(cron.split())
    with database.write() as connection:
        require_tree(connection, tree)
        next_run = next_tick(cron, timezone, database_now(connection))
        values = {"cron": cron, "timezone": timezone, "next_run": next_run}
        connection.execute(
            database.insert(schedules)
            .values(tree=tree, **values)
            .on_conflict_do_update(index_elements=["tree"], set_=values)
        )
    return Schedule(tree, cron, timezone, next_run)


def get_schedule(database: Database, tree: str) -> Schedule | None:
    with database.read() as connection:
        require_tree(connection, tree)
        row = connection.execute(select(schedules).where(schedules.c.tree == tree)).first()
    return None if row is None else Schedule(**row._mapping)


def clear_schedule(database: Database, tree: str) -> None:
    with database.write() as connection:
        require_tree(connection, tree)
        connection.execute(delete(schedules).where(schedules.c.tree == tree))


def queue_due_builds(database: Database) -> list[Job]:
    """Queue one build for each schedule that is due, however many ticks it has missed."""
    with database.read() as connection:
        now = database_now(connection)
        stored = [Schedule(**row._mapping) for row in connection.execute(select(schedules))]
    queued = []
    for schedule in stored:
        if schedule.next_run > now:
            _bring_forward(database, schedule, now)
        elif job := _tick(database, schedule):
            queued.append(job)
    return queued


def _bring_forward(database: Database, schedule: Schedule, now: datetime) -> None:
    """Mend a next run that was worked out while the clock was ahead."""
    after = now.replace(second=0, microsecond=0) + _SMALL_CORRECTION
    tick = _known_tick(schedule.cron, schedule.timezone, after)
    if tick is not None and tick < schedule.next_run:
        with database.write() as connection:
            next_run = next_tick(schedule.cron, schedule.timezone, database_now(connection))
            unchanged = update(schedules).filter_by(**vars(schedule))
            connection.execute(unchanged.values(next_run=next_run))


@lru_cache(maxsize=1024)
def _known_tick(cron: str, timezone: str, after: datetime) -> datetime | None:
    """Cached, since a worker asks for every schedule several times a second."""
    try:
        return next_tick(cron, timezone, after)
    except InvalidInput:
        return None


def _tick(database: Database, schedule: Schedule) -> Job | None:
    """Of all the replicas that saw this tick, only one can move `next_run` on from it."""
    with database.write() as connection:
        now = database_now(connection)
        try:
            next_run = next_tick(schedule.cron, schedule.timezone, now)
        except InvalidInput as error:
            # Say, a time zone that only the machine that set it knows.
            logger.error("The tree %s is next retrained in a day. %s", schedule.tree, error)
            next_run = now + timedelta(days=1)
        this_tick = update(schedules).filter_by(**vars(schedule))
        if not connection.execute(this_tick.values(next_run=next_run)).rowcount:
            return None
        return enqueue(database, connection, schedule.tree, "schedule", {}, fresh=False)
