"""Centroids and subtopics beneath the user's topics, from the documents that each one drew."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from topictree.routing.builder.levels import Branch, nest
from topictree.routing.hierarchy.cuts import cut
from topictree.routing.hierarchy.linkage import linkage
from topictree.routing.tree.editor import Cell, Editor
from topictree.routing.tree.options import MAX_DEPTH, BuildOptions
from topictree.routing.tree.outline import LEAST_LEAF_DOCUMENTS, Topic
from topictree.routing.vectors.geometry import leaf_centroids, unit
from topictree.routing.vectors.kmeans import nearest_centroids

# A label's part of a discovered leaf is a subtopic if it has this many documents, and this share
# of the leaf.
LEAST_PART, LEAST_SHARE = 10, 0.3
# A centroid stays put while the mean of its documents is this close.
STEADY = 0.97


@dataclass(frozen=True)
class Part:
    """Some points of one label. `source` is the discovered leaf that they were most of, if any."""

    points: np.ndarray
    source: Topic | None = None

    @property
    def centroid(self) -> np.ndarray:
        return unit(self.points.sum(axis=0, keepdims=True))[0]


def parts_of(
    points: np.ndarray, leaves: np.ndarray, sizes: np.ndarray, sources: list[Topic]
) -> list[Part]:
    """A label's points by the covered leaf that each lay in (or -1), the largest part first."""
    counts = np.bincount(leaves + 1, minlength=len(sizes) + 1)[1:]
    chosen = np.flatnonzero(counts >= np.maximum(LEAST_PART, LEAST_SHARE * sizes))
    return [
        Part(points[leaves == leaf], sources[leaf] if 2 * counts[leaf] > sizes[leaf] else None)
        for leaf in chosen[np.argsort(-counts[chosen], kind="stable")]
    ]


def meet_count(
    parts: dict[str, list[Part]], points: Mapping[str, np.ndarray], spare: int
) -> dict[str, list[Part]]:
    """Leave the labels `spare` more leaves than one each: the largest parts, halved if need be."""
    extras = sorted(
        ((-len(part.points), t, n) for t in parts for n, part in enumerate(parts[t]) if n)
    )
    kept = {(topic, number) for _, topic, number in extras[: max(spare, 0)]}
    parts = {
        topic: [part for n, part in enumerate(own) if not n or (topic, n) in kept]
        for topic, own in parts.items()
    }
    parts = {
        topic: own if own[1:] else [Part(points[topic], own[0].source if own else None)]
        for topic, own in parts.items()
    }
    for _ in range(spare - len(kept) if parts else 0):
        size, topic, number = max(
            (len(part.points), topic, n) for topic in parts for n, part in enumerate(parts[topic])
        )
        if size < 2:
            break
        whole = parts[topic].pop(number).points
        halves = cut(linkage(whole), clusters=2)
        parts[topic] += [Part(whole[halves == half]) for half in (0, 1)]
    return parts


def settle(editor: Editor, label: str, cells: Collection[int], points: np.ndarray) -> set[int]:
    """Move a label's own `cells` to its points. Returns those of subtopics that have too few."""
    numbers = sorted(cells)
    if not (numbers and len(points)) or editor.frozen(label):
        return set()
    groups = nearest_centroids(points, editor.centroids[numbers])
    sizes, means = (
        np.bincount(groups, minlength=len(numbers)),
        leaf_centroids(points, groups, len(numbers)),
    )
    starved = set()
    for number, size, mean in zip(numbers, sizes, means, strict=True):
        cell = editor.cells[number]
        if size < min(LEAST_LEAF_DOCUMENTS, sizes.max()) and not editor.frozen(cell.topic):
            starved.add(number)
        elif size and cell.centroid @ mean < STEADY:
            editor.cells[number] = Cell.at(cell.topic, mean)
    return starved


def add_subtopics(
    editor: Editor, label: str, parts: list[Part], options: BuildOptions, movable: Collection[str]
) -> None:
    """A part keeps the id and the name of its source, if that is `movable`."""
    editor.cells = [cell for cell in editor.cells if cell.topic != label]
    means = np.stack([part.points.mean(axis=0) for part in parts])
    sizes = np.array([len(part.points) for part in parts])

    def add(branches: list[Branch], parent: str) -> None:
        for branch in branches:
            if not isinstance(branch, int):
                room = len(editor.path(parent)) < MAX_DEPTH - 1
                add(branch, editor.add(means[_first(branch)], parent) if room else parent)
                continue
            source = parts[branch].source
            if source and source.id in movable:
                editor.changes = [change for change in editor.changes if change.topic != source.id]
                editor.topics[source.id] = replace(source, parent=parent)
                editor.cells.append(Cell.at(source.id, parts[branch].centroid))
            else:
                editor.add_leaf(parts[branch].centroid, parent)

    add(
        nest(
            means, sizes, BuildOptions(len(parts), linkage=options.linkage, metric=options.metric)
        ),
        label,
    )


def _first(branch: Branch) -> int:
    return branch if isinstance(branch, int) else _first(branch[0])
