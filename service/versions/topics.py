"""One topic: where it stands, what became of it, and documents that show what it is about."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from sqlalchemy import Connection

from topictree.routing.digests import positions
from topictree.routing.errors import NotFound
from topictree.routing.tree.lineage import Change, follow
from topictree.routing.tree.outline import Outline, Topic
from topictree.service.records import TopicName
from topictree.service.store.catalog import require_tree
from topictree.service.store.database import Database
from topictree.service.store.digests import NO_TEXT
from topictree.service.store.documents import read_ledger, read_texts
from topictree.service.store.history import ancestry, changes_along, read_lineage, taken_ids
from topictree.service.store.versions import (
    read_filing,
    read_outline,
    require_version,
    stored_versions,
)

# Candidates are looked up this many at a time, since some will be gone or be copies of others.
_CANDIDATES_AT_ONCE = 500

State = Literal["live", "retired", "withdrawn", "absent"]


@dataclass(frozen=True)
class LineageEvent:
    version: int
    kind: str
    topic: str
    successors: tuple[str, ...]


@dataclass(frozen=True)
class TopicView:
    """A topic that is not live has only its last known name, its `successors` and its `lineage`.

    A `withdrawn` one belongs to versions that were rolled back or never approved, and counts as
    `retired`. An `absent` one came after this version, on the way to the active or the held one.
    The successors of either are the topics that it came from. `made_in` is a version's number.
    """

    tree: str
    version: int
    id: str
    parent: str | None
    name: str
    keywords: tuple[str, ...]
    size: int
    locked: bool
    description: str
    labelled: bool
    retired: bool
    state: State
    made_in: int | None
    path: tuple[TopicName, ...]
    children: tuple[TopicName, ...]
    successors: tuple[TopicName, ...]
    lineage: tuple[LineageEvent, ...]


@dataclass(frozen=True)
class Example:
    id: str
    text: str


@dataclass(frozen=True)
class TopicExamples:
    """Typical documents fit their leaf best. Borderline ones came closest to another leaf."""

    typical: tuple[Example, ...]
    borderline: tuple[Example, ...]


def show_topic(
    database: Database, tree: str, topic_id: str, version: int | None = None
) -> TopicView:
    with database.read() as connection:
        number = require_version(connection, tree, version).number
        outline = read_outline(connection, tree, number)
        live = outline.by_id.get(topic_id)
        topic = live or _retired_topic(connection, tree, topic_id)
        events, changes = _history(connection, tree, number)
        state, made_in = _standing(connection, tree, number, topic_id)
    heirs = () if live else follow(topic_id, changes, outline)
    return TopicView(
        tree=tree,
        version=number,
        id=topic.id,
        parent=topic.parent,
        name=topic.name,
        keywords=topic.keywords,
        size=topic.size,
        locked=topic.locked,
        description=topic.description,
        labelled=topic.labelled,
        retired=live is None and state != "absent",
        state="live" if live else state,
        made_in=made_in,
        path=_names(outline.paths.get(topic_id, ())),
        children=_names(outline.children.get(topic_id, ())),
        successors=_names(outline.by_id[heir] for heir in heirs),
        lineage=tuple(event for event in events if topic_id in (event.topic, *event.successors)),
    )


def successors_of(
    database: Database, tree: str, version: int | None = None
) -> dict[str, tuple[str, ...]]:
    """For every id that the version lacks, the topics that stand for it there."""
    with database.read() as connection:
        number = require_version(connection, tree, version).number
        outline = read_outline(connection, tree, number)
        retired = taken_ids(connection, tree) - set(outline.by_id)
        _, changes = _history(connection, tree, number)
    changes = [change for change in changes if change.successors]
    succeeded = {change.topic for change in changes}
    return {t: follow(t, changes, outline) if t in succeeded else () for t in retired}


def _history(
    connection: Connection, tree: str, number: int
) -> tuple[list[LineageEvent], list[Change]]:
    """The events that led to a version, and the changes that lead any id to its topics."""
    history, chain = read_lineage(connection, tree), ancestry(connection, tree, number)
    events = [LineageEvent(n, c.kind, c.topic, c.successors) for n, c in history if n in chain]
    return events, changes_along(history, chain, {n for n, _ in history} - chain)


def _standing(
    connection: Connection, tree: str, number: int, topic_id: str
) -> tuple[State, int | None]:
    """Why the version would lack the id, and which version made it."""
    row = require_tree(connection, tree)
    history = read_lineage(connection, tree)
    makers = {n for n, change in history if (change.kind, change.topic) == ("added", topic_id)}
    if made := makers & ancestry(connection, tree, number):
        return "retired", min(made)
    for head in filter(None, (row.active_version, row.held_version)):
        if made := makers & ancestry(connection, tree, head):
            return "absent", min(made)
    return "withdrawn", min(makers, default=None)


def _retired_topic(connection: Connection, tree: str, topic_id: str) -> Topic:
    if topic_id not in taken_ids(connection, tree):
        raise NotFound(f"The tree {tree!r} has never had a topic {topic_id[:64]!r}.")
    for version in stored_versions(connection, tree):
        if topic := read_outline(connection, tree, version.number).by_id.get(topic_id):
            return Topic(topic_id, None, topic.name)
    return Topic(topic_id, None)


def _names(some: Iterable[Topic]) -> tuple[TopicName, ...]:
    return tuple(TopicName(topic.id, topic.name) for topic in some)


def topic_examples(
    database: Database, tree: str, topic_id: str, *, version: int | None = None, limit: int = 5
) -> TopicExamples:
    """Distinct documents that are still in the tree with the text that the version read."""
    with database.read() as connection:
        stored = require_version(connection, tree, version)
        span = _span(read_outline(connection, tree, stored.number), topic_id, stored.number)
        names = ("keys", "text_digests", "leaves", "fits", "margins")
        filing = read_filing(connection, stored, names)
        rows = np.flatnonzero((filing["leaves"] >= span.start) & (filing["leaves"] < span.stop))
        return TopicExamples(
            *(
                _first_stored(
                    connection, tree, filing, rows[np.argsort(rank, kind="stable")], limit
                )
                for rank in (-filing["fits"][rows], filing["margins"][rows])
            )
        )


def _span(outline: Outline, topic_id: str, number: int) -> range:
    if topic_id not in outline.spans:
        raise NotFound(f"Version {number} has no topic {topic_id[:64]!r}.")
    return outline.spans[topic_id]


def _first_stored(
    connection: Connection, tree: str, filing: dict[str, np.ndarray], rows: np.ndarray, limit: int
) -> tuple[Example, ...]:
    chosen: dict[int, tuple[int, str]] = {}
    for start in range(0, len(rows), _CANDIDATES_AT_ONCE):
        part = rows[start : start + _CANDIDATES_AT_ONCE]
        ledger = read_ledger(connection, tree, filing["keys"][part])
        for row, found in zip(part, positions(filing["keys"][part], ledger.keys), strict=True):
            digest = filing["text_digests"][row]
            if found >= 0 and not ledger.dropped[found] and ledger.text_digests[found] == digest:
                likeness = ledger.keys[found] if digest == NO_TEXT else digest
                chosen.setdefault(likeness, (ledger.keys[found], ledger.ids[found]))
        if len(chosen) >= limit:
            break
    firsts = list(chosen.values())[: max(limit, 0)]
    texts = read_texts(connection, np.array([key for key, _ in firsts], int))
    return tuple(Example(name, text) for (_, name), text in zip(firsts, texts, strict=True))
