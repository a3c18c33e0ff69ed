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
from topictree.routing.retraining.memory import recall, sketch_of_draft
from topictree.routing.retraining.old_topics import LEAST_TELLING, is_deserted
from topictree.routing.retraining.placement import home_for, relieve_crowding
from topictree.routing.retraining.scale import Yardstick
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.editor import Cell, Pinned, Sketch
from topictree.routing.tree.lineage import Change, follow, succession
from topictree.routing.tree.options import COUNT_OPTIONS, BuildOptions
from topictree.routing.tree.outline import MAX_DEPTH
from topictree.routing.tree.statistics import Survey
from topictree.routing.tree.tree import Taxonomy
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
    def asked(cls, old: Sketch, stored: BuildOptions, options: BuildOptions) -> "Redraft":
        """Locks always hold. Merges and splits hold unless a person now asks for another grain."""
        kept = {topic.id for topic in old.topics.values() if topic.locked}
        if all(getattr(stored, name) == getattr(options, name) for name in COUNT_OPTIONS):
            kept |= {topic for topic in old.shaped if not (options.levels and old.children(topic))}
        return cls(options, frozenset(kept))


def called_for(
    previous: Taxonomy, evolved: Sketch, survey: Survey, options: BuildOptions, *, binding: bool
) -> Redraft | None:
    """A plain rebuild drafts afresh only where the old tree says little about the corpus."""
    old = recall(previous)
    census = old.census(survey)
    plan = replace(Redraft.asked(old, options, options), binding=binding)
    if binding and not meets_counts(evolved.outline, options):
        return plan
    known = survey.known >= 0
    if known.any() and (leaf_numbers(old, survey) == survey.known)[known].mean() < 0.5:
        # The documents are the same and their vectors are not: another encoder supplied them.
        return replace(plan, options=_feasible(options, survey, binding))

    foreign = ~known & (census.fits < Yardstick.of(old).floor)
    outgrown = any(
        old.drafted_from < size and survey.documents >= growth * old.drafted_from
        for size, growth in OUTGROWN
    )
    if survey.weights[foreign].sum() > survey.documents / 2 and foreign.sum() >= LEAST_TELLING:
        chosen = options if binding else replace(options, topics=None, levels=None)
        thriving = frozenset() if outgrown else _thriving(old, survey.only(~foreign))
        return replace(plan, options=chosen, kept=plan.kept | thriving)
    if outgrown:
        if meets_counts(evolved.outline, options):
            return plan
        # The count that a person chose stands for a grain, which the evolved tree still has.
        grain = min(len(evolved.outline.leaves), len(survey))
        return replace(plan, options=replace(options, topics=grain, levels=None))
    return None


def _feasible(options: BuildOptions, survey: Survey, binding: bool) -> BuildOptions:
    if binding or (options.leaf_count or 0) <= len(survey):
        return options
    return replace(options, topics=None, levels=None)


def _thriving(old: Sketch, familiar: Survey) -> frozenset[str]:
    """The topics whose every leaf still has documents enough of the kind it had."""
    if not len(familiar):
        return frozenset()
    census, outline = old.census(familiar), old.outline
    alive = {
        cell.topic
        for number, cell in enumerate(old.cells)
        if census.footprints[number].count >= min(LEAST_TELLING, max(cell.rest.count, 1))
        and not is_deserted(census, number, cell.rest)
    }
    leaves = np.array([leaf.id in alive for leaf in outline.leaves])
    return frozenset(topic for topic, span in outline.spans.items() if leaves[span].all())


def redraft(
    corpus: Corpus,
    previous_leaves: np.ndarray,
    old: Sketch,
    plan: Redraft,
    *,
    progress: Progress,
    executor: Executor,
) -> Sketch:
    options, before = plan.options, old.outline
    draft = draft_topics(corpus, options, taken=old.taken, progress=progress, executor=executor)
    progress("matching ids")
    sketch = sketch_of_draft(draft, len(corpus.distinct), old.taken)
    survey = Survey.of(corpus, previous_leaves, sketch.space)
    sketch.measure(survey)
    graft(sketch, survey, old, plan.kept, len(options.levels) if options.levels else None)
    if plan.binding:
        bind_counts(sketch, survey, options)
        if not meets_counts(sketch.outline, options):
            locked = frozenset(topic for topic in plan.kept if old.topics[topic].locked)
            if locked == plan.kept:
                raise Conflict(
                    "The counts that were asked for cannot be met while the locked topics stay as"
                    " they are. Unlock them, or ask for other counts."
                )
            plan = replace(plan, kept=locked)
            return redraft(corpus, previous_leaves, old, plan, progress=progress, executor=executor)
    if not options.levels:
        relieve_crowding(sketch, draft.outline)
    carry_ids(sketch, survey, before)
    if not options.levels:
        keep_moves(sketch, old)
    sketch.measure(survey)
    filed = leaf_numbers(sketch, survey)
    keep_pins(sketch, corpus, old, succession(before, sketch.outline, survey.known, filed))
    sketch.born = {}
    return sketch


# A leaf that gives up no more than this share of its documents keeps its centroid.
SLIGHT_LOSS = 0.1


def graft(
    sketch: Sketch, survey: Survey, old: Sketch, roots: Collection[str], levels: int | None = None
) -> None:
    """Put old topics, with all under them, in place of the topics that now hold their documents.

    `survey.known` are leaf numbers of `old`. A leaf with no documents left keeps its centroid if
    the space is the same, and otherwise only its id and its name.
    """
    outline = old.outline
    roots = [
        t.id for t in outline.topics if t.id in roots and not set(old.path(t.parent)) & {*roots}
    ]
    if not roots:
        return
    kept = np.isin(survey.known, [number for root in roots for number in outline.spans[root]])
    _clear(sketch, survey, kept, {topic for root in roots for topic in old.under(root)})
    for root in roots:
        cells = [
            cell
            for number in outline.spans[root]
            for cell in _cells(sketch, survey.points[survey.known == number], old, number)
        ]
        direction = np.sum([cell.centroid for cell in cells], axis=0)
        parent = old.topics[root].parent
        if parent not in sketch.topics or any(cell.topic == parent for cell in sketch.cells):
            parent = home_for(sketch, direction, levels=levels) if sketch.cells else None
        room = max(0, (levels or MAX_DEPTH) - old.height(root))
        parent = [None, *sketch.path(parent)[:room]][-1]
        sketch.topics |= {topic: old.topics[topic] for topic in old.under(root)}
        sketch.update(root, parent=parent)
        sketch.cells += cells
        sketch.shaped |= old.shaped.intersection(old.under(root))
        sketch.moved |= old.moved.intersection(old.under(root))
    for document, pin in sketch.pins.items():
        leaf = sketch.nearest_leaf(pin.point, sketch.under(pin.topic))
        sketch.pins[document] = Pinned(leaf, pin.point)
    sketch.tidy()


def _clear(sketch: Sketch, survey: Survey, kept: np.ndarray, arriving: set[str]) -> None:
    """Drop the leaves that mostly hold kept documents, and turn the others away from them."""
    census = sketch.census(survey)
    count = len(sketch.cells)
    others = survey.weights * ~kept
    sums = group_sums(survey.points, census.cells, count, others)
    left = np.bincount(census.cells, others, count)
    lost = np.bincount(census.cells, survey.weights * kept, count)
    cells, pinned = [], {pin.topic for pin in sketch.pins.values()}
    for cell, total, stays, goes in zip(sketch.cells, unit(sums), left, lost, strict=True):
        if cell.topic in arriving:
            continue
        if sketch.frozen(cell.topic) or cell.topic in pinned or goes <= SLIGHT_LOSS * stays:
            cells.append(cell)
        elif goes < stays:
            cells.append(Cell.at(cell.topic, total))
    emptied = {cell.topic for cell in sketch.cells} - {cell.topic for cell in cells}
    sketch.cells = cells
    for topic in sorted(emptied):
        sketch.remove(topic, "merged")
    for topic in sorted(arriving & sketch.topics.keys()):
        sketch.dissolve(topic)


def _cells(sketch: Sketch, points: np.ndarray, old: Sketch, number: int) -> list[Cell]:
    leaf = old.outline.leaves[number].id
    cells = [cell for cell in old.cells if cell.topic == leaf]
    if np.array_equal(sketch.space.axes, old.space.axes) and np.array_equal(
        sketch.space.centre, old.space.centre
    ):
        return cells
    if not len(points):
        return [Cell.at(leaf, np.zeros(points.shape[1], np.float32))]
    return [Cell.at(leaf, part) for part in part_centroids(points, min(len(cells), len(points)))]


def keep_moves(sketch: Sketch, old: Sketch) -> None:
    """Place again what a person placed, where the topic and its parent both kept their ids."""
    for topic in sorted(old.moved & sketch.topics.keys()):
        parent = old.topics[topic].parent
        if parent is not None and not (parent in sketch.topics and sketch.children(parent)):
            continue
        path = sketch.path(parent)
        if parent != sketch.topics[topic].parent and (
            topic in path
            or len(path) + sketch.height(topic) > MAX_DEPTH
            or sketch.frozen(parent)
            or sketch.frozen(sketch.topics[topic].parent)
        ):
            continue
        sketch.update(topic, parent=parent)
        sketch.moved.add(topic)
    sketch.tidy()


def keep_pins(sketch: Sketch, corpus: Corpus, old: Sketch, lineage: tuple[Change, ...]) -> None:
    """Pin each document that is still in the corpus to the chief heir of its topic."""
    if not old.pins:
        return
    outline = sketch.outline
    rows = {document: row for row, document in enumerate(corpus.ids) if document in old.pins}
    for document, row in rows.items():
        if heirs := follow(old.pins[document].topic, lineage, outline):
            point = sketch.space.project(take(corpus.vectors, np.array([row])))[0]
            sketch.pins[document] = Pinned(
                sketch.nearest_leaf(point, sketch.under(heirs[0])), point
            )
