import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import linkage

from topictree.routing.builder.cutting import NodeLinks
from topictree.routing.builder.smoothing import neighbour_graph
from topictree.routing.vectors.geometry import unit


@given(st.integers(10, 80), st.sampled_from(["ward", "single"]))
def test_links_inside_each_node_equal_a_plain_count(count, method):
    points = unit(np.random.default_rng(count).standard_normal((count, 4)))
    graph = neighbour_graph(points)
    branches = NodeLinks.of(linkage(points, method), graph, points, np.ones(count))
    dense = graph.toarray()
    for node in range(2 * count - 1):
        rows = branches.layout.members(node)
        assert round(branches.inside[node] * graph.nnz) == dense[np.ix_(rows, rows)].sum()
