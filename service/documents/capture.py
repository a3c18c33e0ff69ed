"""Keeping routed texts as documents, where an admin has asked for it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from sqlalchemy import Connection, select

from topictree.routing.digests import DIGEST, digest_texts
from topictree.routing.inputs import tidy
from topictree.service.documents.staging import Batch, receive
from topictree.service.store.catalog import find_tree
from topictree.service.store.database import Database
from topictree.service.store.digests import contained
from topictree.service.store.documents import (
    LIVE,
    are_erased,
    delete_documents,
    insert_documents,
    next_arrival,
    read_ledger,
)
from topictree.service.store.tables import documents
from topictree.service.store.versions import require_version


def captured_ids(text_digests: Iterable[int]) -> list[str]:
    """A captured document is named for its text, so it is kept once and erasing can find it."""
    return [f"captured-{digest % 2**64:016x}" for digest in text_digests]


def capture_texts(database: Database, tree: str, texts: Sequence[str]) -> int:
    """Store the texts that are new, if capture is on. Past the cap, the oldest captured ones go."""
    texts = list(filter(None, map(tidy, texts)))
    if not texts:
        return 0
    ids = captured_ids(digest_texts(texts).tolist())
    incoming = receive(tree, [Batch(ids, texts)])
    keys = incoming.ledger.keys
    with database.write(tree) as connection:
        row = find_tree(connection, tree)
        if row is None or not row.capture:
            return 0
        if row.active_version and require_version(connection, tree).model is None:
            return 0
        known = contained(keys, read_ledger(connection, tree, keys).keys)
        rows = np.flatnonzero(~known & ~are_erased(connection, tree, keys))[-row.capture_cap :]
        if len(rows):
            ledger = incoming.ledger[rows]
            ledger = replace(ledger, arrivals=ledger.arrivals + next_arrival(connection, tree))
            new, fields = incoming.texts(rows), incoming.fields[rows]
            insert_documents(connection, tree, ledger, new, fields, captured=True)
            _apply_cap(connection, tree, row.capture_cap)
    return len(rows)


def _apply_cap(connection: Connection, tree: str, cap: int) -> None:
    c = documents.c
    captured = select(c.key).where(c.tree == tree, c.captured == True, LIVE)  # noqa: E712
    oldest = connection.scalars(captured.order_by(c.arrival.desc()).offset(cap)).all()
    delete_documents(connection, tree, np.array(oldest, DIGEST))
