"""Removing erased rows from the database's files, as far as each database allows.

SQLite zeroes what it deletes, but not the copies that it left when it moved a row between pages.
Only rewriting the file removes those.
"""

from sqlalchemy import Connection, delete, insert, select

from topictree.routing.errors import Unavailable
from topictree.service.store.catalog import new_stamp
from topictree.service.store.database import Database
from topictree.service.store.tables import scrubs

# How long to wait for readers that still see the old rows.
_WAIT_MILLISECONDS = 5000

_POSTGRESQL = (
    "PostgreSQL keeps deleted rows in its files until it reuses their space, "
    "and in its write-ahead log."
)
_PUT_OFF = "SQLite's file may hold stray bytes of it until the next build or `topictree prune`."


def ask_for_scrub(connection: Connection) -> None:
    """In the transaction that erases, so that a crash cannot lose the need."""
    if connection.dialect.name == "sqlite":
        connection.execute(insert(scrubs).values(stamp=new_stamp()))


def scrub(database: Database) -> str | None:
    """Rewrite the file if that has been asked for. Gives a sentence if deleted bytes may remain."""
    if not database.is_sqlite:
        return _POSTGRESQL
    try:
        with database.connect() as connection:
            asked = connection.scalars(select(scrubs.c.stamp)).all()
            if not asked:
                return None
            connection.exec_driver_sql("VACUUM")
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {_WAIT_MILLISECONDS}")
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                return _PUT_OFF
        with database.write() as connection:
            for stamp in asked:
                connection.execute(delete(scrubs).where(scrubs.c.stamp == stamp))
    except Unavailable as error:
        return f"{_PUT_OFF} {error}"
    return None
