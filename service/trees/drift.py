"""How recent traffic differs from the documents that the tree was built from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Literal, get_args

import numpy as np
from sqlalchemy import Connection

from topictree.routing.errors import InvalidInput
from topictree.routing.router.results import Status
from topictree.routing.tree.outline import Outline
from topictree.service.store.database import Database, database_now
from topictree.service.store.traffic import KEPT_DAYS, count_by_day, count_by_version
from topictree.service.store.versions import read_outline, read_settings, require_version
from topictree.service.versions.topics import successors_of

# The chance that a report on steady traffic names any topic at all.
FALSE_ALARM_CHANCE = 0.01
# With heavy traffic every difference is significant, so a topic's odds must also move this far.
LEAST_ODDS_RATIO = 1.5
# The out-of-scope threshold is itself an estimate, so its rate has to be exceeded this far.
OUT_OF_SCOPE_RATIO = 2
LEAST_OUT_OF_SCOPE_ALARM = 0.01

Trend = Literal["grew", "shrank", "steady"]


@dataclass(frozen=True)
class TopicDrift:
    """Shares are of the traffic that was in scope. A count is `estimated` if it includes part of
    the traffic of a topic that has been divided since, shared out by size.
    """

    id: str
    name: str
    parent: str | None
    count: int
    share: float
    expected_share: float
    change: Trend
    estimated: bool = False


@dataclass(frozen=True)
class DailyTraffic:
    day: date
    statuses: dict[str, int]


@dataclass(frozen=True)
class DriftReport:
    """`topics` has every topic of the active version. `grew` and `shrank` put the largest change
    first. The out-of-scope share leaves out documents that were empty or invalid.
    """

    tree: str
    version: int
    days: int
    since: date
    requests: int
    statuses: dict[str, int]
    out_of_scope_share: float
    expected_out_of_scope_share: float
    out_of_scope_high: bool
    grew: tuple[TopicDrift, ...]
    shrank: tuple[TopicDrift, ...]
    topics: tuple[TopicDrift, ...]
    daily: tuple[DailyTraffic, ...]


def drift_report(database: Database, tree: str, *, days: int = 7) -> DriftReport:
    """Over today and the days before it, in UTC."""
    if not 1 <= days <= KEPT_DAYS:
        raise InvalidInput(f"Traffic is kept for {KEPT_DAYS} days, so give 1 to {KEPT_DAYS}.")
    with database.read() as connection:
        active = require_version(connection, tree).number
        outline = read_outline(connection, tree, active)
        false_alarm_rate = read_settings(connection, tree, active)["options"]["false_alarm_rate"]
        since = database_now(connection).date() - timedelta(days=days - 1)
        daily = count_by_day(connection, tree, since)
        counted, expected = _count_leaves(connection, tree, since)

    successors = successors_of(database, tree, active)
    tallies = np.zeros((len(outline.leaves), 2))
    estimated: set[str] = set()
    for leaf in sorted(counted.keys() | expected.keys()):
        heirs = (leaf,) if leaf in outline.by_id else successors.get(leaf, ())
        numbers = sorted({number for heir in heirs for number in outline.spans[heir]})
        sizes = np.array([max(outline.leaves[number].size, 1) for number in numbers])
        tallies[numbers] += np.outer(sizes / sizes.sum(), (counted[leaf], expected[leaf]))
        if counted[leaf]:
            estimated |= _holding_part(outline, numbers)

    statuses = Counter(dict.fromkeys(get_args(Status), 0))
    for counts in daily.values():
        statuses.update(counts)
    in_scope, outside = statuses["routed"] + statuses["ambiguous"], statuses["out_of_scope"]
    topics = tuple(
        replace(topic, estimated=topic.id in estimated)
        for topic in compare_shares(outline, tallies, in_scope)
    )
    largest_first = sorted(topics, key=lambda topic: -abs(topic.share - topic.expected_share))
    return DriftReport(
        tree=tree,
        version=active,
        days=days,
        since=since,
        requests=statuses.total(),
        statuses=dict(statuses),
        out_of_scope_share=outside / max(in_scope + outside, 1),
        expected_out_of_scope_share=false_alarm_rate,
        out_of_scope_high=too_much_out_of_scope(outside, in_scope, false_alarm_rate),
        grew=tuple(topic for topic in largest_first if topic.change == "grew"),
        shrank=tuple(topic for topic in largest_first if topic.change == "shrank"),
        topics=topics,
        daily=tuple(DailyTraffic(day, counts) for day, counts in daily.items()),
    )


def compare_shares(outline: Outline, tallies: np.ndarray, total: int) -> tuple[TopicDrift, ...]:
    """`tallies` is (leaves, 2): how many of `total` documents each leaf got, and was expected to.

    The corpus is a sample just as the traffic is, so both counts are taken as noisy: if nothing has
    changed, a topic's documents fall to the two in proportion to their totals.
    """
    total = max(total, 1)
    built = sum(leaf.size for leaf in outline.leaves)
    traffic_part = total / (total + built)
    threshold = FALSE_ALARM_CHANCE / (2 * len(outline.topics))
    drifts = []
    for topic in outline.topics:
        count, expected = tallies[outline.spans[topic.id]].sum(axis=0).tolist()
        share, expected_share = count / total, expected / total
        size = expected_share * built
        change: Trend = "steady"
        chance = 1.0
        if well_above(share, expected_share):
            change, chance = "grew", chance_of_at_least(count, size, traffic_part)
        elif well_above(expected_share, share):
            change, chance = "shrank", chance_of_at_least(size, count, 1 - traffic_part)
        if chance >= threshold:
            change = "steady"
        drifts.append(
            TopicDrift(
                topic.id, topic.name, topic.parent, round(count), share, expected_share, change
            )
        )
    return tuple(drifts)


def too_much_out_of_scope(outside: int, in_scope: int, false_alarm_rate: float) -> bool:
    tolerated = max(OUT_OF_SCOPE_RATIO * false_alarm_rate, LEAST_OUT_OF_SCOPE_ALARM)
    return outside > 0 and chance_of_at_least(outside, in_scope, tolerated) < FALSE_ALARM_CHANCE


def _count_leaves(connection: Connection, tree: str, since: date) -> tuple[Counter, Counter]:
    """By leaf id, the documents that were routed there and the number that its size predicts.

    Traffic is set against the version that routed it, or a topic that was made last night would
    seem to have shrunk. A pruned version's traffic is counted, and is evidence of nothing.
    """
    counted: Counter = Counter()
    expected: Counter = Counter()
    for version, counts in count_by_version(connection, tree, since).items():
        counts.pop("", None)
        sizes = {leaf.id: leaf.size for leaf in read_outline(connection, tree, version).leaves}
        scale = sum(counts.values()) / max(sum(sizes.values()), 1)
        counted.update(counts)
        expected.update({leaf: size * scale for leaf, size in sizes.items()} or counts)
    return counted, expected


def _holding_part(outline: Outline, leaves: Sequence[int]) -> set[str]:
    """The topics that have some of these leaves under them, but not all."""
    held = Counter(t.id for number in leaves for t in outline.paths[outline.leaves[number].id])
    return {topic for topic, count in held.items() if count < len(leaves)}


def well_above(share: float, other: float) -> bool:
    return share * (1 - other) > LEAST_ODDS_RATIO * other * (1 - share)


def chance_of_at_least(hits: float, misses: float, rate: float) -> float:
    """The upper tail of the binomial distribution, for counts that need not be whole."""
    from scipy.special import betainc

    return float(betainc(hits, misses + 1, rate))
