"""Erasing documents for good."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection, delete, update

from routing.retraining.edits import Pin, Unpin, edit_to_json
from service.store.bulk import among, copy_rows
from service.store.catalog import require_tree
from service.store.database import Database
from service.store.digests import NO_TEXT, contained, digest_texts, document_keys
from service.store.documents import (
    are_erased,
    delete_documents,
    earlier_digests,
    read_ledger,
    read_texts,
)
from service.store.history import read_edits
from service.store.scrubbing import ask_for_scrub, scrub
from service.store.tables import earlier_texts, edits, erasures, vector_blocks
from service.store.vectors import read_entries, remove_vectors
from service.store.versions import of
from service.trees.capture import captured_ids

_REMAINS = (
    "What remains: digests of the id and the text, so that neither is imported or captured again; "
    "the document's share in the counts and averages of versions built before now; and any backup "
    "or export made before now."
)


@dataclass(frozen=True)
class Erasure:
    """`unknown` ids were never in the tree, and nothing was done about them."""

    tree: str
    erased: int
    already_erased: int
    unknown: tuple[str, ...]
    versions_rewritten: tuple[int, ...]
    remains: str


@dataclass(frozen=True)
class Doomed:
    """Documents being erased, with their last texts."""

    ids: list[str]
    keys: np.ndarray
    texts: list[str]


def erase_documents(database: Database, tree: str, ids: Sequence[str]) -> Erasure:
    """Remove the texts, every vector made of them, their captured copies and their traces in every
    version, in one transaction. The ids can never be added again.
    """
    # Imported here, since it brings in the builder, which a server that only routes never needs.
    from service.trees.forgetting import forget_in_versions

    ids = list(dict.fromkeys(ids))
    keys = document_keys(tree, ids)
    with database.write(tree) as connection:
        require_tree(connection, tree)
        before = are_erased(connection, tree, keys)
        doomed = _with_copies(connection, tree, [ids[row] for row in np.flatnonzero(~before)])
        stored = contained(doomed.keys, read_ledger(connection, tree, doomed.keys).keys)
        delete_documents(connection, tree, doomed.keys)
        had_vectors = _remove_vectors(connection, tree, doomed.keys)
        rewritten, filed = forget_in_versions(connection, tree, doomed.ids, doomed.texts)
        _remove_from_logs(connection, tree, doomed)

        asked = contained(doomed.keys, keys)
        gone = doomed.keys[stored | had_vectors | filed | ~asked]
        copy_rows(connection, erasures, {"tree": tree}, ["key"], zip(gone.tolist()))
        if len(gone):
            ask_for_scrub(connection, tree)
    erased = contained(keys, gone)
    unknown = tuple(ids[row] for row in np.flatnonzero(~erased & ~before))
    caveat = scrub(database, only_if_quick=True)
    remains = f"{_REMAINS} {caveat}" if caveat else _REMAINS
    return Erasure(tree, int(erased.sum()), int(before.sum()), unknown, rewritten, remains)


def _with_copies(connection: Connection, tree: str, ids: list[str]) -> Doomed:
    """Add the ids that captured copies of any of their texts have, or would get."""
    keys = document_keys(tree, ids)
    digests = set(digest_texts(read_texts(connection, keys)).tolist())
    digests |= {digest for _, digest in earlier_digests(connection, tree, keys)}
    copies = sorted(set(captured_ids(digests - {NO_TEXT})) - set(ids))
    erased = are_erased(connection, tree, document_keys(tree, copies))
    ids = ids + [copies[row] for row in np.flatnonzero(~erased)]
    keys = document_keys(tree, ids)
    return Doomed(ids, keys, read_texts(connection, keys))


def _remove_vectors(connection: Connection, tree: str, keys: np.ndarray) -> np.ndarray:
    """Return, for each key, whether it owned any."""
    entries = read_entries(connection, vector_blocks.c.tree == tree)
    entries = entries[contained(entries.owners, keys)]
    for block, rows in entries.by_block():
        remove_vectors(connection, block, entries[rows].tags)
    return contained(keys, entries.owners)


def _remove_from_logs(connection: Connection, tree: str, doomed: Doomed) -> None:
    for condition in among(earlier_texts.c.key, doomed.keys):
        connection.execute(delete(earlier_texts).where(earlier_texts.c.tree == tree, condition))
    ids = set(doomed.ids)
    for number, edit in read_edits(connection, tree).items():
        if isinstance(edit, Pin | Unpin) and edit.document in ids:
            logged = edit_to_json(edit) | {"document": ""}
            connection.execute(update(edits).where(*of(edits, tree, number)).values(edit=logged))
