"""Confidence and the out-of-scope threshold, set without labels."""

import numpy as np

from routing.topics.geometry import group_sums, similarities, unit
from routing.topics.scoring import Scorer
from routing.topics.taxonomy import Calibration


def leaf_weights(scores: np.ndarray, best: np.ndarray, temperature: float) -> np.ndarray:
    """Softmax short of its division. It overwrites `scores`."""
    scores -= best[:, None]
    scores *= np.float32(1 / temperature)
    return np.exp(scores, out=scores)


def calibrate(
    scorer: Scorer, vectors: np.ndarray, leaves: np.ndarray, false_alarm_rate: float
) -> Calibration:
    points = scorer.space.project(vectors)
    sums = group_sums(points, leaves, scorer.leaf_count)
    scores = similarities(points, sums)
    scores[np.arange(len(points)), leaves] = (unit(sums[leaves] - points) * points).sum(axis=1)
    fits = scores.max(axis=1)
    quantiles = np.quantile(fits, np.linspace(0, 1, 201)).astype(np.float32)
    return Calibration(0.05, 1.5, quantiles, float(np.quantile(fits, false_alarm_rate)))
