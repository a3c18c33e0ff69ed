from dataclasses import replace

import numpy as np
import pytest

from tests.routing.retraining.subjects import corpus_of, documents, without
from topictree.routing.retraining.gate import gate
from topictree.routing.tree.lineage import Change, Revision


def judge(tree, lineage=(), budget=0.15, **changes):
    revision = Revision(replace(tree.fitted, **changes), lineage)
    leaves = tree.fitted.filing.leaves
    return gate(tree.fitted, revision, corpus_of(tree.held), leaves, budget=budget)


def swapped(tree):
    """The first two leaves exchange their documents: a sixth of the corpus."""
    scorer = tree.fitted.centroids
    return replace(scorer, points=scorer.points[[1, 0, *range(2, len(scorer.points))]])


def test_documents_that_change_leaf_count_against_the_budget(tree):
    verdict = judge(tree, centroids=swapped(tree))
    assert verdict.held
    assert verdict.moved == pytest.approx(1 / 6)
    assert "16.7%" in verdict.reasons[0]
    assert tree.outline.leaves[0].id in verdict.reasons[-1]
    assert not judge(tree, budget=0.2, centroids=swapped(tree)).held


def test_documents_that_go_to_a_recorded_successor_do_not(tree):
    first, second = (leaf.id for leaf in tree.outline.leaves[:2])
    verdict = judge(tree, (Change("split", first, (second,)),), centroids=swapped(tree))
    assert verdict.moved == pytest.approx(1 / 12)


def test_documents_that_stop_being_routed_count(tree):
    middling = float(np.median(tree.fitted.filing.fits))
    verdict = judge(tree, calibration=replace(tree.fitted.calibration, out_of_scope_below=middling))
    assert verdict.held
    assert (verdict.moved, verdict.unrouted) == (0, pytest.approx(0.5, abs=0.05))


def test_topics_that_vanish_with_their_documents_count(tree):
    tree.retrain(without(tree.held, 0, 4, 8))
    assert tree.verdict.held
    assert tree.verdict.unrouted == pytest.approx(0.25, abs=0.04)


def test_a_large_new_subject_does_not_count(tree):
    tree.retrain(tree.held | documents([20], each=300))
    assert tree.leaf(20) == tree.lineage[0].topic
    assert not tree.verdict.held


@pytest.mark.parametrize("replayed", [3000, 50])
def test_copies_count_for_their_own_text_and_not_for_its_leaf(tree, monkeypatch, replayed):
    monkeypatch.setattr("topictree.routing.retraining.gate.REPLAYED_DOCUMENTS", replayed)
    tree.retrain(tree.held | {f"0/copy/{n}": tree.held["0/0/0"] for n in range(520)})
    scorer, home = tree.fitted.centroids, tree.leaves_of(["0/0/0"])[0]

    def moved(document):
        """When a centroid of another leaf is put on that document."""
        point = scorer.space.project(tree.held[document][0][None])
        owners = np.append(scorer.owners, 0 if home else 1)
        order = np.argsort(owners, kind="stable")
        centroids = np.concatenate([scorer.points, point])[order]
        return judge(tree, centroids=replace(scorer, points=centroids, owners=owners[order])).moved

    assert moved("0/0/0") == pytest.approx(521 / 1000, abs=0.05)
    assert moved("0/0/1") < 0.02
