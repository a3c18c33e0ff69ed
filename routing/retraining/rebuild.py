"""From a corpus and the active version to the next version."""

import hashlib
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from topictree.routing.builder.build import build
from topictree.routing.errors import InvalidInput
from topictree.routing.executor import IN_PROCESS, Executor
from topictree.routing.progress import Progress, silent
from topictree.routing.retraining.counts import meets_counts
from topictree.routing.retraining.incremental import evolve
from topictree.routing.retraining.memory import recall, remember, seal
from topictree.routing.retraining.recluster import Redraft, called_for, redraft
from topictree.routing.text.pipeline import Reading
from topictree.routing.tree.centroids import Filing
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.lineage import Change, Revision, succession
from topictree.routing.tree.options import BuildOptions
from topictree.routing.tree.statistics import Survey
from topictree.routing.tree.tree import Taxonomy


def first_build(
    corpus: Corpus,
    options: BuildOptions,
    reading: Reading,
    *,
    taken: Collection[str] = frozenset(),
    progress: Progress = silent,
    executor: Executor = IN_PROCESS,
) -> Revision:
    """The builder's tree, with the anchors that later rebuilds measure against."""
    built = build(corpus, options, reading, taken=taken, progress=progress, executor=executor)
    sketch = recall(built.taxonomy)
    sketch.drafted_from = len(corpus.distinct)
    sketch.measure(Survey.of(corpus, built.filing.leaves, sketch.space))
    notes = {"corpus": _fingerprint(corpus), "filed_by": built.taxonomy.scorer.digest}
    taxonomy = remember(sketch, replace(built.taxonomy, notes=notes))
    lineage = tuple(Change("added", topic) for topic in sketch.topics)
    return Revision(replace(built, taxonomy=taxonomy), lineage, explicit=True)


def rebuild(
    corpus: Corpus,
    previous: Taxonomy,
    previous_leaves: np.ndarray,
    options: BuildOptions | None = None,
    reading: Reading | None = None,
    *,
    fresh: bool = False,
    earlier: Filing | None = None,
    taken: Collection[str] = frozenset(),
    progress: Progress = silent,
    executor: Executor = IN_PROCESS,
) -> Revision | None:
    """The next version, or None if nothing has changed.

    `previous_leaves` gives each row's leaf number in `previous`, or -1 for a new document. Counts
    bind only if `options` are given or the build is `fresh`. No new topic gets an id in `taken`.
    `earlier` has the same leaves with their fits, and spares filing those documents again.
    """
    if not len(corpus):
        raise InvalidInput("The corpus holds no documents.")
    binding = options is not None or fresh
    options, reading = options or previous.options, reading or previous.reading
    afresh = fresh or not _continues(previous, options, reading, corpus)
    explicit = afresh or options != previous.options or reading != previous.reading
    fingerprint = _fingerprint(corpus)
    same = previous.notes.get("corpus") == fingerprint and (previous_leaves >= 0).all()
    if same and not explicit and (not binding or meets_counts(previous.outline, options)):
        return None

    progress("comparing")
    sketch = recall(previous, taken)
    plan = Redraft.asked(sketch, previous.options, options) if afresh else None
    if plan is None:
        survey = Survey.of(corpus, previous_leaves, sketch.space)
        evolve(sketch, corpus, previous_leaves, survey, options, binding=binding)
        plan = called_for(previous, sketch, survey, options, binding=binding)
    if plan is not None:
        old = recall(previous, taken)
        sketch = redraft(corpus, previous_leaves, old, plan, progress=progress, executor=executor)

    notes = {**previous.notes, "corpus": fingerprint}
    earlier = None if explicit else earlier
    built = seal(sketch, corpus, options, reading, notes, progress, executor, earlier)
    lineage = succession(
        previous.outline, sketch.outline, previous_leaves, built.filing.leaves, sketch.changes
    )
    return Revision(built, lineage, explicit)


def _continues(previous: Taxonomy, options: BuildOptions, reading: Reading, corpus: Corpus) -> bool:
    """Whether the old centroids can be kept: the same encoder, and topics chosen the same way."""
    before, now = previous.reading.model, reading.model
    stored = previous.options
    return (
        corpus.vectors.shape[1] == previous.scorer.space.width
        and (before is None or now is None or before.same_model(now))
        and stored == replace(options, model=stored.model, false_alarm_rate=stored.false_alarm_rate)
    )


def _fingerprint(corpus: Corpus) -> str:
    """Of the vectors, copies included, in any order."""
    return hashlib.sha256(np.sort(corpus.hashes).astype("<u8").tobytes()).hexdigest()[:32]
