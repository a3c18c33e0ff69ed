"""Find the subjects that a tree does not have yet.

Any corpus holds clusters that its tree did not pick out, so being a cluster is not enough. A
subject must also be new: absent from what its leaves held when they were anchored. That holds
however slowly it arrived, and it fails for ordinary churn.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from routing.hierarchy.linkage import linkage
from routing.hierarchy.merges import node_sizes, node_sums
from routing.retraining.footprints import Census, fits_to_the_others
from routing.retraining.sketch import Sketch
from routing.retraining.survey import Survey
from routing.retraining.upkeep import is_deserted
from routing.retraining.yardstick import Yardstick
from routing.topics.geometry import group_sums, members_of, similarities, unit
from routing.topics.smoothing import smooth

# Clusters are looked for among this many new documents, and as many of the worst fitting.
SUSPECTS = 2500
# A subject beyond a leaf's reach fits it worse than about four fifths of the leaf's own documents.
WORST_SHARE = 0.2
# A new topic needs a tenth of the typical leaf's documents, within these bounds.
LEAST_SIZE, ENOUGH_SIZE = 8, 30
# Two new clusters are one subject if they are closer than this share of the gap between leaves.
SAME_SUBJECT_IN_GAPS = 0.85
# Strays that share nothing but being strays fit each other far worse than a leaf's documents do.
LEAST_TIGHTNESS = 0.7
# This share of a cluster must have come since its leaves were anchored,
LEAST_NEW_SHARE = 0.6
# by this many standard errors, since hundreds of clusters are tried each night.
LEAST_EVIDENCE = 3.0
# A cluster that takes more of a locked leaf's core than this would be splitting it.
LOCKED_LOSS = 0.1
SETTLING_STEPS = 3


def discover(sketch: Sketch, survey: Survey, yardstick: Yardstick) -> np.ndarray:
    """The centroids of new subjects, (subjects, e), largest first."""
    trial = _Trial(sketch, sketch.census(survey), yardstick)
    candidates = trial.clusters()
    candidates = candidates[trial.are_far(candidates)]
    for _ in range(SETTLING_STEPS):
        candidates = trial.settled(candidates)
    candidates = candidates[trial.passes(candidates, apart=False)]
    while not (passed := trial.passes(candidates, apart=True)).all():
        candidates = trial.settled(candidates[passed])
    sizes = np.bincount(trial.claims(candidates) + 1, minlength=len(candidates) + 1)[1:]
    return candidates[np.argsort(-sizes, kind="stable")]


@dataclass(frozen=True)
class _Trial:
    sketch: Sketch
    census: Census
    yardstick: Yardstick

    @property
    def least_size(self) -> float:
        return float(np.clip(self.yardstick.size / 10, LEAST_SIZE, ENOUGH_SIZE))

    def clusters(self) -> np.ndarray:
        """The directions of the suspects' clusters, at the tree's own grain."""
        survey = self.census.survey
        worst_first = np.argsort(self.census.fits, kind="stable")
        worst = max(int(WORST_SHARE * len(survey)), 4 * LEAST_SIZE)
        new = worst_first[survey.known[worst_first] < 0]
        points = survey.points[np.union1d(worst_first[: min(worst, SUSPECTS)], new[:SUSPECTS])]
        if len(points) < LEAST_SIZE:
            return points[:0]
        merges = linkage(smooth(points))
        sizes, sums = node_sizes(merges), node_sums(merges, points)
        pairs = merges[:, :2].astype(np.intp)
        limit = min(SAME_SUBJECT_IN_GAPS * self.yardstick.gap, 1.5 * self.yardstick.reach)
        alike = _true_cosines(sums, sizes, pairs) > np.cos(limit)
        alike |= sizes[pairs].max(axis=1) < LEAST_SIZE / 2
        alike |= sizes[pairs].min(axis=1) < 3

        whole = np.ones(len(sizes), bool)
        widest = whole.copy()
        for node, (pair, same) in enumerate(zip(pairs, alike, strict=True), len(points)):
            whole[node] = widest[node] = same and whole[pair].all()
            widest[pair] &= ~whole[node]
        return unit(sums[widest & (sizes >= LEAST_SIZE / 2)])

    def are_far(self, candidates: np.ndarray) -> np.ndarray:
        nearest = similarities(candidates, self.sketch.centroids).max(axis=1)
        return nearest < np.cos(self.yardstick.reach)

    def claims(self, candidates: np.ndarray) -> np.ndarray:
        """For each document, the candidate that it would go to, or -1."""
        cosines = similarities(self.census.survey.points, candidates)
        return np.column_stack([self.census.fits, cosines]).argmax(axis=1) - 1

    def settled(self, candidates: np.ndarray) -> np.ndarray:
        """Each candidate moved to the mean of what it claims, less those that claim too little."""
        survey, claims = self.census.survey, self.claims(candidates) + 1
        sums = group_sums(survey.points, claims, len(candidates) + 1, survey.weights)
        sizes = np.bincount(claims, minlength=len(sums))
        return unit(sums[1:][sizes[1:] >= LEAST_SIZE / 2])

    def passes(self, candidates: np.ndarray, *, apart: bool) -> np.ndarray:
        """`apart` sets aside what the other candidates claim, so that an old cluster cannot pass
        on a new neighbour's evidence. Without it, two old halves cannot vouch for each other.
        """
        survey, claims = self.census.survey, self.claims(candidates)
        passed = self.are_far(candidates)
        for number, members in enumerate(members_of(claims + 1, len(candidates) + 1)[1:]):
            points, weights = survey.points[members], survey.weights[members]
            if not passed[number] or len(members) < LEAST_SIZE or weights.sum() < self.least_size:
                passed[number] = False
                continue
            groups = np.zeros(len(members), np.intp)
            total = group_sums(points, groups, 1, weights)
            fits = fits_to_the_others(points, weights, total, groups)
            rivals = claims < 0 if apart else claims != number
            passed[number] = (
                np.median(fits) >= LEAST_TIGHTNESS * self.yardstick.fit
                and self._is_new(members, fits, unit(total), rivals)
                and not self._splits_a_locked_leaf(members)
            )
        return passed

    def _is_new(
        self, members: np.ndarray, fits: np.ndarray, direction: np.ndarray, rivals: np.ndarray
    ) -> bool:
        """Measure each cell's documents along the cluster's direction, square to the cell's anchor.

        When the cell was anchored these measures summed to nothing. If they still do, the cluster
        was there then; if they sum to the members' own part, none of it was.
        """
        survey, census = self.census.survey, self.census
        own = excess = variance = 0.0
        for number in np.unique(census.cells[members]):
            anchor, inside = self.sketch.cells[number].anchor, census.cells[members] == number
            others = census.members[number][rivals[census.members[number]]]
            axes = np.stack([direction[0], anchor.mean])
            tilt = float(similarities(direction, axes[1:])[0, 0])
            mine = fits[inside] - tilt * similarities(survey.points[members[inside]], axes)[:, 1]
            theirs = (similarities(survey.points[others], axes) * [1, -tilt]).sum(axis=1)
            my_weights, their_weights = survey.weights[members[inside]], survey.weights[others]
            count = my_weights.sum() + their_weights.sum()
            # Cells that the cluster barely touches add noise and little else.
            say = my_weights.sum() / count
            own += say * (my_weights * mine).sum()
            if self._deserted[number] or not len(others):
                excess += say * (my_weights * mine).sum()
                continue
            excess += say * ((my_weights * mine).sum() + (their_weights * theirs).sum())
            noise = np.square(their_weights).sum() + count**2 / max(anchor.sampled, 1)
            variance += say**2 * theirs.var() * noise
        if own <= 0 or excess < LEAST_NEW_SHARE * own:
            return False
        new_share = min(excess / own, 1)
        by_count = new_share * np.sqrt(len(members) / (2 - new_share))
        return by_count >= LEAST_EVIDENCE - 0.5 and excess >= LEAST_EVIDENCE * np.sqrt(variance)

    @cached_property
    def _deserted(self) -> list[bool]:
        """The cells whose anchors say nothing of what is in them now."""
        return [is_deserted(self.census, n, cell.rest) for n, cell in enumerate(self.sketch.cells)]

    def _splits_a_locked_leaf(self, members: np.ndarray) -> bool:
        cells = ((n, self.sketch.cells[n]) for n in np.unique(self.census.cells[members]))
        cores = (self.census.in_core(n, c.rest) for n, c in cells if self.sketch.frozen(c.topic))
        return any(np.isin(core, members).sum() > LOCKED_LOSS * len(core) for core in cores)


def _true_cosines(sums: np.ndarray, sizes: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The cosine between the subjects behind pairs of clusters, freed of the noise that makes
    small samples of one subject look apart.
    """
    squared = np.square(sums).sum(axis=1)
    lengths = np.sqrt(np.maximum((squared - sizes) * sizes / np.maximum(sizes - 1, 1), 1e-6))
    return np.einsum("ij,ij->i", sums[pairs[:, 0]], sums[pairs[:, 1]]) / lengths[pairs].prod(axis=1)
