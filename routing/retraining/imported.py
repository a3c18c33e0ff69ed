"""Putting a tree that was built elsewhere in the place of another: its lineage, and the gate."""

from collections.abc import Sequence, Set

import numpy as np

from topictree.routing.retraining.gate import gate
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.lineage import Change, Revision, net_lineage, succession
from topictree.routing.tree.tree import Tree
from topictree.routing.vectors.geometry import unit


def same_encoder(previous: Tree, imported: Tree) -> bool:
    """Whether one vector can go through both. A tree with no model is known only by its width."""
    before, after = previous.pipeline.model, imported.pipeline.model
    if before and after:
        return before.same_model(after)
    return previous.centroids.space.width == imported.centroids.space.width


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
    lineage = net_lineage(before, after, news)
    objections: tuple[str, ...]
    if same_encoder(previous, imported):
        corpus, leaves = filed or _stand_ins(previous)
        # Only the imported tree's own lineage excuses a change of id. Successors that are worked
        # out here would excuse any tree at all.
        objections = gate(
            previous, Revision(imported, lineage), corpus, leaves, budget=budget
        ).reasons
        landed = imported.centroids.file(corpus.vectors).leaves
        lineage = succession(before, after, leaves, landed, news)
    else:
        objections = ("It reads documents with another model, so the two cannot be compared.",)
    if previous.pipeline.model and not imported.pipeline.model:
        objections += ("It has no model, so text could no longer be routed.",)
    if lost := [t.id for t in before.topics if t.locked and t.id not in after.by_id]:
        objections += (f"It lacks {len(lost):,} of the locked topics, such as {lost[0]}.",)
    unknown = [c for c in history if c.topic not in taken and c.topic not in after.by_id]
    return Revision(imported, (*unknown, *lineage)), objections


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
