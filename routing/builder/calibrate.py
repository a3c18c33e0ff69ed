"""Set confidence and the out-of-scope threshold without labels, on held-out documents."""

import numpy as np

from topictree.routing.tree.calibration import Calibration, leaf_weights
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.editor import Editor
from topictree.routing.vectors.geometry import (
    chunks,
    leaf_centroids,
    members_of,
    similarities,
    take,
    unit,
)
from topictree.routing.vectors.kmeans import nearest_centroids

SAMPLE = 20_000
SAMPLE_PER_LEAF = 20
# Each fold is scored by centroids made without it. Folds are taken until this many documents have
# been scored, which pins a 2% rate to a quarter of a point.
FOLDS = 8
HELD_OUT = 4000
# Of those, this many look up their nearest neighbour, which is the dearer step.
NEIGHBOURED = 1500

# A landmark is the mean of at least this many documents, so that it gives none of them away.
LANDMARK_DOCUMENTS = 10
DOCUMENTS_PER_LANDMARK = 30
# Routing pays for each landmark, and a tree with many leaves has little need of them.
LANDMARKS_AND_LEAVES = 800

# The bounds hold where a corpus is too small or too clear-cut to show a temperature.
TEMPERATURES = (0.02, 0.12)
QUANTILES = 501
# With no document to hold out, only what is nearly the same as the corpus is typical of it.
LONE_FIT = 0.99


def calibrate(corpus: Corpus, editor: Editor, false_alarm_rate: float) -> Calibration:
    centroids = editor.leaf_centroids()
    rows = corpus.distinct[: max(SAMPLE, SAMPLE_PER_LEAF * centroids.leaf_count)]
    points = centroids.space.project(take(corpus.vectors, rows))
    leaves = centroids.owners[nearest_centroids(points, centroids.points)]
    # By hash and not by position, so that a document stays in its fold as the corpus changes.
    folds = (corpus.hashes[rows] >> np.uint64(24)) % np.uint64(FOLDS)
    fits: list[float] = []
    scores, agreements = [np.empty((0, centroids.leaf_count), np.float32)], [np.empty(0, bool)]
    for fold in range(FOLDS):
        out = folds == fold
        if len(fits) >= HELD_OUT or out.all() or not out.any():
            continue
        held, kept, kept_leaves = points[out], points[~out], leaves[~out]
        means = leaf_centroids(kept, kept_leaves, centroids.leaf_count)
        marks = np.concatenate([means, _landmarks(kept, kept_leaves, centroids.leaf_count)])
        for chunk in chunks(len(held)):
            fits += similarities(held[chunk], marks).max(axis=1).tolist()
        if len(asked := held[: max(0, NEIGHBOURED - sum(map(len, scores)))]):
            scores.append(similarities(asked, means))
            neighbours = nearest_centroids(asked, kept)
            agreements.append(kept_leaves[neighbours] == scores[-1].argmax(axis=1))

    ranked = np.sort(fits or [LONE_FIT])
    # A new document falls below the r-th worst of n with a chance of r / (n + 1).
    rank = int(false_alarm_rate * (len(fits) + 1))
    # With too few documents to place that rate, only what fits far worse than them all is outside.
    threshold = float(min(ranked[0], ranked[0] / 2)) if false_alarm_rate else -1.0
    return Calibration(
        matching_temperature(np.concatenate(scores), np.concatenate(agreements), TEMPERATURES),
        _landmarks(points, leaves, centroids.leaf_count),
        np.quantile(ranked, np.linspace(0, 1, QUANTILES)).astype(np.float32),
        float(ranked[rank - 1]) if rank else threshold,
    )


def _landmarks(points: np.ndarray, leaves: np.ndarray, leaf_count: int) -> np.ndarray:
    """A few centres within each large leaf, which trace its shape better than one."""
    rate = min(1 / DOCUMENTS_PER_LANDMARK, (LANDMARKS_AND_LEAVES - leaf_count) / len(points))
    landmarks = [points[:0]]
    for rows in members_of(leaves, leaf_count):
        if (count := round(rate * len(rows))) < 2:
            continue
        members = points[rows]
        centres = members[:count]
        for _ in range(3):
            groups = nearest_centroids(members, centres)
            centres = leaf_centroids(members, groups, count)
        landmarks.append(centres[np.bincount(groups, minlength=count) >= LANDMARK_DOCUMENTS])
    return unit(np.concatenate(landmarks))


def matching_temperature(
    scores: np.ndarray, agreements: np.ndarray, bounds: tuple[float, float]
) -> float:
    """The one at which mean confidence is the share of documents whose nearest neighbour is filed
    in the leaf that they are routed to.
    """
    agreement = (agreements.sum() + 1) / (len(agreements) + 1)
    low, high = bounds
    best = scores.max(axis=1)
    for _ in range(10 if len(scores) else 0):
        middle = (low + high) / 2
        confidence = np.mean(1 / leaf_weights(scores.copy(), best, middle).sum(axis=1))
        low, high = (middle, high) if confidence > agreement else (low, middle)
    return low
