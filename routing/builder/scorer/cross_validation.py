"""Make confidence mean accuracy, and meet a precision target, on labels that were left out."""

import math
from dataclasses import dataclass, replace

import numpy as np

from topictree.routing.builder.scorer.self_training import Evidence, self_train
from topictree.routing.builder.scorer.training_set import TrainingSet
from topictree.routing.progress import Progress, silent
from topictree.routing.tree.calibration import LabelCheck, labels_needed
from topictree.routing.tree.scorer import Scorer, softmax, with_noise

FOLDS = 5
# Folds are taken until this many labels have been scored, which pins 95% to half a point.
HELD_OUT = 2000
TEMPERATURES = np.geomspace(0.5, 4, 16)
NOISES = (0.0, 0.01, 0.03, 0.06, 0.1, 0.15, 0.2)
# Where few labels say little about the temperature, this keeps it near the usual one.
USUAL_TEMPERATURE, TEMPERATURE_PRIOR = 1.4, 2.0


@dataclass(frozen=True)
class HeldOut:
    """For some of the labels: their places in the evidence, each head's logits (2, labels, classes)
    from a fit that did not see them, and the classes that they allow.
    """

    places: np.ndarray
    logits: np.ndarray
    allowed: np.ndarray


def cross_validate(
    data: TrainingSet,
    evidence: Evidence,
    testable: np.ndarray,
    most: int = HELD_OUT,
    progress: Progress = silent,
) -> HeldOut:
    """Folds are stratified. Only the `testable` labels are left out, and never a class's last."""
    kinds = evidence.allowed.argmax(axis=1)
    places = np.flatnonzero(testable & (np.bincount(kinds)[kinds] > 1))
    places = places[np.argsort(kinds[places], kind="stable")]
    folds = [places[fold::FOLDS] for fold in range(min(FOLDS, len(places)))]
    folds = folds[: math.ceil(most / len(folds[0]))] if folds else []
    logits = [np.empty((2, 0, evidence.allowed.shape[1]), np.float32)]
    for number, fold in enumerate(folds):
        progress("cross-validating", number, len(folds))
        rows, others = evidence.rows[fold], np.delete(np.arange(len(kinds)), fold)
        heads = self_train(data, evidence.only(others), unseen=rows)
        logits.append(
            np.stack([head.logits(data.points[rows], data.terms[rows]) for head in heads])
        )
    places = np.concatenate([places[:0], *folds])
    return HeldOut(places, np.concatenate(logits, axis=1), evidence.allowed[places])


@dataclass(frozen=True)
class Answers:
    """For each held-out label: the likeliest group of classes, its confidence, and whether the
    label agrees.
    """

    groups: np.ndarray
    confidences: np.ndarray
    right: np.ndarray

    @classmethod
    def of(
        cls, held: HeldOut, head: int, groups: np.ndarray, heat: float, noise: float
    ) -> "Answers":
        """`groups` is (classes, groups), and marks the classes that give one answer."""
        chances = with_noise(softmax(held.logits[head] / np.float32(heat)), noise) @ groups
        best = chances.argmax(axis=1)
        right = (held.allowed @ groups)[np.arange(len(best)), best] > 0
        return cls(best, chances.max(axis=1).clip(1e-4, 1 - 1e-4), right)

    @property
    def log_loss(self) -> float:
        return -float(np.log(np.where(self.right, self.confidences, 1 - self.confidences)).sum())


def check_labels(
    scorer: Scorer, check: LabelCheck, held: HeldOut, groups: np.ndarray, precision: float | None
) -> tuple[Scorer, LabelCheck]:
    """The scorer with its confidence fitted, and what the held-out labels show of it."""
    heats, noise = _fit_confidence(held, groups)
    answers = [Answers.of(held, head, groups, heat, noise) for head, heat in enumerate(heats)]
    return replace(scorer, temperatures=heats, noise=noise), replace(
        check,
        bars=tuple(confidence_bar(a.confidences, a.right, precision) for a in answers if precision),
        accuracy=float(answers[1].right.mean()) if len(held.places) else None,
        held_out=len(held.places),
    )


def _fit_confidence(held: HeldOut, groups: np.ndarray) -> tuple[tuple[float, ...], float]:
    """Each head's temperature, and the noise, at which confidence best predicts being right."""

    def loss(head: int, heat: float, noise: float) -> float:
        prior = TEMPERATURE_PRIOR * math.log(heat / USUAL_TEMPERATURE) ** 2
        return Answers.of(held, head, groups, heat, noise).log_loss + prior

    def best_heat(head: int, noise: float) -> float:
        return float(min(TEMPERATURES, key=lambda heat: loss(head, heat, noise)))

    heat, noise = best_heat(1, 0), 0.0
    for _ in range(2):
        noise = min(NOISES, key=lambda noise: loss(1, heat, noise))
        heat = best_heat(1, noise)
    return (best_heat(0, noise), heat), noise


def confidence_bar(confidences: np.ndarray, right: np.ndarray, precision: float) -> float:
    """The least confidence above which answers are right that often.

    With too few labels to show it, the confidence itself has to reach the target.
    """
    if len(right) < labels_needed(precision):
        return precision
    order = np.argsort(-confidences, kind="stable")
    # One error is added, so that a short lucky run sets no bar.
    errors = (np.cumsum(~right[order]) + 1) / np.arange(2, len(right) + 2)
    enough = np.flatnonzero(errors <= 1 - precision)
    if not len(enough):
        return 1.0
    return 0.0 if enough[-1] == len(right) - 1 else float(confidences[order[enough[-1]]])
