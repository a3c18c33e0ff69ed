"""Creep: a topic that has come far from what it was when made or last approved gets a new id."""

from dataclasses import replace

import numpy as np

from routing.retraining.lineage import Change
from routing.retraining.memory import recall, remember
from routing.retraining.sketch import Cell, Sketch
from routing.retraining.yardstick import Yardstick, angle
from routing.topics.taxonomy import Taxonomy


def approve(taxonomy: Taxonomy) -> Taxonomy:
    """Accept the topics as they are, so that creep is measured from here. Routing is untouched."""
    sketch = recall(taxonomy)
    sketch.cells = [replace(cell, anchor=cell.rest) for cell in sketch.cells]
    sketch.born = {}
    return remember(sketch, taxonomy)


def renew_crept_leaves(sketch: Sketch, yardstick: Yardstick) -> None:
    """Where only one cell of a merged leaf has crept, that cell leaves and the id stays."""
    for number in range(len(sketch.cells)):
        cell = sketch.cells[number]
        if sketch.frozen(cell.topic) or not (cell.anchor.count and cell.rest.count):
            continue
        distance = float(np.linalg.norm(cell.rest.mean - cell.anchor.mean))
        if angle(cell.anchor.mean, cell.rest.mean) < yardstick.reach or not yardstick.is_real(
            distance, cell.anchor, cell.rest
        ):
            continue
        heir = sketch.add(cell.centroid, sketch.topics[cell.topic].parent)
        sketch.cells[number] = Cell(heir, cell.centroid, cell.rest, cell.rest)
        if any(other.topic == cell.topic for other in sketch.cells):
            sketch.changes.append(Change("split", cell.topic, (cell.topic, heir)))
        else:
            sketch.succeed(cell.topic, heir, "crept")


def renew_crept_groups(sketch: Sketch) -> None:
    for topic in _outlived_groups(sketch):
        sketch.renew(topic, "crept")


def adopt_groups(sketch: Sketch) -> None:
    """A group whose leaves a person replaced has not crept."""
    for topic in _outlived_groups(sketch):
        sketch.born[topic] = max(sketch.born.values())


def _outlived_groups(sketch: Sketch) -> list[str]:
    """The inner topics that have none left of the leaves they were made or approved with."""
    outline = sketch.outline
    births = np.array([sketch.born.get(leaf.id, 0) for leaf in outline.leaves])
    return [
        topic.id
        for topic in outline.topics
        if births[outline.spans[topic.id]].min() > sketch.born.get(topic.id, 0)
        and not sketch.frozen(topic.id)
    ]
