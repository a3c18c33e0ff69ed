"""Putting a tree that was built elsewhere in the place of another: its lineage, and the gate."""

from collections.abc import Sequence, Set
from dataclasses import replace

import numpy as np

from topictree.routing.builder.filing import file_corpus
from topictree.routing.retraining.gate import gate, same_encoder
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.lineage import Change, Revision, net_lineage, succession
from topictree.routing.tree.tree import Tree
from topictree.routing.vectors.geometry import unit


def take_over(
    previous: Tree,
    taken: Set[str],
    imported: Tree,
    history: Sequence[Change],
    filed: tuple[Corpus, np.ndarray] | None,
    budget: float,
) -> tuple[Revision, tuple[str, ...]]:
    """The revision that leads from `previous`, and the gate's objections to it.

    `taken` are the ids that `previous` and its forerunners used, and `history` is the imported
    tree's own lineage. `filed` is the documents of `previous` with their leaves, if it has any.
    """
    before, after = previous.outline, imported.outline
    news = [c for c in history if c.topic not in after.by_id or not set(c.successors) <= taken]
    if same_encoder(previous, imported.pipeline, imported.centroids.space.width):
        corpus, leaves = filed or _stand_ins(previous)
        replayed = replace(imported, filing=file_corpus(imported, corpus))
        objections = gate(previous, Revision(replayed), corpus, leaves, budget=budget).reasons
        lineage = succession(before, after, leaves, replayed.filing.leaves, news)
    else:
        lineage = net_lineage(before, after, news)
        objections = ("It reads documents with another model, so the two cannot be compared.",)
    if previous.pipeline.model and not imported.pipeline.model:
        objections += ("It has no model, so text could no longer be routed.",)
    if lost := [t.id for t in before.topics if t.locked and t.id not in after.by_id]:
        objections += (f"It lacks {len(lost):,} of the locked topics, such as {lost[0]}.",)
    retired = {change.topic for change in history}.union(after.by_id)
    if own := [t.id for t in before.topics if t.labelled and t.id not in retired]:
        objections += (f"It lacks {len(own):,} of your own topics, such as {own[0]}.",)
    if missed := previous.curation.corrections.keys() - imported.curation.corrections.keys():
        objections += (f"It lacks {len(missed):,} of the corrections that were made here.",)
    unknown = [c for c in history if c.topic not in taken and c.topic not in after.by_id]
    return Revision(imported, (*unknown, *lineage)), objections


def against_shrinking(imported: Tree, rebuilt: Tree, leaves: np.ndarray) -> tuple[str, ...]:
    """The objection to the first rebuild of a tree that came without most of its documents: a
    topic with none here may only be missing from those given. `leaves` is -1 for a new document.
    """
    lost = imported.outline.by_id.keys() - rebuilt.outline.by_id.keys()
    if not lost or 2 * (leaves >= 0).sum() >= sum(leaf.size for leaf in imported.outline.leaves):
        return ()
    return (
        f"The tree came without its documents, and with only these it would lose {len(lost):,} of "
        "its topics. Add more of the documents that it was built from.",
    )


def _stand_ins(tree: Tree) -> tuple[Corpus, np.ndarray]:
    """For each centroid, the unit embedding that lies exactly on it, and its leaf."""
    space, points = tree.centroids.space, tree.centroids.points
    rows = np.flatnonzero(points.any(axis=1))
    directions = unit(points[rows] @ np.linalg.pinv(space.axes))
    along = directions @ space.centre
    steps = np.sqrt(np.maximum(along**2 + 1 - space.centre @ space.centre, 0)) - along
    vectors = (space.centre + steps[:, None] * directions).astype(np.float32)
    corpus = Corpus([""] * len(rows), vectors, lambda some: [""] * len(some))
    return corpus, tree.centroids.owners[rows]
