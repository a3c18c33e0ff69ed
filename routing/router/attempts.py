"""The table's attempt at some documents, and whether it can stand without the model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from topictree.routing.router.walk import Walker, Walks
from topictree.routing.table.handoff import MOST_UNKNOWN, Handoff
from topictree.routing.table.table import Prediction
from topictree.routing.tree.tree import Tree
from topictree.routing.vectors.geometry import similarities

# A paraphrase of a pinned document has a cosine of 0.8 to it, which the table may see as this.
NEAR_A_PIN = 0.55


@dataclass(frozen=True)
class Attempt:
    """For each document: the walk of the table's vector, its `lead` over the next leaf in log
    odds, the `clearance` of its fit above the out-of-scope threshold, and the likely `error` of
    the vector. It is `eligible` unless something other than these calls for the model.
    """

    walks: Walks
    shrinkage: np.ndarray
    lead: np.ndarray
    clearance: np.ndarray
    error: np.ndarray
    eligible: np.ndarray

    @classmethod
    def of(
        cls,
        tree: Tree,
        walker: Walker,
        handoff: Handoff,
        texts: Sequence[str],
        prediction: Prediction,
    ) -> Self:
        error, shrinkage = handoff.error_and_shrinkage(prediction)
        walks = walker.walk(prediction.vectors, texts, shrinkage=shrinkage)
        lead = log_odds(walks.confidences[:, -1], walks.rival_confidences[:, 0])
        if bars := tree.calibration.labels.bars:
            # A precision target moves the border from even odds to the confidence that it needs.
            lead -= max(0.0, float(log_odds(max(bars), 1 - max(bars))))
        eligible = walks.sure & (prediction.unknown_tokens <= MOST_UNKNOWN)
        if pins := list(tree.curation.pins.values()):
            centroids = tree.centroids
            points = centroids.space.project(prediction.vectors)
            near = similarities(points, centroids.points[pins]) >= NEAR_A_PIN
            eligible &= ~(near & (centroids.owners[pins] != walks.leaves[:, None])).any(axis=1)
        return cls(walks, shrinkage, lead, clearance(tree, walks), error, eligible)

    def stands(self, handoff: Handoff) -> np.ndarray:
        return (
            self.eligible
            & (self.lead >= handoff.least_lead * self.error)
            & (self.clearance >= handoff.least_clearance * self.error)
        )


def log_odds(chance: np.ndarray | float, other: np.ndarray | float) -> np.ndarray:
    return np.log(np.maximum(chance, 1e-30) / np.maximum(other, 1e-30))


def clearance(tree: Tree, walks: Walks) -> np.ndarray:
    return walks.scope_fits - tree.calibration.out_of_scope_below
