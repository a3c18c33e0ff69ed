"""Bring a tree back to the exact counts that were asked for, by the least change."""

import numpy as np

from topictree.routing.hierarchy.cuts import cut
from topictree.routing.hierarchy.linkage import linkage
from topictree.routing.retraining.old_topics import fuse
from topictree.routing.tree.editor import Cell, Sketch
from topictree.routing.tree.lineage import Change
from topictree.routing.tree.options import BuildOptions
from topictree.routing.tree.outline import Outline
from topictree.routing.tree.statistics import Survey
from topictree.routing.vectors.geometry import leaf_centroids, similarities, unit


def bind_counts(sketch: Sketch, survey: Survey, options: BuildOptions) -> None:
    """As far as locks and the documents allow. `meets_counts` says whether that was enough."""
    if options.leaf_count is None:
        return
    while (excess := len(sketch.outline.leaves) - options.leaf_count) != 0:
        sketch.measure(survey)
        if not (_fuse_closest(sketch) if excess > 0 else _halve_loosest(sketch, survey)):
            return
        sketch.tidy()
    for depth, count in enumerate((options.levels or ())[:-1], 1):
        while (excess := len(_level(sketch.outline, depth)) - count) != 0:
            if not (_join_groups(sketch, depth) if excess > 0 else _part_group(sketch, depth)):
                return


def meets_counts(outline: Outline, options: BuildOptions) -> bool:
    upper = (options.levels or ())[:-1]
    return options.leaf_count in (None, len(outline.leaves)) and all(
        len(_level(outline, depth)) == count for depth, count in enumerate(upper, 1)
    )


def _level(outline: Outline, depth: int) -> list[str]:
    """The topics that a cut at this depth gives: a shallower leaf stands for itself."""
    return list(dict.fromkeys(outline.paths[leaf.id][:depth][-1].id for leaf in outline.leaves))


def _cheapest_pair(sketch: Sketch, topics: list[str], allowed: np.ndarray) -> tuple[str, str]:
    """The two that lose least by Ward's measure in becoming one, the smaller first. What a person
    shaped is taken last.
    """
    sums = sketch.sums(topics)
    sizes = np.linalg.norm(sums, axis=1) + 1e-6
    costs = (1 - similarities(sums, sums)) / np.add.outer(1 / sizes, 1 / sizes)
    shaped = np.array([topic in sketch.shaped for topic in topics])
    costs += (costs.max() + 1) * np.logical_or.outer(shaped, shaped)
    costs[~allowed | np.eye(len(topics), dtype=bool)] = np.inf
    smaller, larger = sorted(divmod(int(costs.argmin()), len(topics)), key=lambda n: sizes[n])
    return topics[smaller], topics[larger]


def _fuse_closest(sketch: Sketch) -> bool:
    leaves = [leaf.id for leaf in sketch.outline.leaves if not sketch.frozen(leaf.id)]
    if len(leaves) < 2:
        return False
    fuse(sketch, *_cheapest_pair(sketch, leaves, np.ones((len(leaves),) * 2, bool)))
    return True


def _halve_loosest(sketch: Sketch, survey: Survey) -> bool:
    """The larger half keeps the id."""
    census = sketch.census(survey)
    choices = [
        (cell.topic not in sketch.shaped, now.count * (1 - np.square(now.mean).sum()), number)
        for number, (cell, now) in enumerate(zip(sketch.cells, census.footprints, strict=True))
        if len(census.members[number]) > 1 and not sketch.frozen(cell.topic)
    ]
    if not choices:
        return False
    number = max(choices)[2]
    topic, points = sketch.cells[number].topic, survey.points[census.members[number]]
    halves = cut(linkage(points), clusters=2)
    smaller, larger = leaf_centroids(points, halves, 2)[np.argsort(np.bincount(halves))]
    sketch.cells[number] = Cell.at(topic, larger)
    sibling = sketch.add_leaf(smaller, sketch.topics[topic].parent)
    sketch.changes.append(Change("split", topic, (topic, sibling)))
    return True


def _join_groups(sketch: Sketch, depth: int) -> bool:
    topics = [
        topic
        for topic in _level(sketch.outline, depth)
        if len(sketch.path(topic)) == depth and not sketch.frozen(topic)
    ]
    parents = np.array([sketch.topics[topic].parent or "" for topic in topics], str)
    siblings = (parents[:, None] == parents) & ~np.eye(len(topics), dtype=bool)
    # Joining a parent's only two children would dissolve it, and lift the level below.
    siblings[[bool(parent) and len(sketch.children(parent)) < 3 for parent in parents]] = False
    if not siblings.any():
        return False
    lost, kept = _cheapest_pair(sketch, topics, siblings)
    if not sketch.children(kept):
        lost, kept = kept, lost
    if not sketch.children(kept):
        sketch.add_group([kept, lost], sketch.topics[kept].parent)
    elif sketch.children(lost):
        sketch.hand_over(lost, kept)
        sketch.remove(lost, "merged", [kept])
    else:
        sketch.update(lost, parent=kept)
    sketch.tidy()
    return True


def _part_group(sketch: Sketch, depth: int) -> bool:
    groups = [topic for topic in _level(sketch.outline, depth) if not sketch.frozen(topic)]
    group = max(groups, key=lambda topic: len(sketch.children(topic)), default=None)
    if group is None or not (children := sketch.children(group)):
        return False
    halves = cut(linkage(unit(sketch.sums(children))), clusters=2)
    leaving = [children[n] for n in np.flatnonzero(halves == np.bincount(halves).argmin())]
    sibling = sketch.add_group(leaving, sketch.topics[group].parent)
    sketch.changes.append(Change("split", group, (group, sibling)))
    sketch.tidy()
    return True
