"""A tree's retraining schedule, and the ticks that queue its builds."""

import logging
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import delete, select, update

from topictree.routing.errors import InvalidInput
from topictree.service.jobs.cron import next_tick
from topictree.service.jobs.queue import Job, enqueue
from topictree.service.store.catalog import require_tree
from topictree.service.store.database import Database, database_now
from topictree.service.store.job_tables import schedules

logger = logging.getLogger(__name__)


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
        is_due = schedules.c.next_run <= database_now(connection)
        due = [
            Schedule(**row._mapping) for row in connection.execute(select(schedules).where(is_due))
        ]
    ticks = [_tick(database, schedule) for schedule in due]
    return [job for job in ticks if job is not None]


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
