"""Cluster the corpus afresh, keeping ids and what people made of the old tree."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from topictree.routing.builder.draft import draft_topics
from topictree.routing.builder.leaves import part_centroids
from topictree.routing.errors import Conflict
from topictree.routing.executor import Executor
from topictree.routing.progress import Progress
from topictree.routing.retraining.counts import bind_counts, meets_counts
from topictree.routing.retraining.match_ids import carry_ids, leaf_numbers
from topictree.routing.retraining.old_topics import LEAST_TELLING, is_deserted
from topictree.routing.retraining.placement import home_for, relieve_crowding
from topictree.routing.retraining.scale import Scale
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.editor import Cell, Editor, Pinned
from topictree.routing.tree.lineage import Change, follow, succession
from topictree.routing.tree.options import COUNT_OPTIONS, BuildOptions
from topictree.routing.tree.outline import MAX_DEPTH
from topictree.routing.tree.statistics import Sample
from topictree.routing.tree.tree import Tree
from topictree.routing.vectors.geometry import group_sums, take, unit

# (size, growth): a tree drafted from fewer documents than `size` is drafted again once the corpus
# is `growth` times as large. The smaller the first corpus, the more of its subjects it missed.
OUTGROWN = ((1_000, 5), (10_000, 30))


@dataclass(frozen=True)
class Redraft:
    """The options to draft with, and the old topics to keep whole."""

    options: BuildOptions
    kept: frozenset[str]
    binding: bool = True

    @classmethod
    def asked(cls, old: Editor, stored: BuildOptions, options: BuildOptions) -> "Redraft":
        """Locks always hold. Merges and splits hold unless a person now asks for another grain."""
        kept = {topic.id for topic in old.topics.values() if topic.locked}
        if all(getattr(stored, name) == getattr(options, name) for name in COUNT_OPTIONS):
            kept |= {topic for topic in old.shaped if not (options.levels and old.children(topic))}
        return cls(options, frozenset(kept))


def called_for(
    previous: Tree, evolved: Editor, sample: Sample, options: BuildOptions, *, binding: bool
) -> Redraft | None:
    """A plain rebuild drafts afresh only where the old tree says little about the corpus."""
    old = Editor.of(previous)
    assignment = old.assignment(sample)
    plan = replace(Redraft.asked(old, options, options), binding=binding)
    if binding and not meets_counts(evolved.outline, options):
        return plan
    known = sample.known >= 0
    if known.any() and (leaf_numbers(old, sample) == sample.known)[known].mean() < 0.5:
        # The documents are the same and their vectors are not: another encoder supplied them.
        return replace(plan, options=_feasible(options, sample, binding))

    foreign = ~known & (assignment.fits < Scale.of(old).floor)
    outgrown = any(
        old.drafted_from < size and sample.documents >= growth * old.drafted_from
        for size, growth in OUTGROWN
    )
    if sample.weights[foreign].sum() > sample.documents / 2 and foreign.sum() >= LEAST_TELLING:
        chosen = options if binding else replace(options, topics=None, levels=None)
        thriving = frozenset() if outgrown else _thriving(old, sample.only(~foreign))
        return replace(plan, options=chosen, kept=plan.kept | thriving)
    if outgrown:
        if meets_counts(evolved.outline, options):
            return plan
        # The count that a person chose stands for a grain, which the evolved tree still has.
        grain = min(len(evolved.outline.leaves), len(sample))
        return replace(plan, options=replace(options, topics=grain, levels=None))
    return None


def _feasible(options: BuildOptions, sample: Sample, binding: bool) -> BuildOptions:
    if binding or (options.leaf_count or 0) <= len(sample):
        return options
    return replace(options, topics=None, levels=None)


def _thriving(old: Editor, familiar: Sample) -> frozenset[str]:
    """The topics whose every leaf still has documents enough of the kind it had."""
    if not len(familiar):
        return frozenset()
    assignment, outline = old.assignment(familiar), old.outline
    alive = {
        cell.topic
        for number, cell in enumerate(old.cells)
        if assignment.stats[number].count >= min(LEAST_TELLING, max(cell.latest.count, 1))
        and not is_deserted(assignment, number, cell.latest)
    }
    leaves = np.array([leaf.id in alive for leaf in outline.leaves])
    return frozenset(topic for topic, span in outline.spans.items() if leaves[span].all())


def redraft(
    corpus: Corpus,
    previous_leaves: np.ndarray,
    old: Editor,
    plan: Redraft,
    *,
    progress: Progress,
    executor: Executor,
) -> Editor:
    options, before = plan.options, old.outline
    editor = draft_topics(corpus, options, taken=old.taken, progress=progress, executor=executor)
    progress("matching ids")
    drafted = editor.outline
    sample = Sample.of(corpus, previous_leaves, editor.space)
    editor.measure(sample)
    graft(editor, sample, old, plan.kept, len(options.levels) if options.levels else None)
    if plan.binding:
        bind_counts(editor, sample, options)
        if not meets_counts(editor.outline, options):
            locked = frozenset(topic for topic in plan.kept if old.topics[topic].locked)
            if locked == plan.kept:
                raise Conflict(
                    "The counts that were asked for cannot be met while the locked topics stay as"
                    " they are. Unlock them, or ask for other counts."
                )
            plan = replace(plan, kept=locked)
            return redraft(corpus, previous_leaves, old, plan, progress=progress, executor=executor)
    if not options.levels:
        relieve_crowding(editor, drafted)
    carry_ids(editor, sample, before)
    if not options.levels:
        keep_moves(editor, old)
    editor.measure(sample)
    filed = leaf_numbers(editor, sample)
    keep_pins(editor, corpus, old, succession(before, editor.outline, sample.known, filed))
    editor.born = {}
    return editor


# A leaf that gives up no more than this share of its documents keeps its centroid.
SLIGHT_LOSS = 0.1


def graft(
    editor: Editor, sample: Sample, old: Editor, roots: Collection[str], levels: int | None = None
) -> None:
    """Put old topics, with all under them, in place of the topics that now hold their documents.

    `sample.known` are leaf numbers of `old`. A leaf with no documents left keeps its centroid if
    the space is the same, and otherwise only its id and its name.
    """
    outline = old.outline
    roots = [
        t.id for t in outline.topics if t.id in roots and not set(old.path(t.parent)) & {*roots}
    ]
    if not roots:
        return
    kept = np.isin(sample.known, [number for root in roots for number in outline.spans[root]])
    _clear(editor, sample, kept, {topic for root in roots for topic in old.under(root)})
    for root in roots:
        cells = [
            cell
            for number in outline.spans[root]
            for cell in _cells(editor, sample.points[sample.known == number], old, number)
        ]
        direction = np.sum([cell.centroid for cell in cells], axis=0)
        parent = old.topics[root].parent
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
        ):
            continue
        editor.update(topic, parent=parent)
        editor.moved.add(topic)
    editor.tidy()


def keep_pins(editor: Editor, corpus: Corpus, old: Editor, lineage: tuple[Change, ...]) -> None:
    """Pin each document that is still in the corpus to the chief heir of its topic."""
    if not old.pins:
        return
    outline = editor.outline
    rows = {document: row for row, document in enumerate(corpus.ids) if document in old.pins}
    for document, row in rows.items():
        if heirs := follow(old.pins[document].topic, lineage, outline):
            point = editor.space.project(take(corpus.vectors, np.array([row])))[0]
            editor.pins[document] = Pinned(
                editor.nearest_leaf(point, editor.under(heirs[0])), point
            )
