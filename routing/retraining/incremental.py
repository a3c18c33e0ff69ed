"""A plain rebuild: start from the active tree, and change it only where the data demand."""

import numpy as np

from topictree.routing.builder.duplicates import LEAST_COPIES, often_sent, strays
from topictree.routing.builder.micro_clusters import MicroClusters
from topictree.routing.retraining.counts import bind_counts
from topictree.routing.retraining.new_topics import discover
from topictree.routing.retraining.old_topics import (
    follow_documents,
    merge_converged,
    renew_crept_groups,
    renew_crept_leaves,
    retire_faded,
)
from topictree.routing.retraining.placement import home_for, relieve_crowding
from topictree.routing.retraining.scale import Scale
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.editor import Editor
from topictree.routing.tree.options import BuildOptions
from topictree.routing.tree.outline import LEAST_LEAF_DOCUMENTS
from topictree.routing.tree.statistics import Sample
from topictree.routing.vectors.geometry import similarities, take

# One search reads a bounded number of documents, so one that finds several subjects is repeated.
SEARCHES = 4


def evolve(
    editor: Editor,
    corpus: Corpus,
    previous_leaves: np.ndarray,
    sample: Sample,
    options: BuildOptions,
    *,
    binding: bool,
) -> None:
    before, levels = editor.outline, len(options.levels) if options.levels else None
    gutted = _gutted(editor, previous_leaves)
    editor.measure(sample.only(sample.known >= 0))
    scale = Scale.of(editor)
    for _ in range(SEARCHES):
        subjects = discover(editor, sample, scale)
        for centroid in subjects:
            editor.add_leaf(centroid, home_for(editor, centroid, levels=levels))
        editor.measure(sample)
        if len(subjects) < 2:
            break
    retire_faded(editor, sample, scale, gutted)
    follow_documents(editor, sample, scale)
    renew_crept_leaves(editor, scale)
    merge_converged(editor, sample, scale)
    if not options.sets_leaves:
        _add_often_sent(editor, corpus, sample)
    renew_crept_groups(editor)
    if binding:
        bind_counts(editor, sample, options)
    if levels is None:
        relieve_crowding(editor, before)
    editor.measure(sample)


def _gutted(editor: Editor, previous_leaves: np.ndarray) -> set[str]:
    """The leaves that erasure left with next to nothing. It also wiped their footprints, so they
    cannot be seen to fade.
    """
    leaves = editor.outline.leaves
    left = np.bincount(previous_leaves + 1, minlength=len(leaves) + 1)[1:]
    wiped = {cell.topic for cell in editor.cells if not cell.anchor.count}
    return {
        leaf.id
        for leaf, count in zip(leaves, left, strict=True)
        if leaf.id in wiped and count < min(LEAST_LEAF_DOCUMENTS, leaf.size / 2)
    }


def _add_often_sent(editor: Editor, corpus: Corpus, sample: Sample) -> None:
    """The search for subjects counts copies once, so it cannot see a text that floods a leaf."""
    hashes, copies = np.unique(corpus.hashes, return_counts=True)
    repeated = np.isin(corpus.hashes[sample.rows], hashes[copies >= LEAST_COPIES])
    suspects = sample.only(repeated | (sample.known < 0))
    summary = MicroClusters(
        rows=suspects.rows, vectors=take(corpus.vectors, suspects.rows), weights=suspects.weights
    )
    sent = often_sent(corpus, summary, corpus.texts(suspects.rows.tolist()))
    for point in strays(sent, suspects.points, editor.centroids):
        flooded = editor.cells[similarities(point[None], editor.centroids).argmax()]
        if not editor.frozen(flooded.topic):
            editor.add_leaf(point, None)
    editor.measure(sample)
