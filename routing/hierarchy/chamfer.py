"""Exact Chamfer linkage (Gowda et al., 2026) in one square matrix and quadratic time.

Ch(A, B) is the sum, over the points of A, of the distance to the nearest point of B. A cluster's
row of the matrix holds each point's distance to it. A merge frees a row, which then holds Ch from
the merged cluster to every other. A lone point needs no such row: its Ch is a column.
"""

from typing import Any, NamedTuple

import numpy as np

from topictree.routing.hierarchy.distances import square_distances
from topictree.routing.hierarchy.memory import require_memory
from topictree.routing.progress import Progress
from topictree.routing.vectors.compiled import kernel
from topictree.routing.vectors.tiles import blocks, for_each_tile

PLAIN, NORMALISED, SYMMETRIC = 0, 1, 2
VARIANTS = {"chamfer": PLAIN, "chamfer-normalised": NORMALISED, "chamfer-symmetric": SYMMETRIC}

# Up to here the matrix is float64 (200 MB). Beyond, float32 halves the memory and its traffic.
FLOAT64_ROWS = 5000
JOINS_PER_REPORT = 1000


class Clusters(NamedTuple):
    """Each cluster is kept at its first row; `labels` gives every point's cluster.

    `circles` links the points of each cluster in a ring.
    `sums` names the row of `matrix` that holds a cluster's Ch, and is -1 for a lone point.
    `groups` lists the clusters that have one. `closed` is 0 for a cluster, and infinite for a row
    that has been absorbed. `costs` and `targets` give each cluster's best merge, as of join number
    `searched`; `formed` is the join that made it.
    """

    matrix: np.ndarray
    weights: np.ndarray
    totals: np.ndarray
    labels: np.ndarray
    circles: np.ndarray
    sums: np.ndarray
    groups: np.ndarray
    closed: np.ndarray
    costs: np.ndarray
    targets: np.ndarray
    searched: np.ndarray
    formed: np.ndarray


def chamfer_joins(
    coordinates: np.ndarray, weights: np.ndarray, method: str, metric: str, progress: Progress
) -> np.ndarray:
    """Joins (a row of each side, and the height) in the order in which they happen."""
    count = len(coordinates)
    dtype = np.float64 if count <= FLOAT64_ROWS else np.float32
    require_memory(count**2 * np.dtype(dtype).itemsize, method, count)
    variant = VARIANTS[method]
    # Weights of at most 1 cannot overflow a float32 sum, and a power of two divides exactly.
    unit = 2.0 ** np.ceil(np.log2(weights.max()))
    clusters = Clusters(
        square_distances(coordinates, metric, dtype, progress),
        weights / unit,
        totals=weights / unit,
        labels=np.arange(count, dtype=np.uint32),
        circles=np.arange(count),
        sums=np.full(count, -1),
        groups=np.empty(count, np.uint32),
        closed=np.zeros(count, dtype),
        costs=np.zeros(count),
        targets=np.arange(count),
        searched=np.full(count, -1),
        formed=np.zeros(count, np.int64),
    )
    for_each_tile(
        lambda rows, _: _find_nearest(clusters, variant, rows.start, rows.stop),
        [(rows, slice(0, count)) for rows in blocks(0, count, JOINS_PER_REPORT)],
        lambda _: progress("link", 0, count - 1),
    )
    joins = np.empty((count - 1, 3))
    groups = 0
    for done in range(0, len(joins), JOINS_PER_REPORT):
        progress("link", done, len(joins))
        groups = _link(clusters, variant, groups, joins[: done + JOINS_PER_REPORT], done)
    if variant != NORMALISED:
        joins[:, 2] *= unit
    return joins


@kernel
def _link(clusters: Clusters, variant: int, groups: int, joins: np.ndarray, done: int) -> int:
    """Fill `joins` from `done` on. Takes and returns the length of `clusters.groups`."""
    outward, inward = np.empty_like(clusters.closed), np.empty_like(clusters.costs)
    while done < len(joins):
        source = _least(clusters.costs.view(np.int64))
        target: Any = np.int64(clusters.labels[clusters.targets[source]])
        # A symmetric cost can rise when the target grows, so it is then only a lower bound.
        if variant == SYMMETRIC and clusters.formed[target] > clusters.searched[source]:
            _inward(clusters, source, inward)
            _search(clusters, variant, groups, source, done, outward, inward)
            continue
        low, high = min(source, target), max(source, target)
        joins[done, 0], joins[done, 1], joins[done, 2] = low, high, clusters.costs[source]
        done += 1
        _merge_rows(clusters, groups, low, high, outward)
        groups = _enrol(clusters, groups, low, high)
        clusters.formed[low] = done
        _inward(clusters, low, inward)
        _offer(clusters, variant, groups, low, inward)
        _search(clusters, variant, groups, low, done, outward, inward)
    return groups


@kernel
def _find_nearest(clusters: Clusters, variant: int, start: int, stop: int) -> None:
    """The first search, for some of the points."""
    outward, inward = np.empty_like(clusters.closed), np.empty_like(clusters.costs)
    for point in range(start, stop):
        if variant == SYMMETRIC:
            _inward(clusters, point, inward)
        _search(clusters, variant, 0, point, 0, outward, inward)


@kernel
def _merge_rows(clusters: Clusters, groups: int, low: int, high: int, scratch: np.ndarray) -> None:
    """Leave the union's distances in row `low` and its Ch in row `high`."""
    matrix, sums, listed = clusters.matrix, clusters.sums, clusters.groups[:groups]
    kept, freed, narrow = matrix[low], matrix[high], matrix.dtype.type
    low_weight = narrow(clusters.weights[low] if sums[low] < 0 else 0.0)
    high_weight = narrow(clusters.weights[high] if sums[high] < 0 else 0.0)
    for place in range(groups):
        scratch[place] = 0
    for point, weight in ((low, low_weight), (high, high_weight)):
        if weight:
            for place in range(groups):
                scratch[place] += weight * matrix[listed[place], point]
    for other in range(len(kept)):
        a, b = kept[other], freed[other]
        kept[other] = np.fmin(a, b)  # A comparison here compiles to masked stores, which are slow.
        freed[other] = low_weight * a + high_weight * b
    for place, group in enumerate(listed):
        freed[group] = scratch[place]
    for part in (low, high):
        if sums[part] >= 0:
            summed = matrix[sums[part]]
            for other in range(len(freed)):
                freed[other] += summed[other]


@kernel
def _enrol(clusters: Clusters, groups: int, low: int, high: int) -> int:
    labels, circles = clusters.labels, clusters.circles
    point = high
    while labels[point] == high:
        labels[point], point = low, circles[point]
    circles[low], circles[high] = circles[high], circles[low]
    if clusters.sums[low] < 0:
        clusters.groups[groups] = low
        groups += 1
    if clusters.sums[high] >= 0:
        groups -= 1
        for place in range(groups):
            if clusters.groups[place] == high:
                clusters.groups[place] = clusters.groups[groups]
    clusters.sums[low] = high
    clusters.totals[low] += clusters.totals[high]
    clusters.closed[high] = clusters.costs[high] = np.inf
    return groups


@kernel
def _inward(clusters: Clusters, cluster: int, inward: np.ndarray) -> None:
    """Ch from each cluster to this one."""
    row, weights, labels = clusters.matrix[cluster], clusters.weights, clusters.labels
    for point in range(len(row)):
        inward[point] = 0
    for point in range(len(row)):
        inward[labels[point]] += weights[point] * row[point]


@kernel
def _offer(clusters: Clusters, variant: int, groups: int, union: int, inward: np.ndarray) -> None:
    """Record each group's Ch to a new cluster, which is no more than its Ch to either part.

    A lone point has nothing to learn: its nearest point never changes.
    """
    matrix, sums, costs = clusters.matrix, clusters.sums, clusters.costs
    for group in clusters.groups[:groups]:
        matrix[sums[group], union] = inward[group]
    if variant != SYMMETRIC:
        for group in clusters.groups[:groups]:
            cost = inward[group] / (clusters.totals[group] if variant == NORMALISED else 1.0)
            if cost < costs[group]:
                costs[group], clusters.targets[group] = cost, union


@kernel
def _search(
    clusters: Clusters,
    variant: int,
    groups: int,
    cluster: int,
    done: int,
    outward: np.ndarray,
    inward: np.ndarray,
) -> None:
    """Find a cluster's best merge. The symmetric variant needs its `inward` to be ready."""
    matrix, closed, lone = clusters.matrix, clusters.closed, clusters.sums[cluster] < 0
    row = matrix[cluster if lone else clusters.sums[cluster]]
    weight = matrix.dtype.type(clusters.weights[cluster] if lone else 1.0)
    for other in range(len(row)):
        outward[other] = weight * row[other] + closed[other]
    if lone:
        for group in clusters.groups[:groups]:
            outward[group] = weight * matrix[group, cluster]
    if variant == SYMMETRIC:
        for other in range(len(row)):
            outward[other] += inward[other]
    outward[cluster] = np.inf
    if outward.itemsize == 4:
        target = _least(outward.view(np.int32))
    else:
        target = _least(outward.view(np.int64))
    divisor = clusters.totals[cluster] if variant == NORMALISED else 1.0
    clusters.costs[cluster], clusters.targets[cluster] = outward[target] / divisor, target
    clusters.searched[cluster] = done


@kernel
def _least(bits: np.ndarray) -> int:
    """The first place of the least of some floats. None is negative, so their bits sort as they
    do, and integer minima use vector instructions.
    """
    least, place = bits[0], 0
    for start in range(0, len(bits), 128):
        block, lowest = bits[start : start + 128], least
        for offset in range(len(block)):
            lowest = min(lowest, block[offset])
        if lowest < least:
            least, place = lowest, start
    while bits[place] != least:
        place += 1
    return place
