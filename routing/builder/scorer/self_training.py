"""Self-training: guess each row's class, let its neighbours correct the guess, fit, and repeat."""

from dataclasses import dataclass

import numpy as np

from topictree.routing.builder.scorer.regression import Linear, fit_softmax
from topictree.routing.builder.scorer.training_set import GRAPH_ROWS, TrainingSet
from topictree.routing.tree.scorer import COSINE_SCALE, softmax
from topictree.routing.vectors.geometry import unit

ROUNDS, EPOCHS = 3, 2
# With next to no unlabelled rows there is one round, of this many epochs.
SUPERVISED_SHARE, SUPERVISED_EPOCHS = 0.9, 6
# How much of a row's guess comes from its neighbours, in each of so many steps.
SPREAD, SPREAD_STEPS = 0.7, 3
# Neighbours blur the borders that labels draw, so they lose their say as this share is labelled.
WELL_LABELLED = 0.33
# The labels themselves are spread further, since the nearest may be several links away.
REACH, REACH_STEPS = 0.9, 10
# With fewer labels than this for each class, as with names alone, regression would learn the first
# guesses' mistakes. So many rounds that only move centroids come first.
SCARCE, CENTROID_ROUNDS = 2, 3
# The classes' totals are off by about this much, in log terms. Only that part of their spread is
# evened out, so even classes cannot swallow each other, and uneven queues stay uneven.
TOTALS_ERROR = 0.3
# Labelled rows weigh this share of the others in all, and each between so many others.
LABELLED_WEIGHT, ROW_WEIGHTS = 0.2, (2.0, 10.0)


@dataclass(frozen=True)
class Evidence:
    """`allowed` is (len(rows), classes): what the labels of those rows allow, as 0 or 1. A coarse
    label allows every class under it. `members` gives each row its discovered class, or -1.
    """

    rows: np.ndarray
    allowed: np.ndarray
    members: np.ndarray

    def plus(self, rows: np.ndarray, allowed: np.ndarray) -> "Evidence":
        return Evidence(
            np.append(self.rows, rows), np.vstack([self.allowed, allowed]), self.members
        )

    def only(self, chosen: np.ndarray) -> "Evidence":
        return Evidence(self.rows[chosen], self.allowed[chosen], self.members)


def self_train(
    data: TrainingSet,
    evidence: Evidence,
    guesses: np.ndarray | None = None,
    start: tuple[Linear, Linear] | None = None,
    frozen: np.ndarray | None = None,
    unseen: np.ndarray | None = None,
) -> tuple[Linear, Linear]:
    """The head for embeddings alone, and the head that reads terms too.

    `guesses` (rows, classes) are the first probabilities, if they are not to come from the labels.
    The classes marked `frozen` keep the weights that they have in `start`. Nothing is fitted to
    the `unseen` rows, so that they are scored as new documents would be.
    """
    supervised = len(data) > GRAPH_ROWS or len(evidence.rows) >= SUPERVISED_SHARE * len(data)
    if guesses is None:
        guesses = _first_guesses(data, evidence, supervised)
    rounds, epochs = (1, SUPERVISED_EPOCHS) if supervised else (ROUNDS, EPOCHS)
    worded = bool(len(data.vocabulary.hashes))

    def fit(head: int) -> Linear:
        begin = _at_centroids(data, targets * weights[:, None], bool(head and worded))
        if start is not None and frozen is not None:
            begin.weights[:, frozen] = start[head].weights[:, frozen]
            begin.biases[frozen] = start[head].biases[frozen]
            if begin.term_weights is not None and (known := start[head].term_weights) is not None:
                begin.term_weights[:, frozen] = known[:, frozen]
        return fit_softmax(begin, data.points, data.terms, targets, weights, epochs, frozen)

    # Terms would let a row vouch for its own guess, so they join only at the end. Frozen classes
    # are known by their terms too, and need them throughout.
    teacher = int(frozen is not None and frozen.any())
    for round_ in range(1, rounds + 1):
        targets, weights = _targets(data, evidence, guesses, supervised)
        if unseen is not None:
            weights[unseen] = 0
        if round_ < rounds:
            guesses = softmax(fit(teacher).logits(data.points, data.terms))
    plain = fit(0)
    return plain, fit(1) if worded else plain


def _at_centroids(data: TrainingSet, memberships: np.ndarray, worded: bool) -> Linear:
    classes = memberships.shape[1]
    return Linear(
        np.ascontiguousarray(unit(memberships.T @ data.points, COSINE_SCALE).T),
        np.zeros(classes, np.float32),
        np.zeros((len(data.vocabulary.hashes), classes), np.float32) if worded else None,
    )


def _first_guesses(data: TrainingSet, evidence: Evidence, supervised: bool) -> np.ndarray:
    """The product of two opinions: the nearest class centroid, and label propagation."""
    sources = np.zeros((len(data), evidence.allowed.shape[1]), np.float32)
    discovered = np.flatnonzero(evidence.members >= 0)
    # A discovered class is given the density of labels that the others have.
    density = min(1, len(evidence.rows) / max(len(data) - len(discovered), 1))
    sources[discovered, evidence.members[discovered]] = density
    sources[evidence.rows] = evidence.allowed / evidence.allowed.sum(axis=1, keepdims=True) ** 2
    logits = _at_centroids(data, sources, False).logits(data.points, data.terms)
    if supervised:
        return softmax(logits)

    reached = sources
    for _ in range(REACH_STEPS):
        reached = sources + np.float32(REACH) * data.neighbours_means(reached)
    reached /= reached.sum(axis=1, keepdims=True) + np.float32(1e-12)
    guesses = softmax(np.log(reached + np.float32(1e-3)) + logits / 2)
    for _ in range(CENTROID_ROUNDS if len(evidence.rows) < SCARCE * guesses.shape[1] else 0):
        targets, weights = _targets(data, evidence, guesses, supervised)
        centroids = _at_centroids(data, targets * weights[:, None], False)
        guesses = softmax(centroids.logits(data.points, data.terms))
    return guesses


def _targets(
    data: TrainingSet, evidence: Evidence, guesses: np.ndarray, supervised: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Soft targets, and a weight for each row that says how sure its target is."""
    labelled = evidence.allowed * (guesses[evidence.rows] + np.float32(1e-6))
    labelled /= labelled.sum(axis=1, keepdims=True)
    own = guesses.copy()
    own[evidence.rows] = labelled
    targets = own
    spread = np.float32(SPREAD * (1 - len(evidence.rows) / len(data) / WELL_LABELLED))
    for _ in range(SPREAD_STEPS if spread > 0 and not supervised else 0):
        targets = (1 - spread) * own + spread * data.neighbours_means(targets)
    totals = np.maximum(targets.mean(axis=0), np.float32(0.1 / len(data)))
    evening = TOTALS_ERROR**2 / max(float(np.log(totals).var()), TOTALS_ERROR**2)
    targets = np.square(targets * totals**-evening)
    targets /= targets.sum(axis=1, keepdims=True)
    targets[evidence.rows] = labelled
    weights = targets.max(axis=1) ** 2
    if supervised:
        # With no neighbours to correct it, a guess is worth nothing.
        weights *= evidence.members >= 0
    if len(evidence.rows):
        share = LABELLED_WEIGHT * weights.sum() / len(evidence.rows)
        weights[evidence.rows] = np.clip(share, *ROW_WEIGHTS)
    return targets, weights
