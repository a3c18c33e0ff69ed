"""What every table is declared with, and which revisions of the schema this release knows."""

from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path

from sqlalchemy import (
    BigInteger,
    Connection,
    DateTime,
    Dialect,
    Integer,
    MetaData,
    TypeDecorator,
    inspect,
)

MIGRATIONS = Path(str(files("topictree.migrations")))

REVISION_TABLE = "topictree_revision"
# Alembic's default, which the first release used and other applications may be using.
SHARED_REVISION_TABLE = "alembic_version"

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    }
)

# SQLite makes a primary key its row id, and so needs no index for it, only under this exact name.
RowId = BigInteger().with_variant(Integer, "sqlite")


class UtcDateTime(TypeDecorator[datetime]):
    """An aware time on both databases. SQLite stores no zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


def known_revisions() -> list[str]:
    """Oldest first. Read from the files' names, which spares every command Alembic's import."""
    return sorted(path.name[:4] for path in MIGRATIONS.glob("versions/[0-9][0-9][0-9][0-9]_*.py"))


def revision_table(connection: Connection) -> str | None:
    """Where the database says which revision it has, or None if it is new to us."""
    has_table = inspect(connection).has_table
    if has_table(REVISION_TABLE):
        return REVISION_TABLE
    first_release = (SHARED_REVISION_TABLE, "version_arrays", "topic_ids")
    return SHARED_REVISION_TABLE if all(map(has_table, first_release)) else None
