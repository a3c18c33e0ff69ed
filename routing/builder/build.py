"""From a corpus to a tree."""

from collections.abc import Collection
from dataclasses import replace

from topictree.routing.builder.calibrate import calibrate
from topictree.routing.builder.dendrogram import link_topics
from topictree.routing.builder.draft import draft_topics
from topictree.routing.builder.filing import file_corpus
from topictree.routing.executor import IN_PROCESS, Executor
from topictree.routing.naming.names import name_topics
from topictree.routing.progress import Progress, silent
from topictree.routing.text.pipeline import TextPipeline
from topictree.routing.tree.centroids import Filing
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.editor import Editor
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
    tree = finish(editor, corpus, options, pipeline, progress=progress, executor=executor)
    editor = Editor.of(tree)
    editor.measure(Sample.of(corpus, tree.filing.leaves, editor.space))
    return editor.applied_to(tree)


def finish(
    editor: Editor,
    corpus: Corpus,
    options: BuildOptions,
    pipeline: TextPipeline,
    *,
    previous: Tree | None = None,
    earlier: Filing | None = None,
    progress: Progress = silent,
    executor: Executor = IN_PROCESS,
) -> Tree:
    """File, calibrate, name and link. The editor's ids, nesting and centroids stand as they are.

    `earlier` is where the `previous` tree filed each row, with the leaf -1 for those that it
    lacks. It stands if no centroid has moved since, as on most nights.
    """
    centroids, curation, baselines = editor.freeze()
    progress("calibrating")
    calibration = calibrate(corpus, centroids, options.false_alarm_rate)
    baselines = replace(baselines, corpus=corpus.fingerprint, filed_by=centroids.digest)
    tree = Tree(editor.outline, centroids, calibration, pipeline, options, curation, baselines)
    known = earlier if previous and previous.baselines.filed_by == centroids.digest else None
    filing = file_corpus(tree, corpus, known, progress=progress, executor=executor)
    progress("naming")
    embed = corpus.embed_phrases
    outline = name_topics(
        editor.outline.sized(filing.leaves),
        corpus,
        filing,
        (lambda phrases: centroids.scores(embed(phrases))) if embed else None,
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
    return replace(
        tree, outline=outline, summarised=summarised, filing=filing, dendrogram=dendrogram
    )
