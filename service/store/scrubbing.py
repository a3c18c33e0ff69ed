"""Removing deleted rows from the database's files, as far as each database allows."""

from routing.errors import Unavailable
from service.store.database import Database

# How long to wait for readers that still see the old rows.
_WAIT_MILLISECONDS = 5000


def scrub(database: Database) -> str | None:
    """Call once the deletion has committed. Gives a sentence if the files may still hold them."""
    if not database.is_sqlite:
        return (
            "PostgreSQL keeps deleted rows in its files until it reuses their space, "
            "and in its write-ahead log."
        )
    try:
        with database.connect() as connection:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {_WAIT_MILLISECONDS}")
            busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
    except Unavailable:
        busy = True
    return "SQLite's write-ahead log was in use, and is cleared once it is not." if busy else None
