import pytest

from topictree import InvalidInput, RouteResult, Step, evaluate


def routed(top, leaf, confidence):
    return RouteResult("t", 1, "routed", (Step(top, top, 1), Step(leaf, leaf, confidence)))


def test_each_level_is_scored_against_the_labels_that_it_matches():
    results = [routed("a", "a1", 0.9)] * 4 + [routed("a", "a2", 0.8)] * 3
    results += [routed("b", "b1", 0.7)] * 2 + [routed("a", "a2", 0.1), RouteResult("t", 1, "empty")]
    labels = [["A", "x"]] * 4 + [["A", "y"]] * 3 + [["B", "z"]] * 2 + [["A", "x"]] * 2
    scores = evaluate(results, labels)
    assert (scores.documents, scores.statuses) == (10, {"routed": 10, "empty": 1})
    assert [(level.label_level, level.purity) for level in scores.levels] == [(1, 1), (2, 0.9)]
    assert scores.levels[0].ari == 1
    assert [point.error for point in scores.coverage[-2:]] == [0, 0.1]


def test_nothing_to_score_is_refused():
    with pytest.raises(InvalidInput, match="nothing to score"):
        evaluate([routed("a", "a1", 1)], [[]])
