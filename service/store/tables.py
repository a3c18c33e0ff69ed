"""The tables of trees, documents and versions. Keys and digests are explained in `digests`."""

from typing import Any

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
    false,
    text,
)

from topictree.service.store.schema import RowId, UtcDateTime, metadata

_BLANK = text("''")


def of_tree() -> Column[str]:
    return Column("tree", Text, ForeignKey("trees.name", ondelete="CASCADE"), primary_key=True)


def _of_version() -> tuple[Column[str], Column[int], ForeignKeyConstraint]:
    return (
        Column("tree", Text, primary_key=True),
        Column("version", Integer, primary_key=True),
        ForeignKeyConstraint(
            ["tree", "version"], ["versions.tree", "versions.number"], ondelete="CASCADE"
        ),
    )


def _details() -> list[Column[Any]]:
    return [
        # The document's own date if it is `dated`, and else its arrival.
        Column("time", BigInteger, nullable=False, server_default="0"),
        Column("dated", Boolean, nullable=False, server_default=false()),
        Column("fields_digest", BigInteger, nullable=False, server_default="0"),
        Column("label", Text, nullable=False, server_default=_BLANK),
        Column("fields", Text, nullable=False, server_default=_BLANK),
    ]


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
    # JSON: which columns of a file were last read, and as what.
    Column("column_choices", Text),
    Column("capture", Boolean, nullable=False),
    Column("capture_since", UtcDateTime),
    Column("capture_cap", Integer, nullable=False),
    Column("window_documents", Integer),
    Column("window_days", Integer),
    Column("gate_budget", Double, nullable=False),
    # Arrivals never fall behind this, even if the clock does.
    Column("last_arrival", BigInteger),
)

# A row for each erasure or deletion, until SQLite's file has been rewritten.
scrubs = Table("scrubs", metadata, Column("stamp", Text, primary_key=True))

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
    *_details(),
    Column("text", Text, nullable=False),
    Index(None, "tree", "captured", "dropped_at"),
    Index(None, "tree", "time", "key"),
)

# Texts that an import replaced, until they are erased. The first release kept only their digests.
earlier_texts = Table(
    "earlier_texts",
    metadata,
    of_tree(),
    Column("key", BigInteger, primary_key=True),
    Column("text_digest", BigInteger, primary_key=True),
    # The same for all the texts that one import replaced, and greater for a later import.
    Column("replaced", BigInteger),
    Column("vector_digest", BigInteger),
    Column("arrival", BigInteger),
    *_details(),
    Column("text", Text),
)

erasures = Table("erasures", metadata, of_tree(), Column("key", BigInteger, primary_key=True))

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

# Apart from the blocks, so that adding them to an older database rewrote no vector.
vector_checksums = Table(
    "vector_checksums",
    metadata,
    Column(
        "block", BigInteger, ForeignKey("vector_blocks.id", ondelete="CASCADE"), primary_key=True
    ),
    Column("checksum", Text, nullable=False),
)

# Pruning keeps the row, because lineage is read along the chain of bases.
versions = Table(
    "versions",
    metadata,
    of_tree(),
    Column("number", Integer, primary_key=True),
    # Random: after a backup is restored, the same number may come back with other content.
    Column("stamp", Text, nullable=False),
    Column("base", Integer),
    Column("kind", Text, nullable=False),
    Column("summary", Text, nullable=False),
    Column("created_at", UtcDateTime, nullable=False),
    # Null for a version that has been neither active nor requested by number.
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
    # The first version with this filing. An edit that moves no document shares its base's.
    Column("filed_in", Integer, nullable=False),
    # Supplied vectors that arrived before this belong to an earlier encoder.
    Column("vectors_since", BigInteger, nullable=False),
    # JSON that lists the blobs of what routing needs, and of what has a row for each document.
    Column("content", Text, nullable=False),
    Column("filing", Text, nullable=False, server_default=_BLANK),
)

blobs = Table(
    "blobs",
    metadata,
    of_tree(),
    Column("digest", Text, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

# Derived from the active version and the documents, as `store.filing_index` explains.
filing_index = Table(
    "filing_index",
    metadata,
    of_tree(),
    Column("part", Integer, primary_key=True),
    Column("filed_in", Integer, nullable=False),
    Column("newest", BigInteger, nullable=False),
    Column("oldest", BigInteger, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

# Derived from the documents, as `store.search_parts` and `store.search_index` explain.
search_parts = Table(
    "search_parts",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("tree", Text, ForeignKey("trees.name", ondelete="CASCADE"), nullable=False),
    Column("newest", BigInteger, nullable=False),
    Column("oldest", BigInteger, nullable=False),
    Column("size", Integer, nullable=False),
    # Null until the part has its postings.
    Column("text_bytes", BigInteger),
    Column("entries", LargeBinary, nullable=False),
    Index(None, "tree"),
)

search_postings = Table(
    "search_postings",
    metadata,
    Column("part", BigInteger, ForeignKey("search_parts.id", ondelete="CASCADE"), primary_key=True),
    Column("bucket", Integer, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

# Every id that the tree has ever given out.
topic_ids = Table("topic_ids", metadata, of_tree(), Column("id", Text, primary_key=True))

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
