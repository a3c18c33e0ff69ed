import numpy as np
import pytest

from tests.routing.retraining.subjects import Retrained, corpus_of, documents
from topictree.routing.builder import filing
from topictree.routing.edits.apply import apply_edit
from topictree.routing.edits.commands import Pin, Unpin


@pytest.fixture(scope="module")
def noisy():
    """With some documents out of scope, and many near to it."""
    held = documents(range(8), each=120, noise=1.3)
    return Retrained.of(held, topics=8, false_alarm_rate=0.2)


@pytest.fixture
def refiled(monkeypatch):
    """The number of documents in each shard that is filed."""
    counts, file_shard = [], filing._file_shard

    def counted(walker, shard):
        counts.append(len(shard[0]))
        return file_shard(walker, shard)

    monkeypatch.setattr(filing, "_file_shard", counted)
    return counts


def assert_filed_as_afresh(tree, held):
    afresh = filing.file_corpus(tree, corpus_of(held))
    for name, column in vars(afresh).items():
        assert np.array_equal(getattr(tree.filing, name), column), name


def test_a_rebuild_that_keeps_the_filing_gives_the_statuses_of_its_own_scope(noisy, refiled):
    held = noisy.held | documents(range(8), each=3, batch=1, noise=1.3)
    tree = noisy.revise(held).tree
    assert sum(refiled) < len(held)
    assert (tree.filing.statuses[: len(noisy.held)] != noisy.fitted.filing.statuses).any()
    assert_filed_as_afresh(tree, held)


def test_a_pin_files_only_the_documents_near_it_again(noisy, refiled):
    tree, corpus = noisy.fitted, corpus_of(noisy.held)
    elsewhere = tree.outline.leaves[tree.filing.leaves[-1]].id
    for edit in Pin("0/0/0", elsewhere), Unpin("0/0/0"):
        refiled.clear()
        before = tree.filing.leaves[0]
        tree = apply_edit(tree, edit, corpus, earlier=tree.filing)[0].tree
        assert tree.filing.leaves[0] != before
        assert 0 < sum(refiled) < len(corpus) / 4
        assert_filed_as_afresh(tree, noisy.held)
