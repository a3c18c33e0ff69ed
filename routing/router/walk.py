"""From vectors to paths, as arrays: score the leaves, sum their probabilities up the tree, and
walk down from the root for as long as the way is sure.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from topictree.routing.router.scores import LeafScorer
from topictree.routing.tree.tree import Tree
from topictree.routing.vectors.geometry import GRID, group_sums, on_grid, similarities
from topictree.routing.vectors.products import product

# How many other leaves a result may name.
ALTERNATIVES = 3


@dataclass(frozen=True)
class Walks:
    """A row for each document.

    `confidences` (documents, depth) follows the path to `leaves`, and repeats the leaf's where the
    path is shorter than the tree is deep. `sure_steps` is how much of the path can be relied on.
    `rivals` are the likeliest other leaves. `fits` are the cosines to the nearest centroid, and
    `scope_fits` to the nearest centroid or landmark.
    """

    leaves: np.ndarray
    confidences: np.ndarray
    sure_steps: np.ndarray
    rivals: np.ndarray
    rival_confidences: np.ndarray
    typicality: np.ndarray
    out_of_scope: np.ndarray
    sure: np.ndarray
    fits: np.ndarray
    scope_fits: np.ndarray


class Walker:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._scorer = LeafScorer(tree)
        self._landmarks = on_grid(tree.calibration.landmarks)
        outline = tree.outline
        paths = [outline.paths[leaf.id] for leaf in outline.leaves]
        self._lengths = np.array([len(path) for path in paths])
        # The place on each leaf's path of its deepest label, or -1.
        self._label_steps = np.array(
            [max((n for n, t in enumerate(path) if t.labelled), default=-1) for path in paths]
        )
        holders = [outline.label_holder(leaf.id) or leaf.id for leaf in outline.leaves]
        self._holders = np.unique(holders, return_inverse=True)[1]
        # The runs of leaves under a leaf's ancestors nest, so their ends cut a row of leaves into
        # rings, and one pass over the row sums them all.
        self._ring_ends = np.empty((len(paths), 2 * outline.depth + 2), np.intp)
        for number, path in enumerate(paths):
            spans = [outline.spans[topic.id] for topic in path]
            spans += spans[-1:] * (outline.depth - len(path))
            stops = [span.stop for span in reversed(spans)]
            self._ring_ends[number] = [0, *(span.start for span in spans), *stops, len(paths)]

    def walk(
        self,
        vectors: np.ndarray,
        texts: Sequence[str] | None = None,
        *,
        greedy: bool = False,
        typicality: bool = True,
        shrinkage: np.ndarray | None = None,
    ) -> Walks:
        """`texts` are cleaned, with "" for a document that came as a vector. Without `typicality`,
        that is only roughly right for documents in scope. `shrinkage` scales each document's
        cosines, for vectors that are only estimates.
        """
        calibration = self._tree.calibration
        texts = texts or [""] * len(vectors)
        grid = self._locate(vectors, shrinkage)
        scores = self._scorer.scores(grid, texts)
        weights, fits, rows = scores.weights, scores.fits.copy(), np.arange(len(grid))
        if len(self._landmarks):
            asked = slice(None) if typicality else fits < calibration.out_of_scope_below
            nearest = product(grid[asked], self._landmarks).max(axis=1)
            fits[asked] = np.maximum(fits[asked], nearest * np.float32(GRID**-2))
        leaves = self._descend_greedily(vectors) if greedy else scores.leaves

        masses = self._masses_along(weights, leaves)
        totals = masses[:, :1]
        confidences = masses[:, 1:] / totals
        weights[rows, leaves] = 0
        label_steps = self._label_steps[leaves]
        labelled = np.flatnonzero(label_steps >= 0)
        other_labels = self._likeliest_other_label(weights[labelled], leaves[labelled])
        rivals = np.empty((len(rows), ALTERNATIVES), np.intp)
        rival_confidences = np.empty(rivals.shape, np.float32)
        for rank in range(ALTERNATIVES):
            rivals[:, rank] = rival = weights.argmax(axis=1)
            rival_confidences[:, rank] = weights[rows, rival] / totals[:, 0]
            weights[rows, rival] = 0

        # Under a label, only the label must be sure. The subtopic is the likeliest one.
        next_best = rival_confidences[:, 0].copy()
        next_best[labelled] = other_labels / totals[labelled, 0]
        bars = np.maximum(calibration.least_confidence, calibration.least_lead * next_best)
        if calibration.labels.bars and self._tree.scorer:
            heads = self._tree.scorer.heads(texts).astype(np.intp)
            bars[labelled] = np.array(calibration.labels.bars)[heads[labelled]]
        sure = (confidences[rows, label_steps] >= bars) | scores.placed
        lengths = self._lengths[leaves]
        doubtful_steps = np.where(label_steps < 0, lengths - 1, label_steps)
        likely_steps = np.minimum((confidences > 0.5).sum(axis=1), doubtful_steps)
        quantiles = calibration.fit_quantiles
        return Walks(
            leaves,
            confidences,
            np.where(sure, lengths, likely_steps),
            rivals,
            rival_confidences,
            np.interp(fits, quantiles, np.linspace(0, 1, len(quantiles))),
            fits < calibration.out_of_scope_below,
            sure,
            scores.fits,
            fits,
        )

    def probabilities(
        self,
        vectors: np.ndarray,
        texts: Sequence[str] | None = None,
        shrinkage: np.ndarray | None = None,
    ) -> np.ndarray:
        """(documents, leaves), each row summing to 1."""
        grid = self._locate(vectors, shrinkage)
        weights = self._scorer.scores(grid, texts or [""] * len(vectors)).weights
        return weights / weights.sum(axis=1, keepdims=True)

    def _locate(self, vectors: np.ndarray, shrinkage: np.ndarray | None) -> np.ndarray:
        grid = self._tree.centroids.space.locate(vectors)
        return grid if shrinkage is None else np.rint(grid * shrinkage.astype(np.float32)[:, None])

    def _likeliest_other_label(self, weights: np.ndarray, leaves: np.ndarray) -> np.ndarray:
        """The weight of the best label or discovered leaf, beside the label of each leaf."""
        if not len(leaves):
            return np.empty(0, np.float32)
        order = np.argsort(self._holders, kind="stable")
        starts = np.flatnonzero(np.diff(self._holders[order], prepend=-1))
        masses = np.add.reduceat(weights[:, order], starts, axis=1)
        masses[np.arange(len(leaves)), self._holders[leaves]] = 0
        return masses.max(axis=1)

    def _masses_along(self, weights: np.ndarray, leaves: np.ndarray) -> np.ndarray:
        """(documents, 1 + depth): the weight under the root and under each step to the leaf."""
        count, width = weights.shape
        ends = self._ring_ends[leaves] + (np.arange(count) * width)[:, None]
        starts, filled = ends[:, :-1], ends[:, :-1] < ends[:, 1:]
        rings = np.zeros(starts.shape, np.float32)
        rings[filled] = np.add.reduceat(weights.ravel(), starts[filled])
        middle = rings.shape[1] // 2
        rings[:, middle + 1 :] += rings[:, middle - 1 :: -1]
        return np.cumsum(rings[:, middle:], axis=1)[:, ::-1]

    @cached_property
    def _topic_centroids(self) -> dict[str, np.ndarray]:
        scorer, outline = self._tree.centroids, self._tree.outline
        sizes = np.array([max(leaf.size, 1) for leaf in outline.leaves])
        shares = (sizes / np.bincount(scorer.owners))[scorer.owners]
        sums = group_sums(scorer.points, scorer.owners, len(sizes), shares)
        return {id_: sums[span].sum(axis=0) for id_, span in outline.spans.items()}

    def _descend_greedily(self, vectors: np.ndarray) -> np.ndarray:
        """The baseline: at each topic take the child whose own centroid is nearest."""
        outline = self._tree.outline
        points = self._tree.centroids.space.project(vectors)
        leaves = np.empty(len(points), np.intp)
        waiting = [(outline.children[None], np.arange(len(points)))]
        while waiting:
            children, rows = waiting.pop()
            centroids = np.stack([self._topic_centroids[child.id] for child in children])
            chosen = similarities(points[rows], centroids).argmax(axis=1)
            for place in np.unique(chosen):
                child = children[place].id
                if outline.children[child]:
                    waiting.append((outline.children[child], rows[chosen == place]))
                else:
                    leaves[rows[chosen == place]] = outline.spans[child].start
        return leaves
