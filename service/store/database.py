"""A database, and transactions on it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from sqlalchemy import Connection, Engine, Table, func, select, text
from sqlalchemy import exc as sqlalchemy_errors

from topictree.routing.errors import Conflict, NotFound
from topictree.service.store.digests import digest_text
from topictree.service.store.engines import (
    LOCK_WAIT_SECONDS,
    DatabaseAway,
    describe,
    explain,
    open_engine,
    parse_url,
)
from topictree.service.store.schema import known_revisions, revision_table

# No tree can have this name, so its lock is free to guard the schema.
_SCHEMA_LOCK = "<schema>"


class Database:
    """Safe to share between threads. Nothing is opened until the first transaction, which sets up
    a new database and refuses one from another release. With `create` off, a missing SQLite file
    is reported instead of made.
    """

    def __init__(self, url: str, *, create: bool = True) -> None:
        self.url = url
        self._url = parse_url(url)
        self._create = create
        self._checked = False
        self.is_sqlite = self._url.drivername == "sqlite"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def __str__(self) -> str:
        return describe(self._url)

    @cached_property
    def engine(self) -> Engine:
        return open_engine(self._url)

    @property
    def is_missing(self) -> bool:
        """Whether it is a SQLite file that has not been made yet."""
        return self.is_sqlite and not Path(str(self)).exists()

    def close(self) -> None:
        if "engine" in vars(self):
            self.engine.dispose()

    def check(self) -> None:
        """Raise unless the database answers and is of this release."""
        with self.read() as connection:
            connection.execute(select(1))

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent snapshot, which blocks no writer."""
        self._check_schema()
        with self.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self, tree: str | None = None) -> Iterator[Connection]:
        """One transaction. Writers that name the same tree take turns; on SQLite all writers do."""
        self._check_schema()
        with self._transaction(tree) as connection:
            yield connection

    @contextmanager
    def change_schema(self) -> Iterator[Connection]:
        with self._transaction(_SCHEMA_LOCK) as connection:
            yield connection

    def insert(self, table: Table) -> Any:
        """An insert with `on_conflict_do_nothing` and `on_conflict_do_update`."""
        if self.is_sqlite:
            from sqlalchemy.dialects import sqlite

            return sqlite.insert(table)
        from sqlalchemy.dialects import postgresql

        return postgresql.insert(table)

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """A bare connection, whose failures become sentences. A broken constraint passes as it is,
        since callers rely on those.
        """
        if not self._create and self.is_missing:
            raise NotFound(
                f"There is no database at {Path(str(self)).absolute()}. "
                "Make one with `topictree build CORPUS`, or set TOPICTREE_DATABASE_URL."
            )
        try:
            with self.engine.connect() as connection:
                yield connection
        except sqlalchemy_errors.IntegrityError:
            raise
        except sqlalchemy_errors.TimeoutError:
            raise DatabaseAway(f"Every connection to the database {self} is busy.") from None
        except (sqlalchemy_errors.DBAPIError, self.engine.dialect.loaded_dbapi.Error) as error:
            raise explain(getattr(error, "orig", error), self._url) from None

    @contextmanager
    def _transaction(self, lock: str | None) -> Iterator[Connection]:
        with self.connect() as connection:
            if self.is_sqlite:
                _use_write_ahead_log(connection)
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif lock is not None:
                connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{LOCK_WAIT_SECONDS}s'")
                connection.execute(
                    text("SELECT pg_advisory_xact_lock(:key)"), {"key": digest_text(lock)}
                )
            yield connection
            connection.commit()

    def _check_schema(self) -> None:
        if self._checked:
            return
        with self.connect() as connection:
            revision = self.revision(connection)
        if revision is None:
            from topictree.service.store.upgrade import upgrade

            revision = upgrade(self, only_if_new=True).after
        if revision != known_revisions()[-1]:
            raise Conflict(
                f"The database {self} has the schema of an older release ({revision}). "
                "Upgrade everything that uses it, then run `topictree migrate`."
            )
        self._checked = True

    def revision(self, connection: Connection) -> str | None:
        """The revision of the schema, None in a new database. One from the future is refused."""
        if (table := revision_table(connection)) is None:
            return None
        revision: str | None = connection.scalar(text(f"SELECT version_num FROM {table}"))
        if revision is not None and revision not in known_revisions():
            raise Conflict(
                f"The database {self} has schema {revision}, from a newer release of topictree. "
                f"This release knows up to {known_revisions()[-1]}. Upgrade topictree."
            )
        return revision


def _use_write_ahead_log(connection: Connection) -> None:
    """Asked before every write, because a restored backup may have lost the setting."""
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while True:
        try:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL").close()
            return
        except sqlalchemy_errors.OperationalError as error:
            # SQLite skips its busy timeout when two connections make this switch together.
            busy = getattr(error.orig, "sqlite_errorname", "").startswith("SQLITE_BUSY")
            if not busy or time.monotonic() > deadline:
                raise
            time.sleep(0.02)


def database_now(connection: Connection) -> datetime:
    """The one clock that all replicas share."""
    if connection.dialect.name == "sqlite":
        return datetime.now(UTC)
    now: datetime = connection.execute(select(func.clock_timestamp())).scalar_one()
    return now.astimezone(UTC)
