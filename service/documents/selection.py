"""Which documents a build reads: the stored ones, with an import laid over them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import repeat
from typing import Literal

import numpy as np
from sqlalchemy import Connection

from topictree.routing.errors import Conflict
from topictree.service.documents.browse import RECOVERABLE_FOR
from topictree.service.documents.staging import Incoming
from topictree.service.records import ConfirmationNeeded, documents_count
from topictree.service.store.database import Database
from topictree.service.store.digests import contained, digest_each, positions
from topictree.service.store.documents import Ledger, read_ledger, read_texts, to_arrival
from topictree.service.trees.policy import Policy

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
        cls, database: Database, connection: Connection, tree: str, keys: np.ndarray
    ) -> "Selection":
        """Those that are still stored, dropped or not, in the order given."""
        ledger = read_ledger(connection, tree, keys)
        found = positions(keys, ledger.keys)
        return cls.of_stored(database, tree, ledger[found[found >= 0]])

    def __len__(self) -> int:
        return len(self.ledger)

    def __getitem__(self, rows: np.ndarray) -> "Selection":
        return replace(self, ledger=self.ledger[rows], sources=self.sources[rows])

    @property
    def digest(self) -> int:
        """The same for the same documents in any order."""
        return int(digest_each([np.sort(self.ledger.keys ^ self.ledger.contents)])[0])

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

    def sample(self, distinct: int) -> Iterator[str]:
        """So many distinct texts with all their copies, chosen whatever their ids and order."""
        _, rows, copies = np.unique(self.ledger.text_digests, return_index=True, return_counts=True)
        for text, count in zip(self.texts(rows[:distinct]), copies.tolist(), strict=False):
            yield from repeat(text, count)


def overlay(
    stored: Selection, incoming: Incoming, mode: Mode | None, confirm: bool
) -> tuple[Selection, Ledger]:
    """The documents after an import, and those that it drops."""
    others = stored.ledger[~contained(stored.ledger.keys, incoming.ledger.keys)]
    if mode is None and len(others):
        raise Conflict(
            f"The tree {stored.tree!r} holds {documents_count(len(others))} that this corpus "
            "lacks. Pass --add to keep them, or --replace to drop them."
        )
    dropped = others[:0]
    if mode == "replace":
        if 2 * len(others) > len(stored) and not confirm:
            raise ConfirmationNeeded(
                f"This would drop {len(others):,} of the tree's {documents_count(len(stored))}. "
                f"They can be restored for {RECOVERABLE_FOR.days} days. Pass --yes to go on."
            )
        dropped, others = others, dropped
    sources = np.concatenate([np.full(len(others), -1), np.arange(len(incoming))])
    ledger = others + incoming.ledger
    return replace(stored, ledger=ledger, sources=sources, incoming=incoming), dropped


def within_window(ledger: Ledger, policy: Policy, now: datetime) -> np.ndarray:
    """For each document, whether the tree's window keeps it."""
    kept = np.ones(len(ledger), bool)
    if policy.window_days is not None:
        kept &= ledger.arrivals >= to_arrival(now - timedelta(days=policy.window_days))
    if policy.window_documents is not None:
        kept[np.argsort(ledger.arrivals, kind="stable")[: -policy.window_documents]] = False
    return kept
