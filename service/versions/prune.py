"""Deleting what nothing needs any more: old versions, long-dropped documents, unused vectors."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
from sqlalchemy import Connection, delete, select

from topictree.service.documents.ingest import RECOVERABLE_FOR
from topictree.service.store.catalog import require_tree
from topictree.service.store.database import Database, database_now
from topictree.service.store.digests import contained
from topictree.service.store.documents import delete_documents, of_tree, read_columns, read_ledger
from topictree.service.store.scrubbing import scrub
from topictree.service.store.tables import (
    documents,
    earlier_texts,
    trees,
    vector_blocks,
)
from topictree.service.store.vectors import SUPPLIED, Entries, read_entries, remove_vectors, tags
from topictree.service.store.versions import (
    delete_content,
    free_unused_blobs,
    stored_versions,
)

# Of the versions that have been live, this many of the newest stay however old they are.
NEWEST_SPARED = 10

# A younger vector may belong to a build that is still running, or that will be resumed.
VECTORS_SPARED_FOR = timedelta(days=2)

# Rewriting a block for a few of its vectors is slow, so one pass does only so many of those.
_WASTE_TOLERATED = 0.25
_LIGHT_REWRITES = 32


@dataclass(frozen=True)
class Pruning:
    tree: str
    versions: tuple[int, ...]
    documents: int
    vectors: int


@dataclass(frozen=True)
class EncoderInputs:
    """What a build gave an encoder: for each document's key, the digest of its cleaned text."""

    encoder: str
    keys: np.ndarray
    digests: np.ndarray


def prune(database: Database, tree: str, inputs: EncoderInputs | None = None) -> Pruning:
    """Lineage and the log of edits are never pruned. Only a build's `inputs` can tell that an
    embedding is of an earlier text.
    """
    with database.write(tree) as connection:
        now = database_now(connection)
        pruned = _prune_versions(connection, tree, now)
        purged = _purge_documents(connection, tree, now)
        _drop_abandoned_vectors(connection, now)
    with database.read() as connection:
        unused = _unused_vectors(connection, tree, now, inputs)
    removed = 0
    for block, unwanted in unused:
        with database.write(tree) as connection:
            removed += remove_vectors(connection, block, unwanted)
    scrub(database)
    return Pruning(tree, pruned, purged, removed)


def _purge_documents(connection: Connection, tree: str, now: datetime) -> int:
    c = documents.c
    expired = of_tree(tree), c.dropped_at <= now - RECOVERABLE_FOR
    theirs = earlier_texts.c.key.in_(select(c.key).where(*expired))
    connection.execute(delete(earlier_texts).where(earlier_texts.c.tree == tree, theirs))
    purged = np.array(connection.scalars(select(c.key).where(*expired)).all(), np.int64)
    if len(purged):
        delete_documents(connection, tree, purged)
    return len(purged)


def _drop_abandoned_vectors(connection: Connection, now: datetime) -> None:
    """Those of first builds that failed. They belong to no tree, so any tree's pruning does it."""
    c = vector_blocks.c
    abandoned = c.tree.not_in(select(trees.c.name)), c.created_at <= now - VECTORS_SPARED_FOR
    connection.execute(delete(vector_blocks).where(*abandoned))


def _prune_versions(connection: Connection, tree: str, now: datetime) -> tuple[int, ...]:
    row, stored = require_tree(connection, tree), stored_versions(connection, tree)
    used = [version for version in stored if version.spared_until is not None]
    spared = {
        row.active_version,
        row.held_version,
        *(version.number for version in stored if version.kept),
        *(version.number for version in used[:NEWEST_SPARED]),
        *(
            version.number
            for version in used
            if version.spared_until and version.spared_until > now
        ),
    }
    doomed = [version for version in reversed(stored) if version.number not in spared]
    for version in doomed:
        delete_content(connection, tree, version.number)
    free_unused_blobs(connection, tree)
    return tuple(version.number for version in doomed)


def _unused_vectors(
    connection: Connection, tree: str, now: datetime, inputs: EncoderInputs | None
) -> list[tuple[int, np.ndarray]]:
    """Blocks to rewrite, each with the tags to remove from it."""
    c = vector_blocks.c
    old = (c.tree == tree, c.created_at <= now - VECTORS_SPARED_FOR)
    sources = connection.scalars(select(c.source).where(*old).distinct()).all()
    if not sources:
        return []
    ledger, stored = read_ledger(connection, tree), stored_versions(connection, tree)
    rewrites = []
    for source in sources:
        entries = read_entries(connection, *old, c.source == source)
        used = contained(entries.owners, ledger.keys)
        if source == SUPPLIED:
            e = earlier_texts.c
            earlier = select(e.key, e.vector_digest).where(e.tree == tree, e.text.is_not(None))
            restorable = tags(*read_columns(connection, [earlier], "i8,i8"))
            used = contained(entries.tags, tags(ledger.keys, ledger.vector_digests))
            used |= contained(entries.tags, restorable)
        elif stored and all(version.encoder != source for version in stored):
            used[:] = False
        elif inputs and inputs.encoder == source:
            current = contained(entries.tags, tags(inputs.keys, inputs.digests))
            used &= current | ~contained(entries.owners, inputs.keys)
        rewrites += _worth_rewriting(entries, ~used)
    return rewrites


def _worth_rewriting(entries: Entries, unused: np.ndarray) -> list[tuple[int, np.ndarray]]:
    wasteful = sorted(
        (
            (float(unused[rows].mean()), block, entries[rows[unused[rows]]].tags)
            for block, rows in entries.by_block()
            if unused[rows].any()
        ),
        reverse=True,
    )
    heavy = sum(waste >= _WASTE_TOLERATED for waste, _, _ in wasteful)
    return [(block, unwanted) for _, block, unwanted in wasteful[: heavy + _LIGHT_REWRITES]]
