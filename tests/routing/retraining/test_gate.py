from dataclasses import replace

import numpy as np
import pytest

from tests.routing.retraining.subjects import (
    Retrained,
    around,
    corpus_of,
    direction,
    documents,
    without,
)
from topictree.routing.builder.build import build
from topictree.routing.edits.commands import Move, Split
from topictree.routing.retraining.gate import gate
from topictree.routing.text.pipeline import TextPipeline
from topictree.routing.tree.lineage import Revision, succession


def judge(tree, after, budget=0.15):
    """With every successor recorded, which must excuse nothing."""
    leaves = tree.fitted.filing.leaves
    lineage = succession(tree.outline, after.outline, leaves, after.filing.leaves)
    return gate(tree.fitted, Revision(after, lineage), corpus_of(tree.held), leaves, budget=budget)


def edited(tree, edit):
    other = tree.copy()
    other.edit(edit)
    return other.fitted


def stricter(tree, fit):
    return replace(
        tree.fitted, calibration=replace(tree.fitted.calibration, out_of_scope_below=fit)
    )


def test_documents_that_change_leaf_count_against_the_budget(tree):
    filing = tree.fitted.filing
    swapped = np.array([1, 0, *range(2, 12)])[filing.leaves]
    after = replace(tree.fitted, filing=replace(filing, leaves=swapped))
    verdict = judge(tree, after)
    assert verdict.held
    assert verdict.moved_by_level == pytest.approx((0, 1 / 6))
    assert "16.7%" in verdict.reasons[0]
    assert tree.outline.leaves[0].id in verdict.reasons[-1]
    assert not judge(tree, after, budget=0.2).held


def test_a_group_that_goes_under_another_moves_all_its_documents(tree):
    verdict = judge(tree, edited(tree, Move(tree.parent(0), tree.parent(4))))
    assert verdict.moved_by_level == pytest.approx((1 / 3, 1 / 3))


def test_the_same_topics_under_other_ids_move_every_document(tree):
    other = build(corpus_of(tree.held), tree.fitted.options, TextPipeline(), taken=tree.taken)
    assert judge(tree, other).moved_by_level == pytest.approx((1, 1))


def test_a_leaf_that_divides_beneath_its_id_disrupts_nothing():
    tree = Retrained.of(documents([0, 4, 8]), topics=3)
    verdict = judge(tree, edited(tree, Split(tree.leaf(0), parts=4)))
    assert verdict.moved == 0
    assert verdict.unrouted < 0.03


def test_documents_that_stop_being_routed_count(tree):
    middling = float(np.median(tree.fitted.filing.fits))
    verdict = judge(tree, stricter(tree, middling))
    assert verdict.held
    assert (verdict.moved, verdict.unrouted) == (0, pytest.approx(0.5, abs=0.05))


def test_topics_that_vanish_with_their_documents_count(tree):
    tree.retrain(without(tree.held, 0, 4, 8))
    assert tree.verdict.held
    assert tree.verdict.moved == pytest.approx(0.25)


def test_a_large_new_subject_does_not_count(tree):
    tree.retrain(tree.held | documents([20], each=300))
    assert tree.leaf(20) == tree.lineage[0].topic
    assert not tree.verdict.held


@pytest.mark.parametrize("replayed", [3000, 50])
def test_copies_count_for_their_own_text_and_not_for_its_leaf(tree, monkeypatch, replayed):
    monkeypatch.setattr("topictree.routing.retraining.gate.ROUTED_DOCUMENTS", replayed)
    odd = (around(direction(0), 1, seed=0, noise=0.8)[0], "odd")
    tree.retrain(tree.held | {f"0/copy/{n}": odd for n in range(520)})
    fit = float(tree.fitted.filing.fits[-1])
    lenient = tree.copy()
    lenient.fitted = stricter(tree, 0)
    below, above = (judge(lenient, stricter(tree, fit + gap)).unrouted for gap in (-1e-3, 1e-3))
    assert above - below == pytest.approx(520 / 1000, abs=0.05)
