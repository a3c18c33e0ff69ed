"""Bringing a database's schema up to this release."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from alembic import command
from alembic.config import Config

from topictree.service.store.database import Database
from topictree.service.store.schema import (
    MIGRATIONS,
    REVISION_TABLE,
    SHARED_REVISION_TABLE,
    known_revisions,
    revision_table,
)

# Alembic keeps the running migration in module-level state.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Migration:
    before: str | None
    after: str


def migrate(url: str) -> Migration:
    with Database(url) as database:
        migration = upgrade(database)
        if database.is_sqlite and migration.before != migration.after:
            _keep_from_other_accounts(Path(str(database)).resolve())
    return migration


def _keep_from_other_accounts(path: Path) -> None:
    for file in (path, Path(f"{path}-wal"), Path(f"{path}-shm")):
        # Only a file's owner may change its mode, and the last reader removes the other two.
        with suppress(FileNotFoundError, PermissionError):
            file.chmod(file.stat().st_mode & 0o700)


def upgrade(database: Database, to: str | None = None, *, only_if_new: bool = False) -> Migration:
    """All revisions apply in one transaction, under a lock, so a second process finds them done."""
    to = to or known_revisions()[-1]
    with _ONE_AT_A_TIME, database.change_schema() as connection:
        before = database.revision(connection)
        if before is not None and (only_if_new or before == to):
            return Migration(before, before)
        config = Config(attributes={"connection": connection, "version_table": REVISION_TABLE})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        if before is not None and revision_table(connection) == SHARED_REVISION_TABLE:
            command.stamp(config, before)
            # Left in place, so that the first release refuses the database as a newer one.
            connection.exec_driver_sql(f"UPDATE {SHARED_REVISION_TABLE} SET version_num = '{to}'")
        command.upgrade(config, to)
    return Migration(before, to)
