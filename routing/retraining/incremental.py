"""A plain rebuild: start from the active tree, and change it only where the data demand."""

import numpy as np

from topictree.routing.builder.duplicates import LEAST_COPIES, often_sent, strays
from topictree.routing.builder.micro_clusters import Summary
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
from topictree.routing.retraining.scale import Yardstick
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.editor import Sketch
from topictree.routing.tree.options import BuildOptions
from topictree.routing.tree.outline import LEAST_LEAF_DOCUMENTS
from topictree.routing.tree.statistics import Survey
from topictree.routing.vectors.geometry import similarities, take

# One search reads a bounded number of documents, so one that finds several subjects is repeated.
SEARCHES = 4


def evolve(
    sketch: Sketch,
    corpus: Corpus,
    previous_leaves: np.ndarray,
    survey: Survey,
    options: BuildOptions,
    *,
    binding: bool,
) -> None:
    before, levels = sketch.outline, len(options.levels) if options.levels else None
    gutted = _gutted(sketch, previous_leaves)
    sketch.measure(survey.only(survey.known >= 0))
    yardstick = Yardstick.of(sketch)
    for _ in range(SEARCHES):
        subjects = discover(sketch, survey, yardstick)
        for centroid in subjects:
            sketch.add_leaf(centroid, home_for(sketch, centroid, levels=levels))
        sketch.measure(survey)
        if len(subjects) < 2:
            break
    retire_faded(sketch, survey, yardstick, gutted)
    follow_documents(sketch, survey, yardstick)
    renew_crept_leaves(sketch, yardstick)
    merge_converged(sketch, survey, yardstick)
    if not options.sets_leaves:
        _add_often_sent(sketch, corpus, survey)
    renew_crept_groups(sketch)
    if binding:
        bind_counts(sketch, survey, options)
    if levels is None:
        relieve_crowding(sketch, before)
    sketch.measure(survey)


def _gutted(sketch: Sketch, previous_leaves: np.ndarray) -> set[str]:
    """The leaves that erasure left with next to nothing. It also wiped their footprints, so they
    cannot be seen to fade.
    """
    leaves = sketch.outline.leaves
    left = np.bincount(previous_leaves + 1, minlength=len(leaves) + 1)[1:]
    wiped = {cell.topic for cell in sketch.cells if not cell.anchor.count}
    return {
        leaf.id
        for leaf, count in zip(leaves, left, strict=True)
        if leaf.id in wiped and count < min(LEAST_LEAF_DOCUMENTS, leaf.size / 2)
    }


def _add_often_sent(sketch: Sketch, corpus: Corpus, survey: Survey) -> None:
    """The search for subjects counts copies once, so it cannot see a text that floods a leaf."""
    hashes, copies = np.unique(corpus.hashes, return_counts=True)
    repeated = np.isin(corpus.hashes[survey.rows], hashes[copies >= LEAST_COPIES])
    suspects = survey.only(repeated | (survey.known < 0))
    summary = Summary(
        rows=suspects.rows, vectors=take(corpus.vectors, suspects.rows), weights=suspects.weights
    )
    sent = often_sent(corpus, summary, corpus.texts(suspects.rows.tolist()))
    for point in strays(sent, suspects.points, sketch.centroids):
        flooded = sketch.cells[similarities(point[None], sketch.centroids).argmax()]
        if not sketch.frozen(flooded.topic):
            sketch.add_leaf(point, None)
    sketch.measure(survey)
