"""Connecting to SQLite and PostgreSQL, and saying what went wrong with either."""

import os
import re
import sqlite3
import threading
from contextlib import suppress
from typing import Any

from sqlalchemy import URL, Engine, NullPool, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from topictree.routing.errors import InvalidInput, Unavailable
from topictree.service.store.timeouts import LOCK_WAIT_SECONDS

# libpq's form for several hosts, which SQLAlchemy takes only as query parameters.
_HOST_LIST = re.compile(r"(postgres[\w+]*://(?:[^@]*@)?+)([^/?@,]*,[^/?@]*)((?:[/?].*)?)", re.S)
# Closing any handle on a file drops this process's locks on it, so no thread may connect meanwhile.
_CREATING = threading.Lock()

_SQLITE_PRAGMAS = (
    "foreign_keys = ON",
    # Erased text must not linger in free pages.
    "secure_delete = ON",
    # Takes effect on a new file only. Large pages write and read blocks of vectors faster.
    "page_size = 16384",
    "cache_size = -65536",
)

_DISK_FULL = "cannot be written, because its disk is full."
_TROUBLES = {
    "53100": _DISK_FULL,
    "SQLITE_FULL": _DISK_FULL,
    "SQLITE_IOERR": "met a disk I/O error. Its disk may be full.",
    "SQLITE_READONLY": "cannot be written. Check the permissions of the file and its folder.",
    "SQLITE_CANTOPEN": "cannot be opened. Check that its folder exists and can be written.",
    "SQLITE_NOTADB": "is not a SQLite database.",
    "SQLITE_CORRUPT": "is damaged. Restore it from a backup.",
}


class DatabaseAway(Unavailable):
    """The database is stopped, out of reach or busy. Unlike a full disk, that tends to pass."""


class DatabaseSilent(DatabaseAway):
    """Nothing came back, not even a refusal. The database may be serving others as usual."""


def parse_url(text: str) -> URL:
    """The usual URL of either database, with the driver filled in. No message repeats `text`."""
    expected = "sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME"
    try:
        url = _read_url(text)
    except (ArgumentError, ValueError):
        raise InvalidInput(f"The database URL cannot be read. Give {expected}.") from None
    backend = url.get_backend_name()
    if backend in ("postgres", "postgresql"):
        if "@" in (url.host or ""):
            raise InvalidInput("In the database URL, write an @ in the password as %40.")
        return url.set(drivername="postgresql+psycopg")
    if backend != "sqlite":
        raise InvalidInput(f"The database must be {expected}, not {backend}.")
    if url.database in (None, "", ":memory:"):
        raise InvalidInput("A SQLite database must be a file, as in sqlite:///topictree.db.")
    return url.set(drivername="sqlite")


def _read_url(text: str) -> URL:
    if not (parts := _HOST_LIST.fullmatch(text)):
        return make_url(text)
    start, hosts, rest = parts.groups()
    each = [make_url(f"postgresql://{host}") for host in hosts.split(",")]
    query = {"host": ",".join(url.host or "" for url in each)}
    if any(url.port for url in each):
        query["port"] = ",".join(str(url.port or "") for url in each)
    return make_url(start + rest).update_query_dict(query)


def open_engine(url: URL) -> Engine:
    if url.drivername != "sqlite":
        from topictree.service.store.postgresql import open_postgresql

        return open_postgresql(url)
    # With no pool, an idle process holds no file open, so it follows a restored backup. The
    # driver's own transactions are turned off, because it begins them too late to be snapshots.
    engine = create_engine(
        url,
        poolclass=NullPool,
        connect_args={"timeout": LOCK_WAIT_SECONDS, "isolation_level": None},
        hide_parameters=True,
    )
    if "uri" not in url.query:
        event.listen(engine, "do_connect", _create_private)
    event.listen(engine, "connect", _configure_sqlite)
    return engine


def _create_private(_dialect: object, _record: object, arguments: Any, _options: object) -> None:
    """Make a missing file for its owner alone. SQLite gives its `-wal` and `-shm` files the same
    mode, and reports a path that cannot be made.
    """
    with _CREATING, suppress(OSError):
        os.close(os.open(os.path.realpath(arguments[0]), os.O_CREAT | os.O_EXCL, 0o600))


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def describe(url: URL) -> str:
    """Where the database is, with no password."""
    if url.drivername == "sqlite":
        return str(url.database)
    place = URL.create("postgresql", url.username, None, url.host, url.port, url.database)
    hosts = ",".join(url.normalized_query.get("host", ()))
    return place.render_as_string() + (f"?host={hosts}" if hosts else "")


def explain(error: Any, url: URL) -> Unavailable:
    """A driver's error as a sentence. Its details are left out, as they may quote a row."""
    code = getattr(error, "sqlite_errorname", None) or getattr(error, "sqlstate", None) or ""
    cause = str(error).partition("\n")[0].rstrip(". ")
    database = f"The database {describe(url)}"
    if code.startswith(("SQLITE_BUSY", "55P03")):
        return DatabaseAway(f"{database} is locked by another writer. Try again later.")
    if code == "57014":
        return DatabaseAway(f"{database} is busy: {cause}.")
    if url.drivername != "sqlite" and (not code or code.startswith(("08", "57P", "25P03"))):
        is_silent = "timeout expired" in str(error) or "timed out" in cause
        kind = DatabaseSilent if is_silent else DatabaseAway
        return kind(f"{database} cannot be reached: {cause}.")
    for prefix, trouble in _TROUBLES.items():
        if code.startswith(prefix):
            return Unavailable(f"{database} {trouble}")
    return Unavailable(f"{database} refused the work: {cause}.")
