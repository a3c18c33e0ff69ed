"""What a plain rebuild does to the topics that a tree has: retire, follow, merge or renew them."""

from dataclasses import replace

import numpy as np

from topictree.routing.retraining.placement import home_for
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
    """Whether next to none of a cell's documents are like the typical ones that it had."""
    expected = stats.expected(assignment.sample.documents)
    core = assignment.sample.weights[assignment.in_core(number, stats)].sum()
    return expected >= LEAST_TELLING and core < GONE * expected / 2


def retire_faded(
    editor: Editor, sample: Sample, scale: Scale, erased: set[str], whole: set[str]
) -> None:
    """Retire the leaves whose subject has gone, unless a lock, a pin or a label needs them.

    A close neighbour succeeds each, since that is where such documents will go. A leaf that was
    `erased` goes unless new documents have filled it again. One that is `whole`, with all of its
    documents still in the corpus, stays.
    """
    assignment = editor.assignment(sample)
    faded = [
        not editor.protected(cell.topic)
        and cell.topic not in whole
        and (
            _has_faded(assignment, number, cell, scale)
            or (cell.topic in erased and assignment.stats[number].count < LEAST_LEAF_DOCUMENTS)
        )
        for number, cell in enumerate(editor.cells)
    ]
    if all(faded):
        faded[int(np.argmax([now.count for now in assignment.stats]))] = False
    alive = {cell.topic for cell, gone in zip(editor.cells, faded, strict=True) if not gone}
    corrected = (t for t in editor.corrections.values() if not editor.children(t))
    held = {*corrected, *(pin.topic for pin in editor.pins.values())} - alive
    for label in editor.outline.topics:
        if label.labelled and alive.isdisjoint(editor.under(label.id)):
            held.update(editor.under(label.id))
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
        near = cosines.max() > np.cos(scale.wide_separation)
        editor.remove(topic, "retired", [owners[cosines.argmax()]] if near else [])
    editor.tidy()


def _has_faded(assignment: Assignment, number: int, cell: Cell, scale: Scale) -> bool:
    now = assignment.stats[number]
    if not now.count:
        return True
    expected = _expected(cell, assignment.sample)
    fall = (expected - now.count) / np.sqrt(expected + now.count)
    if not _is_fading(cell, now, assignment.sample) or fall < LEAST_FALL:
        return False
    # A slight shift makes a tight subject look deserted, so what is left must also be few or far.
    few = now.count < GONE * expected
    far = angle(now.mean, cell.latest.mean) > scale.separation / 2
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
        if now.count and not editor.protected(cell.topic) and cell.topic not in editor.shaped
    ]
    if len(free) < 2:
        return
    outline = editor.outline
    neighbours, cosines = (column[:, 0] for column in nearest(np.stack([m for _, m in free]), 1))
    for place in np.flatnonzero(cosines > np.cos(scale.separation / 2)):
        pair = free[place], free[neighbours[place]]
        (kept, _), (lost, _) = sorted(pair, key=lambda one: angle(one[0].anchor.mean, one[1]))
        converged = cosines[place] > np.cos(angle(kept.anchor.mean, lost.anchor.mean) / 2)
        holders = {outline.label_holder(cell.topic) for cell in (kept, lost)}
        if (
            converged
            and len(holders) == 1
            and len({kept.topic, lost.topic} & {*editor.topics}) == 2
        ):
            fuse(editor, lost.topic, kept.topic)
    editor.tidy()


def fuse(editor: Editor, lost: str, kept: str) -> None:
    """Make two leaves one, with one centroid between them."""
    centroid = unit(editor.sums([lost, kept]).sum(axis=0, keepdims=True))[0]
    editor.hand_over(lost, kept)
    editor.remove(lost, "merged", [kept])
    editor.cells = [cell for cell in editor.cells if cell.topic != kept] + [Cell.at(kept, centroid)]


def approve(tree: Tree) -> Tree:
    """Accept the topics as they are, so that drift is measured from here. Routing is untouched."""
    editor = Editor.of(tree)
    editor.cells = [replace(cell, anchor=cell.latest) for cell in editor.cells]
    return editor.applied_to(tree)


def renew_crept_leaves(editor: Editor, scale: Scale) -> None:
    """Give a new id to each leaf whose documents have drifted to another subject.

    The new leaf is placed as a new subject is, so no group's id follows the drift either. Where
    only one centroid of a merged leaf has drifted, that centroid leaves and the id stays.
    """
    for number in range(len(editor.cells)):
        cell = editor.cells[number]
        if editor.protected(cell.topic) or not (cell.anchor.count and cell.latest.count):
            continue
        distance = float(np.linalg.norm(cell.latest.mean - cell.anchor.mean))
        if angle(cell.anchor.mean, cell.latest.mean) < scale.separation or not scale.is_real(
            distance, cell.anchor, cell.latest
        ):
            continue
        heir = editor.add(cell.centroid, _home_after_drift(editor, cell))
        editor.cells[number] = Cell(heir, cell.centroid, cell.latest, cell.latest)
        if any(other.topic == cell.topic for other in editor.cells):
            editor.changes.append(Change("split", cell.topic, (cell.topic, heir)))
        else:
            editor.succeed(cell.topic, heir, "crept")
            editor.tidy()


def _home_after_drift(editor: Editor, cell: Cell) -> str | None:
    """Under its label if it has one, and otherwise where the other leaves say that it belongs."""
    others = editor.copy()
    others.remove(cell.topic, "crept")
    others.tidy()
    label = editor.outline.label_holder(cell.topic)
    return label or (home_for(others, cell.centroid) if others.cells else None)
