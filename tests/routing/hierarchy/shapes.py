"""Vectors and dendrograms of known shapes, and linkages stated by brute force."""

from itertools import permutations

import numpy as np
from hypothesis import strategies as st
from scipy.spatial.distance import cdist


def clumps(count, width, seed=0):
    """Unit float32 vectors round a few centres, as embeddings are."""
    random = np.random.default_rng(seed)
    centres = random.normal(size=(count // 25 + 1, width))
    points = centres[random.integers(len(centres), size=count)] + random.normal(size=(count, width))
    return (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32)


@st.composite
def scattered(draw, most=24):
    """Points with no ties, at any scale and offset."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    points = random.normal(size=(draw(st.integers(2, most)), draw(st.sampled_from([1, 2, 5, 40]))))
    return (points + draw(st.sampled_from([0, 1e3, 1e7]))) * draw(st.sampled_from([1e-9, 1, 1e9]))


@st.composite
def tied(draw, most=16):
    """Points of a small grid, so full of ties and duplicates."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.integers(2, most)), draw(st.integers(1, 4))
    return random.integers(0, 3, size=shape) + draw(st.sampled_from([0.0, 1e9]))


def caterpillar(count):
    steps = np.arange(count - 1)
    return np.c_[steps + 1, np.where(steps, count + steps - 1, 0), steps + 1.0, steps + 2]


def perfect(depth, tied_layers):
    count = 2**depth
    sizes = np.concatenate([[2**layer] * (count >> layer) for layer in range(1, depth + 1)])
    heights = sizes if tied_layers else np.arange(1, count)
    return np.c_[np.arange(2 * count - 2).reshape(-1, 2), heights, sizes].astype(float)


def members(merges):
    """The rows under each node."""
    nodes = [[row] for row in range(len(merges) + 1)]
    for left, right in merges[:, :2].astype(int):
        nodes.append(nodes[left] + nodes[right])
    return nodes


def partition(labels):
    return {frozenset(np.flatnonzero(labels == label).tolist()) for label in set(labels)}


def definition(method, points, metric="euclidean", weights=None):
    """The height at which two lists of rows would merge."""
    weights = np.ones(len(points)) if weights is None else weights
    distances = cdist(points, points, metric.replace("manhattan", "cityblock"))
    points = points - points[0]

    def chamfer(a, b):
        return weights[a] @ distances[np.ix_(a, b)].min(axis=1)

    def ward(a, b):
        gap = np.average(points[a], 0, weights[a]) - np.average(points[b], 0, weights[b])
        return np.sqrt(2 / (1 / weights[a].sum() + 1 / weights[b].sum()) * (gap @ gap))

    return {
        "ward": ward,
        "chamfer": chamfer,
        "chamfer-normalised": lambda a, b: chamfer(a, b) / weights[a].sum(),
        "chamfer-symmetric": lambda a, b: chamfer(a, b) + chamfer(b, a),
    }[method]


def assert_greedy(merges, height_of, tolerance=1e-7):
    """Each merge is, at its turn, a cheapest one, and has the height of the definition."""
    nodes = members(merges)
    live = set(range(len(merges) + 1))
    margin = 1e-12 * merges[:, 2].max()
    for node, (left, right, height, size) in enumerate(merges, len(live)):
        heights = {(a, b): height_of(nodes[a], nodes[b]) for a, b in permutations(live, 2)}
        chosen = min(heights[left, right], heights[right, left])
        np.testing.assert_allclose([chosen, min(heights.values())], height, tolerance, margin)
        assert size == len(nodes[node])
        live = live - {left, right} | {node}
