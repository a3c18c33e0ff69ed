"""Jobs, schedules and traffic."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "jobs",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        _tree_of("jobs"),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("trigger", sa.Text, nullable=False),
        sa.Column("options", sa.JSON, nullable=False),
        sa.Column("fresh", sa.Boolean, nullable=False),
        sa.Column("request_digest", sa.BigInteger, nullable=False),
        sa.Column("stage", sa.Text),
        sa.Column("progress", sa.Double),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("lease", sa.Text),
        sa.Column("lease_expires_at", TIME),
        sa.Column("error", sa.Text),
        sa.Column("version", sa.Integer),
        sa.Column("outcome", sa.Text),
        sa.Column("queued_at", TIME, nullable=False),
        sa.Column("started_at", TIME),
        sa.Column("finished_at", TIME),
        sa.PrimaryKeyConstraint("number", name="pk_jobs"),
        sa.UniqueConstraint("id", name="uq_jobs_id"),
    )
    op.create_index("ix_jobs_tree", "jobs", ["tree"])
    for state, columns in (("queued", ["tree", "request_digest"]), ("running", ["tree"])):
        where = sa.text(f"state = '{state}'")
        op.create_index(
            f"uq_jobs_{state}",
            "jobs",
            columns,
            unique=True,
            sqlite_where=where,
            postgresql_where=where,
        )
    op.create_table(
        "schedules",
        _tree_of("schedules"),
        sa.Column("cron", sa.Text, nullable=False),
        sa.Column("timezone", sa.Text, nullable=False),
        sa.Column("next_run", TIME, nullable=False),
        sa.PrimaryKeyConstraint("tree", name="pk_schedules"),
    )
    op.create_table(
        "traffic",
        _tree_of("traffic"),
        sa.Column("day", sa.Date, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("leaf", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("documents", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("tree", "day", "version", "leaf", "status", name="pk_traffic"),
    )


def _tree_of(table: str) -> sa.Column[str]:
    reference = sa.ForeignKey("trees.name", name=f"fk_{table}_tree", ondelete="CASCADE")
    return sa.Column("tree", sa.Text, reference, nullable=False)
