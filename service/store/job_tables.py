"""The tables of jobs, schedules and traffic."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Date,
    Double,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    text,
)

from topictree.service.store.schema import RowId, UtcDateTime, metadata
from topictree.service.store.tables import of_tree

QUEUED = text("state = 'queued'")
RUNNING = text("state = 'running'")


jobs = Table(
    "jobs",
    metadata,
    Column("number", RowId, primary_key=True),
    # Random, so that an id never names another job after a backup is restored.
    Column("id", Text, nullable=False, unique=True),
    Column("tree", Text, ForeignKey("trees.name", ondelete="CASCADE"), nullable=False, index=True),
    Column("state", Text, nullable=False),
    Column("trigger", Text, nullable=False),
    Column("options", JSON, nullable=False),
    Column("fresh", Boolean, nullable=False),
    # Of `options` and `fresh`, and once the job runs, of the documents and settings too.
    Column("request_digest", BigInteger, nullable=False),
    Column("stage", Text),
    Column("progress", Double),
    Column("attempts", Integer, nullable=False),
    # Random for each attempt. Only the holder of the latest one may publish.
    Column("lease", Text),
    Column("lease_expires_at", UtcDateTime),
    Column("error", Text),
    Column("version", Integer),
    Column("outcome", Text),
    Column("queued_at", UtcDateTime, nullable=False),
    Column("started_at", UtcDateTime),
    Column("finished_at", UtcDateTime),
    Index(
        "uq_jobs_queued",
        "tree",
        "request_digest",
        unique=True,
        sqlite_where=QUEUED,
        postgresql_where=QUEUED,
    ),
    Index("uq_jobs_running", "tree", unique=True, sqlite_where=RUNNING, postgresql_where=RUNNING),
)

schedules = Table(
    "schedules",
    metadata,
    of_tree(),
    Column("cron", Text, nullable=False),
    Column("timezone", Text, nullable=False),
    Column("next_run", UtcDateTime, nullable=False),
)

# `leaf` is the likeliest leaf topic, or "" where the document was in none.
traffic = Table(
    "traffic",
    metadata,
    of_tree(),
    Column("day", Date, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("leaf", Text, primary_key=True),
    Column("status", Text, primary_key=True),
    Column("documents", BigInteger, nullable=False),
)
