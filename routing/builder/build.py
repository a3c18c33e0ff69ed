"""From a corpus to a tree."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

import numpy as np

from topictree.routing.builder.calibrate import calibrate
from topictree.routing.builder.dendrogram import link_topics
from topictree.routing.builder.draft import draft_topics
from topictree.routing.builder.filing import file_corpus
from topictree.routing.builder.naming import with_names
from topictree.routing.builder.pins import pin_corrections
from topictree.routing.builder.refiling import steadied, still_filed, still_in_scope
from topictree.routing.builder.scorer.fit import Refit, fit_scorer
from topictree.routing.builder.table import with_table
from topictree.routing.executor import IN_PROCESS, Executor
from topictree.routing.progress import Progress, silent
from topictree.routing.text.pipeline import TextPipeline
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.editor import Editor
from topictree.routing.tree.filing import Filing
from topictree.routing.tree.options import BuildOptions
from topictree.routing.tree.statistics import Sample
from topictree.routing.tree.tree import Tree


def build(
    corpus: Corpus,
    options: BuildOptions,
    pipeline: TextPipeline,
    *,
    taken: Collection[str] = frozenset(),
    progress: Progress = silent,
    executor: Executor = IN_PROCESS,
) -> Tree:
    """A first build. No topic gets an id among `taken`."""
    editor = draft_topics(corpus, options, taken=taken, progress=progress, executor=executor)
    return finish(editor, corpus, options, pipeline, progress=progress, executor=executor)


def finish(
    editor: Editor,
    corpus: Corpus,
    options: BuildOptions,
    pipeline: TextPipeline,
    *,
    previous: Tree | None = None,
    refit: Refit = Refit.AFRESH,
    filed: np.ndarray | None = None,
    earlier: Filing | None = None,
    progress: Progress = silent,
    executor: Executor = IN_PROCESS,
) -> Tree:
    """From the editor's topics and the corpus's labels: fit, calibrate, file, name and link.

    `filed` marks the rows that the `previous` tree had. `earlier` is where it filed each, with the
    leaf -1 for the others. It stands if the two trees file alike, as on most nights.
    """
    scorer, labels = fit_scorer(editor, corpus, options, previous, refit, filed, progress)
    progress("calibrating")
    calibration = replace(calibrate(corpus, editor, options.false_alarm_rate), labels=labels)
    if previous and refit in (Refit.NOTHING, Refit.AS_NEEDED):
        calibration = steadied(calibration, previous)
    tree = pin_corrections(
        editor, corpus, partial(editor.freeze, scorer, calibration, pipeline, options)
    )
    known = settled = None
    if previous and earlier and (known := still_filed(earlier, previous, tree, corpus)):
        settled = still_in_scope(known, previous.calibration, calibration)
    filing = file_corpus(tree, corpus, settled, progress=progress, executor=executor)
    known = known and known.without(known.statuses != filing.statuses)
    if not editor.is_measured:
        editor.measure(Sample.of(corpus, filing.leaves, editor.space))
        tree = editor.freeze(scorer, calibration, pipeline, options)
    tree = with_table(replace(tree, filing=filing), corpus, previous, known, progress)
    tree = with_names(tree, corpus, previous, progress)
    summarised = options.summarises(len(corpus))
    dendrogram = link_topics(
        corpus.vectors,
        corpus.hashes,
        filing,
        tree.outline,
        options,
        summarised=summarised,
        progress=progress,
    )
    fingerprint: str | None = corpus.fingerprint
    # An edit learns no labels, so a build must still find any that came with these documents.
    unlearned = refit in (Refit.NOTHING, Refit.NEW_CLASSES) and any(corpus.labels)
    if unlearned and previous and previous.baselines.corpus != fingerprint:
        fingerprint = None
    baselines = replace(tree.baselines, corpus=fingerprint, filed_by=tree.digest)
    return replace(
        tree,
        baselines=baselines,
        summarised=summarised,
        dendrogram=dendrogram,
    )
