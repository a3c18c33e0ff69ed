"""Bring what people made of an old tree into a new one, by the documents that they share."""

from collections.abc import Collection

import numpy as np

from routing.retraining.lineage import Change, follow
from routing.retraining.placement import home_for
from routing.retraining.sketch import Cell, Pinned, Sketch
from routing.retraining.splitting import part_centroids
from routing.retraining.survey import Survey
from routing.topics.corpus import Corpus
from routing.topics.geometry import group_sums, take, unit
from routing.topics.outline import MAX_DEPTH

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
