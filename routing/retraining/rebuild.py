"""From a corpus and the active version to the next version."""

from collections.abc import Collection

import numpy as np

from topictree.routing.builder.build import finish
from topictree.routing.builder.draft import draft_topics
from topictree.routing.builder.filing import file_corpus
from topictree.routing.builder.scorer.fit import Refit
from topictree.routing.errors import InvalidInput
from topictree.routing.executor import IN_PROCESS, Executor
from topictree.routing.progress import Progress, silent
from topictree.routing.retraining.counts import meets_counts
from topictree.routing.retraining.gate import gate, same_encoder
from topictree.routing.retraining.imported import against_shrinking
from topictree.routing.retraining.incremental import evolve
from topictree.routing.retraining.recluster import curated, redraft
from topictree.routing.retraining.scale import Scale
from topictree.routing.text.pipeline import TextPipeline
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.editor import Editor
from topictree.routing.tree.filing import STATUSES, Filing
from topictree.routing.tree.lineage import Revision, succession
from topictree.routing.tree.options import COUNT_OPTIONS, BuildOptions
from topictree.routing.tree.statistics import Sample
from topictree.routing.tree.tree import Tree

# To change one of these options is to ask for other topics.
NEW_TOPICS = (*COUNT_OPTIONS, "linkage", "metric", "discover")


def rebuild_and_gate(
    corpus: Corpus,
    previous: Tree,
    earlier: Filing,
    options: BuildOptions,
    pipeline: TextPipeline,
    *,
    counts_given: bool,
    fresh: bool,
    re_encoded: bool,
    imported: bool,
    taken: Collection[str],
    budget: float,
    progress: Progress = silent,
    executor: Executor = IN_PROCESS,
) -> tuple[Revision | None, tuple[str, ...]]:
    """`rebuild`, with the reasons to hold its result until someone approves it.

    `earlier` is where `previous` filed each row. A new encoder has made its fits useless if
    `re_encoded`. `imported` says that `previous` came from a file and has not been rebuilt since.
    """
    revision = rebuild(
        corpus,
        previous,
        earlier.leaves,
        options,
        pipeline,
        counts_given=counts_given,
        fresh=fresh,
        earlier=None if re_encoded else earlier,
        taken=taken,
        progress=progress,
        executor=executor,
    )
    if revision is None:
        return None, ()
    objections: tuple[str, ...] = ()
    if not revision.explicit:
        progress("checking the change")
        objections = gate(previous, revision, corpus, earlier.leaves, budget=budget).reasons
    if imported:
        objections += against_shrinking(previous, revision.tree, earlier.leaves)
    return revision, objections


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
    explicit = (
        fresh
        or not same_encoder(previous, pipeline, corpus.vectors.shape[1])
        or any(getattr(options, name) != getattr(previous.options, name) for name in NEW_TOPICS)
    )
    same_settings = not explicit and (options, pipeline) == (previous.options, previous.pipeline)
    same = previous.baselines.corpus == corpus.fingerprint and bool((previous_leaves >= 0).all())
    same &= not corpus.taxonomy
    if same and same_settings and (not binding or meets_counts(previous.outline, options)):
        return None

    known = previous_leaves >= 0
    size = min(len(corpus), sum(leaf.size for leaf in previous.outline.leaves))
    readable = same_encoder(previous, pipeline, corpus.vectors.shape[1])
    if explicit and readable and 2 * known.sum() < size:
        # Ids are matched through shared documents. With few of those, as after an import, the new
        # ones count where the old tree routes them.
        filed = file_corpus(previous, corpus, progress=progress, executor=executor)
        in_scope = filed.statuses != STATUSES.index("out_of_scope")
        previous_leaves = np.where(~known & in_scope, filed.leaves, previous_leaves)

    def draft(chosen: BuildOptions = options) -> Editor:
        ids = {*taken, *previous.outline.by_id}
        return draft_topics(corpus, chosen, taken=ids, progress=progress, executor=executor)

    def afresh(kept: Collection[str] | None = None) -> Editor:
        old = Editor.of(previous, taken)
        if kept is not None:
            return redraft(corpus, previous_leaves, old, kept, BuildOptions(), draft)
        kept = curated(old, previous.options, options)
        return redraft(corpus, previous_leaves, old, kept, options, draft)

    progress("comparing")
    refit = Refit.AFRESH
    if explicit or options.exact != previous.options.exact:
        editor = afresh()
    else:
        editor = Editor.of(previous, taken)
        sample = Sample.of(corpus, previous_leaves, editor.space)
        if _from_another_encoder(editor, sample):
            editor = afresh(kept=previous.outline.by_id)
        else:
            # Labels share out a count among them, which takes a fresh clustering.
            binds = binding and not previous.outline.guided
            evolve(editor, corpus, previous_leaves, sample, options, draft, binding=binds)
            refit = Refit.AS_NEEDED
        if binding and not meets_counts(editor.outline, options):
            editor, refit = afresh(), Refit.AFRESH

    earlier = earlier if same_settings else None
    built = finish(
        editor,
        corpus,
        options,
        pipeline,
        previous=previous,
        refit=refit,
        filed=previous_leaves >= 0,
        earlier=earlier,
        progress=progress,
        executor=executor,
    )
    lineage = succession(
        previous.outline, editor.outline, previous_leaves, built.filing.leaves, editor.changes
    )
    return Revision(built, lineage, explicit)


def _from_another_encoder(editor: Editor, sample: Sample) -> bool:
    """Whether filed documents have come with supplied vectors that are far from every centroid."""
    fits = editor.assignment(sample).fits[sample.known >= 0]
    return len(fits) > 0 and bool(np.median(fits) < Scale.of(editor).fit / 2)
