"""Trees, their documents and vectors, and their versions."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ROW_ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")
TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "trees",
        *_required(name=sa.Text, created_at=TIME),
        *_optional(active_version=sa.Integer, held_version=sa.Integer, held_since=TIME),
        *_required(rolled_back=sa.Boolean, documents_stamp=sa.Text),
        *_optional(unscrubbed=sa.Text),
        *_required(capture=sa.Boolean),
        *_optional(capture_since=TIME),
        *_required(capture_cap=sa.Integer),
        *_optional(window_documents=sa.Integer, window_days=sa.Integer),
        *_required(gate_budget=sa.Double),
        sa.PrimaryKeyConstraint("name", name="pk_trees"),
    )
    _create_documents()
    _create_versions()
    if op.get_bind().dialect.name == "postgresql":
        # Floats hardly compress, and trying takes longer than writing them.
        for column in ("owners", "digests", "vectors"):
            op.execute(f"ALTER TABLE vector_blocks ALTER {column} SET STORAGE EXTERNAL")
        op.execute("ALTER TABLE version_arrays ALTER data SET STORAGE EXTERNAL")


def _create_documents() -> None:
    op.create_table(
        "documents",
        sa.Column("key", ROW_ID, nullable=False, autoincrement=False),
        *_required(tree=sa.Text, text_digest=sa.BigInteger, vector_digest=sa.BigInteger),
        *_required(arrival=sa.BigInteger, captured=sa.Boolean),
        *_optional(dropped_at=TIME),
        *_required(id=sa.Text, text=sa.Text),
        sa.PrimaryKeyConstraint("key", name="pk_documents"),
    )
    op.create_index(
        "ix_documents_tree_captured_dropped_at", "documents", ["tree", "captured", "dropped_at"]
    )
    _create_of_tree("earlier_texts", _required(key=sa.BigInteger, text_digest=sa.BigInteger))
    _create_of_tree("erasures", _required(key=sa.BigInteger))
    op.create_table(
        "vector_blocks",
        *_required(id=ROW_ID, tree=sa.Text, source=sa.Text, width=sa.Integer, created_at=TIME),
        *_required(owners=sa.LargeBinary, digests=sa.LargeBinary, vectors=sa.LargeBinary),
        sa.PrimaryKeyConstraint("id", name="pk_vector_blocks"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_vector_blocks_tree_source", "vector_blocks", ["tree", "source"])


def _create_versions() -> None:
    _create_of_tree(
        "versions",
        _required(number=sa.Integer),
        *_required(stamp=sa.Text),
        *_optional(base=sa.Integer),
        *_required(kind=sa.Text, summary=sa.Text, created_at=TIME),
        *_optional(spared_until=TIME),
        *_required(kept=sa.Boolean, pruned=sa.Boolean),
        *_optional(hold_reason=sa.Text),
        *_required(documents=sa.Integer, leaves=sa.Integer),
        *_optional(model=sa.Text, encoder=sa.Text),
        *_required(width=sa.Integer, corpus_digest=sa.BigInteger, filed_in=sa.Integer),
        *_required(vectors_since=sa.BigInteger, settings=sa.Text),
    )
    _create_of_tree("topic_ids", _required(id=sa.Text))
    _create_of_version(
        "topics",
        _required(position=sa.Integer),
        *_required(id=sa.Text),
        *_optional(parent=sa.Text),
        *_required(name=sa.Text, keywords=sa.JSON, size=sa.Integer),
        *_required(locked=sa.Boolean, renamed=sa.Boolean),
    )
    _create_of_version(
        "version_arrays",
        _required(bundle=sa.Text, name=sa.Text, part=sa.Integer),
        *_required(dtype=sa.Text, shape=sa.JSON, data=sa.LargeBinary),
    )
    _create_of_version(
        "lineage",
        _required(position=sa.Integer),
        *_required(kind=sa.Text, topic=sa.Text, successors=sa.JSON),
    )
    _create_of_version("edits", [], *_required(edit=sa.JSON))


def _create_of_tree(name: str, key: list[sa.Column[Any]], *others: sa.Column[Any]) -> None:
    op.create_table(
        name,
        *_required(tree=sa.Text),
        *key,
        *others,
        sa.PrimaryKeyConstraint("tree", *(column.name for column in key), name=f"pk_{name}"),
        sa.ForeignKeyConstraint(["tree"], ["trees.name"], f"fk_{name}_tree", ondelete="CASCADE"),
    )


def _create_of_version(name: str, key: list[sa.Column[Any]], *others: sa.Column[Any]) -> None:
    op.create_table(
        name,
        *_required(tree=sa.Text, version=sa.Integer),
        *key,
        *others,
        sa.PrimaryKeyConstraint(
            "tree", "version", *(column.name for column in key), name=f"pk_{name}"
        ),
        sa.ForeignKeyConstraint(
            ["tree", "version"],
            ["versions.tree", "versions.number"],
            f"fk_{name}_tree",
            ondelete="CASCADE",
        ),
    )


def _required(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def _optional(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name, kind in types.items()]
