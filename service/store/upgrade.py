"""Bringing a database's schema up to this release."""

import threading
from dataclasses import dataclass

from alembic import command
from alembic.config import Config

from topictree.service.store.database import Database
from topictree.service.store.schema import MIGRATIONS, known_revisions

# Alembic keeps the running migration in module-level state.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Migration:
    before: str | None
    after: str


def migrate(url: str) -> Migration:
    with Database(url) as database:
        return upgrade(database)


def upgrade(database: Database, to: str | None = None, *, only_if_new: bool = False) -> Migration:
    """All revisions apply in one transaction, under a lock, so a second process finds them done."""
    to = to or known_revisions()[-1]
    with _ONE_AT_A_TIME, database.change_schema() as connection:
        before = database.revision(connection)
        if before is not None and (only_if_new or before == to):
            return Migration(before, before)
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, to)
    return Migration(before, to)
