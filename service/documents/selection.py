"""Which documents a build reads: the stored ones, with an import laid over them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from sqlalchemy import Connection

from topictree.routing.digests import digest_each, positions
from topictree.routing.errors import ConfirmationNeeded, Conflict
from topictree.routing.tree.labels import Label
from topictree.service.documents.ingest import RECOVERABLE_FOR
from topictree.service.documents.staging import Incoming
from topictree.service.records import documents_count
from topictree.service.store.database import Database
from topictree.service.store.digests import contained
from topictree.service.store.documents import (
    Ledger,
    decode_labels,
    read_ledger,
    read_texts,
)

Mode = Literal["add", "replace"]


@dataclass(frozen=True)
class Selection:
    """`sources` gives each document's row of `incoming`, or -1 for one that is only stored."""

    database: Database
    tree: str
    ledger: Ledger
    sources: np.ndarray
    incoming: Incoming | None = None

    @classmethod
    def of_stored(cls, database: Database, tree: str, ledger: Ledger) -> "Selection":
        return cls(database, tree, ledger, np.full(len(ledger), -1))

    @classmethod
    def of_keys(
        cls,
        database: Database,
        connection: Connection,
        tree: str,
        keys: np.ndarray,
        stored: Ledger | None = None,
    ) -> "Selection":
        """Those that are still stored, dropped or not, in the order given. A caller that has read
        the tree's ledger in this snapshot passes it as `stored`.
        """
        ledger = read_ledger(connection, tree, keys) if stored is None else stored
        found = positions(keys, ledger.keys)
        return cls.of_stored(database, tree, ledger[found[found >= 0]])

    def __len__(self) -> int:
        return len(self.ledger)

    def __getitem__(self, rows: np.ndarray) -> "Selection":
        return replace(self, ledger=self.ledger[rows], sources=self.sources[rows])

    @property
    def digest(self) -> int:
        """The same for the same documents and labels, in any order."""
        ledger = self.ledger
        return int(digest_each([np.sort(ledger.keys ^ ledger.contents ^ ledger.label_digests)])[0])

    def labels(self) -> Sequence[Label]:
        """One for each row, or none at all if no document has one."""
        return decode_labels(self.ledger.labels) if any(self.ledger.labels) else ()

    def texts(self, rows: np.ndarray) -> list[str]:
        """As they were given, not cleaned."""
        sources = self.sources[rows]
        stored = sources < 0
        texts = np.empty(len(rows), object)
        if stored.any():
            with self.database.read() as connection:
                texts[stored] = read_texts(connection, self.ledger.keys[rows[stored]])
        if self.incoming is not None:
            texts[~stored] = list(self.incoming.texts(sources[~stored]))
        return texts.tolist()


def overlay(
    stored: Selection, incoming: Incoming, mode: Mode | None, confirm: bool
) -> tuple[Selection, Ledger]:
    """The documents after an import, and those that it drops."""
    others = stored.ledger[~contained(stored.ledger.keys, incoming.ledger.keys)]
    if mode is None and len(others):
        raise Conflict(
            f"The tree {stored.tree!r} holds {documents_count(len(others))} that this corpus "
            "lacks. Say whether to add the corpus to them, or to replace them with it.",
            "add",
            "replace",
        )
    dropped = others[:0]
    if mode == "replace":
        if 2 * len(others) > len(stored) and not confirm:
            raise ConfirmationNeeded(
                f"This would drop {len(others):,} of the tree's {documents_count(len(stored))}. "
                f"They can be restored for {RECOVERABLE_FOR.days} days.",
                "yes",
            )
        dropped, others = others, dropped
    sources = np.concatenate([np.full(len(others), -1), np.arange(len(incoming))])
    ledger = others + incoming.ledger
    return replace(stored, ledger=ledger, sources=sources, incoming=incoming), dropped
