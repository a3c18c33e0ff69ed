"""Adding, reading and restoring a tree's documents."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Row, select, update

from topictree.routing.errors import InvalidInput, NotFound
from topictree.routing.progress import Progress, silent
from topictree.service.documents.ingest import (
    ImportPlan,
    ImportReport,
    plan_import,
    refuse_overwriting,
    send_vectors_ahead,
    store_import,
)
from topictree.service.documents.staging import Rows, receive
from topictree.service.records import documents_count
from topictree.service.store.catalog import check_name, find_tree, page, require_tree
from topictree.service.store.database import Database, database_now
from topictree.service.store.digests import NO_VECTOR, document_keys
from topictree.service.store.documents import LIVE, count_documents, from_arrival, note_change
from topictree.service.store.tables import documents
from topictree.service.store.vectors import supplied_width
from topictree.service.store.versions import require_version

# How long a document that was dropped, by a replacement or by the window, can be restored.
RECOVERABLE_FOR = timedelta(days=30)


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


def add_documents(
    database: Database,
    tree: str,
    batches: Iterable[Rows],
    *,
    overwrite: bool = False,
    progress: Progress = silent,
) -> ImportReport:
    """Add or update by id, all or nothing, making the tree if it is new."""
    check_name(tree)
    incoming = receive(tree, batches, progress)
    with database.read() as connection:
        plan = plan_import(connection, tree, incoming)
        _refuse_unusable(connection, plan)
    if not overwrite:
        refuse_overwriting(plan)
    sent_ahead = send_vectors_ahead(database, plan, progress)
    progress("storing documents")
    with database.write(tree) as connection:
        return store_import(connection, incoming, plan, sent_ahead)


def _refuse_unusable(connection: Connection, plan: ImportPlan) -> None:
    """One document that no build can use would fail every build from now on."""
    row = find_tree(connection, plan.tree)
    if row is None:
        return
    if row.active_version is None:
        width, embeds = supplied_width(connection, plan.tree), True
    else:
        active = require_version(connection, plan.tree)
        width, embeds = active.width, active.model is not None
    if width and plan.incoming.width not in (None, width):
        raise InvalidInput(
            f"These vectors have {plan.incoming.width} dimensions, and the tree's have {width}."
        )
    lacking = int((plan.incoming.ledger.vector_digests == NO_VECTOR).sum())
    if lacking and not embeds:
        raise InvalidInput(
            f"The tree was built from vectors and has no model, but {documents_count(lacking)} "
            "came with no vector. Supply vectors, or rebuild the tree with --model."
        )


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
