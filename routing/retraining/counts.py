"""Bring a tree back to the exact counts that were asked for, by the least change."""

import numpy as np

from topictree.routing.hierarchy.cuts import cut
from topictree.routing.hierarchy.linkage import linkage
from topictree.routing.retraining.old_topics import fuse
from topictree.routing.tree.editor import Cell, Editor
from topictree.routing.tree.lineage import Change
from topictree.routing.tree.options import BuildOptions
from topictree.routing.tree.outline import Outline
from topictree.routing.tree.statistics import Sample
from topictree.routing.vectors.geometry import leaf_centroids, similarities, unit


def bind_counts(editor: Editor, sample: Sample, options: BuildOptions) -> None:
    """Merge or halve topics, as far as locks and documents allow. Check with `meets_counts`."""
    if options.leaf_count is None:
        return
    while (excess := len(editor.outline.leaves) - options.leaf_count) != 0:
        editor.measure(sample)
        if not (_fuse_closest(editor) if excess > 0 else _halve_loosest(editor, sample)):
            return
        editor.tidy()
    for depth, count in enumerate((options.levels or ())[:-1], 1):
        while (excess := len(_level(editor.outline, depth)) - count) != 0:
            if not (_join_groups(editor, depth) if excess > 0 else _part_group(editor, depth)):
                return


def meets_counts(outline: Outline, options: BuildOptions) -> bool:
    upper = (options.levels or ())[:-1]
    return options.leaf_count in (None, len(outline.leaves)) and all(
        len(_level(outline, depth)) == count for depth, count in enumerate(upper, 1)
    )


def _level(outline: Outline, depth: int) -> list[str]:
    """The topics that a cut at this depth gives: a shallower leaf stands for itself."""
    return list(dict.fromkeys(outline.paths[leaf.id][:depth][-1].id for leaf in outline.leaves))


def _cheapest_pair(editor: Editor, topics: list[str], allowed: np.ndarray) -> tuple[str, str]:
    """The two that lose least by Ward's measure in becoming one, the smaller first. Topics that a
    person merged or split are taken last.
    """
    sums = editor.sums(topics)
    sizes = np.linalg.norm(sums, axis=1) + 1e-6
    costs = (1 - similarities(sums, sums)) / np.add.outer(1 / sizes, 1 / sizes)
    shaped = np.array([topic in editor.shaped for topic in topics])
    costs += (costs.max() + 1) * np.logical_or.outer(shaped, shaped)
    costs[~allowed | np.eye(len(topics), dtype=bool)] = np.inf
    smaller, larger = sorted(divmod(int(costs.argmin()), len(topics)), key=lambda n: sizes[n])
    return topics[smaller], topics[larger]


def _fuse_closest(editor: Editor) -> bool:
    leaves = [leaf.id for leaf in editor.outline.leaves if not editor.protected(leaf.id)]
    if len(leaves) < 2:
        return False
    fuse(editor, *_cheapest_pair(editor, leaves, np.ones((len(leaves),) * 2, bool)))
    return True


def _halve_loosest(editor: Editor, sample: Sample) -> bool:
    """The larger half keeps the id."""
    assignment = editor.assignment(sample)
    choices = [
        (cell.topic not in editor.shaped, now.count * (1 - np.square(now.mean).sum()), number)
        for number, (cell, now) in enumerate(zip(editor.cells, assignment.stats, strict=True))
        if len(assignment.members[number]) > 1 and not editor.frozen(cell.topic)
    ]
    if not choices:
        return False
    number = max(choices)[2]
    topic, points = editor.cells[number].topic, sample.points[assignment.members[number]]
    halves = cut(linkage(points), clusters=2)
    smaller, larger = leaf_centroids(points, halves, 2)[np.argsort(np.bincount(halves))]
    editor.cells[number] = Cell.at(topic, larger)
    sibling = editor.add_leaf(smaller, editor.topics[topic].parent)
    editor.changes.append(Change("split", topic, (topic, sibling)))
    return True


def _join_groups(editor: Editor, depth: int) -> bool:
    topics = [
        topic
        for topic in _level(editor.outline, depth)
        if len(editor.path(topic)) == depth and not editor.protected(topic)
    ]
    parents = np.array([editor.topics[topic].parent or "" for topic in topics], str)
    siblings = (parents[:, None] == parents) & ~np.eye(len(topics), dtype=bool)
    # Joining a parent's only two children would leave it a group of one.
    siblings[[bool(parent) and len(editor.children(parent)) < 3 for parent in parents]] = False
    fixed = editor.fixed_paths()
    movable = np.array([topic not in fixed for topic in topics], bool)
    siblings &= movable[:, None] | movable
    if not siblings.any():
        return False
    lost, kept = _cheapest_pair(editor, topics, siblings)
    if lost in fixed or not editor.children(kept):
        lost, kept = kept, lost
    if not editor.children(kept):
        editor.add_group([kept, lost], editor.topics[kept].parent)
    elif editor.children(lost):
        editor.hand_over(lost, kept)
        editor.remove(lost, "merged", [kept])
    else:
        editor.update(lost, parent=kept)
    editor.tidy()
    return True


def _part_group(editor: Editor, depth: int) -> bool:
    groups = [topic for topic in _level(editor.outline, depth) if not editor.frozen(topic)]
    group = max(groups, key=lambda topic: len(editor.children(topic)), default=None)
    if group is None or len(children := editor.children(group)) < 2:
        return False
    halves = cut(linkage(unit(editor.sums(children))), clusters=2)
    movable = ~np.isin(children, list(editor.fixed_paths()))
    smaller = movable & (halves == np.bincount(halves).argmin())
    leaving = [children[n] for n in np.flatnonzero(smaller if smaller.any() else movable)]
    if not leaving:
        return False
    sibling = editor.add_group(leaving, editor.topics[group].parent)
    editor.changes.append(Change("split", group, (group, sibling)))
    editor.tidy()
    return True
