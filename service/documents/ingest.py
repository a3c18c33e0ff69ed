"""Comparing incoming documents with the stored ones, and storing the difference."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np
from sqlalchemy import Connection

from topictree.routing.builder.labels.topics import topics_for
from topictree.routing.digests import NO_VECTOR, positions
from topictree.routing.errors import Conflict, InvalidInput
from topictree.routing.progress import Progress, silent
from topictree.routing.tree.centroids import Space
from topictree.routing.tree.editor import Editor
from topictree.routing.tree.labels import label_key
from topictree.service.documents.staging import DocumentBatch, Incoming, check_same_ids, receive
from topictree.service.records import documents_count
from topictree.service.store.catalog import check_name, ensure_tree, find_tree
from topictree.service.store.database import Database
from topictree.service.store.digests import contained
from topictree.service.store.documents import (
    NO_DATE,
    NO_FIELDS,
    Ledger,
    are_erased,
    count_documents,
    count_labels,
    decode_labels,
    delete_documents,
    drop_filing_index,
    indexes_put_off,
    insert_documents,
    next_arrival,
    read_ledger,
    read_texts,
    set_aside_texts,
)
from topictree.service.store.tables import documents
from topictree.service.store.vectors import (
    BLOCK_BYTES,
    SUPPLIED,
    block_rows,
    supplied_width,
    write_vectors,
)
from topictree.service.store.versions import Version, read_outline, read_tree, require_version

# How long a document that was dropped, by a replacement or by the window, can be restored.
RECOVERABLE_FOR = timedelta(days=30)

# Fewer changed texts than this are corrections, unless the ids are plainly row numbers.
_OVERWRITE_ALARM = 10
_ERASED_IDS_SHOWN = 10

# Few enough to stay in the processor's cache between being gathered and being inserted.
_DOCUMENTS_AT_ONCE = 8192

# Vectors go ahead in transactions of this size, so that other writers get their turn.
_TRANSACTION_BYTES = 2**25


@dataclass(frozen=True)
class ImportReport:
    """`erased` documents were skipped, and `erased_ids` are the first few of them. `documents` is
    how many the tree now holds. `replaced` counts the changed ones that got another text.
    """

    tree: str
    added: int
    changed: int
    unchanged: int
    erased: int
    erased_ids: tuple[str, ...]
    documents: int
    replaced: int = 0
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
        before, after = self.before, self.incoming.ledger[self.matched]
        same = (after.contents == before.contents) & (after.labels == before.labels)
        same &= (after.dates == before.dates) & (after.field_digests == before.field_digests)
        return same & ~before.dropped

    @property
    def new_vectors(self) -> np.ndarray:
        """The rows whose vectors are not stored yet."""
        digests = self.incoming.ledger.vector_digests
        new = digests != NO_VECTOR
        new[self.matched] &= digests[self.matched] != self.before.vector_digests
        return np.flatnonzero(new)


def add_documents(
    database: Database,
    tree: str,
    batches: Iterable[DocumentBatch],
    *,
    overwrite: bool = False,
    updates_expected: bool = False,
    progress: Progress = silent,
) -> ImportReport:
    """Add or update by id, all or nothing, making the tree if it is new.

    `refuse_overwriting` explains `overwrite` and `updates_expected`.
    """
    check_name(tree)
    incoming = receive(tree, batches, progress)
    with database.read() as connection:
        plan = plan_import(connection, tree, incoming)
        refuse_unusable(connection, plan)
    if not overwrite:
        refuse_overwriting(plan, updates_expected)
    sent_ahead = send_vectors_ahead(database, plan, progress)
    progress("storing documents")
    with database.write(tree) as connection:
        if ensure_tree(connection, tree).documents_stamp != plan.stamp:
            refuse_unusable(connection, plan := plan_import(connection, tree, incoming))
        return store_import(connection, incoming, plan, sent_ahead)


def refuse_unusable(connection: Connection, plan: ImportPlan) -> None:
    """One document that no build can use would fail every build from now on."""
    row = find_tree(connection, plan.tree)
    active = require_version(connection, plan.tree) if row and row.active_version else None
    _refuse_misplaced_labels(connection, active, plan)
    if row is None:
        return
    width = active.width if active else supplied_width(connection, plan.tree)
    embeds = active is None or active.model is not None
    if width and plan.incoming.width not in (None, width):
        raise InvalidInput(
            f"These vectors have {plan.incoming.width} dimensions, and the tree's have {width}."
        )
    lacking = int((plan.incoming.ledger.vector_digests == NO_VECTOR).sum())
    if lacking and not embeds:
        raise InvalidInput(
            f"The tree was built from vectors and has no model, but {documents_count(lacking)} "
            "came with no vector. Supply vectors, or rebuild the tree with a model."
        )


def _refuse_misplaced_labels(
    connection: Connection, active: Version | None, plan: ImportPlan
) -> None:
    """Try new labels with the tree's topics and the stored labels, as the next build will: one may
    give a name a second parent.
    """
    if not (arriving := set(plan.incoming.ledger.labels) - {""}):
        return
    editor = Editor(Space(np.empty(0), np.empty((0, 0))), {}, [], set(), 0)
    if active:
        outline = read_outline(connection, active.tree, active.number)
        known = {key for topic in outline.topics for key in topic.labels}
        if known.issuperset(map(label_key, decode_labels(arriving))):
            return
        editor = Editor.of(read_tree(connection, active.tree, active.number))
    replaced = Counter(plan.before.labels[~plan.before.dropped])
    staying = count_labels(connection, plan.tree) - replaced
    topics_for(editor, decode_labels([*sorted(staying), *sorted(arriving)]))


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
    arrivals = ledger.arrivals + next_arrival(connection, tree)
    arrivals[matched[same]] = before.arrivals[same]
    details = {}
    for name, blank in ("labels", ""), ("dates", NO_DATE), ("field_digests", NO_FIELDS):
        details[name] = column = getattr(ledger, name).copy()
        column[matched] = np.where(column[matched] == blank, getattr(before, name), column[matched])
    ledger = replace(ledger, vector_digests=vector_digests, arrivals=arrivals, **details)

    row = find_tree(connection, tree)
    stamp = row.documents_stamp if row else ""
    return ImportPlan(tree, stamp, replace(incoming, ledger=ledger), erased_ids, matched, before)


def refuse_overwriting(plan: ImportPlan, updates_expected: bool = False) -> None:
    """Stop an import that gives most of its stored ids another text, if it is large or its ids
    are row numbers. With `updates_expected`, as from a program that posts, only the latter.
    """
    retexted = int(plan.retexted.sum())
    if 2 * retexted <= len(plan.matched):
        return
    large = retexted >= _OVERWRITE_ALARM and not updates_expected
    if large or _are_row_numbers({*plan.incoming.ledger.ids, *plan.erased_ids}):
        raise Conflict(
            f"{retexted:,} of the {len(plan.matched):,} ids that the tree already holds would get "
            "a different text, as happens when each export counts from 1. Nothing was stored. "
            "Give ids that are unique across exports, or overwrite if the texts did change.",
            "overwrite",
        )


def _are_row_numbers(ids: set[str]) -> bool:
    numbers = {name.lstrip("0") or "0" for name in ids}
    first = 0 if "0" in numbers else 1
    return len(ids) > 1 and all(str(first + row) in numbers for row in range(len(ids)))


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
        fields = plan.incoming.fields.copy()
        kept = rows[(fields[rows] == "") & (ledger.field_digests[rows] != NO_FIELDS)]
        fields[kept] = read_texts(connection, ledger.keys[kept], documents.c.fields)
        set_aside_texts(
            connection, tree, before.keys[plan.retexted], next_arrival(connection, tree)
        )
        if (plan.retexted | (ledger.times[plan.matched] != before.times)).any():
            drop_filing_index(connection, tree)
        delete_documents(connection, tree, before.keys[~untouched])
        rows = rows[np.argsort(ledger.keys[rows])]
        with indexes_put_off(connection, len(rows)):
            for start in range(0, len(rows), _DOCUMENTS_AT_ONCE):
                part = rows[start : start + _DOCUMENTS_AT_ONCE]
                texts = plan.incoming.texts(part)
                insert_documents(connection, tree, ledger[part], texts, fields[part])

    changed = int((~untouched & ~before.dropped).sum())
    return ImportReport(
        tree,
        added=len(rows) - changed,
        changed=changed,
        unchanged=int(untouched.sum()),
        erased=len(plan.erased_ids),
        erased_ids=tuple(plan.erased_ids[:_ERASED_IDS_SHOWN]),
        documents=count_documents(connection, tree),
        replaced=int(plan.retexted.sum()),
    )


def _write_vectors(connection: Connection, plan: ImportPlan, rows: np.ndarray) -> None:
    incoming = plan.incoming
    assert incoming.vectors is not None
    vectors = incoming.vectors[incoming.vector_rows[rows]]
    owners, digests = incoming.ledger.keys[rows], incoming.ledger.vector_digests[rows]
    write_vectors(connection, plan.tree, SUPPLIED, owners, digests, vectors)
