"""What became of each topic id."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from topictree.routing.tree.outline import Outline
from topictree.routing.tree.tree import Tree

ChangeKind = Literal["added", "split", "merged", "retired", "crept"]


@dataclass(frozen=True)
class Change:
    """One event in the life of `topic`. `successors` are where its documents now go.

    Only a split topic may live on, among its successors or as their parent.
    """

    kind: ChangeKind
    topic: str
    successors: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, "topic": self.topic, "successors": list(self.successors)}


@dataclass(frozen=True)
class Revision:
    """A tree, and how it came from the version before.

    `explicit` says that a person asked for new topics, so the gate does not apply.
    """

    tree: Tree
    lineage: tuple[Change, ...] = ()
    explicit: bool = False

    @classmethod
    def first(cls, tree: Tree) -> "Revision":
        return cls(tree, tuple(Change("added", topic) for topic in tree.outline.by_id), True)


def follow(topic: str, lineage: Iterable[Change], outline: Outline) -> tuple[str, ...]:
    """The topics of `outline` that an id stands for: itself if it lives, or else its successors."""
    successors: dict[str, list[str]] = {}
    for change in lineage:
        successors.setdefault(change.topic, []).extend(change.successors)
    reached = [topic]
    for current in reached:
        if current not in outline.by_id:
            reached.extend(h for h in successors.get(current, ()) if h not in reached)
    return tuple(current for current in reached if current in outline.by_id)


def levels_kept(
    before: Outline, after: Outline, old_leaves: np.ndarray, new_leaves: np.ndarray
) -> np.ndarray:
    """For each document, how many ids at the start of its old path also start its new one."""
    numbers = {topic: number for number, topic in enumerate(before.by_id)}

    def paths(outline: Outline, padding: int) -> np.ndarray:
        table = np.full((len(outline.leaves), before.depth), padding, np.int32)
        for row, leaf in zip(table, outline.leaves, strict=True):
            path = outline.paths[leaf.id][: before.depth]
            row[: len(path)] = [numbers.get(topic.id, padding) for topic in path]
        return table

    same = paths(before, -1)[old_leaves] == paths(after, -2)[new_leaves]
    return np.logical_and.accumulate(same, axis=1).sum(axis=1)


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


# A topic that takes this share of a leaf's documents is recorded as a successor.
HEIR_SHARE = 0.05


def succession(
    before: Outline,
    after: Outline,
    old_leaves: np.ndarray,
    new_leaves: np.ndarray,
    changes: Iterable[Change] = (),
) -> tuple[Change, ...]:
    """`changes`, with successors added from where each old leaf's documents went.

    Documents that pass between two leaves that both versions have make no lineage.
    """
    known = old_leaves >= 0
    width = len(after.leaves)
    pairs, counts = np.unique(
        old_leaves[known].astype(np.int64) * width + new_leaves[known], return_counts=True
    )
    sources, targets = np.divmod(pairs, width)
    notable = counts >= HEIR_SHARE * np.bincount(sources, counts)[sources]
    heirs: dict[str, list[str]] = {leaf.id: [] for leaf in before.leaves}
    for place in np.flatnonzero(notable)[np.argsort(-counts[notable], kind="stable")]:
        source, target = before.leaves[sources[place]].id, after.leaves[targets[place]].id
        if source not in after.by_id or target not in before.by_id or source == target:
            heirs[source].append(target)

    flows = [_outcome(leaf, went) for leaf, went in heirs.items() if went]
    told = tuple(changes)
    explained = {*after.by_id, *(change.topic for change in told)}
    for topic in before.topics:
        if before.children[topic.id] and topic.id not in explained:
            leaves = (before.leaves[number].id for number in before.spans[topic.id])
            went = _covering_topics(after, {heir for leaf in leaves for heir in heirs[leaf]})
            flows.append(_outcome(topic.id, went))
    return net_lineage(before, after, [*flows, *told])


def _outcome(topic: str, heirs: Sequence[str]) -> Change:
    if not heirs:
        return Change("retired", topic)
    return Change("split" if len(heirs) > 1 else "merged", topic, tuple(heirs))


def _covering_topics(outline: Outline, leaves: set[str]) -> tuple[str, ...]:
    """The fewest topics that hold just these leaves."""
    held = np.array([leaf.id in leaves for leaf in outline.leaves])
    whole = {topic.id for topic in outline.topics if held[outline.spans[topic.id]].all()}
    return tuple(t.id for t in outline.topics if t.id in whole and t.parent not in whole)
