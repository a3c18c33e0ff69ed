"""How likely each leaf is for a document."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from topictree.routing.tree.calibration import leaf_weights
from topictree.routing.tree.scorer import PINNED
from topictree.routing.tree.tree import Tree

# A pinned document draws those that are at least this close to it, and closer than to any centroid.
PARAPHRASE = 0.8
# The odds that it then gives to its leaf.
PINNED_ODDS = 50
# Two points this close may score alike after rounding, so they count as one.
SAME_POINT = 0.999


@dataclass(frozen=True)
class Scores:
    """For each document: `weights` (documents, leaves) in proportion to the probabilities, the
    leaf that it belongs to, its cosine to the nearest centroid, and whether it is `placed`: a
    person has put this very document there.
    """

    weights: np.ndarray
    leaves: np.ndarray
    fits: np.ndarray
    placed: np.ndarray


class LeafScorer:
    """The scorer chooses a class, and the nearest centroid a leaf within it. In a tree that has no
    scorer, the nearest centroid does both.
    """

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        if tree.scorer is None:
            return
        classes, owners = tree.scorer.classes, tree.centroids.owners
        self._pins = np.flatnonzero(classes == PINNED)
        self._rows = np.flatnonzero(classes != PINNED)
        self._classes, self._owners = classes[self._rows], owners[self._rows]
        self._by_class = np.argsort(self._classes, kind="stable")
        self._class_starts = _starts(self._classes[self._by_class])
        self._leaf_starts = _starts(self._owners)
        # Centroids under one label compete as one, or a label with many subtopics would lose.
        holders = [tree.outline.label_holder(tree.outline.leaves[n].id) for n in self._owners]
        rivals = [holder or int(kind) for holder, kind in zip(holders, self._classes, strict=True)]
        numbers = {rival: number for number, rival in enumerate(dict.fromkeys(rivals))}
        self._rivals = np.array([numbers[rival] for rival in rivals])
        self._by_rival = np.argsort(self._rivals, kind="stable")
        self._rival_starts = _starts(self._rivals[self._by_rival])

    def scores(self, grid: np.ndarray, texts: Sequence[str]) -> Scores:
        """`grid` is what `Space.locate` gave. A document that came as a vector has the text ""."""
        tree, placed = self._tree, np.zeros(len(grid), bool)
        if tree.scorer is None:
            cosines = tree.centroids.scores_at(grid)
            leaves, fits = cosines.argmax(axis=1), cosines.max(axis=1)
            weights = leaf_weights(cosines, fits, tree.calibration.temperature)
            return Scores(weights, leaves, fits, placed)

        cosines = tree.centroids.cosines(grid)
        weights = tree.scorer.probabilities(grid, texts)[:, self._classes]
        if len(self._class_starts) < len(self._rows):
            weights *= self._shares_within_classes(cosines[:, self._rows])
        candidates = weights
        if len(self._rival_starts) < len(self._rows):
            masses = np.add.reduceat(weights[:, self._by_rival], self._rival_starts, axis=1)
            candidates = np.where(self._rivals == masses.argmax(axis=1)[:, None], weights, -1)
        leaves = self._owners[candidates.argmax(axis=1)]
        if len(self._leaf_starts) < len(self._rows):
            weights = np.add.reduceat(weights, self._leaf_starts, axis=1)

        fits = cosines.max(axis=1)
        if len(self._pins):
            nearest = self._pins[cosines[:, self._pins].argmax(axis=1)]
            closeness = cosines[np.arange(len(grid)), nearest]
            # The centroid of a label with one document lies on that document, as its pin does.
            placed = closeness > SAME_POINT
            pinned = placed | (closeness >= np.maximum(fits, PARAPHRASE))
            leaves[pinned] = tree.centroids.owners[nearest[pinned]]
            weights[pinned, leaves[pinned]] += PINNED_ODDS
        return Scores(np.ascontiguousarray(weights), leaves, fits, placed)

    def _shares_within_classes(self, cosines: np.ndarray) -> np.ndarray:
        order, starts = self._by_class, self._class_starts
        best = np.maximum.reduceat(cosines[:, order], starts, axis=1)
        temperature = np.float32(self._tree.calibration.temperature)
        shares = np.exp((cosines - best[:, self._classes]) / temperature)
        return shares / np.add.reduceat(shares[:, order], starts, axis=1)[:, self._classes]


def _starts(ascending: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(ascending, prepend=-1))
