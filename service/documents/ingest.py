"""Comparing incoming documents with the stored ones, and storing the difference."""

from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
from sqlalchemy import Connection

from topictree.routing.errors import Conflict
from topictree.routing.progress import Progress
from topictree.service.documents.staging import Incoming, check_same_ids
from topictree.service.store.catalog import ensure_tree, find_tree
from topictree.service.store.database import Database, database_now
from topictree.service.store.digests import NO_VECTOR, contained, positions
from topictree.service.store.documents import (
    Ledger,
    are_erased,
    count_documents,
    delete_documents,
    insert_documents,
    read_ledger,
    remember_texts,
    to_arrival,
)
from topictree.service.store.vectors import BLOCK_BYTES, SUPPLIED, block_rows, write_vectors

# Fewer changed texts than this are corrections, whatever their share of the file.
_OVERWRITE_ALARM = 10
_ERASED_IDS_SHOWN = 10

# Few enough to stay in the processor's cache between being gathered and being inserted.
_DOCUMENTS_AT_ONCE = 8192

# Vectors go ahead in transactions of this size, so that other writers get their turn.
_TRANSACTION_BYTES = 2**25


@dataclass(frozen=True)
class ImportReport:
    """`erased` documents were skipped, and `erased_ids` are the first few of them. `documents` is
    how many the tree now holds.
    """

    tree: str
    added: int
    changed: int
    unchanged: int
    erased: int
    erased_ids: tuple[str, ...]
    documents: int
    dropped: int = 0
    recoverable_until: datetime | None = None


@dataclass(frozen=True)
class ImportPlan:
    """What an import would do to the documents as they stood at `stamp`.

    `incoming` leaves out the erased ids, and its ledger is what will be stored. `matched` are its
    rows whose id is stored already, and `before` is what is stored for each of them.
    """

    tree: str
    stamp: str
    incoming: Incoming
    erased_ids: np.ndarray
    matched: np.ndarray
    before: Ledger

    @property
    def retexted(self) -> np.ndarray:
        """For each matched row, whether its text changes."""
        return self.incoming.ledger.text_digests[self.matched] != self.before.text_digests

    @property
    def untouched(self) -> np.ndarray:
        """For each matched row, whether the stored one can stay."""
        same = self.incoming.ledger.contents[self.matched] == self.before.contents
        return same & ~self.before.dropped

    @property
    def new_vectors(self) -> np.ndarray:
        """The rows whose vectors are not stored yet."""
        digests = self.incoming.ledger.vector_digests
        new = digests != NO_VECTOR
        new[self.matched] &= digests[self.matched] != self.before.vector_digests
        return np.flatnonzero(new)


def plan_import(
    connection: Connection, tree: str, incoming: Incoming, stored: Ledger | None = None
) -> ImportPlan:
    """A caller that has read the tree's ledger in this snapshot passes it as `stored`."""
    erased = are_erased(connection, tree, incoming.ledger.keys)
    erased_ids = incoming.ledger.ids[erased]
    if erased.any():
        incoming = incoming[~erased]
    ledger = incoming.ledger
    if stored is None:
        stored = read_ledger(connection, tree, ledger.keys)
    found = positions(ledger.keys, stored.keys)
    matched = np.flatnonzero(found >= 0)
    before, after = stored[found[matched]], ledger[matched]
    check_same_ids(before, after)

    # The same text without a vector keeps the one it has, and the same content keeps its age.
    same_text = after.text_digests == before.text_digests
    keeps_vector = same_text & (after.vector_digests == NO_VECTOR)
    same = keeps_vector | (after.contents == before.contents)
    vector_digests = ledger.vector_digests.copy()
    vector_digests[matched[keeps_vector]] = before.vector_digests[keeps_vector]
    arrivals = ledger.arrivals + to_arrival(database_now(connection))
    arrivals[matched[same]] = before.arrivals[same]
    ledger = replace(ledger, vector_digests=vector_digests, arrivals=arrivals)

    row = find_tree(connection, tree)
    stamp = row.documents_stamp if row else ""
    return ImportPlan(tree, stamp, replace(incoming, ledger=ledger), erased_ids, matched, before)


def refuse_overwriting(plan: ImportPlan) -> None:
    retexted = int(plan.retexted.sum())
    if retexted >= _OVERWRITE_ALARM and 2 * retexted > len(plan.matched):
        raise Conflict(
            f"{retexted:,} of the {len(plan.matched):,} ids that the tree already holds would get "
            "a different text, as happens when each export counts from 1. Nothing was stored. "
            "Name a better --id-column, or pass --overwrite if the texts did change."
        )


def send_vectors_ahead(database: Database, plan: ImportPlan, progress: Progress) -> np.ndarray:
    """Store a large import's vectors in short transactions, and give their documents' keys.

    No document refers to them until `store_import` commits. If it never does, they are pruned.
    """
    rows, width = plan.new_vectors, plan.incoming.width
    if width is None or len(rows) <= block_rows(width):
        return plan.incoming.ledger.keys[:0]
    step = block_rows(width) * (_TRANSACTION_BYTES // BLOCK_BYTES)
    for start in range(0, len(rows), step):
        progress("storing vectors", start, len(rows))
        with database.write(plan.tree) as connection:
            _write_vectors(connection, plan, rows[start : start + step])
    return plan.incoming.ledger.keys[rows]


def store_import(
    connection: Connection, incoming: Incoming, plan: ImportPlan, sent_ahead: np.ndarray
) -> ImportReport:
    """Under the tree's lock. The plan is made again if the documents have changed since."""
    tree = plan.tree
    if ensure_tree(connection, tree).documents_stamp != plan.stamp:
        plan = plan_import(connection, tree, incoming)
    ledger, before, untouched = plan.incoming.ledger, plan.before, plan.untouched

    rows = plan.new_vectors
    if len(rows := rows[~contained(ledger.keys[rows], sent_ahead)]):
        _write_vectors(connection, plan, rows)
    rows = np.delete(np.arange(len(ledger)), plan.matched[untouched])
    if len(rows):
        remember_texts(connection, tree, before[plan.retexted])
        delete_documents(connection, tree, before.keys[~untouched])
        rows = rows[np.argsort(ledger.keys[rows])]
        for start in range(0, len(rows), _DOCUMENTS_AT_ONCE):
            part = rows[start : start + _DOCUMENTS_AT_ONCE]
            insert_documents(connection, tree, ledger[part], plan.incoming.texts(part))

    changed = int((~untouched & ~before.dropped).sum())
    return ImportReport(
        tree,
        added=len(rows) - changed,
        changed=changed,
        unchanged=int(untouched.sum()),
        erased=len(plan.erased_ids),
        erased_ids=tuple(plan.erased_ids[:_ERASED_IDS_SHOWN]),
        documents=count_documents(connection, tree),
    )


def _write_vectors(connection: Connection, plan: ImportPlan, rows: np.ndarray) -> None:
    incoming = plan.incoming
    assert incoming.vectors is not None
    vectors = incoming.vectors[incoming.vector_rows[rows]]
    owners, digests = incoming.ledger.keys[rows], incoming.ledger.vector_digests[rows]
    write_vectors(connection, plan.tree, SUPPLIED, owners, digests, vectors)
