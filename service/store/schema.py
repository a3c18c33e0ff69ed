"""What every table is declared with, and which revisions of the schema this release knows."""

from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path

from sqlalchemy import BigInteger, DateTime, Dialect, Integer, MetaData, TypeDecorator

MIGRATIONS = Path(str(files("topictree.migrations")))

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
