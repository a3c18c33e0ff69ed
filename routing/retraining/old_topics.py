"""What a plain rebuild does to the topics that a tree has: retire, follow, merge or renew them."""

from dataclasses import replace

import numpy as np

from topictree.routing.retraining.scale import Scale, angle
from topictree.routing.tree.editor import Cell, Editor
from topictree.routing.tree.lineage import Change
from topictree.routing.tree.outline import LEAST_LEAF_DOCUMENTS
from topictree.routing.tree.statistics import Assignment, ClusterStats, Sample
from topictree.routing.tree.tree import Tree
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


def is_deserted(assignment: Assignment, number: int, stats: ClusterStats) -> bool:
    """Whether next to nothing in a cell is like the core of what it held."""
    expected = stats.expected(assignment.sample.documents)
    core = assignment.sample.weights[assignment.in_core(number, stats)].sum()
    return expected >= LEAST_TELLING and core < GONE * expected / 2


def retire_faded(editor: Editor, sample: Sample, scale: Scale, gutted: set[str]) -> None:
    """A leaf goes with its last cell, unless it is locked or a document is pinned to it.

    A close neighbour succeeds it, since that is where such documents will go. A `gutted` leaf goes
    unless new documents have filled it again.
    """
    assignment = editor.assignment(sample)
    faded = [
        not editor.frozen(cell.topic)
        and (
            _has_faded(assignment, number, cell, scale)
            or (cell.topic in gutted and assignment.stats[number].count < LEAST_LEAF_DOCUMENTS)
        )
        for number, cell in enumerate(editor.cells)
    ]
    if all(faded):
        faded[int(np.argmax([now.count for now in assignment.stats]))] = False
    alive = {cell.topic for cell, gone in zip(editor.cells, faded, strict=True) if not gone}
    held = {pin.topic for pin in editor.pins.values()} - alive
    dead = {cell.topic: cell.centroid for cell in editor.cells if cell.topic not in alive | held}
    editor.cells = [
        cell
        for cell, gone in zip(editor.cells, faded, strict=True)
        if not gone or cell.topic in held
    ]
    centroids = editor.centroids
    owners = [cell.topic for cell in editor.cells]
    for topic, centroid in dead.items():
        cosines = similarities(centroid[None], centroids)[0]
        near = cosines.max() > np.cos(scale.far)
        editor.remove(topic, "retired", [owners[cosines.argmax()]] if near else [])
    editor.tidy()
    top, *others = editor.children(None)
    if dead and not others and editor.children(top) and not editor.frozen(top):
        editor.dissolve(top)


def _has_faded(assignment: Assignment, number: int, cell: Cell, scale: Scale) -> bool:
    now = assignment.stats[number]
    if not now.count:
        return True
    expected = _expected(cell, assignment.sample)
    fall = (expected - now.count) / np.sqrt(expected + now.count)
    if not _is_fading(cell, now, assignment.sample) or fall < LEAST_FALL:
        return False
    # Tight subjects lose their core to the slightest shift, so what is left must be few or far.
    few = now.count < GONE * expected
    far = angle(now.mean, cell.latest.mean) > scale.reach / 2
    return (few or far) and is_deserted(assignment, number, cell.latest)


def _expected(cell: Cell, sample: Sample) -> float:
    return max(cell.anchor.expected(sample.documents), cell.latest.expected(sample.documents))


def _is_fading(cell: Cell, now: ClusterStats, sample: Sample) -> bool:
    return now.count < FADING * _expected(cell, sample)


def follow_documents(editor: Editor, sample: Sample, scale: Scale) -> None:
    """Move the centroids whose documents have moved by more than chance would have them.

    The rest stay to the bit, which is why ordinary churn sends no document to another leaf.
    """
    assignment = editor.assignment(sample)
    for number, (cell, now) in enumerate(zip(editor.cells, assignment.stats, strict=True)):
        if editor.frozen(cell.topic) or not (now.count and cell.latest.count):
            continue
        shift = now.mean - cell.latest.mean
        if cell.anchor.count < LEAST_LEAF_DOCUMENTS and shift.any():
            # The mean of so few is close to each of them, so it must not outlive them.
            editor.cells[number] = Cell.at(cell.topic, now.direction)
            continue
        if cell.latest.sampled < ROUGH and now.sampled >= 3 * cell.latest.sampled:
            centroid = now.mean
        elif scale.is_real(float(np.linalg.norm(shift)), cell.latest, now) and not _is_fading(
            cell, now, sample
        ):
            # The builder's centroid is not quite its documents' mean, and keeps that offset.
            centroid = cell.centroid * np.linalg.norm(cell.latest.mean) + shift
        else:
            continue
        unmeasured = ClusterStats.blank(len(shift))
        editor.cells[number] = replace(cell, centroid=unit(centroid[None])[0], latest=unmeasured)
    editor.measure(sample)


def merge_converged(editor: Editor, sample: Sample, scale: Scale) -> None:
    """Merge leaves that began apart and now sit on one subject. The one that moved less stays."""
    free = [
        (cell, now.mean)
        for cell, now in zip(editor.cells, editor.assignment(sample).stats, strict=True)
        if now.count and not editor.frozen(cell.topic) and cell.topic not in editor.shaped
    ]
    if len(free) < 2:
        return
    neighbours, cosines = (column[:, 0] for column in nearest(np.stack([m for _, m in free]), 1))
    for place in np.flatnonzero(cosines > np.cos(scale.reach / 2)):
        pair = free[place], free[neighbours[place]]
        (kept, _), (lost, _) = sorted(pair, key=lambda one: angle(one[0].anchor.mean, one[1]))
        converged = cosines[place] > np.cos(angle(kept.anchor.mean, lost.anchor.mean) / 2)
        if converged and len({kept.topic, lost.topic} & editor.topics.keys()) == 2:
            fuse(editor, lost.topic, kept.topic)
    editor.tidy()


def fuse(editor: Editor, lost: str, kept: str) -> None:
    """Make two leaves one, with one centroid between them."""
    centroid = unit(editor.sums([lost, kept]).sum(axis=0, keepdims=True))[0]
    editor.hand_over(lost, kept)
    editor.remove(lost, "merged", [kept])
    editor.cells = [cell for cell in editor.cells if cell.topic != kept] + [Cell.at(kept, centroid)]


def approve(tree: Tree) -> Tree:
    """Accept the topics as they are, so that creep is measured from here. Routing is untouched."""
    editor = Editor.of(tree)
    editor.cells = [replace(cell, anchor=cell.latest) for cell in editor.cells]
    editor.born = {}
    return editor.applied_to(tree)


def renew_crept_leaves(editor: Editor, scale: Scale) -> None:
    """Where only one cell of a merged leaf has crept, that cell leaves and the id stays."""
    for number in range(len(editor.cells)):
        cell = editor.cells[number]
        if editor.frozen(cell.topic) or not (cell.anchor.count and cell.latest.count):
            continue
        distance = float(np.linalg.norm(cell.latest.mean - cell.anchor.mean))
        if angle(cell.anchor.mean, cell.latest.mean) < scale.reach or not scale.is_real(
            distance, cell.anchor, cell.latest
        ):
            continue
        heir = editor.add(cell.centroid, editor.topics[cell.topic].parent)
        editor.cells[number] = Cell(heir, cell.centroid, cell.latest, cell.latest)
        if any(other.topic == cell.topic for other in editor.cells):
            editor.changes.append(Change("split", cell.topic, (cell.topic, heir)))
        else:
            editor.succeed(cell.topic, heir, "crept")


def renew_crept_groups(editor: Editor) -> None:
    for topic in _outlived_groups(editor):
        editor.renew(topic, "crept")


def adopt_groups(editor: Editor) -> None:
    """A group whose leaves a person replaced has not crept."""
    for topic in _outlived_groups(editor):
        editor.born[topic] = max(editor.born.values())


def _outlived_groups(editor: Editor) -> list[str]:
    """The inner topics that have none left of the leaves they were made or approved with."""
    outline = editor.outline
    births = np.array([editor.born.get(leaf.id, 0) for leaf in outline.leaves])
    return [
        topic.id
        for topic in outline.topics
        if births[outline.spans[topic.id]].min() > editor.born.get(topic.id, 0)
        and not editor.frozen(topic.id)
    ]
