"""A plain rebuild: start from the active tree, and change it only where the data demand."""

from collections.abc import Callable

import numpy as np

from topictree.routing.builder.duplicates import LEAST_COPIES, often_sent, strays
from topictree.routing.builder.micro_clusters import MicroClusters
from topictree.routing.retraining.counts import bind_counts
from topictree.routing.retraining.growth import divide_grown
from topictree.routing.retraining.new_topics import discover
from topictree.routing.retraining.old_topics import (
    follow_documents,
    merge_converged,
    renew_crept_leaves,
    retire_faded,
)
from topictree.routing.retraining.placement import group_newcomers, home_for
from topictree.routing.retraining.scale import Scale
from topictree.routing.retraining.unrelated import unrelated_clusters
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
    draft: Callable[[], Editor],
    *,
    binding: bool,
) -> None:
    """No topic gets another parent, unless `binding` says that the counts must be met.

    `draft` clusters the corpus as a first build would.
    """
    before = editor.outline
    left = np.bincount(previous_leaves + 1, minlength=len(before.leaves) + 1)[1:]
    # Erasure wipes the statistics of a leaf that it empties, which so cannot be seen to fade.
    wiped = {cell.topic for cell in editor.cells if not cell.anchor.count}
    erased, whole = set(), set()
    for leaf, count in zip(before.leaves, left, strict=True):
        if leaf.id in wiped and count < min(LEAST_LEAF_DOCUMENTS, leaf.size / 2):
            erased.add(leaf.id)
        elif count >= leaf.size > 0:
            whole.add(leaf.id)
    editor.measure(sample.only(sample.known >= 0))
    scale = Scale.of(editor)
    levels = len(options.levels) if binding and options.levels else None
    if options.discover:
        _add_new_subjects(editor, corpus, sample, scale, levels)
    retire_faded(editor, sample, scale, erased, whole)
    if options.discover and not options.sets_leaves:
        sample = divide_grown(editor, corpus, sample, before, draft)
    follow_documents(editor, sample, scale)
    renew_crept_leaves(editor, scale)
    merge_converged(editor, sample, scale)
    if options.discover and not options.sets_leaves:
        _add_often_sent(editor, corpus, sample)
    if binding:
        bind_counts(editor, sample, options)
    editor.measure(sample)


def _add_new_subjects(
    editor: Editor, corpus: Corpus, sample: Sample, scale: Scale, levels: int | None
) -> None:
    before, old = editor.outline, editor.copy()
    for _ in range(SEARCHES):
        subjects = discover(editor, sample, scale)
        for centroid in subjects:
            editor.add_leaf(centroid, home_for(old, centroid, levels=levels))
        editor.measure(sample)
        if len(subjects) < 2:
            break
    for centroid in unrelated_clusters(editor, corpus, sample, scale, before):
        editor.add_leaf(centroid, home_for(old, centroid, levels=levels) if levels else None)
    editor.measure(sample)
    if levels is None:
        group_newcomers(editor, [t for t in editor.children(None) if t not in before.by_id])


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
