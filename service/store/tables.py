"""The tables of trees, documents and versions. Keys and digests are explained in `digests`."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
)

from topictree.service.store.schema import RowId, UtcDateTime, metadata


def _of_tree() -> Column[str]:
    return Column("tree", Text, ForeignKey("trees.name", ondelete="CASCADE"), primary_key=True)


def _of_version() -> tuple[Column[str], Column[int], ForeignKeyConstraint]:
    return (
        Column("tree", Text, primary_key=True),
        Column("version", Integer, primary_key=True),
        ForeignKeyConstraint(
            ["tree", "version"], ["versions.tree", "versions.number"], ondelete="CASCADE"
        ),
    )


trees = Table(
    "trees",
    metadata,
    Column("name", Text, primary_key=True),
    Column("created_at", UtcDateTime, nullable=False),
    Column("active_version", Integer),
    Column("held_version", Integer),
    Column("held_since", UtcDateTime),
    Column("rolled_back", Boolean, nullable=False),
    # Replaced whenever the documents change, so that a writer can tell that its plan is stale.
    Column("documents_stamp", Text, nullable=False),
    # A stamp, from an erasure until SQLite's file has been rewritten.
    Column("unscrubbed", Text),
    Column("capture", Boolean, nullable=False),
    Column("capture_since", UtcDateTime),
    Column("capture_cap", Integer, nullable=False),
    Column("window_documents", Integer),
    Column("window_days", Integer),
    Column("gate_budget", Double, nullable=False),
)

# No foreign key, since checking one for each row would double the time of an import on PostgreSQL.
# The text comes last, so that SQLite reads the other columns without its overflow pages.
documents = Table(
    "documents",
    metadata,
    Column("key", RowId, primary_key=True, autoincrement=False),
    Column("tree", Text, nullable=False),
    Column("text_digest", BigInteger, nullable=False),
    Column("vector_digest", BigInteger, nullable=False),
    # Microseconds since 1970, rising with each row of an import.
    Column("arrival", BigInteger, nullable=False),
    Column("captured", Boolean, nullable=False),
    Column("dropped_at", UtcDateTime),
    Column("id", Text, nullable=False),
    Column("text", Text, nullable=False),
    Index(None, "tree", "captured", "dropped_at"),
)

# A replaced text is not kept. Its digest is, so that erasing finds its captured copies.
earlier_texts = Table(
    "earlier_texts",
    metadata,
    _of_tree(),
    Column("key", BigInteger, primary_key=True),
    Column("text_digest", BigInteger, primary_key=True),
)

erasures = Table("erasures", metadata, _of_tree(), Column("key", BigInteger, primary_key=True))

# No foreign key: a first build keeps its embeddings before its tree exists.
vector_blocks = Table(
    "vector_blocks",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("tree", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("width", Integer, nullable=False),
    Column("created_at", UtcDateTime, nullable=False),
    Column("owners", LargeBinary, nullable=False),
    Column("digests", LargeBinary, nullable=False),
    Column("vectors", LargeBinary, nullable=False),
    Index(None, "tree", "source"),
    sqlite_autoincrement=True,
)

# Pruning empties `settings` and keeps the row, because lineage is read along the chain of bases.
versions = Table(
    "versions",
    metadata,
    _of_tree(),
    Column("number", Integer, primary_key=True),
    # Random: after a backup is restored, the same number may come back with other content.
    Column("stamp", Text, nullable=False),
    Column("base", Integer),
    Column("kind", Text, nullable=False),
    Column("summary", Text, nullable=False),
    Column("created_at", UtcDateTime, nullable=False),
    # Null for a version that has been neither active nor pinned.
    Column("spared_until", UtcDateTime),
    Column("kept", Boolean, nullable=False),
    Column("pruned", Boolean, nullable=False),
    Column("hold_reason", Text),
    Column("documents", Integer, nullable=False),
    Column("leaves", Integer, nullable=False),
    Column("model", Text),
    Column("encoder", Text),
    Column("width", Integer, nullable=False),
    Column("corpus_digest", BigInteger, nullable=False),
    # The version whose arrays say where each document went. An edit that moves none shares them.
    Column("filed_in", Integer, nullable=False),
    # Supplied vectors that arrived before this belong to an earlier encoder.
    Column("vectors_since", BigInteger, nullable=False),
    # JSON, but kept as text, since PostgreSQL's own type refuses an infinite threshold.
    Column("settings", Text, nullable=False),
)

topics = Table(
    "topics",
    metadata,
    *_of_version(),
    Column("position", Integer, primary_key=True),
    Column("id", Text, nullable=False),
    Column("parent", Text),
    Column("name", Text, nullable=False),
    Column("keywords", JSON, nullable=False),
    Column("size", Integer, nullable=False),
    Column("locked", Boolean, nullable=False),
    Column("renamed", Boolean, nullable=False),
)

version_arrays = Table(
    "version_arrays",
    metadata,
    *_of_version(),
    Column("bundle", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("part", Integer, primary_key=True),
    Column("dtype", Text, nullable=False),
    Column("shape", JSON, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

# Every id that the tree has ever given out.
topic_ids = Table("topic_ids", metadata, _of_tree(), Column("id", Text, primary_key=True))

lineage = Table(
    "lineage",
    metadata,
    *_of_version(),
    Column("position", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("topic", Text, nullable=False),
    Column("successors", JSON, nullable=False),
)

edits = Table(
    "edits",
    metadata,
    *_of_version(),
    Column("edit", JSON, nullable=False),
)
