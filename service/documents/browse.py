"""Reading a tree's documents: one, a page, or all that meet a filter."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from sqlalchemy import Connection, Row, select

from topictree.routing.digests import DIGEST, NO_VECTOR
from topictree.routing.errors import InvalidInput, NotFound
from topictree.routing.tree.filing import STATUSES
from topictree.routing.tree.labels import Label
from topictree.routing.tree.outline import Outline
from topictree.service.documents.search import (
    EVERYTHING,
    LATEST,
    Cursor,
    Filter,
    before,
    filed_entries,
    matching,
    newest_keys,
)
from topictree.service.records import TopicName
from topictree.service.store.database import Database
from topictree.service.store.digests import document_keys
from topictree.service.store.documents import decode_label, from_arrival, to_arrival
from topictree.service.store.filing_index import NO_STATUS, entries_of, read_indexed, read_parts
from topictree.service.store.search_index import update_search_index
from topictree.service.store.search_parts import as_entries
from topictree.service.store.tables import documents
from topictree.service.store.versions import Version, read_outline, read_settings, require_version

_PAGE = 1000
# Past this many names, a table gives the fields as JSON in one column.
_MOST_FIELD_COLUMNS = 200


@dataclass(frozen=True)
class Document:
    """`date` is the document's own. `path` runs down to the leaf in which the active version filed
    it, and is empty, with no `status`, if it was added or rewritten since. `label` is that of
    the version's correction, or else the stored one.
    """

    id: str
    text: str
    date: datetime | None
    fields: dict[str, str]
    label: Label
    status: str | None
    path: tuple[TopicName, ...]
    has_vector: bool
    captured: bool
    added_at: datetime
    dropped_at: datetime | None


def get_document(database: Database, tree: str, document_id: str) -> Document:
    key = int(document_keys(tree, [document_id])[0])
    with read_indexed(database, tree) as (connection, version):
        rows = connection.execute(select(documents).where(documents.c.key == key)).all()
        if not rows:
            raise NotFound(f"The tree {tree!r} has no document {document_id!r}.")
        outline, filed = _outline(connection, version), _look_up(connection, tree, rows)
        corrected = _corrections(connection, version)
    return _document(rows[0], outline, filed.get(key), corrected)


def list_documents(
    database: Database,
    tree: str,
    wanted: Filter = EVERYTHING,
    after: str | None = None,
    *,
    limit: int = 100,
    offset: int = 0,
) -> list[Document]:
    """Newest first, without the dropped ones. `after` is the `cursor_of` the last one seen, and
    reaches any depth as quickly as the first page, which `offset` does not.
    """
    if limit < 0 or offset < 0:
        raise InvalidInput("A page's limit and offset cannot be negative.")
    start, stop = _parse_cursor(after), offset + limit
    conditions = [*wanted.conditions(), before(start)]
    if wanted.trigrams:
        update_search_index(database, tree)
    with read_indexed(database, tree) as (connection, version):
        by_filing = wanted.topic is not None or wanted.status is not None
        outline = _outline(connection, require_version(connection, tree) if by_filing else version)
        batches = (
            filed_entries(connection, tree, outline, wanted, start, stop)
            if by_filing
            else newest_keys(connection, tree, wanted, start, stop)
        )
        keys: list[int] = []
        filed: _Filed = {}
        for batch in batches:
            found = matching(connection, batch["key"] if by_filing else batch, conditions)
            page = [row.key for row in found[offset : offset + limit - len(keys)]]
            keys, offset = keys + page, max(offset - len(found), 0)
            filed |= _by_key(entries_of(batch, np.array(page, DIGEST))) if by_filing else {}
            if len(keys) == limit:
                break
        rows = [
            row
            for first in range(0, len(keys), _PAGE)
            for row in matching(connection, np.array(keys[first : first + _PAGE]), (), *_COLUMNS)
        ]
        filed = filed if by_filing else _look_up(connection, tree, rows)
        corrected = _corrections(connection, version)
    return [_document(row, outline, filed.get(row.key), corrected) for row in rows]


def every_document(
    database: Database, tree: str, wanted: Filter = EVERYTHING
) -> Iterator[Document]:
    """A page at a time, each from a snapshot of its own, so that a slow reader holds none open."""
    after = None
    while page := list_documents(database, tree, wanted, after, limit=_PAGE):
        yield from page
        if len(page) < _PAGE:
            return
        after = cursor_of(tree, page[-1])


def documents_table(listing: Callable[[], Iterable[Document]]) -> Iterator[Sequence[object]]:
    """A header and rows. The documents are listed twice, first for the names of their fields."""
    names: set[str] = set()
    for document in listing():
        names.update(document.fields if len(names) <= _MOST_FIELD_COLUMNS else ())
    together = len(names) > _MOST_FIELD_COLUMNS
    columns = ["fields"] if together else sorted(names)
    own = ["id", "text", "date", "label", "status", "topic_id", "path"]
    yield [*own, *(f"fields.{name}" if name in own else name for name in columns)]
    for each in listing():
        fields = {"fields": json.dumps(each.fields)} if together else each.fields
        yield [
            *(each.id, each.text, each.date.isoformat() if each.date else ""),
            *(" > ".join(each.label), each.status or "", each.path[-1].id if each.path else ""),
            " > ".join(topic.name for topic in each.path),
            *(fields.get(name, "") for name in columns),
        ]


def cursor_of(tree: str, document: Document) -> str:
    time = to_arrival(document.date or document.added_at)
    return np.array([time, document_keys(tree, [document.id])[0]], DIGEST).tobytes().hex()


def _parse_cursor(cursor: str | None) -> Cursor:
    if cursor is None:
        return LATEST, LATEST
    try:
        time, key = np.frombuffer(bytes.fromhex(cursor), DIGEST).tolist()
    except ValueError:
        raise InvalidInput("That is not a cursor that a page of documents gave.") from None
    return time, key


_COLUMNS = [column for column in documents.c if column.name != "key"]
# A document's leaf number and status, by its key.
_Filed = dict[int, tuple[int, int]]


def _outline(connection: Connection, version: Version | None) -> Outline:
    return read_outline(connection, version.tree, version.number) if version else Outline(())


def _corrections(connection: Connection, version: Version | None) -> dict[str, str]:
    """The topic of each corrected document."""
    if version is None:
        return {}
    return read_settings(connection, version.tree, version.number)["notes"].get("corrections", {})


def _look_up(connection: Connection, tree: str, rows: Sequence[Row[Any]]) -> _Filed:
    """The rows are newest first."""
    wanted = as_entries([row.time for row in rows], [row.key for row in rows])
    filed: _Filed = {}
    for part in read_parts(connection, tree, -LATEST, LATEST, iter([wanted])):
        filed |= _by_key(part)
        if len(filed) == len(rows):
            break
    return filed


def _by_key(entries: np.ndarray) -> _Filed:
    return {key: (leaf, status) for key, leaf, status in entries.tolist()}


def _document(
    row: Row[Any], outline: Outline, filed: tuple[int, int] | None, corrected: dict[str, str]
) -> Document:
    path = outline.paths[outline.leaves[filed[0]].id] if filed else ()
    return Document(
        id=row.id,
        text=row.text,
        date=from_arrival(row.time) if row.dated else None,
        fields=json.loads(row.fields or "{}"),
        label=outline.labels.get(corrected.get(row.id, "")) or decode_label(row.label),
        status=STATUSES[filed[1]] if filed and filed[1] != NO_STATUS else None,
        path=tuple(TopicName(topic.id, topic.name) for topic in path),
        has_vector=row.vector_digest != NO_VECTOR,
        captured=row.captured,
        added_at=from_arrival(row.arrival),
        dropped_at=row.dropped_at,
    )
