"""A version's dendrogram after a merge or a move, without reading a document."""

import numpy as np

from routing.hierarchy.merges import Layout
from routing.topics.dendrogram import join_topics
from routing.topics.geometry import group_sums, members_of, unit
from routing.topics.outline import Outline
from routing.topics.taxonomy import Build, Dendrogram


def relink(build: Build, after: Outline, new_leaves: np.ndarray, sums: np.ndarray) -> Dendrogram:
    """Keep what was linked within each old leaf, and link it along the new outline.

    For each old leaf, `new_leaves` has its new number and `sums` its direction times its size.
    """
    old, count = build.dendrogram, len(after.leaves)
    unit_count = len(old.merges) + 1
    unit_leaves = np.empty(unit_count, np.intp)
    unit_leaves[old.units] = build.filing.leaves
    layout = Layout.of(old.merges)
    first = unit_leaves[layout.order[layout.starts]]
    last = unit_leaves[layout.order[layout.starts + layout.sizes - 1]]
    nodes = np.flatnonzero(first == last)

    within, units, numbered = [], np.empty(unit_count, np.int32), 0
    for members in members_of(new_leaves[first[nodes]], count):
        own = nodes[members]
        own_units = own[own < unit_count]
        units[own_units] = numbered + np.arange(len(own_units))
        numbered += len(own_units)
        merges = old.merges[own[len(own_units) :] - unit_count]
        merges[:, :2] = np.searchsorted(own, merges[:, :2])
        within.append(_with_one_root(merges, len(own)))

    sizes = np.array([leaf.size for leaf in after.leaves])
    centres = unit(group_sums(sums, new_leaves, count))
    merges, tops = join_topics(within, centres, sizes, after, build.taxonomy.options)
    return Dendrogram(merges, units[old.units], tops)


def _with_one_root(merges: np.ndarray, node_count: int) -> np.ndarray:
    """Join the trees of a forest just above its highest merge. Sizes are left to be counted."""
    roots = np.setdiff1d(np.arange(node_count), merges[:, :2]).tolist()
    height = np.nextafter(merges[:, 2].max(initial=0), np.inf)
    joins = [
        [root, node_count + place - 1 if place else roots[0], height, 0]
        for place, root in enumerate(roots[1:])
    ]
    return np.vstack([merges, *joins])
