"""What a plain rebuild does to the topics that a tree has: retire, follow, merge or renew them."""

from dataclasses import replace

import numpy as np

from topictree.routing.retraining.memory import recall, remember
from topictree.routing.retraining.scale import Yardstick, angle
from topictree.routing.tree.editor import Cell, Sketch
from topictree.routing.tree.lineage import Change
from topictree.routing.tree.outline import LEAST_LEAF_DOCUMENTS
from topictree.routing.tree.statistics import Census, Footprint, Survey
from topictree.routing.tree.tree import Taxonomy
from topictree.routing.vectors.geometry import similarities, unit
from topictree.routing.vectors.neighbours import nearest

# A cell with under this share of the documents it had is fading. Its centroid stays put, or it
# would chase the strays that are left and hand them its id.
FADING = 0.5
# A subject is gone when under this share of its most typical documents is left.
GONE = 0.1
# Small counts halve by chance, so a fall must be this many standard errors.
LEAST_FALL = 3.0
# With fewer documents than this, a cell can lose its better half by chance.
LEAST_TELLING = 10
# A centroid from fewer documents than this is rough, and is set again once it has thrice as many.
ROUGH = 50


def is_deserted(census: Census, number: int, footprint: Footprint) -> bool:
    """Whether next to nothing in a cell is like the core of what it held."""
    expected = footprint.expected(census.survey.documents)
    core = census.survey.weights[census.in_core(number, footprint)].sum()
    return expected >= LEAST_TELLING and core < GONE * expected / 2


def retire_faded(sketch: Sketch, survey: Survey, yardstick: Yardstick, gutted: set[str]) -> None:
    """A leaf goes with its last cell, unless it is locked or a document is pinned to it.

    A close neighbour succeeds it, since that is where such documents will go. A `gutted` leaf goes
    unless new documents have filled it again.
    """
    census = sketch.census(survey)
    faded = [
        not sketch.frozen(cell.topic)
        and (
            _has_faded(census, number, cell, yardstick)
            or (cell.topic in gutted and census.footprints[number].count < LEAST_LEAF_DOCUMENTS)
        )
        for number, cell in enumerate(sketch.cells)
    ]
    if all(faded):
        faded[int(np.argmax([now.count for now in census.footprints]))] = False
    alive = {cell.topic for cell, gone in zip(sketch.cells, faded, strict=True) if not gone}
    held = {pin.topic for pin in sketch.pins.values()} - alive
    dead = {cell.topic: cell.centroid for cell in sketch.cells if cell.topic not in alive | held}
    sketch.cells = [
        cell
        for cell, gone in zip(sketch.cells, faded, strict=True)
        if not gone or cell.topic in held
    ]
    centroids = sketch.centroids
    owners = [cell.topic for cell in sketch.cells]
    for topic, centroid in dead.items():
        cosines = similarities(centroid[None], centroids)[0]
        near = cosines.max() > np.cos(yardstick.far)
        sketch.remove(topic, "retired", [owners[cosines.argmax()]] if near else [])
    sketch.tidy()
    top, *others = sketch.children(None)
    if dead and not others and sketch.children(top) and not sketch.frozen(top):
        sketch.dissolve(top)


def _has_faded(census: Census, number: int, cell: Cell, yardstick: Yardstick) -> bool:
    now = census.footprints[number]
    if not now.count:
        return True
    expected = _expected(cell, census.survey)
    fall = (expected - now.count) / np.sqrt(expected + now.count)
    if not _is_fading(cell, now, census.survey) or fall < LEAST_FALL:
        return False
    # Tight subjects lose their core to the slightest shift, so what is left must be few or far.
    few = now.count < GONE * expected
    far = angle(now.mean, cell.rest.mean) > yardstick.reach / 2
    return (few or far) and is_deserted(census, number, cell.rest)


def _expected(cell: Cell, survey: Survey) -> float:
    return max(cell.anchor.expected(survey.documents), cell.rest.expected(survey.documents))


def _is_fading(cell: Cell, now: Footprint, survey: Survey) -> bool:
    return now.count < FADING * _expected(cell, survey)


def follow_documents(sketch: Sketch, survey: Survey, yardstick: Yardstick) -> None:
    """Move the centroids whose documents have moved by more than chance would have them.

    The rest stay to the bit, which is why ordinary churn sends no document to another leaf.
    """
    census = sketch.census(survey)
    for number, (cell, now) in enumerate(zip(sketch.cells, census.footprints, strict=True)):
        if sketch.frozen(cell.topic) or not (now.count and cell.rest.count):
            continue
        shift = now.mean - cell.rest.mean
        if cell.anchor.count < LEAST_LEAF_DOCUMENTS and shift.any():
            # The mean of so few is close to each of them, so it must not outlive them.
            sketch.cells[number] = Cell.at(cell.topic, now.direction)
            continue
        if cell.rest.sampled < ROUGH and now.sampled >= 3 * cell.rest.sampled:
            centroid = now.mean
        elif yardstick.is_real(float(np.linalg.norm(shift)), cell.rest, now) and not _is_fading(
            cell, now, survey
        ):
            # The builder's centroid is not quite its documents' mean, and keeps that offset.
            centroid = cell.centroid * np.linalg.norm(cell.rest.mean) + shift
        else:
            continue
        unmeasured = Footprint.blank(len(shift))
        sketch.cells[number] = replace(cell, centroid=unit(centroid[None])[0], rest=unmeasured)
    sketch.measure(survey)


def merge_converged(sketch: Sketch, survey: Survey, yardstick: Yardstick) -> None:
    """Merge leaves that began apart and now sit on one subject. The one that moved less stays."""
    free = [
        (cell, now.mean)
        for cell, now in zip(sketch.cells, sketch.census(survey).footprints, strict=True)
        if now.count and not sketch.frozen(cell.topic) and cell.topic not in sketch.shaped
    ]
    if len(free) < 2:
        return
    neighbours, cosines = (column[:, 0] for column in nearest(np.stack([m for _, m in free]), 1))
    for place in np.flatnonzero(cosines > np.cos(yardstick.reach / 2)):
        pair = free[place], free[neighbours[place]]
        (kept, _), (lost, _) = sorted(pair, key=lambda one: angle(one[0].anchor.mean, one[1]))
        converged = cosines[place] > np.cos(angle(kept.anchor.mean, lost.anchor.mean) / 2)
        if converged and len({kept.topic, lost.topic} & sketch.topics.keys()) == 2:
            fuse(sketch, lost.topic, kept.topic)
    sketch.tidy()


def fuse(sketch: Sketch, lost: str, kept: str) -> None:
    """Make two leaves one, with one centroid between them."""
    centroid = unit(sketch.sums([lost, kept]).sum(axis=0, keepdims=True))[0]
    sketch.hand_over(lost, kept)
    sketch.remove(lost, "merged", [kept])
    sketch.cells = [cell for cell in sketch.cells if cell.topic != kept] + [Cell.at(kept, centroid)]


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
