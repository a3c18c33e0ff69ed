"""Score routing results against labels."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from topictree.routing.errors import InvalidInput
from topictree.routing.hierarchy.quality import adjusted_rand, mutual_information
from topictree.routing.inputs import rows_of
from topictree.routing.router.results import RouteResult

COVERAGES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)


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
    """`ari`, `nmi` and `purity` compare the leaves with the finest labels."""

    documents: int
    statuses: dict[str, int]
    ari: float
    nmi: float
    purity: float
    levels: tuple[LevelScore, ...]
    coverage: tuple[CoveragePoint, ...]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def evaluate(results: Sequence[RouteResult], label_paths: Iterable[Any]) -> Evaluation:
    """`results` were routed with `force`. Each document has a label, or several, coarse to fine.

    A document with no path or no label is counted in `statuses` and not scored.
    """
    given = list(map(_label_path, rows_of(label_paths)))
    if len(given) != len(results):
        raise InvalidInput(f"There are {len(given):,} labels for {len(results):,} results.")
    scored = [(r.path, p) for r, p in zip(results, given, strict=True) if r.path and p]
    if not scored:
        raise InvalidInput("No document has both a text and a label, so there is nothing to score.")
    paths, labels = zip(*scored, strict=True)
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
    order = np.argsort(-confidences, kind="stable")
    errors = np.cumsum(~_in_majority(topic_levels[-1], label_levels[-1])[order])
    kept = [max(1, round(share * len(order))) for share in COVERAGES]
    return Evaluation(
        len(scored),
        dict(Counter(result.status for result in results)),
        finest.ari,
        finest.nmi,
        finest.purity,
        levels,
        tuple(
            CoveragePoint(share, float(confidences[order[n - 1]]), float(errors[n - 1] / n))
            for share, n in zip(COVERAGES, kept, strict=True)
        ),
    )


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
