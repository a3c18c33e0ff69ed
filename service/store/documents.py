"""The documents table, read and written by the array."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, Select, delete, func, select, update

from topictree.service.store.bulk import among, copy_rows, fetch
from topictree.service.store.catalog import new_stamp, update_tree
from topictree.service.store.digests import DIGEST, contained
from topictree.service.store.tables import documents, earlier_texts, erasures

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)

# Past this many keys, reading the whole tree is quicker than looking each one up.
_LOOKUP_LIMIT = 50_000
_FEW_KEYS = 100
_FETCH_ROWS = 2048

LIVE = documents.c.dropped_at.is_(None)


@dataclass(frozen=True)
class Ledger:
    """All that is known of some documents but their texts and vectors, one array to a column."""

    keys: np.ndarray
    text_digests: np.ndarray
    vector_digests: np.ndarray
    arrivals: np.ndarray
    dropped: np.ndarray
    ids: np.ndarray

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: np.ndarray | slice) -> "Ledger":
        return Ledger(*(column[rows] for column in self._columns()))

    def __add__(self, other: "Ledger") -> "Ledger":
        return Ledger(*map(np.concatenate, zip(self._columns(), other._columns(), strict=True)))

    def _columns(self) -> list[np.ndarray]:
        return [getattr(self, field.name) for field in fields(self)]

    @property
    def contents(self) -> np.ndarray:
        """A digest for each document that changes with its text or its vector."""
        return self.text_digests ^ self.vector_digests


def to_arrival(time: datetime) -> int:
    return (time - _EPOCH) // _MICROSECOND


def from_arrival(arrival: int) -> datetime:
    return _EPOCH + arrival * _MICROSECOND


def read_ledger(connection: Connection, tree: str, keys: np.ndarray | None = None) -> Ledger:
    """The tree's documents, or those of `keys` that exist, dropped ones too, in no order."""
    c = documents.c
    query = select(c.key, c.text_digest, c.vector_digest, c.arrival, ~LIVE, c.id)
    if keys is not None and len(keys) <= _LOOKUP_LIMIT:
        queries = [query.where(condition) for condition in among(c.key, keys)]
    else:
        queries = [query.where(c.tree == tree)]
    record = np.dtype([*((name, DIGEST) for name in "ktva"), ("d", bool), ("i", object)])
    chunks = [np.array(chunk, record) for chunk in _fetch_all(connection, queries)]
    chunks.append(np.empty(0, record))
    ledger = Ledger(*(np.concatenate([chunk[name] for chunk in chunks]) for name in "ktvadi"))
    return ledger if keys is None else ledger[contained(ledger.keys, keys)]


def read_texts(connection: Connection, keys: np.ndarray) -> list[str]:
    """In the order of `keys`. A document that is gone has "" for its text."""
    query = select(documents.c.key, documents.c.text)
    found: dict[int, str] = {}
    for chunk in _fetch_all(connection, map(query.where, among(documents.c.key, keys))):
        found.update(chunk)
    return [found.get(key, "") for key in keys.tolist()]


def _fetch_all(connection: Connection, queries: Iterable[Select]) -> Iterator[list[Any]]:
    for query in queries:
        yield from fetch(connection, query, _FETCH_ROWS)


def count_documents(connection: Connection, tree: str) -> int:
    query = select(func.count()).where(documents.c.tree == tree, LIVE)
    return connection.execute(query).scalar_one()


def insert_documents(
    connection: Connection,
    tree: str,
    ledger: Ledger,
    texts: Iterable[str],
    *,
    captured: bool = False,
) -> None:
    """Several times faster when the keys ascend."""
    columns = (ledger.keys, ledger.text_digests, ledger.vector_digests, ledger.arrivals, ledger.ids)
    copy_rows(
        connection,
        documents,
        {"tree": tree, "captured": captured},
        ("key", "text_digest", "vector_digest", "arrival", "id", "text"),
        zip(*(column.tolist() for column in columns), texts, strict=True),
    )
    note_change(connection, tree)


def delete_documents(connection: Connection, tree: str, keys: np.ndarray) -> None:
    for condition in among(documents.c.key, keys):
        connection.execute(delete(documents).where(condition))
    note_change(connection, tree)


def drop_documents(connection: Connection, tree: str, ledger: Ledger, now: datetime) -> int:
    """Drop these documents, but for any that have changed since the ledger was read."""
    stored = read_ledger(connection, tree, ledger.keys)
    same = contained(stored.keys ^ stored.contents, ledger.keys ^ ledger.contents)
    keys = stored.keys[same & ~stored.dropped]
    for condition in among(documents.c.key, keys):
        connection.execute(update(documents).where(condition).values(dropped_at=now))
    note_change(connection, tree)
    return len(keys)


def note_change(connection: Connection, tree: str) -> None:
    update_tree(connection, tree, documents_stamp=new_stamp())


def earlier_digests(connection: Connection, tree: str, keys: np.ndarray) -> set[tuple[int, int]]:
    """The key and the digest of each text that these documents had before."""
    c = earlier_texts.c
    queries = (select(c.key, c.text_digest).where(c.tree == tree, k) for k in among(c.key, keys))
    return {pair for chunk in _fetch_all(connection, queries) for pair in chunk}


def remember_texts(connection: Connection, tree: str, replaced: Ledger) -> None:
    pairs = set(zip(replaced.keys.tolist(), replaced.text_digests.tolist(), strict=True))
    new = pairs - earlier_digests(connection, tree, replaced.keys)
    copy_rows(connection, earlier_texts, {"tree": tree}, ("key", "text_digest"), new)


def erased_keys(connection: Connection, tree: str, *conditions: ColumnElement[bool]) -> np.ndarray:
    query = select(erasures.c.key).where(erasures.c.tree == tree, *conditions)
    return np.array([key for chunk in _fetch_all(connection, [query]) for (key,) in chunk], DIGEST)


def are_erased(connection: Connection, tree: str, keys: np.ndarray) -> np.ndarray:
    # A tree has few erasures, so reading them all beats looking up any but a few keys.
    conditions = among(erasures.c.key, keys) if len(keys) <= _FEW_KEYS else ()
    return contained(keys, erased_keys(connection, tree, *conditions))
