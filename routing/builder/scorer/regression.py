"""Softmax regression on embeddings and terms, by stochastic gradient descent."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from topictree.routing.tree.scorer import softmax
from topictree.routing.vectors.compiled import kernel
from topictree.routing.vectors.geometry import chunks

BATCH_ROWS = 256
MOMENTUM = 0.9
# The step for each row, falling evenly to nothing. Stopping early is the only regulariser.
RATE = 0.1
# With few classes most rows of a batch pull one way, so the step must be smaller.
RATE_A_CLASS = 0.03
BIAS_RATE, TERM_RATE = 0.1, 15.0
# Momentum needs about this many steps to have its effect, so a small corpus gets more epochs.
LEAST_STEPS = 16


@dataclass(frozen=True)
class Linear:
    """`weights` is (e, classes), and `term_weights` (terms, classes) or None."""

    weights: np.ndarray
    biases: np.ndarray
    term_weights: np.ndarray | None = None

    def logits(self, points: np.ndarray, terms: csr_array) -> np.ndarray:
        logits = points @ self.weights + self.biases
        if self.term_weights is not None:
            logits += terms @ self.term_weights
        return logits


def fit_softmax(
    start: Linear,
    points: np.ndarray,
    terms: csr_array,
    targets: np.ndarray,
    row_weights: np.ndarray,
    epochs: int,
    frozen: np.ndarray | None = None,
) -> Linear:
    """Fit to soft `targets` (rows, classes). The rows come in random order, and the classes marked
    `frozen` keep their weights to the bit.
    """
    weights, biases = start.weights.copy(), start.biases.copy()
    term_weights = None if start.term_weights is None else start.term_weights.copy()
    row_weights = (row_weights / max(row_weights.mean(), 1e-9)).astype(np.float32)
    batches = list(chunks(len(points), BATCH_ROWS))
    batches *= max(epochs, -(-LEAST_STEPS // len(batches)))
    velocity = np.zeros_like(weights)
    for step, rows in enumerate(batches):
        rate = np.float32(min(RATE, RATE_A_CLASS * len(biases)) * (1 - step / len(batches)))
        sparse = terms.indptr[rows.start : rows.stop + 1], terms.indices, terms.data
        errors = points[rows] @ weights + biases
        if term_weights is not None:
            _add_terms(errors, *sparse, term_weights)
        softmax(errors)
        errors -= targets[rows]
        errors *= row_weights[rows, None]
        if frozen is not None:
            errors[:, frozen] = 0
        velocity *= np.float32(MOMENTUM)
        velocity += points[rows].T @ errors
        weights -= rate * velocity
        biases -= rate * np.float32(BIAS_RATE) * errors.sum(axis=0)
        if term_weights is not None:
            _step_terms(errors, *sparse, term_weights, float(rate) * TERM_RATE)
    return Linear(weights, biases, term_weights)


@kernel
def _add_terms(
    logits: np.ndarray, ends: np.ndarray, terms: np.ndarray, values: np.ndarray, weights: np.ndarray
) -> None:
    for row in range(len(logits)):
        total = logits[row]
        for place in range(ends[row], ends[row + 1]):
            own, value = weights[terms[place]], values[place]
            for kind in range(len(total)):
                total[kind] += value * own[kind]


@kernel
def _step_terms(
    errors: np.ndarray,
    ends: np.ndarray,
    terms: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    rate: float,
) -> None:
    for row in range(len(errors)):
        error = errors[row]
        for place in range(ends[row], ends[row + 1]):
            own, step = weights[terms[place]], np.float32(rate * values[place])
            for kind in range(len(error)):
                own[kind] -= step * error[kind]
