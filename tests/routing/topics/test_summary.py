import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from routing.topics import options, summary
from tests.routing.topics.subjects import leaf_ids, subjects
from topictree import TopicTree, cut


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(options, "EXACT_DOCUMENTS", 2000)
    monkeypatch.setattr(summary, "MICRO_CLUSTERS", 800)
    monkeypatch.setattr(summary, "CELLS", 16)
    monkeypatch.setattr(summary, "SHARD_ROWS", 5000)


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


def test_row_order_changes_nothing(corpus):
    vectors = corpus[0][:12000]
    first, second = TopicTree.from_vectors(vectors), TopicTree.from_vectors(vectors[::-1])
    assert first.topics == second.topics
    assert first.route(vectors[:500]) == second.route(vectors[:500])


def test_exact_links_every_document(corpus):
    assert len(TopicTree.from_vectors(corpus[0][:2500], exact=True).merges) == 2499
