"""Bringing back dropped documents and replaced texts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import select, update

from topictree.routing.digests import positions
from topictree.routing.errors import NotFound
from topictree.service.documents.ingest import RECOVERABLE_FOR
from topictree.service.store.bulk import among
from topictree.service.store.catalog import require_tree
from topictree.service.store.database import Database, database_now
from topictree.service.store.digests import contained, document_keys
from topictree.service.store.documents import (
    count_documents,
    drop_filing_index,
    note_change,
    of_tree,
    read_columns,
    read_ledger,
    set_aside_texts,
)
from topictree.service.store.search_parts import add_part, as_entries, unindex
from topictree.service.store.tables import documents, earlier_texts


@dataclass(frozen=True)
class Restoration:
    tree: str
    restored: int
    documents: int


def restore_documents(database: Database, tree: str) -> Restoration:
    """Bring back the documents that were dropped and are still recoverable."""
    with database.write(tree) as connection:
        require_tree(connection, tree)
        recent = documents.c.dropped_at > database_now(connection) - RECOVERABLE_FOR
        restored = connection.execute(
            update(documents).where(of_tree(tree), recent).values(dropped_at=None)
        ).rowcount
        note_change(connection, tree)
        return Restoration(tree, restored, count_documents(connection, tree))


def restore_texts(database: Database, tree: str, ids: Sequence[str] = ()) -> Restoration:
    """Give these documents the text that they had before, with its vector, label, date and fields.
    With no ids, do so for all that the latest import replaced.

    The present texts go behind the earliest, so repeating it steps back through them all.
    """
    e, c = earlier_texts.c, documents.c
    with database.write(tree) as connection:
        require_tree(connection, tree)
        now = select(c.text_digest).where(c.key == e.key).scalar_subquery()
        kept = select(e.key, e.replaced).where(
            e.tree == tree, e.text.is_not(None), e.text_digest != now
        )
        keys, imports = read_columns(connection, [kept.order_by(e.replaced.desc())], "i8,i8")
        behind = int(imports.min(initial=0)) - 1
        rows = np.flatnonzero(imports == imports[:1]) if len(keys) else keys
        if ids:
            wanted = document_keys(tree, ids)
            distinct, latest = np.unique(keys, return_index=True)
            if not (known := contained(wanted, distinct)).all():
                raise NotFound(
                    f"The tree {tree!r} has no earlier text for {ids[int(known.argmin())]!r}."
                )
            rows = np.unique(latest[positions(wanted, distinct)])
        set_aside_texts(connection, tree, keys[rows], behind)
        copied = {
            column.name: column for column in e if column.name not in ("tree", "key", "replaced")
        }
        for replaced in np.unique(imports[rows]).tolist():
            for condition in among(c.key, keys[rows[imports[rows] == replaced]]):
                source = e.tree == tree, e.key == c.key, e.replaced == replaced
                connection.execute(update(documents).where(condition, *source).values(copied))
        if len(restored := read_ledger(connection, tree, keys[rows])):
            unindex(connection, tree, restored.keys)
            add_part(connection, tree, as_entries(restored.times, restored.keys))
        drop_filing_index(connection, tree)
        note_change(connection, tree)
        return Restoration(tree, len(rows), count_documents(connection, tree))
