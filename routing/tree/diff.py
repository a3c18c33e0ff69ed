"""What differs between two versions' topics."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from topictree.routing.tree.lineage import Change, follow
from topictree.routing.tree.outline import Outline, Topic

# A leaf is listed as resized if it grew or shrank by this share, and by this many documents.
NOTABLE_SHARE = 0.2
NOTABLE_DOCUMENTS = 5

Value = str | int | bool | None


@dataclass(frozen=True)
class TopicDiff:
    """`before` and `after` are the name, parent, lock or size, as the list that holds it says."""

    id: str
    name: str
    before: Value
    after: Value
    successors: tuple[str, ...] = ()


@dataclass(frozen=True)
class Diff:
    """`split` topics live on, but gave documents to new ones. `kept` counts the ids in both."""

    added: tuple[TopicDiff, ...]
    removed: tuple[TopicDiff, ...]
    split: tuple[TopicDiff, ...]
    renamed: tuple[TopicDiff, ...]
    moved: tuple[TopicDiff, ...]
    resized: tuple[TopicDiff, ...]
    locked: tuple[TopicDiff, ...]
    kept: int


def diff(before: Outline, after: Outline, lineage: Iterable[Change] = ()) -> Diff:
    """`lineage` holds the changes of every version between the two."""
    lineage = tuple(lineage)
    kept = [(before.by_id[t.id], t) for t in after.topics if t.id in before.by_id]
    offspring: dict[str, dict[str, None]] = {}
    for change in lineage:
        heirs = (heir for named in change.successors for heir in follow(named, lineage, after))
        for heir in heirs:
            if heir not in before.by_id:
                offspring.setdefault(change.topic, {})[heir] = None

    def changed(value: Callable[[Topic], Value]) -> tuple[TopicDiff, ...]:
        return tuple(
            TopicDiff(new.id, new.name, value(old), value(new))
            for old, new in kept
            if value(old) != value(new)
        )

    return Diff(
        added=tuple(
            TopicDiff(t.id, t.name, None, t.size) for t in after.topics if t.id not in before.by_id
        ),
        removed=tuple(
            TopicDiff(t.id, t.name, t.size, None, follow(t.id, lineage, after))
            for t in before.topics
            if t.id not in after.by_id
        ),
        split=tuple(
            TopicDiff(new.id, new.name, old.size, new.size, tuple(offspring[new.id]))
            for old, new in kept
            if new.id in offspring
        ),
        renamed=changed(lambda topic: topic.name),
        moved=changed(lambda topic: topic.parent),
        resized=tuple(
            TopicDiff(new.id, new.name, old.size, new.size)
            for old, new in kept
            if not after.children[new.id]
            and abs(new.size - old.size) >= max(NOTABLE_DOCUMENTS, NOTABLE_SHARE * old.size)
        ),
        locked=changed(lambda topic: topic.locked),
        kept=len(kept),
    )
