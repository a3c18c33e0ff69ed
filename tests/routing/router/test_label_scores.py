import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, precision_recall_fscore_support

from topictree.routing.router.label_scores import score_labels


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abcd")), min_size=1))
def test_scores_agree_with_scikit_learn(pairs):
    truth, answers = zip(*pairs, strict=True)
    scores = score_labels([((label,), (answer,), 0.5) for label, answer in pairs])
    names = [each.label[0] for each in scores.labels]
    *expected, _ = precision_recall_fscore_support(truth, answers, labels=names, zero_division=0)
    found = [[s.precision or 0, s.recall, s.f1] for s in scores.labels]
    assert found == [pytest.approx(row) for row in zip(*expected, strict=True)]
    assert scores.accuracy == pytest.approx(accuracy_score(truth, answers))
    assert scores.macro_f1 == pytest.approx(expected[2].mean())


def test_coarse_labels_are_scored_at_their_own_level():
    scores = score_labels(
        [(("A",), ("a", "x"), 0.9), (("A",), ("B", "y"), 0.2), (("B",), ("B", "z"), 0.8)]
    )
    assert [(each.label, each.precision) for each in scores.labels] == [(("A",), 1), (("B",), 0.5)]
    assert [point.precision for point in scores.precision_by_coverage[6::3]] == [1, 2 / 3]
