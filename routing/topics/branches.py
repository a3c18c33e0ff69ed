"""What the neighbour graph and the points say about each node of a dendrogram."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from routing.hierarchy.merges import Layout, children, node_sums


@dataclass(frozen=True)
class Branches:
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
    ) -> "Branches":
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
