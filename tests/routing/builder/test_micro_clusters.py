import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from tests.routing.builder.subjects import leaf_ids, subjects
from topictree import TopicTree, cut
from topictree.routing.builder import leaves, micro_clusters
from topictree.routing.builder.smoothing import NEIGHBOURS
from topictree.routing.tree import options
from topictree.routing.vectors.kmeans import refine


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(options, "EXACT_DOCUMENTS", 2000)
    monkeypatch.setattr(micro_clusters, "MICRO_CLUSTERS", 800)
    monkeypatch.setattr(micro_clusters, "CELLS", 16)
    monkeypatch.setattr(micro_clusters, "SHARD_ROWS", 5000)


@pytest.fixture(scope="module")
def corpus():
    return subjects([2000] * 10 + [25])


@pytest.mark.parametrize("method", ["ward", "chamfer"])
def test_a_small_subject_survives_summarising(corpus, method):
    # An even sample of 800 would hold one of its documents.
    vectors, labels = corpus
    tree = TopicTree.from_vectors(vectors, linkage=method)
    leaves = leaf_ids(tree)
    assert len(tree.merges) < len(vectors) / 2
    assert adjusted_rand_score(labels, leaves) > 0.99
    assert set(labels[np.isin(leaves, leaves[labels == 10])]) == {10}
    assert adjusted_rand_score(cut(tree.merges, clusters=len(tree.leaves))[tree.units], leaves) == 1


def test_a_tight_subject_with_a_cell_to_itself_gets_enough_seeds_to_be_their_neighbours():
    rng = np.random.default_rng(0)
    cells = rng.permutation(np.append(rng.integers(255, size=440_000), [255] * 200))
    fits = np.where(cells == 255, 0.9, rng.uniform(0.2, 0.7, len(cells)))
    assert (cells[micro_clusters._draw_seeds(fits, cells, 24_000)] == 255).sum() > NEIGHBOURS


def test_a_heavy_micro_cluster_does_not_take_over_a_small_group():
    angles = np.array([0, 0.1, 1, 2, 2.1])
    points = np.c_[np.cos(angles), np.sin(angles)].astype(np.float32)
    groups, masses = np.array([0, 0, 1, 1, 1]), np.array([10.0, 10, 100, 5000, 5000])
    assert refine(points, groups, masses).tolist() == [0, 0, 0, 1, 1]
    assert leaves._refined(points, groups, masses).tolist() == groups.tolist()


def test_row_order_changes_nothing(corpus):
    vectors = corpus[0][:12000]
    first, second = TopicTree.from_vectors(vectors), TopicTree.from_vectors(vectors[::-1])
    assert first.topics == second.topics
    assert first.route(vectors[:500]) == second.route(vectors[:500])


def test_exact_links_every_document(corpus):
    assert len(TopicTree.from_vectors(corpus[0][:2500], exact=True).merges) == 2499
