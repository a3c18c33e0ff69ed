"""Which documents a new version can leave as the previous one filed them."""

import math
from dataclasses import replace

import numpy as np

from topictree.routing.tree.calibration import Calibration
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.filing import Filing
from topictree.routing.tree.tree import Tree
from topictree.routing.vectors.geometry import GRID, chunks, for_each_run, on_grid
from topictree.routing.vectors.products import product

# Each sample gives another temperature. Less of a change than this is not worth filing all again.
_STEADY = 0.05
# A pin draws only documents that are far closer. The rest is room for a token table's errors.
_NEAR_A_PIN = 0.5
# More than rounding moves a cosine.
_ROUNDING = 1e-3


def steadied(calibration: Calibration, previous: Tree) -> Calibration:
    before = previous.calibration.temperature
    is_steady = math.isclose(calibration.temperature, before, rel_tol=_STEADY)
    return replace(calibration, temperature=before) if is_steady else calibration


def still_filed(earlier: Filing, previous: Tree, tree: Tree, corpus: Corpus) -> Filing | None:
    """The `previous` tree's filing of the corpus, if `tree` differs only in its pins and its scope.

    Rows near a pin that came or went get the leaf -1, as new ones have.
    """
    if previous.baselines.filed_by != previous.digest or len(earlier.statuses) != len(corpus):
        return None
    before, after = _what_files(previous), _what_files(tree)
    if len(before) != len(after) or not all(map(np.array_equal, before, after)):
        return None
    if not (changed := _pins(previous) ^ _pins(tree)):
        return earlier
    if tree.scorer is None:
        return None
    pins, near = on_grid(np.array([point for point, _ in changed])), np.empty(len(corpus), bool)

    def mark(rows: slice) -> None:
        grid = tree.centroids.space.locate(corpus.vectors[rows])
        closeness = product(grid, pins).max(axis=1) / GRID**2
        near[rows] = closeness > np.minimum(earlier.fits[rows] - _ROUNDING, _NEAR_A_PIN)

    for_each_run(mark, chunks(len(corpus), 512), corpus.vectors.shape[1])
    return earlier.without(near)


def still_in_scope(known: Filing, before: Calibration, after: Calibration) -> Filing:
    """Without the rows that new landmarks or a new threshold may put in or out of scope."""
    thresholds = {before.out_of_scope_below, after.out_of_scope_below}
    if len(thresholds) == 1 and np.array_equal(before.landmarks, after.landmarks):
        return known
    return known.without(known.fits < max(thresholds) + _ROUNDING)


def _what_files(tree: Tree) -> list[np.ndarray]:
    """All that a document's leaf and its sureness depend on, but for the pins."""
    centroids, calibration, outline = tree.centroids, tree.calibration, tree.outline
    rows = np.delete(np.arange(len(centroids.points)), list(tree.curation.pins.values()))
    parts = [centroids.space.centre, centroids.space.axes, centroids.points[rows]]
    parts += [centroids.owners[rows], np.array(calibration.labels.bars)]
    parts.append(np.array([outline.label_holder(leaf.id) or "" for leaf in outline.leaves]))
    numbers = [calibration.temperature, calibration.least_confidence, calibration.least_lead]
    if scorer := tree.scorer:
        parts += [scorer.classes[rows], scorer.weights, scorer.biases]
        parts += [scorer.terms, scorer.term_weights]
        numbers += [*scorer.temperatures, scorer.noise]
    return [*parts, np.array(numbers)]


def _pins(tree: Tree) -> set[tuple[tuple[float, ...], int]]:
    """The point and the leaf of each."""
    points, owners = tree.centroids.points, tree.centroids.owners
    return {(tuple(points[row].tolist()), owners[row]) for row in tree.curation.pins.values()}
