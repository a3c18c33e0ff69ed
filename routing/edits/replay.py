"""Apply edits to a build that was running or held when they were made."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from topictree.routing.builder.build import finish
from topictree.routing.edits.commands import (
    Correct,
    Create,
    Edit,
    Lock,
    Merge,
    Move,
    Pin,
    Rename,
    Split,
)
from topictree.routing.edits.operations import correct, refit_after, require, reshape, split_leaf
from topictree.routing.errors import Conflict, TopicTreeError
from topictree.routing.progress import Progress, silent
from topictree.routing.retraining.match_ids import leaf_numbers
from topictree.routing.retraining.recluster import graft, keep_labels
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.editor import Editor
from topictree.routing.tree.lineage import Revision, follow, succession
from topictree.routing.tree.outline import Outline
from topictree.routing.tree.statistics import Sample
from topictree.routing.tree.tree import Tree
from topictree.routing.vectors.geometry import leaf_centroids


def replay_edits(
    revision: Revision,
    edits: Sequence[Edit],
    corpus: Corpus,
    edited: Tree,
    edited_leaves: np.ndarray,
    *,
    taken: Collection[str] = frozenset(),
    progress: Progress = silent,
) -> tuple[Revision, list[tuple[Edit, str]]]:
    """`edited` is the version that already has the edits, and `edited_leaves` its leaf number for
    each row of `corpus`, or -1. The lineage that comes back leads from it. The edits that had
    nothing left to act on come back too, each with the reason.
    """
    tree = revision.tree
    editor = Editor.of(tree, {*taken, *edited.outline.by_id})
    editor.changes = list(revision.lineage)
    sample = Sample.of(corpus, edited_leaves, editor.space)
    old, skipped = Editor.of(edited), []
    for edit in edits:
        try:
            if isinstance(edit, Split):
                _split_as_before(editor, sample, edit, edited.outline)
            elif isinstance(edit, Correct):
                _correct_as_before(editor, edit, corpus, old)
            elif not isinstance(edit, Lock):
                reshape(editor, _aimed(edit, editor, edited.outline), corpus)
            elif edit.topic in editor.topics:
                # Locks are set last, so that they stand in the way of no edit.
                editor.update(edit.topic, locked=False)
        except TopicTreeError as error:
            skipped.append((edit, str(error)))
    locked = {edit.topic for edit in edits if isinstance(edit, Lock)}
    graft(editor, sample, old, {t for t in locked if t in old.topics and old.topics[t].locked})
    added = {change.topic for change in revision.lineage if change.kind == "added"}
    for topic in sorted(editor.topics.keys() - old.topics.keys() - added):
        # An edit retired this id, which stays retired even if the topic is still called for here.
        editor.renew(topic, "retired")
    editor.measure(sample)

    built = finish(
        editor,
        corpus,
        tree.options,
        tree.pipeline,
        previous=tree,
        refit=refit_after(edits),
        progress=progress,
    )
    news = [
        change
        for change in editor.changes
        if change.topic not in editor.topics or not old.topics.keys() >= set(change.successors)
    ]
    lineage = succession(edited.outline, editor.outline, edited_leaves, built.filing.leaves, news)
    return Revision(built, lineage, revision.explicit), skipped


def _aimed(edit: Edit, editor: Editor, edited: Outline) -> Edit:
    """The edit, with each id that the build retired replaced by its main successor."""

    def heir(topic: str) -> str:
        return (*follow(topic, editor.changes, editor.outline), topic)[0]

    match edit:
        case Rename() if heir(edit.topic) in edited.by_id:
            # A topic that took in a retired one keeps its own name.
            return edit
        case Rename() | Pin():
            return replace(edit, topic=heir(edit.topic))
        case Create():
            return replace(edit, parent=edit.parent and heir(edit.parent))
        case Move():
            return Move(heir(edit.topic), edit.parent and heir(edit.parent))
        case Merge():
            return Merge(
                tuple(t for t in map(heir, edit.topics) if t in editor.topics), heir(edit.into)
            )
    return edit


def _correct_as_before(editor: Editor, edit: Correct, corpus: Corpus, edited: Editor) -> None:
    """The topics that the corrections made come along with their ids."""
    keep_labels(editor, edited)
    topics = {}
    for document in set(edit.documents).intersection(corpus.ids, edited.corrections):
        if heirs := follow(edited.corrections[document], editor.changes, editor.outline):
            topics[document] = heirs[0]
    correct(editor, corpus, topics)


def _split_as_before(editor: Editor, sample: Sample, edit: Split, edited: Outline) -> None:
    """Make the parts from the documents that they hold in the edited version.

    Documents in none of them stand for a part that has since been merged elsewhere.
    """
    leaf = (*follow(edit.topic, editor.changes, editor.outline), edit.topic)[0]
    require(editor, [leaf], unlocked=True)
    part_of_leaf = np.full(len(edited.leaves), -1)
    gone = [place for place, part in enumerate(edit.ids) if part not in edited.by_id]
    if gone:
        part_of_leaf[:] = gone[0]
    for place, part in enumerate(edit.ids):
        part_of_leaf[edited.spans.get(part, range(0))] = place
    here = (leaf_numbers(editor, sample) == editor.outline.spans[leaf].start) & (sample.known >= 0)
    here &= part_of_leaf[sample.known] >= 0
    places, groups = np.unique(part_of_leaf[sample.known[here]], return_inverse=True)
    if len(places) < 2 or editor.children(leaf):
        raise Conflict(f"The parts of {edit.topic} are no longer to be found in one leaf.")
    centroids = leaf_centroids(sample.points[here], groups, len(places))
    for part in split_leaf(editor, leaf, centroids, [edit.ids[place] for place in places]):
        if part in edited.by_id:
            was = edited.by_id[part]
            editor.update(part, name=was.name, description=was.description, shown=was.shown)
