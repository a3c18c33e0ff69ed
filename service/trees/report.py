"""Stored documents counted by topic and by period or field, and what grew beyond chance."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, fields, replace
from functools import cache

from sqlalchemy import Connection

from topictree.routing.errors import InvalidInput
from topictree.routing.inputs import tidy
from topictree.routing.tree.outline import Outline
from topictree.service.documents.search import EVERYTHING, Filter, filed_entries, matching
from topictree.service.store.database import Database
from topictree.service.store.documents import count_documents, from_arrival
from topictree.service.store.filing_index import read_indexed
from topictree.service.store.tables import documents
from topictree.service.store.versions import read_outline, require_version
from topictree.service.trees.drift import FALSE_ALARM_CHANCE, chance_of_at_least, well_above

PERIODS = ("day", "week", "month")
# A period is compared with this many before it: a week of days, or half a year of months.
EARLIER_PERIODS = 7
# A field with more values than this is an id or free text, and no way to group documents.
MOST_VALUES = 1000

_DAY = 86_400_000_000


@dataclass(frozen=True)
class Count:
    """A topic's documents in one group, those of its subtopics included.

    `share` is of the group. `expected_share` is the topic's share of the periods just before, or of
    the field's other values, and None if there are none. It `grew` if it is well above that.
    """

    topic: str
    name: str
    group: str
    documents: int
    parent: str | None
    leaf: bool
    share: float
    expected_share: float | None
    grew: bool


@dataclass(frozen=True)
class Report:
    """`groups` gives each group's total, in order. `counts` leaves out the zeros. `uncounted`
    documents do not meet the filter, or came after the version was built. `undated` ones are
    counted in the period in which they were added.
    """

    tree: str
    version: int
    by: str
    groups: dict[str, int]
    counts: tuple[Count, ...]
    uncounted: int
    undated: int

    def table(self) -> Iterator[Sequence[object]]:
        yield [field.name for field in fields(Count)]
        yield from map(astuple, self.counts)


def report_topics(
    database: Database, tree: str, by: str = "month", wanted: Filter = EVERYTHING
) -> Report:
    """`by` is one of `PERIODS`, which are in UTC, or a field's name.

    The first periods are compared with those before them, though the filter leaves those out.
    """
    with read_indexed(database, tree) as (connection, _):
        version = require_version(connection, tree).number
        outline = read_outline(connection, tree, version)
        by_leaf, undated = _count_leaves(connection, tree, outline, by, wanted)
        groups = {group: by_leaf[group].total() for group in sorted(by_leaf)}
        if by in PERIODS and wanted.since and groups:
            before = replace(wanted, since=None, until=wanted.since)
            by_leaf = _count_leaves(connection, tree, outline, by, before)[0] | by_leaf
        stored = count_documents(connection, tree)
    if by not in PERIODS and list(groups) == [""]:
        raise InvalidInput(
            f"No document has a field {by[:64]!r}. Report by {', '.join(PERIODS)} or a kept column."
        )
    by_topic: dict[str, Counter[str]] = defaultdict(Counter)
    for group, leaves in by_leaf.items():
        for leaf, count in leaves.items():
            by_topic[group].update({t.id: count for t in outline.paths[outline.leaves[leaf].id]})
    totals = {group: by_leaf[group].total() for group in sorted(by_leaf)}
    compared = _compare(outline, totals, by_topic, in_time=by in PERIODS)
    counts = tuple(count for count in compared if count.group in groups)
    return Report(tree, version, by, groups, counts, stored - sum(groups.values()), undated)


def _count_leaves(
    connection: Connection, tree: str, outline: Outline, by: str, wanted: Filter
) -> tuple[dict[str, Counter[int]], int]:
    """By group and leaf; and how many are in a period without a date of their own."""
    period, conditions, name = cache(lambda day: _period(day, by)), wanted.conditions(), tidy(by)
    column = documents.c.time if by in PERIODS else documents.c.fields
    counts: dict[str, Counter[int]] = defaultdict(Counter)
    undated = 0
    for entries in filed_entries(connection, tree, outline, wanted):
        leaves = dict(zip(entries["key"].tolist(), entries["leaf"].tolist(), strict=True))
        found = matching(connection, entries["key"], conditions, column, documents.c.dated)
        for key, value, dated in found:
            group = (
                period(value // _DAY) if by in PERIODS else json.loads(value or "{}").get(name, "")
            )
            counts[group][leaves[key]] += 1
            undated += by in PERIODS and not dated
        if by not in PERIODS and len(counts) > MOST_VALUES:
            raise InvalidInput(
                f"The field {by!r} has over {MOST_VALUES:,} values, too many to group by."
            )
    return counts, undated


def _period(day: int, by: str) -> str:
    date = from_arrival(day * _DAY).date()
    year, week, _ = date.isocalendar()
    return {"day": f"{date}", "week": f"{year:04}-W{week:02}", "month": f"{date}"[:7]}[by]


def _compare(
    outline: Outline, totals: dict[str, int], counts: dict[str, Counter[str]], *, in_time: bool
) -> Iterator[Count]:
    """If nothing has changed, a topic's documents fall to a group and to what it is compared with
    in proportion to their totals. That is a binomial test, corrected for how many are made.
    """
    threshold = FALSE_ALARM_CHANCE / max(len(totals) * len(outline.topics), 1)
    groups = list(totals)
    overall, everything = sum(counts.values(), Counter[str]()), sum(totals.values())
    for place, (group, total) in enumerate(totals.items()):
        earlier = groups[max(place - EARLIER_PERIODS, 0) : place]
        others = sum(totals[each] for each in earlier) if in_time else everything - total
        for topic in outline.topics:
            if not (count := counts[group][topic.id]):
                continue
            elsewhere = (
                sum(counts[each][topic.id] for each in earlier)
                if in_time
                else overall[topic.id] - count
            )
            expected = elsewhere / others if others else None
            grew = (
                expected is not None
                and well_above(count / total, expected)
                and chance_of_at_least(count, elsewhere, total / (total + others)) < threshold
            )
            leaf = not outline.children[topic.id]
            yield Count(
                topic.id,
                topic.name,
                group,
                count,
                topic.parent,
                leaf,
                count / total,
                expected,
                grew,
            )
