"""The documents table, read and written by the array."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any

import numpy as np
from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    and_,
    delete,
    func,
    insert,
    literal,
    select,
    update,
)

from topictree.routing.digests import DIGEST
from topictree.routing.errors import Conflict, InvalidInput
from topictree.routing.tree.labels import Label
from topictree.service.store.bulk import among, copy_rows, fetch
from topictree.service.store.catalog import find_tree, new_stamp, update_tree
from topictree.service.store.database import database_now
from topictree.service.store.digests import contained, digest_text
from topictree.service.store.search_parts import add_part, as_entries, unindex
from topictree.service.store.tables import (
    documents,
    earlier_texts,
    erasures,
    filing_index,
)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)

# Past this many keys, reading the whole tree is quicker than looking each one up.
_LOOKUP_LIMIT = 50_000
_FEW_KEYS = 100
_FETCH_ROWS = 2048
_LARGE_IMPORT = 20_000

LIVE = documents.c.dropped_at.is_(None)
NO_DATE = np.iinfo(DIGEST).min
NO_FIELDS = 0

# A label's names hold no control character.
_BETWEEN_NAMES = "\x1f"


class Overtaken(Conflict):
    """What a piece of work started from changed before it could publish."""


@dataclass(frozen=True)
class Ledger:
    """All that is known of some documents but their texts, fields and vectors, by column.

    Arrivals and dates are microseconds since 1970. Labels are as `encode_label` gives them.
    """

    keys: np.ndarray
    text_digests: np.ndarray
    vector_digests: np.ndarray
    arrivals: np.ndarray
    dropped: np.ndarray
    ids: np.ndarray
    labels: np.ndarray
    dates: np.ndarray
    field_digests: np.ndarray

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

    @property
    def label_digests(self) -> np.ndarray:
        """0 for a document with no label."""
        digest = cache(lambda label: digest_text(label) if label else 0)
        return np.fromiter(map(digest, self.labels), DIGEST, len(self))

    @property
    def times(self) -> np.ndarray:
        """Each document's own date, or else its arrival."""
        return np.where(self.dates == NO_DATE, self.arrivals, self.dates)


def encode_label(label: Label) -> str:
    return _BETWEEN_NAMES.join(label)


def decode_label(label: str) -> Label:
    return tuple(label.split(_BETWEEN_NAMES)) if label else ()


def decode_labels(labels: Iterable[str]) -> list[Label]:
    return list(map(cache(decode_label), labels))


def encode_fields(fields: Mapping[str, str]) -> str:
    """JSON with each field at the start of a line, where a plain substring search finds it."""
    pairs = (f"\n{_quoted(name)}:{_quoted(value)}" for name, value in sorted(fields.items()))
    return "{" + ",".join(pairs) + "}" if fields else ""


_quoted = json.JSONEncoder(ensure_ascii=False).encode


def as_utc(time: datetime) -> datetime:
    """A time that names no zone is taken to be in UTC."""
    try:
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except OverflowError:
        raise InvalidInput("A date must lie between the years 1 and 9999.") from None


def to_arrival(time: datetime) -> int:
    return (as_utc(time) - _EPOCH) // _MICROSECOND


def from_arrival(arrival: int) -> datetime:
    return _EPOCH + arrival * _MICROSECOND


def next_arrival(connection: Connection, tree: str) -> int:
    """Now, unless the clock has been put back: later documents must never seem older."""
    row, now = find_tree(connection, tree), to_arrival(database_now(connection))
    return max(now, row.last_arrival + 1) if row and row.last_arrival else now


def of_tree(tree: str) -> ColumnElement[bool]:
    """For reading a whole tree. Naming both values of `captured` makes SQLite take the index that
    goes straight to the dropped and follows the table's order. The other is three times as slow.
    """
    return and_(documents.c.tree == tree, documents.c.captured.in_([False, True]))


def read_ledger(connection: Connection, tree: str, keys: np.ndarray | None = None) -> Ledger:
    """The tree's documents, or those of `keys` that exist, dropped ones too, in no order."""
    c = documents.c
    query = select(c.key, c.text_digest, c.vector_digest, c.arrival, ~LIVE, c.id, c.label)
    query = query.add_columns(c.time, c.fields_digest, c.dated)
    if keys is not None and len(keys) <= _LOOKUP_LIMIT:
        queries = [query.where(condition) for condition in among(c.key, keys)]
    else:
        queries = [query.where(of_tree(tree))]
    *columns, dated = read_columns(connection, queries, "i8,i8,i8,i8,?,O,O,i8,i8,?")
    ledger = Ledger(*columns)
    ledger.dates[~dated] = NO_DATE
    return ledger if keys is None else ledger[contained(ledger.keys, keys)]


def read_columns(connection: Connection, queries: Iterable[Select], types: str) -> list[np.ndarray]:
    """The rows of all the queries, as an array for each column. `types` is a NumPy record's."""
    chunks = [np.array(chunk, types) for chunk in _fetch_all(connection, queries)]
    chunks.append(np.empty(0, types))
    names = np.dtype(types).names or ()
    return [np.concatenate([chunk[name] for chunk in chunks]) for name in names]


def read_texts(
    connection: Connection, keys: np.ndarray, column: ColumnElement[str] = documents.c.text
) -> list[str]:
    """In the order of `keys`. A document that is gone has "" for its text."""
    query = select(documents.c.key, column)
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


def count_labels(connection: Connection, tree: str) -> Counter[str]:
    c = documents.c
    query = select(c.label, func.count()).where(of_tree(tree), LIVE, c.label != "")
    return Counter({row[0]: row[1] for row in connection.execute(query.group_by(c.label))})


@contextmanager
def indexes_put_off(connection: Connection, arriving: int) -> Iterator[None]:
    """Round an import that at least doubles the table. SQLite sorts an index afresh in less time
    than it places each row, and its readers keep their snapshot meanwhile. PostgreSQL's would wait.
    """
    is_large = connection.dialect.name == "sqlite" and arriving >= _LARGE_IMPORT
    further = select(documents.c.key).limit(1).offset(arriving)
    indexes = documents.indexes if is_large and connection.scalar(further) is None else ()
    for index in indexes:
        index.drop(connection)
    yield
    for index in indexes:
        index.create(connection)


def insert_documents(
    connection: Connection,
    tree: str,
    ledger: Ledger,
    texts: Iterable[str],
    fields: np.ndarray,
    *,
    captured: bool = False,
) -> None:
    """Several times faster when the keys ascend."""
    columns = {
        "key": ledger.keys,
        "text_digest": ledger.text_digests,
        "vector_digest": ledger.vector_digests,
        "arrival": ledger.arrivals,
        "id": ledger.ids,
        "time": ledger.times,
    }
    details = {
        "dated": ledger.dates != NO_DATE,
        "fields_digest": ledger.field_digests,
        "label": ledger.labels,
        "fields": fields,
    }
    # Leaving a blank column to its default is quicker than sending it.
    columns |= {name: column for name, column in details.items() if any(column.tolist())}
    copy_rows(
        connection,
        documents,
        {"tree": tree, "captured": captured},
        (*columns, "text"),
        zip(*(column.tolist() for column in columns.values()), texts, strict=True),
    )
    add_part(connection, tree, as_entries(ledger.times, ledger.keys))
    last = max(int(ledger.arrivals.max()), next_arrival(connection, tree) - 1)
    update_tree(connection, tree, documents_stamp=new_stamp(), last_arrival=last)


def delete_documents(connection: Connection, tree: str, keys: np.ndarray) -> None:
    for condition in among(documents.c.key, keys):
        connection.execute(delete(documents).where(condition))
    unindex(connection, tree, keys)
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


def set_aside_texts(connection: Connection, tree: str, keys: np.ndarray, replaced: int) -> None:
    """Copy documents that are about to be replaced to where they can be restored from."""
    c, earlier = documents.c, earlier_texts.c
    names = [column.name for column in earlier if column is not earlier.replaced]
    copies = select(*c[tuple(names)], literal(replaced, earlier.replaced.type))
    now = select(c.text_digest).where(c.key == earlier.key).scalar_subquery()
    for condition in among(earlier.key, keys):
        again = earlier.tree == tree, condition, earlier.text_digest == now
        connection.execute(delete(earlier_texts).where(*again))
    for condition in among(c.key, keys):
        copy = insert(earlier_texts).from_select([*names, "replaced"], copies.where(condition))
        connection.execute(copy)


def drop_filing_index(connection: Connection, tree: str) -> None:
    """For when stored documents get other texts or dates."""
    connection.execute(delete(filing_index).where(filing_index.c.tree == tree))


def erased_keys(connection: Connection, tree: str, *conditions: ColumnElement[bool]) -> np.ndarray:
    query = select(erasures.c.key).where(erasures.c.tree == tree, *conditions)
    return np.array([key for chunk in _fetch_all(connection, [query]) for (key,) in chunk], DIGEST)


def are_erased(connection: Connection, tree: str, keys: np.ndarray) -> np.ndarray:
    # A tree has few erasures, so reading them all beats looking up any but a few keys.
    conditions = among(erasures.c.key, keys) if len(keys) <= _FEW_KEYS else ()
    return contained(keys, erased_keys(connection, tree, *conditions))


def check_unerased(connection: Connection, tree: str, keys: np.ndarray) -> None:
    if are_erased(connection, tree, keys).any():
        raise Overtaken(f"Documents of the tree {tree!r} were erased meanwhile. Try again.")
