"""Ward's decisions: a nearest-neighbour chain over candidate lists, in float64.

The cost of a pair is the rise in the sum of squares if it merges. Merging two clusters that are
each other's cheapest partner never makes them cheaper for a third, so a lower bound, once true,
stays true. Pairs are ordered by cost and then by their rows. That order has no ties, so the tree
does not depend on the order of work, the candidates, the thread count or the BLAS library.
"""

from typing import NamedTuple

import numpy as np

from topictree.routing.vectors.compiled import kernel, summing_kernel

# Costs are compared to 36 bits, so that pairs that tie on paper tie here too.
SPLITTER = 2.0**17 + 1
# Keeps a bound that was derived from rounded costs below the cost that it bounds.
SLACK = 1 - 1e-9
# A quick sum within this many last bits (a billionth) of the least may belong to the true least.
CLOSE_BITS = 2**23

# What a cluster is known to be waiting for, during one walk.
FREE, BLOCKED, SEEKING = 0, 1, 2


class Forest(NamedTuple):
    """Clusters, each kept at its first row. `owners` leads from any row towards that one.

    For a cluster, another one costs at least the least of `floors` and of the `bounds` of those
    `partners` that it has absorbed or is.
    """

    centroids: np.ndarray
    sizes: np.ndarray
    owners: np.ndarray
    partners: np.ndarray
    bounds: np.ndarray
    floors: np.ndarray
    heights: np.ndarray


class Roll(NamedTuple):
    """The living clusters side by side, for trying all of them with vector instructions.

    Column `places[c]` of `axes` is cluster c's centroid and then the inverse of its size.
    """

    clusters: np.ndarray
    places: np.ndarray
    axes: np.ndarray
    costs: np.ndarray


@kernel
def walk(
    forest: Forest,
    clusters: np.ndarray,
    states: np.ndarray,
    joins: np.ndarray,
    done: int,
    goal: int,
) -> int:
    """Merge every pair that the lists prove mutual, and return the count of joins so far.

    Until there are `goal` joins, a list that proves nothing is made up for by trying all
    `clusters`. After that its cluster is marked SEEKING.
    """
    owners = forest.owners
    lightest = np.inf
    for cluster in clusters:
        lightest = min(lightest, forest.sizes[cluster])
        states[cluster] = FREE
    roll = _call_roll(forest, clusters if done < goal else clusters[:0])
    chain = np.empty(len(owners) + 1, np.int64)
    costs = np.empty(len(owners) + 1)
    pooled = np.empty(2 * forest.partners.shape[1], np.int64)
    pooled_bounds = np.empty((len(pooled), 2))
    for start in clusters:
        depth = 0
        while depth or (done < len(joins) and states[_find(owners, start)] == FREE):
            if depth == 0:
                chain[0], costs[0], depth = _find(owners, start), np.inf, 1
            top = chain[depth - 1]
            partner, cost = _cheapest_listed(forest, top)
            if partner < 0 and done < goal:
                partner, cost = _cheapest_of_all(forest, top, roll, len(owners) - done)
            if partner < 0 or states[partner] != FREE:
                for link in range(depth):
                    states[chain[link]] = BLOCKED
                states[top] = SEEKING if partner < 0 else BLOCKED
                break
            if depth == 1 or _precedes(cost, partner, costs[depth - 1], chain[depth - 2]):
                chain[depth], costs[depth] = partner, cost
                depth += 1
                continue
            low, high = min(top, chain[depth - 2]), max(top, chain[depth - 2])
            _pool_lists(forest, low, high, costs[depth - 1], lightest, pooled, pooled_bounds)
            joins[done, 0], joins[done, 1], joins[done, 2] = low, high, _merge(forest, low, high)
            done += 1
            if done < goal:
                _enter(forest, roll, roll.clusters[len(owners) - done], roll.places[high])
                _enter(forest, roll, low, roll.places[low])
            depth -= 2
            # Rounding alone can lead a chain back to an earlier link, which is now gone.
            for link in range(depth):
                if chain[link] == low or chain[link] == high:
                    depth = link
                    break
    return done


@kernel
def _precedes(cost: float, partner: int, other_cost: float, other: int) -> bool:
    return cost < other_cost or (cost == other_cost and partner < other)


@kernel
def _find(owners: np.ndarray, row: int) -> int:
    while owners[row] != row:
        owners[row] = owners[owners[row]]
        row = owners[row]
    return row


@summing_kernel
def _cost(centroids: np.ndarray, sizes: np.ndarray, a: int, b: int) -> float:
    squares = 0.0
    for axis in range(centroids.shape[1]):
        squares += (centroids[a, axis] - centroids[b, axis]) ** 2
    return squares / (1 / sizes[a] + 1 / sizes[b])


@kernel
def _rounded(cost: float) -> float:
    spread = cost * SPLITTER
    return spread - (spread - cost)


@kernel
def _cheapest_listed(forest: Forest, cluster: int) -> tuple[int, float]:
    """The cheapest partner, or -1 if one that is not listed might be cheaper."""
    partners, bounds = forest.partners[cluster], forest.bounds[cluster]
    best, least = -1, forest.floors[cluster]
    tried = 0
    while tried < len(bounds):
        pick = tried
        for place in range(tried + 1, len(bounds)):
            if bounds[place] < bounds[pick]:
                pick = place
        if bounds[pick] > least or bounds[pick] == np.inf:
            break
        partner = _find(forest.owners, partners[pick])
        partners[pick], bounds[pick] = partners[tried], bounds[tried]
        partners[tried], bounds[tried] = partner, np.inf
        repeated = partner == cluster
        for place in range(tried):
            repeated |= partners[place] == partner
        if not repeated:
            cost = _rounded(_cost(forest.centroids, forest.sizes, cluster, partner))
            bounds[tried] = cost * SLACK
            if _precedes(cost, partner, least, best):
                best, least = partner, cost
        tried += 1
    return best, least


@kernel
def _call_roll(forest: Forest, clusters: np.ndarray) -> Roll:
    count = len(clusters)
    axes = np.empty((forest.centroids.shape[1] + 1, count))
    roll = Roll(np.empty_like(clusters), np.empty_like(forest.owners), axes, np.empty(count))
    place = 0
    for cluster in clusters:
        if forest.owners[cluster] == cluster:
            _enter(forest, roll, cluster, place)
            place += 1
    return roll


@kernel
def _enter(forest: Forest, roll: Roll, cluster: int, place: int) -> None:
    roll.clusters[place], roll.places[cluster] = cluster, place
    for axis in range(forest.centroids.shape[1]):
        roll.axes[axis, place] = forest.centroids[cluster, axis]
    roll.axes[-1, place] = 1 / forest.sizes[cluster]


@kernel
def _cheapest_of_all(forest: Forest, cluster: int, roll: Roll, living: int) -> tuple[int, float]:
    """The quick sums are rounded otherwise than `_cost`'s, so they only choose whom to ask."""
    costs, place = roll.costs[:living], roll.places[cluster]
    for other in range(living):
        costs[other] = 0
    for axis in range(len(roll.axes) - 1):
        line, own = roll.axes[axis], roll.axes[axis, place]
        for other in range(living):
            costs[other] += (line[other] - own) ** 2
    inverses, own = roll.axes[-1], roll.axes[-1, place]
    for other in range(living):
        costs[other] /= own + inverses[other]
    costs[place] = np.inf
    # No cost is negative, so their bits sort as they do.
    bits = costs.view(np.int64)
    lowest = bits[place]
    for other in range(living):
        lowest = min(lowest, bits[other])
    best, least = -1, np.inf
    for other in range(living):
        if bits[other] <= lowest + CLOSE_BITS and other != place:
            cost = _rounded(_cost(forest.centroids, forest.sizes, cluster, roll.clusters[other]))
            if _precedes(cost, roll.clusters[other], least, best):
                best, least = roll.clusters[other], cost
    return best, least


@kernel
def _pool_lists(
    forest: Forest,
    low: int,
    high: int,
    cost: float,
    lightest: float,
    pooled: np.ndarray,
    pooled_bounds: np.ndarray,
) -> None:
    """Give the union the best of both lists. The Lance-Williams formula carries bounds over."""
    partners, bounds, sizes = forest.partners, forest.bounds, forest.sizes
    low_floor, high_floor = max(forest.floors[low], cost), max(forest.floors[high], cost)
    length, count = partners.shape[1], 0
    for side in range(2):
        cluster = high if side else low
        for place in range(length):
            partner = _find(forest.owners, partners[cluster, place])
            if partner in (low, high):
                continue
            at = 0
            while at < count and pooled[at] != partner:
                at += 1
            if at == count:
                pooled[at], pooled_bounds[at, 0], pooled_bounds[at, 1] = (
                    partner, low_floor, high_floor
                )  # fmt: skip
                count += 1
            pooled_bounds[at, side] = min(pooled_bounds[at, side], bounds[cluster, place])

    # The formula rises with the third cluster's size, so the lightest bounds them all.
    floor = _union_bound(sizes[low], sizes[high], lightest, low_floor, high_floor, cost)
    for place in range(length):
        partners[low, place], bounds[low, place] = low, np.inf
    for at in range(count):
        partner, to_low, to_high = pooled[at], pooled_bounds[at, 0], pooled_bounds[at, 1]
        bound = _union_bound(sizes[low], sizes[high], sizes[partner], to_low, to_high, cost)
        for place in range(length):
            if bound < bounds[low, place]:
                bound, bounds[low, place] = bounds[low, place], bound
                partner, partners[low, place] = partners[low, place], partner
        floor = min(floor, bound)
    forest.floors[low] = floor


@kernel
def _union_bound(a: float, b: float, c: float, to_a: float, to_b: float, between: float) -> float:
    to_a, to_b, total = max(to_a, between), max(to_b, between), a + b + c
    return ((a + c) / total * to_a + (b + c) / total * to_b - c / total * between) * SLACK


@kernel
def _merge(forest: Forest, low: int, high: int) -> float:
    """Returns the height, which rounding is not allowed to put below a child's."""
    centroids, sizes, heights = forest.centroids, forest.sizes, forest.heights
    height = np.sqrt(2 * _cost(centroids, sizes, low, high))
    heights[low] = max(height, max(heights[low], heights[high]))
    sizes[low] += sizes[high]
    share, kept, absorbed = sizes[high] / sizes[low], centroids[low], centroids[high]
    for axis in range(len(kept)):
        kept[axis] += (absorbed[axis] - kept[axis]) * share
    forest.owners[high] = low
    return heights[low]
