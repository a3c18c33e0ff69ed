"""The lineage of a rebuild, read from where the old leaves' documents went."""

from collections.abc import Iterable, Sequence

import numpy as np

from routing.retraining.lineage import Change, net_lineage
from routing.topics.outline import Outline

# A topic that takes this share of a leaf's documents is recorded as a successor.
HEIR_SHARE = 0.05


def succession(
    before: Outline,
    after: Outline,
    old_leaves: np.ndarray,
    new_leaves: np.ndarray,
    changes: Iterable[Change] = (),
) -> tuple[Change, ...]:
    """`changes`, completed by the documents that have a leaf number in both outlines.

    Documents that pass between two leaves that both live on make no lineage: the gate counts them.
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

    flows = [_parted(leaf, went) for leaf, went in heirs.items() if went]
    told = tuple(changes)
    explained = {*after.by_id, *(change.topic for change in told)}
    for topic in before.topics:
        if before.children[topic.id] and topic.id not in explained:
            leaves = (before.leaves[number].id for number in before.spans[topic.id])
            went = _roofs(after, {heir for leaf in leaves for heir in heirs[leaf]})
            flows.append(_parted(topic.id, went))
    return net_lineage(before, after, [*flows, *told])


def _parted(topic: str, heirs: Sequence[str]) -> Change:
    if not heirs:
        return Change("retired", topic)
    return Change("split" if len(heirs) > 1 else "merged", topic, tuple(heirs))


def _roofs(outline: Outline, leaves: set[str]) -> tuple[str, ...]:
    """The fewest topics that hold just these leaves."""
    held = np.array([leaf.id in leaves for leaf in outline.leaves])
    whole = {topic.id for topic in outline.topics if held[outline.spans[topic.id]].all()}
    return tuple(t.id for t in outline.topics if t.id in whole and t.parent not in whole)
