"""Divide a leaf because a person asked."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from routing.retraining.lineage import Change
from routing.retraining.sketch import Sketch
from routing.topics.leaves import find_leaves
from routing.topics.options import BuildOptions
from routing.topics.outline import MAX_DEPTH
from routing.topics.scoring import leaf_centroids


def part_centroids(
    points: np.ndarray, parts: int, texts: Sequence[str] | None = None
) -> np.ndarray:
    """The centroids of the parts that the builder would make of these distinct points."""
    if parts == 1:
        return leaf_centroids(points, np.zeros(len(points), np.intp), 1)
    groups = find_leaves(points, BuildOptions(topics=parts), texts=texts).groups
    return leaf_centroids(points, groups, parts)


def split_leaf(
    sketch: Sketch, leaf: str, centroids: np.ndarray, ids: Sequence[str] = ()
) -> tuple[str, ...]:
    """The leaf lives on as the parts' parent, unless that would make paths too long.

    Returns the ids of the parts, which are `ids` where those are given.
    """
    deepest = len(sketch.path(leaf)) == MAX_DEPTH
    parent = sketch.topics[leaf].parent if deepest else leaf
    sketch.cells = [cell for cell in sketch.cells if cell.topic != leaf]
    parts = tuple(
        sketch.add_leaf(centroid, parent, ids[place] if ids else None)
        for place, centroid in enumerate(centroids)
    )
    sketch.shaped |= {leaf, *parts}
    for document, pin in sketch.pins.items():
        if pin.topic == leaf:
            sketch.pins[document] = replace(pin, topic=sketch.nearest_leaf(pin.point, parts))
    if deepest:
        sketch.remove(leaf, "split", parts)
    else:
        sketch.changes.append(Change("split", leaf, parts))
    return parts
