"""Nest the leaves into a few levels that a person can read."""

import math
from collections.abc import Iterable

import numpy as np

from topictree.routing.builder.kinship import drawn_together
from topictree.routing.hierarchy.cuts import cut
from topictree.routing.hierarchy.linkage import linkage
from topictree.routing.tree.options import MAX_DEPTH, BuildOptions
from topictree.routing.tree.outline import READABLE_CHILDREN
from topictree.routing.vectors.geometry import group_means, group_sums, members_of
from topictree.routing.vectors.kmeans import refine

# A leaf's number, or the branches under an inner topic.
Branch = int | list["Branch"]

# The shares of the corpus between which a top-level topic should stay.
TOP_SHARES = (0.005, 0.45)
# With no count given, more leaves than this get a level of broad subjects above them.
FLAT_LEAVES = 7
# A close family is drawn together to nearly one point. Gaps under this, within it, are not clear.
LEAST_DISTANCE = 0.01


def nest(means: np.ndarray, sizes: np.ndarray, options: BuildOptions) -> list[Branch]:
    """The top level, from the mean of each leaf's documents and their number.

    No inner topic has one child, and larger topics come first.
    """
    if options.levels:
        return _by_counts(means, sizes, options)
    flat = READABLE_CHILDREN if options.topics else FLAT_LEAVES
    return _by_choice(np.arange(len(sizes)), means, sizes, options, flat, depth=1)


def _by_counts(means: np.ndarray, sizes: np.ndarray, options: BuildOptions) -> list[Branch]:
    branches: list[Branch] = list(range(len(sizes)))
    for count in reversed((options.levels or ())[:-1]):
        [groups] = _groupings(drawn_together(means), sizes, [count], options)
        branches = [
            _largest_first([branches[row] for row in rows], sizes[rows])
            if len(rows) > 1
            else branches[rows[0]]
            for rows in members_of(groups, count)
        ]
        means, sizes = group_means(means, groups, sizes), np.bincount(groups, sizes)
    return _largest_first(branches, sizes)


def _by_choice(
    leaves: np.ndarray,
    means: np.ndarray,
    sizes: np.ndarray,
    options: BuildOptions,
    flat: int,
    depth: int,
) -> list[Branch]:
    if len(leaves) <= flat or depth == MAX_DEPTH:
        return _largest_first(leaves.tolist(), sizes[leaves])
    groups = _clearest_groups(means[leaves], sizes[leaves], options, top=depth == 1)
    branches = [
        _by_choice(leaves[rows], means, sizes, options, READABLE_CHILDREN, depth + 1)
        if len(rows) > 1
        else int(leaves[rows[0]])
        for rows in members_of(groups, groups.max() + 1)
    ]
    return _largest_first(branches, np.bincount(groups, sizes[leaves]))


def _clearest_groups(
    means: np.ndarray, sizes: np.ndarray, options: BuildOptions, *, top: bool
) -> np.ndarray:
    """Of the readable counts that do not make the tree needlessly deep, the best by silhouette."""
    levels = max(2, math.ceil(math.log(len(sizes), READABLE_CHILDREN)))
    fewest = max(3, round(0.7 * len(sizes) ** (1 / levels)))
    most = max(fewest, min(READABLE_CHILDREN, len(sizes) // 2))
    points = drawn_together(means)
    candidates = _groupings(points, sizes, range(fewest, most + 1), options)

    def merit(groups: np.ndarray) -> tuple[bool, float]:
        shares = np.bincount(groups, sizes) / sizes.sum()
        balanced = TOP_SHARES[0] <= shares.min() and shares.max() <= TOP_SHARES[1]
        return top and balanced, _silhouette(points, groups, sizes)

    return max(candidates, key=merit)


def _groupings(
    points: np.ndarray, sizes: np.ndarray, counts: Iterable[int], options: BuildOptions
) -> list[np.ndarray]:
    # Square roots keep related leaves together better than equal weights, or the sizes do.
    weights = np.sqrt(sizes / sizes.mean())
    merges = linkage(points, options.linkage, options.metric, weights=weights)
    return [refine(points, cut(merges, clusters=count), weights) for count in counts]


def _silhouette(points: np.ndarray, groups: np.ndarray, sizes: np.ndarray) -> float:
    """By cosine, over documents as if each stood at its leaf. A leaf on its own scores 0."""
    totals = np.bincount(groups, sizes)
    distances = totals - points @ group_sums(points, groups, len(totals), sizes).T
    rows = np.arange(len(points))
    others = totals[groups] - sizes
    own = distances[rows, groups] / np.maximum(others, 1e-9)
    distances[rows, groups] = np.inf
    nearest = (distances / totals).min(axis=1)
    scales = np.maximum(np.maximum(nearest, own), LEAST_DISTANCE)
    widths = np.where(others > 0, (nearest - own) / scales, 0)
    return float(np.average(widths, weights=sizes))


def _largest_first(branches: list[Branch], sizes: np.ndarray) -> list[Branch]:
    return [branches[place] for place in np.argsort(-sizes, kind="stable")]
