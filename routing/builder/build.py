"""From a corpus to a version."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from topictree.routing.builder.calibrate import calibrate
from topictree.routing.builder.dendrogram import link_topics
from topictree.routing.builder.draft import Draft, draft_topics
from topictree.routing.executor import IN_PROCESS, Executor
from topictree.routing.naming.names import name_topics
from topictree.routing.progress import Progress, silent
from topictree.routing.text.pipeline import Reading
from topictree.routing.tree.centroids import Filing
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.options import BuildOptions
from topictree.routing.tree.outline import Outline
from topictree.routing.tree.tree import Build, Taxonomy


def build(
    corpus: Corpus,
    options: BuildOptions,
    reading: Reading,
    *,
    taken: Collection[str] = frozenset(),
    progress: Progress = silent,
    executor: Executor = IN_PROCESS,
) -> Build:
    """Build afresh. No topic gets an id among `taken`."""
    draft = draft_topics(corpus, options, taken=taken, progress=progress, executor=executor)
    return finish(corpus, draft, options, reading, progress=progress, executor=executor)


def finish(
    corpus: Corpus,
    draft: Draft,
    options: BuildOptions,
    reading: Reading,
    *,
    known: Filing | None = None,
    progress: Progress = silent,
    executor: Executor = IN_PROCESS,
) -> Build:
    """File, calibrate, name and link. The draft's ids, nesting and scorer stand as they are."""
    scorer, embed = draft.scorer, corpus.embed_phrases
    filing = scorer.file(corpus.vectors, known, progress=progress, executor=executor)
    progress("calibrating")
    calibration = calibrate(corpus, scorer, filing.leaves, options.false_alarm_rate)
    progress("naming")
    outline = name_topics(
        sized(draft.outline, filing.leaves),
        corpus,
        filing,
        (lambda phrases: scorer.scores(embed(phrases))) if embed else None,
    )
    summarised = options.summarises(len(corpus))
    dendrogram = link_topics(
        corpus.vectors,
        corpus.hashes,
        filing,
        outline,
        options,
        summarised=summarised,
        progress=progress,
    )
    taxonomy = Taxonomy(outline, scorer, calibration, reading, options, summarised)
    return Build(taxonomy, filing, dendrogram)


def sized(outline: Outline, leaves: np.ndarray) -> Outline:
    """The outline with each topic's size counted from the documents' leaf numbers."""
    sizes = np.bincount(leaves, minlength=len(outline.leaves))
    return Outline(
        tuple(replace(t, size=int(sizes[outline.spans[t.id]].sum())) for t in outline.topics)
    )
