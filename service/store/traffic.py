"""Daily counts of routed documents."""

from collections.abc import Mapping
from datetime import date, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, select

from topictree.service.store.catalog import require_tree
from topictree.service.store.database import Database, database_now
from topictree.service.store.job_tables import traffic

# A year, so that a season can be set against the whole of it.
KEPT_DAYS = 366


class TrafficKey(NamedTuple):
    """What one count is of. Days are UTC, and `leaf` is "" for a document that is in no topic."""

    day: date
    version: int
    leaf: str
    status: str


def add_traffic(database: Database, tree: str, counts: Mapping[TrafficKey, int]) -> None:
    """Add to the counts, and drop the days that are no longer kept."""
    insert = database.insert(traffic)
    upsert = insert.on_conflict_do_update(
        index_elements=list(traffic.primary_key),
        set_={"documents": traffic.c.documents + insert.excluded.documents},
    )
    # Replicas that lock their rows in one order cannot deadlock.
    rows = [{"tree": tree, **cell._asdict(), "documents": counts[cell]} for cell in sorted(counts)]
    with database.write() as connection:
        require_tree(connection, tree)
        oldest = database_now(connection).date() - timedelta(days=KEPT_DAYS)
        connection.execute(delete(traffic).where(traffic.c.tree == tree, traffic.c.day <= oldest))
        connection.execute(upsert, rows)


def count_by_day(connection: Connection, tree: str, since: date) -> dict[date, dict[str, int]]:
    """For each day with traffic, in order, the count of each status."""
    return _totals(connection, tree, since, "day", "status")


def count_by_version(connection: Connection, tree: str, since: date) -> dict[int, dict[str, int]]:
    """For each version with traffic, the count of each leaf."""
    return _totals(connection, tree, since, "version", "leaf")


def _totals(connection: Connection, tree: str, since: date, outer: str, inner: str) -> dict:
    groups = traffic.c[outer], traffic.c[inner]
    totals: dict = {}
    for first, second, total in connection.execute(
        select(*groups, func.sum(traffic.c.documents))
        .where(traffic.c.tree == tree, traffic.c.day >= since)
        .group_by(*groups)
        .order_by(*groups)
    ):
        totals.setdefault(first, {})[second] = int(total)
    return totals
