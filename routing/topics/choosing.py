"""Choose the dendrogram's nodes that become leaves, when nobody has said how many."""

import numpy as np
from scipy.sparse import csr_array

from routing.hierarchy.cuts import best_nodes, node_labels
from routing.hierarchy.merges import Layout, children, node_sums
from routing.topics.geometry import group_sums

# A node scores the share of all neighbour links that stay inside it, times 1 - share ** this,
# where share is its part of the graph. At 1 that is near to modularity, whose topics are too coarse
# to route by; lower values give finer ones.
COARSENESS = 0.25
# Any neighbour graph can be cut to some profit. A part counts only if it keeps this share of the
# links that chance would send to the other parts of the same node.
LEAST_COHESION = 0.55
# A node with under this share of the corpus's variance holds near-copies, and is not split.
NEAR_COPIES = 0.1


def natural_groups(merges: np.ndarray, graph: csr_array, points: np.ndarray) -> np.ndarray:
    """A group for each row: nodes that keep their neighbours to themselves, each branch cut at its
    own height. `points` are the unit rows that were smoothed.
    """
    if not graph.nnz:
        return np.zeros(len(points), np.intp)
    volumes = node_sums(merges, graph.sum(axis=1)) / graph.nnz
    inside = _links_inside(merges, graph) / graph.nnz
    scores = inside * (1 - volumes**COARSENESS)
    nodes = best_nodes(merges, scores)

    sums = group_sums(points, node_labels(merges, nodes), len(nodes))
    spread = 1 - np.square(points.mean(axis=0)).sum()
    parts = {node: [part] for part, node in enumerate(nodes.tolist())}
    for node, (left, right) in enumerate(children(merges).tolist(), len(points)):
        if left in parts and right in parts:
            parts[node] = held = parts.pop(left) + parts.pop(right)
            variance = 1 - np.square(sums[held].sum(axis=0) / merges[node - len(points), 3]).sum()
            if variance < NEAR_COPIES * spread or not _stand_apart(
                inside[nodes[held]], volumes[nodes[held]], inside[node]
            ):
                scores[node] = np.inf
    return node_labels(merges, best_nodes(merges, scores))


def _stand_apart(inside: np.ndarray, volumes: np.ndarray, inside_whole: float) -> bool:
    """Whether any part of a node keeps far more of its links than a part of noise would."""
    within = volumes * inside_whole / max(volumes.sum(), 1e-12)
    kept, by_chance = inside / np.maximum(within, 1e-12), volumes / max(volumes.sum(), 1e-12)
    return bool((kept - by_chance >= LEAST_COHESION * (1 - by_chance)).any())


def _links_inside(merges: np.ndarray, graph: csr_array) -> np.ndarray:
    """For each node, how many of the graph's entries have both ends under it."""
    layout, count = Layout.of(merges), len(merges) + 1
    # Two rows meet at the latest of the merges that lie between them in left-to-right order.
    latest = np.empty(count - 1, np.intp)
    latest[layout.starts[children(merges)[:, 1]] - 1] = np.arange(count - 1)
    first, last = np.sort(layout.starts[np.stack(graph.nonzero())], axis=0)
    scales = np.log2(last - first).astype(np.intp)
    met = np.zeros(count - 1)
    for scale in range(scales.max() + 1):
        span, here = 2**scale, scales == scale
        meetings = np.maximum(latest[first[here]], latest[last[here] - span])
        met += np.bincount(meetings, minlength=count - 1)
        latest = np.maximum(latest[:-span], latest[span:])
    # The merges under a node are those between its first and last rows.
    between = np.zeros(count)
    between[layout.starts[children(merges)[:, 1]]] = met
    running = np.cumsum(between)
    return running[layout.starts + layout.sizes - 1] - running[layout.starts]
