"""Score a guided tree's answers against the user's own labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from topictree.routing.tree.labels import Label, label_key

COVERAGES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
CONFUSIONS = 10

# The user's label, the tree's answer, which is () for a discovered topic, and its confidence.
Answer = tuple[Label, Label, float]


@dataclass(frozen=True)
class LabelScore:
    """`documents` have the label. `precision` is None if it was never the answer."""

    label: Label
    documents: int
    precision: float | None
    recall: float
    f1: float


@dataclass(frozen=True)
class Confusion:
    label: Label
    answer: Label
    documents: int


@dataclass(frozen=True)
class PrecisionPoint:
    """The surest `coverage` of the documents all have `confidence` or more."""

    coverage: float
    confidence: float
    precision: float


@dataclass(frozen=True)
class LabelScores:
    """An answer is right if it is the label or lies under it. `macro_f1` is the mean over the
    labels that were given. `routed` is the share that was routed with a label, and
    `routed_precision` how many of those are right; both are None in cross-validation.
    """

    documents: int
    accuracy: float
    macro_f1: float
    labels: tuple[LabelScore, ...]
    confusions: tuple[Confusion, ...]
    precision_by_coverage: tuple[PrecisionPoint, ...]
    routed: float | None = None
    routed_precision: float | None = None


def score_labels(answers: Sequence[Answer], routed: Sequence[bool] | None = None) -> LabelScores:
    """There must be some answers. `routed` says which of them had that status."""
    spellings = {label_key(label): label for label, _, _ in reversed(answers)}

    def as_given(answer: Label) -> Label:
        """No finer than the labels are."""
        starts = (label_key(answer[:depth]) for depth in range(len(answer), 0, -1))
        return next((spellings[key] for key in starts if key in spellings), answer)

    right = np.array([label_key(a[: len(label)]) == label_key(label) for label, a, _ in answers])
    pairs = Counter(
        (as_given(label), as_given(label if is_right else answer))
        for (label, answer, _), is_right in zip(answers, right, strict=True)
    )
    given: Counter[Label] = Counter()
    answered: Counter[Label] = Counter()
    for (label, answer), count in pairs.items():
        given[label] += count
        answered[answer] += count
    labels = tuple(
        LabelScore(
            label,
            count,
            pairs[label, label] / answered[label] if answered[label] else None,
            pairs[label, label] / count,
            2 * pairs[label, label] / (count + answered[label]),
        )
        for label, count in sorted(given.items(), key=_commonest_first)
    )
    wrong = sorted((item for item in pairs.items() if len({*item[0]}) > 1), key=_commonest_first)
    confidences = np.array([confidence * bool(answer) for _, answer, confidence in answers])
    sent = None if routed is None else np.array(routed) & [bool(a) for _, a, _ in answers]
    return LabelScores(
        len(answers),
        float(right.mean()),
        float(np.mean([score.f1 for score in labels])),
        labels,
        tuple(Confusion(*pair, count) for pair, count in wrong[:CONFUSIONS]),
        tuple(PrecisionPoint(*point) for point in coverage_curve(confidences, right)),
        None if sent is None else float(sent.mean()),
        float(right[sent].mean()) if sent is not None and sent.any() else None,
    )


def coverage_curve(confidences: np.ndarray, marked: np.ndarray) -> list[tuple[float, float, float]]:
    """For each coverage: it, the least confidence within it, and the share that is `marked`."""
    order = np.argsort(-confidences, kind="stable")
    sums = np.cumsum(marked[order])
    kept = [max(1, round(share * len(order))) for share in COVERAGES]
    return [
        (share, float(confidences[order[n - 1]]), float(sums[n - 1] / n))
        for share, n in zip(COVERAGES, kept, strict=True)
    ]


def _commonest_first(item: tuple[tuple[object, ...], int]) -> tuple[int, tuple[object, ...]]:
    return -item[1], item[0]
