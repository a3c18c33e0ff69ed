"""Between a stored scorer and the weights that are being fitted."""

from dataclasses import dataclass

import numpy as np

from topictree.routing.builder.scorer.classes import Classes
from topictree.routing.builder.scorer.regression import Linear
from topictree.routing.builder.scorer.training_set import TrainingSet
from topictree.routing.tree.editor import Editor
from topictree.routing.tree.scorer import PINNED, Scorer
from topictree.routing.tree.tree import Tree


@dataclass(frozen=True)
class Inherited:
    """The previous version's scorer, and each class's column in it, or -1 for a new class."""

    scorer: Scorer | None
    columns: np.ndarray
    width: int

    @classmethod
    def of(cls, previous: Tree | None, editor: Editor, classes: Classes) -> "Inherited":
        width, nothing = editor.space.axes.shape[1], np.full(len(classes), -1)
        if previous is None or not np.array_equal(previous.centroids.space.axes, editor.space.axes):
            return cls(None, nothing, width)
        old = Editor.of(previous)
        scorer = previous.scorer or Scorer.nearest(old.centroids, previous.calibration.temperature)
        before = Classes.of(old)
        pairs = np.unique([before.of_cells, scorer.classes[scorer.classes != PINNED]], axis=1)
        # A split or a merge can leave a class with part of a column, or with several.
        whole = np.all([np.bincount(side)[side] == 1 for side in pairs], axis=0)
        known = {before.keys[kind]: column for kind, column in pairs.T[whole].tolist()}
        return cls(scorer, np.array([known.get(key, -1) for key in classes.keys]), width)

    @property
    def known(self) -> np.ndarray:
        return self.columns >= 0

    @property
    def terms(self) -> np.ndarray:
        return self.scorer.terms if self.scorer else np.empty(0, np.uint64)

    def heads(self, data: TrainingSet) -> tuple[Linear, Linear]:
        """For the terms of `data`, with zeros for new classes."""
        known, vocabulary = self.known, data.vocabulary
        weights = np.zeros((2, self.width, len(known)), np.float32)
        biases = np.zeros((2, len(known)), np.float32)
        terms = np.zeros((len(vocabulary.hashes), len(known)), np.float32)
        if scorer := self.scorer:
            columns = self.columns[known]
            weights[:, :, known] = scorer.weights[:, columns].transpose(0, 2, 1)
            biases[:, known] = scorer.biases[:, columns]
            _, ours, theirs = np.intersect1d(vocabulary.hashes, scorer.terms, True, True)
            terms[np.ix_(ours, known)] = (
                scorer.term_weights[np.ix_(theirs, columns)] / vocabulary.rarities[ours, None]
            )
        return Linear(weights[0], biases[0]), Linear(weights[1], biases[1], terms)


def as_scorer(heads: tuple[Linear, Linear], classes: Classes, data: TrainingSet) -> Scorer:
    vocabulary, terms = data.vocabulary, heads[1].term_weights
    if terms is None:
        terms = np.empty((0, len(classes)), np.float32)
    return Scorer(
        classes.of_cells,
        np.stack([head.weights.T for head in heads]),
        np.stack([head.biases for head in heads]),
        vocabulary.hashes,
        (terms * vocabulary.rarities[:, None]).astype(np.float16),
        vocabulary.documents,
    )
