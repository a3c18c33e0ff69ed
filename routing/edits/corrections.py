"""Apply a batch of corrections, gate the result, and measure what it did to accuracy."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from topictree.routing.builder.labels.examples import Said
from topictree.routing.builder.labels.topics import known_topics
from topictree.routing.edits.apply import apply_edit
from topictree.routing.edits.commands import Correct
from topictree.routing.errors import InvalidInput
from topictree.routing.progress import Progress, silent
from topictree.routing.retraining.gate import gate
from topictree.routing.router.walk import Walker
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.editor import Editor
from topictree.routing.tree.filing import Filing
from topictree.routing.tree.lineage import Revision
from topictree.routing.tree.outline import Topic
from topictree.routing.tree.tree import Tree
from topictree.routing.vectors.geometry import take


@dataclass(frozen=True)
class Correction:
    """`corrected` counts the documents, and `added` those of them that are new.

    Both accuracies are on the labels as they now stand, each judged by a scorer that was not
    fitted to it. `held_out` is how many went into the second. The first is None for a tree that
    had no labels.
    """

    corrected: int
    added: int
    topics_made: tuple[Topic, ...]
    accuracy_before: float | None
    accuracy_after: float | None
    held_out: int


@dataclass(frozen=True)
class Corrected:
    """`revision` is None if every document had that correction already. `objections` are the
    gate's reasons to hold it.
    """

    revision: Revision | None
    objections: tuple[str, ...]
    report: Correction


def apply_corrections(
    tree: Tree,
    edit: Correct,
    corpus: Corpus,
    earlier: Filing,
    *,
    added: int,
    place: Callable[[str], str],
    budget: float,
    taken: Collection[str] = frozenset(),
    progress: Progress = silent,
) -> Corrected:
    """`earlier` is where `tree` filed each row. `place` says where the user gave a document, to
    start a sentence.
    """
    previous_leaves = earlier.leaves
    rows = {document: row for row, document in enumerate(corpus.ids)}
    for document in (document for document in edit.documents if document not in rows):
        raise InvalidInput(f"{place(document)} has only markup or blanks, so nothing to label.")
    corrected = np.array([rows[document] for document in edit.documents])
    if _is_applied(tree, edit) and (previous_leaves[corrected] >= 0).all():
        check = tree.calibration.labels
        return Corrected(
            None, (), Correction(0, 0, (), check.accuracy, check.accuracy, check.held_out)
        )

    revision, _ = apply_edit(tree, edit, corpus, earlier=earlier, taken=taken, progress=progress)
    after, check = revision.tree, revision.tree.calibration.labels
    progress("checking the change")
    asked = np.isin(corpus.hashes, corpus.hashes[corrected])
    asked |= _gain_a_label(tree, after, previous_leaves)
    verdict = gate(tree, revision, corpus, previous_leaves, budget=budget, asked=asked)
    had = {topic.id for topic in tree.outline.topics if topic.labelled}
    made = tuple(t for t in after.outline.topics if t.labelled and t.id not in had)
    before = _accuracy_before(tree, after, corpus, previous_leaves)
    report = Correction(len(corrected), added, made, before, check.accuracy, check.held_out)
    return Corrected(revision, verdict.reasons, report)


def _is_applied(tree: Tree, edit: Correct) -> bool:
    topics = {(id_,): id_ for id_ in tree.outline.by_id} | known_topics(
        Editor.of(tree), edit.labels
    )
    return all(
        tree.curation.corrections.get(document, "") == topics.get(label)
        for document, label in zip(edit.documents, edit.labels, strict=True)
    )


def _gain_a_label(before: Tree, after: Tree, previous_leaves: np.ndarray) -> np.ndarray:
    """The rows that had no label, or only a coarse one, and now have one or a finer one."""
    old, new = (
        [tree.outline.labels[leaf.id] for leaf in tree.outline.leaves] for tree in (before, after)
    )
    moves = np.stack([previous_leaves, after.filing.leaves], axis=1)
    pairs, which = np.unique(moves, axis=0, return_inverse=True)
    gains = [len(old[a]) < len(new[b]) and old[a] == new[b][: len(old[a])] for a, b in pairs]
    return np.array(gains)[which]


def _accuracy_before(
    before: Tree, after: Tree, corpus: Corpus, previous_leaves: np.ndarray
) -> float | None:
    """The old version on the labels that the new one is cross-validated on.

    It answers for itself on those that it has not seen. Its own cross-validation stands for the
    rest, since it was fitted to them.
    """
    if not before.outline.guided or after.calibration.labels.accuracy is None:
        return None
    old, new = (_labels_by_row(tree, corpus) for tree in (before, after))
    seen = {(corpus.hashes[row], topic) for row, topic in old if previous_leaves[row] >= 0}
    labels = {corpus.hashes[row]: (row, topic) for row, topic in new}
    # Cross-validation cannot leave out a label's only document.
    names, counts = np.unique([topic for _, topic in labels.values()], return_counts=True)
    testable = set(names[counts > 1].tolist())
    labels = {hash_: label for hash_, label in labels.items() if label[1] in testable}
    unseen = [label for hash_, label in labels.items() if (hash_, label[1]) not in seen]
    accuracy = before.calibration.labels.accuracy
    known = 0 if accuracy is None else len(labels) - len(unseen)
    # That accuracy also counts the labels that have since been replaced. Those put right were
    # errors when held out, even if the fitted tree repeats them. Those given a new topic were not.
    changed = {corpus.hashes[row]: topic for row, topic in unseen if previous_leaves[row] >= 0}
    replaced = [(row, topic) for row, topic in old if corpus.hashes[row] in changed]
    refined = [it for it in replaced if changed[corpus.hashes[it[0]]] not in before.outline.by_id]
    right_then = (known + len(replaced)) * (accuracy or 0) - _count_right(before, corpus, refined)
    right = _count_right(before, corpus, unseen) + min(max(right_then, 0), known)
    return right / (known + len(unseen)) if known or unseen else None


def _labels_by_row(tree: Tree, corpus: Corpus) -> list[tuple[int, str]]:
    """Rows that the user has placed, each with its label's topic, or else its own."""
    editor = Editor.of(tree)
    said = Said.of(editor, corpus, known_topics(editor, corpus.labels))
    holders = {topic: tree.outline.label_holder(topic) or topic for topic in editor.topics}
    return list(zip(said.rows.tolist(), map(holders.__getitem__, said.topics), strict=True))


def _count_right(tree: Tree, corpus: Corpus, labels: Sequence[tuple[int, str]]) -> int:
    if not labels:
        return 0
    rows, topics = zip(*labels, strict=True)
    vectors, texts = take(corpus.vectors, np.array(rows)), corpus.texts(rows)
    leaves = Walker(tree).walk(vectors, texts, typicality=False).leaves.tolist()
    spans = tree.outline.spans
    return sum(leaf in spans.get(topic, ()) for leaf, topic in zip(leaves, topics, strict=True))
