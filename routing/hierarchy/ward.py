"""Exact Ward linkage in linear memory.

Matrix products list each cluster's likeliest partners, and a chain merges all that the lists
prove. Only clusters whose lists run out are searched again.
"""

import numpy as np

from topictree.routing.hierarchy.ward_candidates import find_candidates
from topictree.routing.hierarchy.ward_chain import SEEKING, Forest, walk
from topictree.routing.progress import Progress

# Longer lists mean fewer searches, and more work to keep each. Narrow vectors are cheap to search,
# so they get shorter lists than this.
CANDIDATES = 16
# Trying every pair beats a search while clusters × (width + 16) is no more than this.
DIRECT_WORK = 16_000
# A search has paid for itself if one seeker in this many then merges. On data where it does not
# (hubs, mass ties, detail too fine for float32), the chain makes up the number unaided, which
# keeps the whole quadratic.
SEEKERS_PER_JOIN = 16


def ward_joins(centroids: np.ndarray, sizes: np.ndarray, progress: Progress) -> np.ndarray:
    """Joins (a row of each side, and the height) by rising height. Overwrites its arguments."""
    count, width = centroids.shape
    length = min(CANDIDATES, 4 + width // 16)
    clusters = np.arange(count)
    forest = Forest(
        centroids,
        sizes,
        owners=clusters.copy(),
        partners=np.zeros((count, length), np.int64),
        bounds=np.full((count, length), np.inf),
        floors=np.zeros(count),
        heights=np.zeros(count),
    )
    states = np.full(count, SEEKING, np.uint8)
    joins = np.empty((count - 1, 3))
    done = 0
    while len(clusters) * (width + 16) > DIRECT_WORK and done < len(joins):
        seekers = _search(forest, clusters, states, progress)
        goal = done + 1 + seekers // SEEKERS_PER_JOIN
        done = walk(forest, clusters, states, joins, done, 0)
        if done < goal:
            done = walk(forest, clusters, states, joins, done, goal)
        clusters = clusters[forest.owners[clusters] == clusters]
    walk(forest, clusters, states, joins, done, len(joins))
    return _by_height(joins)


def _search(forest: Forest, clusters: np.ndarray, states: np.ndarray, progress: Progress) -> int:
    """Renew the lists that have run out, and count them."""
    seeking = states[clusters] == SEEKING
    seekers = clusters[seeking]
    count = len(states)
    # The first search is about half of the work, and merging is the rest.
    first = len(seekers) == count

    def advance(done: int, total: int) -> None:
        steps = count * done // total if first else 2 * count - len(clusters)
        progress("link", steps, 2 * count)

    partners, bounds = find_candidates(
        forest.centroids,
        forest.sizes,
        np.concatenate([seekers, clusters[~seeking]]),
        len(seekers),
        forest.partners.shape[1],
        advance,
    )
    forest.partners[seekers], forest.bounds[seekers] = partners, bounds
    forest.floors[seekers] = bounds[:, -1]
    return len(seekers)


def _by_height(joins: np.ndarray) -> np.ndarray:
    """Among equal heights, a cluster is complete before an earlier row absorbs it."""
    return joins[np.lexsort((-joins[:, 0], joins[:, 2]))]
