"""Cluster the corpus afresh, keeping ids and what people made of the old tree."""

from collections.abc import Callable, Collection

import numpy as np

from topictree.routing.builder.leaves import part_centroids
from topictree.routing.errors import Conflict
from topictree.routing.retraining.counts import bind_counts, meets_counts
from topictree.routing.retraining.match_ids import carry_ids, leaf_numbers
from topictree.routing.retraining.placement import home_for
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.editor import Cell, Editor, Pinned
from topictree.routing.tree.lineage import follow, succession
from topictree.routing.tree.options import COUNT_OPTIONS, MAX_DEPTH, BuildOptions
from topictree.routing.tree.statistics import Sample
from topictree.routing.vectors.geometry import group_sums, unit

# A leaf that gives up no more than this share of its documents keeps its centroid.
SLIGHT_LOSS = 0.1


def curated(old: Editor, stored: BuildOptions, options: BuildOptions) -> set[str]:
    """The topics to keep whole: locked ones, a label's subtopics that a person has placed, named or
    put a document in, and merged or split ones unless the counts change.
    """
    kept = {topic.id for topic in old.topics.values() if topic.locked}
    touched = {*old.moved, *old.corrections.values()}
    touched |= {topic.id for topic in old.topics.values() if topic.renamed}
    kept |= {t for t in touched if old.outline.label_holder(t) not in (None, t)}
    if all(getattr(stored, name) == getattr(options, name) for name in COUNT_OPTIONS):
        kept |= {topic for topic in old.shaped if not (options.levels and old.children(topic))}
    return kept


def redraft(
    corpus: Corpus,
    previous_leaves: np.ndarray,
    old: Editor,
    kept: Collection[str],
    options: BuildOptions,
    draft: Callable[[BuildOptions], Editor],
) -> Editor:
    """New topics from `draft`, with those of `old` that are `kept` put among them."""
    editor, before = draft(options), old.outline
    sample = Sample.of(corpus, previous_leaves, editor.space)
    editor.measure(sample)
    # The labels, not the clusters, say what the user's topics hold.
    discovered = {topic.id for topic in before.topics if not topic.labelled}
    carry_ids(editor, sample, before, only=discovered & old.fixed_paths() - set(kept))
    graft(editor, sample, old, kept, len(options.levels) if options.levels else None)
    bind_counts(editor, sample, options)
    if not meets_counts(editor.outline, options):
        locked = {topic for topic in kept if old.topics[topic].locked}
        if len(locked) == len(kept):
            raise Conflict(
                "The counts that were asked for cannot be met while the locked topics stay as"
                " they are. Unlock them, or ask for other counts."
            )
        return redraft(corpus, previous_leaves, old, locked, options, draft)
    carry_ids(editor, sample, before, only=discovered)
    if not options.levels:
        keep_moves(editor, old)
    editor.measure(sample)
    filed = leaf_numbers(editor, sample)
    lineage = succession(before, editor.outline, sample.known, filed)
    keep_labels(editor, old)
    for document, topic in old.corrections.items():
        if heirs := follow(topic, lineage, editor.outline):
            editor.corrections[document] = heirs[0]
    return editor


def graft(
    editor: Editor, sample: Sample, old: Editor, roots: Collection[str], levels: int | None = None
) -> None:
    """Put old topics, with all under them, in place of the topics that now hold their documents.

    `sample.known` are leaf numbers of `old`. A leaf with no documents left keeps its centroid if
    the space is the same, and otherwise only its id and its name. A locked or top-level topic gets
    its old path back. Any other goes to the group that it fits.
    """
    outline = old.outline
    roots = [
        t.id for t in outline.topics if t.id in roots and not set(old.path(t.parent)) & {*roots}
    ]
    if not roots:
        return
    kept = np.isin(sample.known, [number for root in roots for number in outline.spans[root]])
    _clear(editor, sample, kept, {topic for root in roots for topic in old.under(root)})
    fixed = old.fixed_paths()
    for root in roots:
        cells = [
            cell
            for number in outline.spans[root]
            for cell in _cells(editor, sample.points[sample.known == number], old, number)
        ]
        direction = np.sum([cell.centroid for cell in cells], axis=0)
        parent = old.topics[root].parent
        if root in fixed or outline.label_holder(root):
            _restore_path(editor, old, old.path(parent))
        elif parent is not None or levels:
            if parent not in editor.topics or any(cell.topic == parent for cell in editor.cells):
                parent = home_for(editor, direction, levels=levels) if editor.cells else None
            room = max(0, (levels or MAX_DEPTH) - old.height(root))
            parent = [None, *editor.path(parent)[:room]][-1]
        editor.topics |= {topic: old.topics[topic] for topic in old.under(root)}
        editor.update(root, parent=parent)
        editor.cells += cells
        editor.shaped |= old.shaped.intersection(old.under(root))
        editor.moved |= old.moved.intersection(old.under(root))
    for document, pin in editor.pins.items():
        leaf = editor.nearest_leaf(pin.point, editor.under(pin.topic))
        editor.pins[document] = Pinned(leaf, pin.point)
    editor.tidy()


def _restore_path(editor: Editor, old: Editor, path: list[str]) -> None:
    """Make these old topics a chain of groups again, keeping what the editor has under them."""
    for topic in path:
        editor.topics.setdefault(topic, old.topics[topic])
        editor.update(topic, parent=old.topics[topic].parent)
        if cells := [cell.centroid for cell in editor.cells if cell.topic == topic]:
            editor.divide(topic, np.stack(cells), topic)
    # A group that has gone down a level may have taken its leaves too deep.
    for topic in editor.under(path[0]) if path else ():
        if len(editor.path(topic)) == MAX_DEPTH and editor.children(topic):
            editor.dissolve(topic)


def _clear(editor: Editor, sample: Sample, kept: np.ndarray, arriving: set[str]) -> None:
    """Drop the leaves that mostly hold kept documents, and turn the others away from them."""
    assignment = editor.assignment(sample)
    count = len(editor.cells)
    others = sample.weights * ~kept
    sums = group_sums(sample.points, assignment.cells, count, others)
    left = np.bincount(assignment.cells, others, count)
    lost = np.bincount(assignment.cells, sample.weights * kept, count)
    cells, pinned = [], {pin.topic for pin in editor.pins.values()}
    for cell, total, stays, goes in zip(editor.cells, unit(sums), left, lost, strict=True):
        if cell.topic in arriving:
            continue
        if editor.frozen(cell.topic) or cell.topic in pinned or goes <= SLIGHT_LOSS * stays:
            cells.append(cell)
        elif goes < stays:
            cells.append(Cell.at(cell.topic, total))
    emptied = {cell.topic for cell in editor.cells} - {cell.topic for cell in cells}
    editor.cells = cells
    for topic in sorted(emptied):
        editor.remove(topic, "merged")
    for topic in sorted(arriving & editor.topics.keys()):
        editor.dissolve(topic)


def _cells(editor: Editor, points: np.ndarray, old: Editor, number: int) -> list[Cell]:
    leaf = old.outline.leaves[number].id
    cells = [cell for cell in old.cells if cell.topic == leaf]
    if np.array_equal(editor.space.axes, old.space.axes) and np.array_equal(
        editor.space.centre, old.space.centre
    ):
        return cells
    if not len(points):
        return [Cell.at(leaf, np.zeros(points.shape[1], np.float32))]
    return [Cell.at(leaf, part) for part in part_centroids(points, min(len(cells), len(points)))]


def keep_moves(editor: Editor, old: Editor) -> None:
    """Place again what a person placed, where the topic and its parent both kept their ids."""
    for topic in sorted(old.moved & editor.topics.keys()):
        parent = old.topics[topic].parent
        if parent is not None and not (parent in editor.topics and editor.children(parent)):
            continue
        path = editor.path(parent)
        if parent != editor.topics[topic].parent and (
            topic in path
            or len(path) + editor.height(topic) > MAX_DEPTH
            or editor.frozen(parent)
            or editor.frozen(editor.topics[topic].parent)
            or topic in editor.fixed_paths()
        ):
            continue
        editor.update(topic, parent=parent)
        editor.moved.add(topic)
    editor.tidy()


def keep_labels(editor: Editor, old: Editor) -> None:
    """Bring back the user's topics in their places. Fitting the scorer then fills them."""
    for topic in old.outline.topics:
        if topic.labelled and topic.id not in editor.topics:
            _restore_path(editor, old, old.path(topic.id))
        elif topic.labelled:
            editor.update(topic.id, labelled=True, renamed=True, labels=topic.labels)
