"""Adding, reading and restoring a tree's documents."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Row, select, update

from topictree.routing.digests import NO_VECTOR
from topictree.routing.errors import NotFound
from topictree.service.documents.ingest import (
    RECOVERABLE_FOR,
)
from topictree.service.store.catalog import page, require_tree
from topictree.service.store.database import Database, database_now
from topictree.service.store.digests import document_keys
from topictree.service.store.documents import LIVE, count_documents, from_arrival, note_change
from topictree.service.store.tables import documents


@dataclass(frozen=True)
class Document:
    id: str
    text: str
    has_vector: bool
    captured: bool
    added_at: datetime
    dropped_at: datetime | None


@dataclass(frozen=True)
class Restoration:
    tree: str
    restored: int
    documents: int


def get_document(database: Database, tree: str, document_id: str) -> Document:
    key = int(document_keys(tree, [document_id])[0])
    with database.read() as connection:
        require_tree(connection, tree)
        row = connection.execute(select(documents).where(documents.c.key == key)).first()
    if row is None:
        raise NotFound(f"The tree {tree!r} has no document {document_id!r}.")
    return _document(row)


def list_documents(
    database: Database, tree: str, *, limit: int = 100, offset: int = 0
) -> list[Document]:
    """Newest first, without the dropped ones."""
    c = documents.c
    newest = (c.arrival.desc(), c.key)
    keys = page(select(c.key).where(c.tree == tree, LIVE).order_by(*newest), limit, offset)
    with database.read() as connection:
        require_tree(connection, tree)
        rows = connection.execute(select(documents).where(c.key.in_(keys)).order_by(*newest))
        return [_document(row) for row in rows]


def _document(row: Row[Any]) -> Document:
    has_vector, added_at = row.vector_digest != NO_VECTOR, from_arrival(row.arrival)
    return Document(row.id, row.text, has_vector, row.captured, added_at, row.dropped_at)


def restore_documents(database: Database, tree: str) -> Restoration:
    """Bring back the documents that were dropped and are still recoverable."""
    with database.write(tree) as connection:
        require_tree(connection, tree)
        recent = documents.c.dropped_at > database_now(connection) - RECOVERABLE_FOR
        restored = connection.execute(
            update(documents).where(documents.c.tree == tree, recent).values(dropped_at=None)
        ).rowcount
        note_change(connection, tree)
        return Restoration(tree, restored, count_documents(connection, tree))
