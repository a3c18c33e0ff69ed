"""Cut the dendrogram into leaves, by how well each node keeps its documents' neighbours."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from topictree.routing.hierarchy.cuts import best_nodes, cut_nodes, node_labels
from topictree.routing.hierarchy.merges import Layout, children, node_sums


@dataclass(frozen=True)
class NodeLinks:
    """A row for each node. `volumes` is its share of all link ends, and `inside` its share of
    those whose other end is under it too. `masses` counts documents, and `sums` adds their points.
    """

    merges: np.ndarray
    layout: Layout
    volumes: np.ndarray
    inside: np.ndarray
    masses: np.ndarray
    sums: np.ndarray

    @classmethod
    def of(
        cls, merges: np.ndarray, graph: csr_array, points: np.ndarray, masses: np.ndarray
    ) -> "NodeLinks":
        layout, links = Layout.of(merges), max(graph.nnz, 1)
        return cls(
            merges,
            layout,
            node_sums(merges, graph.sum(axis=1)) / links,
            _links_inside(merges, layout, graph) / links,
            node_sums(merges, masses),
            node_sums(merges, points * masses[:, None]),
        )


def _links_inside(merges: np.ndarray, layout: Layout, graph: csr_array) -> np.ndarray:
    # Each merge has a place between two adjacent rows of the layout. Any two rows meet at the
    # latest merge between them, and the merges under a node are those between its outer rows.
    places = layout.starts[children(merges)[:, 1]] - 1
    latest = np.argsort(places)
    first, last = np.sort(layout.starts[np.stack(graph.nonzero())], axis=0)
    scales = np.log2(last - first).astype(np.intp)
    met = np.zeros(len(merges))
    for scale in range(scales.max(initial=-1) + 1):
        span, here = 2**scale, scales == scale
        meetings = np.maximum(latest[first[here]], latest[last[here] - span])
        met += np.bincount(places[meetings], minlength=len(merges))
        latest = np.maximum(latest[:-span], latest[span:])
    running = np.append(0, np.cumsum(met))
    return running[layout.starts + layout.sizes - 1] - running[layout.starts]


# A node scores the links that stay inside it, times 1 - share ** this, where share is its part of
# the graph. At 1 that is near to modularity, whose topics are too coarse to route by.
COARSENESS = 0.25
# Any neighbour graph can be cut to some profit. A part counts only if it keeps this share of the
# links that chance would send to the other parts of the same node.
LEAST_COHESION = 0.55
# A node with under this share of the corpus's variance holds near-copies, and is not split.
NEAR_COPIES = 0.1

# An island is a small subject that Ward, which prefers even sizes, folded into an unrelated one.
# It keeps this share of its links, has this many documents, is under this share of the mean leaf,
# and has at most this cosine to the rest of its own.
ISLAND_COHESION = 0.6
ISLAND_DOCUMENTS = 12
ISLAND_SHARE = 0.2
ISLAND_COSINE = 0.65
# Under a given count an island takes another topic's place, so it must be plainly unrelated.
COUNTED_ISLAND_COSINE = 0.25


def natural_groups(branches: NodeLinks) -> np.ndarray:
    """A group for each row: nodes that keep their neighbours, each cut at its own height."""
    merges, count = branches.merges, len(branches.merges) + 1
    scores = branches.inside * (1 - branches.volumes**COARSENESS)
    variances = 1 - np.einsum("ij,ij->i", branches.sums, branches.sums) / branches.masses**2
    parts = {node: [node] for node in best_nodes(merges, scores).tolist()}
    for node, (left, right) in enumerate(children(merges).tolist(), count):
        if left in parts and right in parts:
            parts[node] = parts.pop(left) + parts.pop(right)
            alike = variances[node] < NEAR_COPIES * variances[-1]
            if alike or not _stand_apart(branches, node, parts[node]):
                scores[node] = np.inf
    nodes = best_nodes(merges, scores)
    return _with_islands(branches, nodes, _islands(branches, nodes, ISLAND_COSINE))


def counted_groups(branches: NodeLinks, count: int) -> np.ndarray:
    """Exactly `count` groups: a level cut, less the few places that islands need."""
    nodes = cut_nodes(branches.merges, clusters=count)
    islands = _islands(branches, nodes, COUNTED_ISLAND_COSINE)
    # Where islands abound, the count was meant to group them.
    if not 0 < len(islands) < min(count, max(3, count // 8)):
        return node_labels(branches.merges, nodes)
    fewer = cut_nodes(branches.merges, clusters=count - len(islands))
    groups = _with_islands(branches, fewer, islands)
    # Islands can make up a whole leaf between them, which would leave the count short.
    return groups if groups.max() + 1 == count else node_labels(branches.merges, nodes)


def _stand_apart(branches: NodeLinks, node: int, parts: list[int]) -> bool:
    """Whether any part of a node keeps far more of its links than a part of noise would."""
    shares = branches.volumes[parts] / branches.volumes[node]
    kept = branches.inside[parts] / np.maximum(shares * branches.inside[node], 1e-12)
    return bool((kept - shares >= LEAST_COHESION * (1 - shares)).any())


def _islands(branches: NodeLinks, leaves: np.ndarray, most_alike: float) -> np.ndarray:
    """Nodes strictly under `leaves`, none of them under another."""
    layout = branches.layout
    holders = leaves[node_labels(branches.merges, leaves)[layout.order[layout.starts]]]
    nodes = np.flatnonzero(
        (branches.inside > ISLAND_COHESION * branches.volumes)
        & (branches.masses >= ISLAND_DOCUMENTS)
        & (branches.masses < ISLAND_SHARE * branches.masses[-1] / len(leaves))
        & (branches.masses < branches.masses[holders] / 2)
    )
    own = branches.sums[nodes]
    rest = branches.sums[holders[nodes]] - own
    lengths = np.linalg.norm(own, axis=1) * np.linalg.norm(rest, axis=1)
    cosines = np.einsum("ij,ij->i", own, rest) / np.maximum(lengths, 1e-12)
    scores = np.zeros(len(branches.masses))
    scores[nodes] = np.where(cosines < most_alike, branches.inside[nodes] * (1 - cosines), 0)
    chosen = best_nodes(branches.merges, scores)
    return chosen[scores[chosen] > 0]


def _with_islands(branches: NodeLinks, nodes: np.ndarray, islands: np.ndarray) -> np.ndarray:
    groups = node_labels(branches.merges, nodes)
    for group, island in enumerate(islands, len(nodes)):
        groups[branches.layout.members(island)] = group
    return np.unique(groups, return_inverse=True)[1]
