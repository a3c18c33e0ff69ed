"""What became of each topic id."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from routing.topics.outline import Outline
from routing.topics.taxonomy import Build

Kind = Literal["added", "split", "merged", "retired", "crept"]


@dataclass(frozen=True)
class Change:
    """One event in the life of `topic`. `successors` are where its documents now go.

    Only a split topic may live on, among its successors or as their parent.
    """

    kind: Kind
    topic: str
    successors: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, "topic": self.topic, "successors": list(self.successors)}


@dataclass(frozen=True)
class Revision:
    """A build, and how it came from the version before.

    `explicit` says that a person asked for the upheaval, so the gate does not apply.
    """

    build: Build
    lineage: tuple[Change, ...] = ()
    explicit: bool = False


def follow(topic: str, lineage: Iterable[Change], outline: Outline) -> tuple[str, ...]:
    """The topics of `outline` that an id stands for: itself if it lives, or else its heirs."""
    successors: dict[str, list[str]] = {}
    for change in lineage:
        successors.setdefault(change.topic, []).extend(change.successors)
    reached = [topic]
    for current in reached:
        if current not in outline.by_id:
            reached.extend(h for h in successors.get(current, ()) if h not in reached)
    return tuple(current for current in reached if current in outline.by_id)


def net_lineage(before: Outline, after: Outline, changes: Iterable[Change]) -> tuple[Change, ...]:
    """Reduce a run of changes to one for each topic that they left different.

    Ids that came and went in between are dropped, and successors lead through them.
    """
    changes = tuple(changes)
    by_topic: dict[str, list[Change]] = {}
    for change in changes:
        by_topic.setdefault(change.topic, []).append(change)

    lineage = []
    for topic in before.topics:
        events = by_topic.get(topic.id, [])
        named = (successor for event in events for successor in event.successors)
        heirs = tuple(dict.fromkeys(h for s in named for h in follow(s, changes, after)))
        if topic.id not in after.by_id:
            lineage.append(Change(events[-1].kind if events else "retired", topic.id, heirs))
        elif set(heirs) - {topic.id}:
            lineage.append(Change("split", topic.id, heirs))
    added = (Change("added", t.id) for t in after.topics if t.id not in before.by_id)
    return (*lineage, *added)
