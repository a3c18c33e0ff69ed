"""Divide the leaves that have grown, beneath their own ids.

The whole corpus is clustered as in a first build, and each cluster goes to the old leaf that held
most of it. A leaf that gets one cluster takes its centroid, which mends borders drawn from few
documents. A leaf that gets several becomes their parent.
"""

from collections.abc import Callable

import numpy as np

from topictree.routing.retraining.placement import group_newcomers
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.editor import Cell, Editor
from topictree.routing.tree.lineage import Change
from topictree.routing.tree.options import MAX_DEPTH
from topictree.routing.tree.outline import LEAST_LEAF_DOCUMENTS, READABLE_CHILDREN, Outline
from topictree.routing.tree.statistics import Assignment, Sample
from topictree.routing.vectors.geometry import group_sums, leaf_centroids, similarities, unit

# Clustering costs as much as a first build, so it waits until the leaves that take part have added
# this share to the corpus. A fresh build would then have about a tenth more leaves.
LEAST_GROWTH = 0.2
# All leaves take part if those that have grown by half of that share held this much of the corpus.
GENERAL = 0.7
# Otherwise only those that hold this many times what they did, so a busy subject disturbs no other.
LEAF_GROWTH = 1.5
# The whitening is learned again from this many times the documents. From fewer it would change
# little but the leaves of borderline documents.
SPACE_GROWTH = 2
# A part's centroid is averaged with its old leaf's, which weighs the share of documents that were
# filed already, up to this. It spares borderline documents a move, and costs little accuracy.
MOST_INERTIA = 0.6
# Borders are then adjusted, for so many rounds at most, until no more than this share of the filed
# documents cross them. That is a third of the gate's default budget.
MOST_MOVED = 0.05
ROUNDS = 20
# In a round, a document counts for this share of one of the centroid's own.
RATE = 0.25


def divide_grown(
    editor: Editor, corpus: Corpus, sample: Sample, before: Outline, draft: Callable[[], Editor]
) -> Sample:
    """`sample.known` are leaf numbers of `before`. Returns it in the space that the editor now has.

    `draft` clusters the corpus afresh, and is called only if the leaves have grown enough.
    """
    assignment = editor.assignment(sample)
    free = np.array([_may_divide(editor, cell.topic) for cell in editor.cells])
    then = free * np.array([cell.anchor.count for cell in editor.cells])
    now = free * np.array([stats.count for stats in assignment.stats])
    total = sum(cell.anchor.count for cell in editor.cells)
    general = then[now >= (1 + LEAST_GROWTH / 2) * then].sum() >= GENERAL * total
    growing = (now > 0) & (general | (now >= LEAF_GROWTH * then))
    if (now - then)[growing].sum() < max(LEAST_GROWTH * total, LEAST_LEAF_DOCUMENTS):
        return sample

    cells = _old_cells(editor, assignment, before, free)
    fresh = draft()
    in_fresh_space = sample.projected(corpus, fresh.space)
    clusters = fresh.assignment(in_fresh_space).cells
    curated = editor.pins or any(topic.locked for topic in editor.topics.values())
    if general and not curated and fresh.drafted_from >= SPACE_GROWTH * editor.drafted_from:
        # Each centroid shifts as the mean of its documents does, so that few change leaf.
        old, new = (_means(version, cells, len(free)) for version in (sample, in_fresh_space))
        shifted = unit(editor.centroids + new - old)
        editor.cells = [Cell.at(c.topic, at) for c, at in zip(editor.cells, shifted, strict=True)]
        sample, editor.space, editor.drafted_from = in_fresh_space, fresh.space, fresh.drafted_from

    owners, targets = _parts(editor, sample, cells, clusters, growing)
    centroids = _keeping_borders(editor.centroids, sample, cells, owners, targets, growing)
    leaves = {number: editor.cells[number].topic for number in np.flatnonzero(growing)}
    editor.cells = [cell for number, cell in enumerate(editor.cells) if not growing[number]]
    divided = [_divide(editor, leaf, centroids[owners == n]) for n, leaf in leaves.items()]
    editor.measure(sample)
    for parts in divided:
        if len(parts) > READABLE_CHILDREN:
            group_newcomers(editor, parts)
    return sample


def _may_divide(editor: Editor, leaf: str) -> bool:
    """Not what a person locked, merged or split, nor a label with no room beneath it."""
    no_room = editor.topics[leaf].labelled and len(editor.path(leaf)) == MAX_DEPTH
    return not (editor.frozen(leaf) or leaf in editor.shaped or no_room)


def _old_cells(
    editor: Editor, assignment: Assignment, before: Outline, free: np.ndarray
) -> np.ndarray:
    """Each document's cell: that of the leaf it was filed in, or else the nearest."""
    numbers = {cell.topic: n for n, cell in enumerate(editor.cells) if free[n]}
    filed = np.array([*(numbers.get(leaf.id, -1) for leaf in before.leaves), -1])
    cells = filed[assignment.sample.known]
    return np.where(cells >= 0, cells, assignment.cells)


def _means(sample: Sample, groups: np.ndarray, count: int) -> np.ndarray:
    return leaf_centroids(sample.points, groups, count, sample.weights)


def _parts(
    editor: Editor, sample: Sample, cells: np.ndarray, clusters: np.ndarray, growing: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The cell that each part comes from, and its centroid. A cell's largest part is first.

    A growing cell that leads no cluster keeps its own documents, as one part.
    """
    votes = np.zeros((len(growing), clusters.max() + 1))
    filed = sample.weights * (sample.known >= 0)
    # Filed documents have paths to keep, so they decide; new ones break ties.
    np.add.at(votes, (cells, clusters), filed + sample.weights / sample.documents)
    owners, taken = votes.argmax(axis=0), votes.max(axis=0)
    sizes = np.bincount(clusters, sample.weights)
    chosen = np.flatnonzero(growing[owners] & (sizes >= LEAST_LEAF_DOCUMENTS))
    chosen = chosen[np.argsort(-taken[chosen], kind="stable")]

    # A part that must go beside its leaf takes documents off their path. Over budget, it waits.
    deepest = np.array([len(editor.path(cell.topic)) == MAX_DEPTH for cell in editor.cells])
    firsts = chosen[np.unique(owners[chosen], return_index=True)[1]]
    beside = chosen[deepest[owners[chosen]] & ~np.isin(chosen, firsts)]
    beside = beside[np.argsort(taken[beside] / sizes[beside], kind="stable")]
    waiting = beside[np.cumsum(taken[beside]) > MOST_MOVED * filed.sum()]
    joined = np.arange(len(sizes))
    joined[waiting] = firsts[np.searchsorted(owners[firsts], owners[waiting])]
    chosen = chosen[~np.isin(chosen, waiting)]

    idle = np.setdiff1d(np.flatnonzero(growing), owners[chosen])
    targets = (
        _means(sample, joined[clusters], len(sizes))[chosen],
        _means(sample, cells, len(growing))[idle],
    )
    return np.concatenate([owners[chosen], idle]), np.concatenate(targets)


def _keeping_borders(
    old: np.ndarray,
    sample: Sample,
    cells: np.ndarray,
    owners: np.ndarray,
    targets: np.ndarray,
    growing: np.ndarray,
) -> np.ndarray:
    """The parts' centroids, adjusted by learning vector quantisation: a filed document that would
    leave its leaf pulls the leaf's nearest part towards it, and pushes the other leaf's away.
    """
    known, was = sample.only(sample.known >= 0), cells[sample.known >= 0]
    inertia = min(known.documents / sample.documents, MOST_INERTIA)
    parts = unit(inertia * old[owners] + (1 - inertia) * targets)
    centroids = np.concatenate([parts, old[~growing]])
    homes = np.concatenate([owners, np.flatnonzero(~growing)])
    sizes = np.bincount(Assignment.of(sample, centroids).cells, sample.weights, len(homes))
    rates = growing[homes] / np.maximum(sizes, LEAST_LEAF_DOCUMENTS)
    for _ in range(ROUNDS):
        went = Assignment.of(known, centroids).cells
        leaving = homes[went] != was
        if known.weights[leaving].sum() <= MOST_MOVED * known.documents:
            break
        points, weights = known.points[leaving], known.weights[leaving]
        own = np.where(homes == was[leaving, None], similarities(points, centroids), -2)
        pulls = group_sums(points, own.argmax(axis=1), len(homes), weights)
        pulls -= group_sums(points, went[leaving], len(homes), weights)
        centroids = unit(centroids + RATE * rates[:, None] * pulls)
    return centroids[: len(parts)]


def _divide(editor: Editor, leaf: str, centroids: np.ndarray) -> list[str]:
    """The new leaves. At the greatest depth they go beside the leaf, which keeps the first part."""
    deepest = len(editor.path(leaf)) == MAX_DEPTH
    if deepest or len(centroids) == 1:
        editor.cells.append(Cell.at(leaf, centroids[0]))
        return [editor.add_leaf(centroid, editor.topics[leaf].parent) for centroid in centroids[1:]]
    parts = editor.divide(leaf, centroids, leaf)
    editor.changes.append(Change("split", leaf, parts))
    return list(parts)
