"""Finding the documents that meet a filter, newest first, a batch at a time."""

import re
from calendar import monthrange
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, func, literal, select, tuple_

from topictree.routing.digests import DIGEST
from topictree.routing.errors import Conflict, InvalidInput, NotFound
from topictree.routing.inputs import tidy
from topictree.routing.tree.filing import STATUSES
from topictree.routing.tree.outline import Outline
from topictree.service.store.documents import LIVE, encode_fields, of_tree, to_arrival
from topictree.service.store.filing_index import NO_STATUS, read_parts
from topictree.service.store.search_index import candidates, trigrams_of
from topictree.service.store.tables import documents

# A document's time and key, by which documents are ordered.
Cursor = tuple[int, int]
LATEST = 2**63 - 1

_MOST_TERMS = 32
_LONGEST_TERM = 1000
# Batches double from the size of a page to this, so that a rare match is not sought page by page.
_LARGEST_BATCH = 2048
# For words too short for the search index: if this many of the newest documents do not fill a page,
# reading the table in its own order is quicker.
_MOST_TRIED = 16_384
# The time, in a form for which no database will use the index.
_UNINDEXED_TIME = documents.c.time + 0


@dataclass(frozen=True)
class Filter:
    """A document must meet every part.

    `topic` is an id, and covers the topics under it. `search` holds words that must all occur, in
    any case. `since` and `until` are ISO 8601 months, days or times, both included, and apply to a
    document's own date or else with when it was added. Each of `where` is `FIELD=VALUE`.
    """

    topic: str | None = None
    status: str | None = None
    search: str | None = None
    since: str | None = None
    until: str | None = None
    where: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.status not in (None, *STATUSES):
            raise InvalidInput(f"A stored document's status is one of {', '.join(STATUSES)}.")
        terms = [*(self.search or "").split(), *self.where]
        if len(terms) > _MOST_TERMS or max(map(len, terms), default=0) > _LONGEST_TERM:
            raise InvalidInput(
                f"A filter has at most {_MOST_TERMS} words and fields, "
                f"of {_LONGEST_TERM:,} characters each."
            )
        if not all("=" in condition for condition in self.where):
            raise InvalidInput("A condition on a field is written FIELD=VALUE, as in channel=chat.")

    @property
    def span(self) -> tuple[int, int]:
        """The earliest and the latest time that match."""
        since = _time(self.since, time.min) if self.since else -LATEST
        return since, _time(self.until, time.max) if self.until else LATEST

    def conditions(self) -> list[ColumnElement[bool]]:
        """On the documents table: all but the topic and the status."""
        c = documents.c
        conditions: list[ColumnElement[bool]] = [LIVE, _UNINDEXED_TIME.between(*self.span)]
        conditions += map(_has_word, self._words())
        # LIKE would ignore case on SQLite.
        return conditions + [func.replace(c.fields, p, "") != c.fields for p in self._pairs()]

    @property
    def trigrams(self) -> list[int]:
        """What to look up in the search index. A field's name would rule out little."""
        return trigrams_of([*self._words(), *(pair.rpartition('":')[2] for pair in self._pairs())])

    def _words(self) -> list[str]:
        return tidy(self.search or "").split()

    def _pairs(self) -> list[str]:
        """Each field and its value, as they are stored."""
        parts = (condition.partition("=") for condition in self.where)
        return [encode_fields({tidy(name): tidy(value)})[1:-1] for name, _, value in parts]


EVERYTHING = Filter()


def _time(given: str, time_of_day: time) -> int:
    try:
        if re.fullmatch(r"\d{4}-\d\d", given):
            last = monthrange(*map(int, given.split("-")))[1]
            given += f"-{last}" if time_of_day == time.max else "-01"
        if len(given) <= len("2026-01-31"):
            return to_arrival(datetime.combine(date.fromisoformat(given), time_of_day))
        return to_arrival(datetime.fromisoformat(given))
    except ValueError:
        raise InvalidInput(
            "Write a date as 2026-01, 2026-01-31 or 2026-01-31T09:00+01:00."
        ) from None


def _has_word(word: str) -> ColumnElement[bool]:
    if word.isascii():
        return documents.c.text.icontains(word, autoescape=True)
    # Neither database can be relied on to know the cases of other letters.
    cases = ("|".join(map(re.escape, {each, each.lower(), each.upper()})) for each in word)
    return documents.c.text.regexp_match("".join(f"(?:{case})" for case in cases))


def newest_keys(
    connection: Connection, tree: str, wanted: Filter, after: Cursor, size: int
) -> Iterator[np.ndarray]:
    """Keys that include those of the first `size` documents to meet the filter's conditions."""
    c = documents.c
    oldest, newest = wanted.span
    if trigrams := wanted.trigrams:
        found = candidates(connection, tree, trigrams, oldest, min(newest, after[0]))
        unseen = (run[(run["time"] < after[0]) | (run["key"] < after[1])] for run in found)
        yield from _in_batches((run["key"] for run in unseen), size)
        return
    query = select(c.time, c.key).where(c.tree == tree, c.time >= oldest)
    query = query.order_by(c.time.desc(), c.key.desc())
    after, tried = min(after, (newest, LATEST)), 0
    for batch in _batch_sizes(size):
        if tried >= _MOST_TRIED and (wanted.search or wanted.where):
            break
        if not (rows := connection.execute(query.where(before(after, c.time)).limit(batch)).all()):
            return
        after, tried = (rows[-1].time, rows[-1].key), tried + batch
        yield np.array([row.key for row in rows], DIGEST)
    rest = select(c.key).where(of_tree(tree), before(after), *wanted.conditions())
    rest = rest.order_by(_UNINDEXED_TIME.desc(), c.key.desc()).limit(size)
    keys = np.array(connection.scalars(rest).all(), DIGEST)
    yield from np.split(keys, range(_LARGEST_BATCH, len(keys), _LARGEST_BATCH))


def filed_entries(
    connection: Connection,
    tree: str,
    outline: Outline,
    wanted: Filter,
    after: Cursor = (LATEST, LATEST),
    size: int = _LARGEST_BATCH,
) -> Iterator[np.ndarray]:
    """Entries of the filing index that have the filter's topic and status, and may be in time."""
    if wanted.topic not in (None, *outline.spans):
        raise NotFound(f"The active version of the tree {tree!r} has no such topic.")
    leaves = outline.spans[wanted.topic] if wanted.topic else range(len(outline.leaves))
    span, trigrams = (wanted.span[0], min(wanted.span[1], after[0])), wanted.trigrams
    only = candidates(connection, tree, trigrams, *span) if trigrams else None

    def chosen(part: np.ndarray) -> np.ndarray:
        if len(seen := np.flatnonzero(part["key"] == after[1])):
            part = part[seen[0] + 1 :]
        part = part[(part["leaf"] >= leaves.start) & (part["leaf"] < leaves.stop)]
        if not wanted.status:
            return part
        if (part["status"] == NO_STATUS).any():
            raise Conflict("This version is too old to have statuses. The next one will.")
        return part[part["status"] == STATUSES.index(wanted.status)]

    yield from _in_batches(map(chosen, read_parts(connection, tree, *span, only)), size)


def _in_batches(runs: Iterable[np.ndarray], size: int) -> Iterator[np.ndarray]:
    sizes, waiting = _batch_sizes(size), None
    size = next(sizes)
    for run in runs:
        waiting = run if waiting is None else np.concatenate([waiting, run])
        while len(waiting) >= size:
            yield waiting[:size]
            waiting, size = waiting[size:], next(sizes)
    if waiting is not None and len(waiting):
        yield waiting


def matching(
    connection: Connection,
    keys: np.ndarray,
    conditions: Collection[ColumnElement[bool]],
    *columns: ColumnElement[Any],
) -> list[Any]:
    """The key and these columns of the documents of a batch that meet the conditions, in order."""
    c, wanted = documents.c, keys.tolist()
    query = select(c.key, *columns).where(c.key.in_(wanted), *conditions)
    found = {row[0]: row for row in connection.execute(query)}
    return [found[key] for key in wanted if key in found]


def before(cursor: Cursor, time: ColumnElement[int] = _UNINDEXED_TIME) -> ColumnElement[bool]:
    c = documents.c
    return tuple_(time, c.key) < tuple_(*(literal(number, c.time.type) for number in cursor))


def _batch_sizes(size: int) -> Iterator[int]:
    while True:
        yield (size := min(max(size, 1), _LARGEST_BATCH))
        size *= 2
