"""Score routing results against labels."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from topictree.routing.errors import InvalidInput
from topictree.routing.hierarchy.quality import adjusted_rand, mutual_information
from topictree.routing.inputs import rows_of
from topictree.routing.router.label_scores import (
    Confusion,
    LabelScore,
    PrecisionPoint,
    coverage_curve,
    score_labels,
)
from topictree.routing.router.results import RouteResult
from topictree.routing.tree.labels import as_label
from topictree.routing.tree.tree import Tree


@dataclass(frozen=True)
class LevelScore:
    """One level of topics against the level of labels that it matches best. Both count from 1.

    `purity` is the share of documents that carry their topic's commonest label.
    """

    level: int
    label_level: int
    topics: int
    labels: int
    ari: float
    nmi: float
    purity: float


@dataclass(frozen=True)
class CoveragePoint:
    """Among the most confident `coverage` of documents, all at `confidence` or more, the share
    that do not carry their leaf's commonest label.
    """

    coverage: float
    confidence: float
    error: float


@dataclass(frozen=True)
class Evaluation:
    """`ari`, `nmi` and `purity` compare the leaves with the finest labels. The fields from
    `accuracy` on are those of `LabelScores`, and are filled only for a tree that has labels.
    """

    documents: int
    statuses: dict[str, int]
    ari: float
    nmi: float
    purity: float
    levels: tuple[LevelScore, ...]
    coverage: tuple[CoveragePoint, ...]
    accuracy: float | None = None
    macro_f1: float | None = None
    labels: tuple[LabelScore, ...] = ()
    confusions: tuple[Confusion, ...] = ()
    precision_by_coverage: tuple[PrecisionPoint, ...] = ()
    routed: float | None = None
    routed_precision: float | None = None

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def evaluate(
    results: Sequence[RouteResult], label_paths: Iterable[Any], tree: Tree | None = None
) -> Evaluation:
    """`results` were routed with `force`. Each document has a label, or several, coarse to fine.

    A document with no path or no label is counted in `statuses` and not scored. Given the `tree`,
    a label still finds its topic after a rename, a move or a merge.
    """
    given = list(map(_label_path, rows_of(label_paths)))
    if len(given) != len(results):
        raise InvalidInput(f"There are {len(given):,} labels for {len(results):,} results.")
    scored = [(r, p) for r, p in zip(results, given, strict=True) if r.path and p]
    if not scored:
        raise InvalidInput("No document has both a text and a label, so there is nothing to score.")
    paths, labels = [result.path for result, _ in scored], [label for _, label in scored]
    topic_levels = _levels([tuple(step.id for step in path) for path in paths])
    label_levels = _levels(labels)
    levels = tuple(
        max(
            (_score(level, topics, *labelled) for labelled in enumerate(label_levels, 1)),
            key=lambda score: score.ari,
        )
        for level, topics in enumerate(topic_levels, 1)
    )
    finest = _score(len(topic_levels), topic_levels[-1], len(label_levels), label_levels[-1])
    confidences = np.array([path[-1].confidence for path in paths])
    errors = ~_in_majority(topic_levels[-1], label_levels[-1])
    evaluation = Evaluation(
        len(scored),
        dict(Counter(result.status for result in results)),
        finest.ari,
        finest.nmi,
        finest.purity,
        levels,
        tuple(CoveragePoint(*point) for point in coverage_curve(confidences, errors)),
    )
    guided = tree.outline.guided if tree else any(result.label for result in results)
    return replace(evaluation, **_against_labels(scored, tree)) if guided else evaluation


def _against_labels(scored: Sequence[tuple[RouteResult, Any]], tree: Tree | None) -> dict[str, Any]:
    labels = [as_label(label) for _, label in scored]
    if tree is not None:
        # Imported here, since it brings in the builder.
        from topictree.routing.builder.labels.feedback import current_labels

        current = current_labels(tree, labels)
        labels = [current.get(label, label) for label in labels]
    answers, routed = [], []
    for (result, _), label in zip(scored, labels, strict=True):
        if label:
            named = [step for step in result.path if result.label[-1:] == (step.name,)]
            answers.append((label, result.label, named[0].confidence if named else 0.0))
            routed.append(result.status == "routed")
    return vars(score_labels(answers, routed)) | {"documents": len(scored)} if answers else {}


def _label_path(labels: Any) -> tuple[Hashable, ...]:
    """Missing labels, NaN among them, are left out."""
    listed = labels if isinstance(labels, list | tuple | np.ndarray) else [labels]
    return tuple(label for label in listed if label not in (None, "") and label == label)


def _levels(paths: Sequence[tuple[Hashable, ...]]) -> list[np.ndarray]:
    """Each path's group number at each depth. A short path stays where it ends."""
    levels = []
    for depth in range(1, max(map(len, paths)) + 1):
        numbers: dict[Hashable, int] = {}
        levels.append(np.array([numbers.setdefault(p[:depth], len(numbers)) for p in paths]))
    return levels


def _score(level: int, topics: np.ndarray, label_level: int, labels: np.ndarray) -> LevelScore:
    return LevelScore(
        level,
        label_level,
        int(topics.max()) + 1,
        int(labels.max()) + 1,
        adjusted_rand(topics, labels),
        mutual_information(topics, labels),
        float(_in_majority(topics, labels).mean()),
    )


def _in_majority(topics: np.ndarray, labels: np.ndarray) -> np.ndarray:
    pairs = Counter(zip(topics.tolist(), labels.tolist(), strict=True))
    commonest = dict(pair for pair, _ in reversed(pairs.most_common()))
    return np.array([commonest[topic] for topic in topics.tolist()]) == labels
