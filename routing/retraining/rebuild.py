"""From a corpus and the active version to the next version."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from topictree.routing.builder.build import finish
from topictree.routing.errors import InvalidInput
from topictree.routing.executor import IN_PROCESS, Executor
from topictree.routing.progress import Progress, silent
from topictree.routing.retraining.counts import meets_counts
from topictree.routing.retraining.incremental import evolve
from topictree.routing.retraining.recluster import Redraft, called_for, redraft
from topictree.routing.text.pipeline import TextPipeline
from topictree.routing.tree.centroids import Filing
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.editor import Editor
from topictree.routing.tree.lineage import Revision, succession
from topictree.routing.tree.options import BuildOptions
from topictree.routing.tree.statistics import Sample
from topictree.routing.tree.tree import Tree


def rebuild(
    corpus: Corpus,
    previous: Tree,
    previous_leaves: np.ndarray,
    options: BuildOptions | None = None,
    pipeline: TextPipeline | None = None,
    *,
    counts_given: bool = False,
    fresh: bool = False,
    earlier: Filing | None = None,
    taken: Collection[str] = frozenset(),
    progress: Progress = silent,
    executor: Executor = IN_PROCESS,
) -> Revision | None:
    """The next version, or None if nothing has changed.

    `previous_leaves` gives each row's leaf number in `previous`, or -1 for a new document. Counts
    bind only if `counts_given`, or if the build is `fresh`. No new topic gets an id in `taken`.
    `earlier` has the same leaves with their fits, and spares filing those documents again.
    """
    if not len(corpus):
        raise InvalidInput("The corpus holds no documents.")
    binding = counts_given or fresh
    options, pipeline = options or previous.options, pipeline or previous.pipeline
    afresh = fresh or not _continues(previous, options, pipeline, corpus)
    explicit = afresh or options != previous.options or pipeline != previous.pipeline
    same = previous.baselines.corpus == corpus.fingerprint and (previous_leaves >= 0).all()
    if same and not explicit and (not binding or meets_counts(previous.outline, options)):
        return None

    progress("comparing")
    editor = Editor.of(previous, taken)
    plan = Redraft.asked(editor, previous.options, options) if afresh else None
    if plan is None:
        sample = Sample.of(corpus, previous_leaves, editor.space)
        evolve(editor, corpus, previous_leaves, sample, options, binding=binding)
        plan = called_for(previous, editor, sample, options, binding=binding)
    if plan is not None:
        old = Editor.of(previous, taken)
        editor = redraft(corpus, previous_leaves, old, plan, progress=progress, executor=executor)

    earlier = None if explicit else earlier
    built = finish(
        editor,
        corpus,
        options,
        pipeline,
        previous=previous,
        earlier=earlier,
        progress=progress,
        executor=executor,
    )
    lineage = succession(
        previous.outline, editor.outline, previous_leaves, built.filing.leaves, editor.changes
    )
    return Revision(built, lineage, explicit)


def _continues(
    previous: Tree, options: BuildOptions, pipeline: TextPipeline, corpus: Corpus
) -> bool:
    """Whether the old centroids can be kept: the same encoder, and topics chosen the same way."""
    before, now = previous.pipeline.model, pipeline.model
    stored = previous.options
    return (
        corpus.vectors.shape[1] == previous.centroids.space.width
        and (before is None or now is None or before.same_model(now))
        and stored == replace(options, model=stored.model, false_alarm_rate=stored.false_alarm_rate)
    )
