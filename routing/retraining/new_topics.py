"""Find single subjects that a tree does not have yet.

New and badly fitting documents are linked by Ward's method. Each cluster is refined by k-means
steps, and kept if it is tight, far from every leaf and absent from the leaves' earlier documents.
"""

import numpy as np

from topictree.routing.builder.leaves import TWINS
from topictree.routing.builder.smoothing import smooth
from topictree.routing.hierarchy.linkage import linkage
from topictree.routing.hierarchy.merges import node_sizes, node_sums
from topictree.routing.retraining.old_topics import is_deserted
from topictree.routing.retraining.scale import Scale
from topictree.routing.tree.editor import Editor
from topictree.routing.tree.statistics import Assignment, Sample, fits_to_the_others
from topictree.routing.vectors.geometry import (
    GRID,
    group_sums,
    members_of,
    on_grid,
    similarities,
    unit,
)
from topictree.routing.vectors.products import product

# Clusters are looked for among this many new documents, and as many of the worst fitting.
SEARCHED_DOCUMENTS = 2000
# Another subject fits a leaf worse than about four fifths of the leaf's own documents.
WORST_SHARE = 0.2
# A new topic needs a tenth of the typical leaf's documents, within these bounds.
LEAST_SIZE, ENOUGH_SIZE = 10, 30
# How far a new topic must lie from the old ones, in units of `Scale.separation`: under one, or it
# would drag an old leaf towards it. Among themselves more, or each phrasing would get a topic.
FROM_OLD_LEAVES, FROM_EACH_OTHER = 0.75, 1.2
# However coarse the tree, clusters are not pooled if documents are under half as alike across them
# as within them.
UNRELATED = np.arccos(0.5)
# Strays that share nothing but being strays fit each other far worse than a leaf's documents do.
LEAST_TIGHTNESS = 0.6
# A cluster that takes more of a locked leaf's typical documents than this would be splitting it.
LOCKED_LOSS = 0.1
# Candidates have all but stopped moving after this many steps towards their documents.
SETTLING_STEPS = 2


def discover(editor: Editor, sample: Sample, scale: Scale) -> np.ndarray:
    """The centroids of new subjects, (subjects, e)."""
    search = _Search(editor, editor.assignment(sample), scale)
    candidates = search.clusters()
    for _ in range(SETTLING_STEPS):
        candidates = search.settled(candidates)
    candidates = search.joined(candidates[search.passes(candidates, apart=False)])
    candidates = search.joined(search.settled(candidates))
    return candidates[search.passes(candidates, apart=True)]


class _Search:
    """Candidates are unit rows. Each claims the documents that fit it better than their cell."""

    def __init__(self, editor: Editor, assignment: Assignment, scale: Scale) -> None:
        self._editor, self._assignment, self._scale = editor, assignment, scale
        self._sample = assignment.sample
        self._grid = on_grid(assignment.sample.points)
        self._novelty = Novelty(editor, assignment)

    def clusters(self) -> np.ndarray:
        """Centroids of the largest nodes of the dendrogram that hold one subject each."""
        sample, worst_first = self._sample, np.argsort(self._assignment.fits, kind="stable")
        worst = int(np.clip(WORST_SHARE * len(sample), 4 * LEAST_SIZE, SEARCHED_DOCUMENTS))
        new = worst_first[sample.known[worst_first] < 0][:SEARCHED_DOCUMENTS]
        points = sample.points[np.union1d(worst_first[:worst], new)]
        if len(points) < LEAST_SIZE:
            return points[:0]
        merges = linkage(smooth(points))
        sizes, sums = node_sizes(merges), node_sums(merges, points)
        pairs = merges[:, :2].astype(np.intp)
        alike = _true_cosines(sums, sizes, pairs) > np.cos(
            min(self._scale.wide_separation, UNRELATED)
        )
        alike |= (sizes[pairs].max(axis=1) < LEAST_SIZE / 2) | (sizes[pairs].min(axis=1) < 3)

        whole = np.ones(len(sizes), bool)
        widest = whole.copy()
        for node, (pair, same) in enumerate(zip(pairs, alike, strict=True), len(points)):
            whole[node] = widest[node] = same and whole[pair].all()
            widest[pair] &= ~whole[node]
        candidates = unit(sums[widest & (sizes >= LEAST_SIZE / 2)])
        nearest = similarities(candidates, self._editor.centroids).max(axis=1)
        return candidates[nearest < np.cos(self._scale.separation * FROM_OLD_LEAVES)]

    def settled(self, candidates: np.ndarray) -> np.ndarray:
        """Each candidate moved to the mean of what it claims, less those that claim too little."""
        sums, sizes = self._tally(self._claims(candidates)[1], len(candidates))
        return unit(sums[sizes >= LEAST_SIZE / 2])

    def joined(self, candidates: np.ndarray) -> np.ndarray:
        """Pool the candidates that are too near for their sizes. One under the usual size also
        joins its twin, as in a first build.
        """
        sums, sizes = self._tally(self._claims(candidates)[1], len(candidates))
        while len(sums) > 1:
            angles = np.arccos(similarities(sums, sums).clip(-1, 1))
            least = np.minimum(
                self._scale.separation_of(sizes[:, None], sizes), self._scale.wide_separation
            )
            slack = angles / np.minimum(FROM_EACH_OTHER * least, UNRELATED)
            pairs = np.argwhere(np.minimum.outer(sizes, sizes) < self._scale.size)
            twins = pairs[_true_cosines(sums, sizes, pairs) >= TWINS]
            slack[*twins.T] = np.minimum(slack[*twins.T], angles[*twins.T] / np.pi)
            np.fill_diagonal(slack, np.inf)
            if slack.min() >= 1:
                break
            first, second = divmod(int(slack.argmin()), len(sums))
            sums[first] += sums[second]
            sizes[first] += sizes[second]
            sums, sizes = np.delete(sums, second, axis=0), np.delete(sizes, second)
        return unit(sums)

    def passes(self, candidates: np.ndarray, *, apart: bool) -> np.ndarray:
        """`apart` sets aside what the other candidates claim, so that an old cluster cannot pass
        on a new neighbour's evidence. Without it, two old halves cannot vouch for each other.
        """
        sample, scale = self._sample, self._scale
        cosines, claims = self._claims(candidates)
        sums, sizes = self._tally(claims, len(candidates))
        cell_sizes = np.array([cell.latest.count for cell in self._editor.cells])
        least = FROM_OLD_LEAVES * scale.separation_of(sizes[:, None], cell_sizes)
        limits = np.cos(np.minimum(least, scale.wide_separation))
        passed = (similarities(candidates, self._editor.centroids) < limits).all(axis=1)
        passed &= sizes >= np.clip(scale.size / 10, LEAST_SIZE, ENOUGH_SIZE)
        claimed = members_of(claims + 1, len(candidates) + 1)[1:]
        for number in np.flatnonzero(passed):
            members = claimed[number]
            fits = fits_to_the_others(
                sample.points[members], sample.weights[members], sums, claims[members]
            )
            # A document that a candidate claims only by being part of it is no evidence.
            true = fits > self._assignment.fits[members]
            rivals = claims < 0 if apart else claims != number
            passed[number] = (
                true.sum() >= LEAST_SIZE
                and np.median(fits) >= LEAST_TIGHTNESS * scale.fit
                and self._novelty.is_new(candidates[number], cosines[number], members, fits, rivals)
                and not self._splits_a_locked_leaf(members)
            )
        return passed

    def _claims(self, candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (candidates, documents) cosines, and the candidate that each document would go to,
        or -1.
        """
        cosines = product(on_grid(candidates), self._grid)
        cosines *= np.float32(GRID**-2)
        claimed = np.flatnonzero(cosines.max(axis=0, initial=-1) > self._assignment.fits)
        claims = np.full(len(self._grid), -1)
        if len(claimed):
            claims[claimed] = cosines[:, claimed].argmax(axis=0)
        return cosines, claims

    def _tally(self, claims: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        claimed = self._sample.only(claims >= 0)
        claims = claims[claims >= 0]
        sums = group_sums(claimed.points, claims, count, claimed.weights)
        return sums, np.bincount(claims, claimed.weights, count)

    def _splits_a_locked_leaf(self, members: np.ndarray) -> bool:
        editor, assignment = self._editor, self._assignment
        cells = ((number, editor.cells[number]) for number in np.unique(assignment.cells[members]))
        cores = (
            assignment.in_core(n, cell.latest) for n, cell in cells if editor.frozen(cell.topic)
        )
        return any(np.isin(core, members).sum() > LOCKED_LOSS * len(core) for core in cores)


def _true_cosines(sums: np.ndarray, sizes: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The cosine between the subjects behind pairs of clusters, freed of the noise that makes
    small samples of one subject look apart.
    """
    squared = np.square(sums).sum(axis=1)
    lengths = np.sqrt(np.maximum((squared - sizes) * sizes / np.maximum(sizes - 1, 1), 1e-6))
    return np.einsum("ij,ij->i", sums[pairs[:, 0]], sums[pairs[:, 1]]) / lengths[pairs].prod(axis=1)


# This share of a cluster must have come since its leaves' anchors were taken,
LEAST_NEW_SHARE = 0.6
# by this many standard errors, since hundreds of clusters are tried each night.
LEAST_EVIDENCE = 4.0
# And its count must have risen by this many standard errors of a count.
LEAST_RISE = 3.0


class Novelty:
    """A test of whether a cluster is new.

    Any corpus holds clusters that its tree did not pick out, so being a cluster is not enough. It
    must be absent from the leaves' anchors, which are the means of their earlier documents. That
    shows however slowly it arrived, and not for ordinary turnover. No old document is needed.
    """

    def __init__(self, editor: Editor, assignment: Assignment) -> None:
        self._assignment = assignment
        self._anchors = np.stack([cell.anchor.mean for cell in editor.cells])
        self._sampled = np.array([max(cell.anchor.sampled, 1) for cell in editor.cells])
        # Outliers came later too, and would hide a cluster by pulling the mean elsewhere, so only
        # documents like the anchor's count. A deserted cell has none.
        self._familiar = np.zeros(len(assignment.cells), bool)
        for number, (cell, members) in enumerate(
            zip(editor.cells, assignment.members, strict=True)
        ):
            if not is_deserted(assignment, number, cell.latest):
                fits = similarities(assignment.sample.points[members], cell.anchor.mean[None])[:, 0]
                self._familiar[members] = fits >= cell.anchor.floor

    def is_new(
        self,
        direction: np.ndarray,
        cosines: np.ndarray,
        members: np.ndarray,
        fits: np.ndarray,
        rivals: np.ndarray,
    ) -> bool:
        """`cosines` are every document's to the cluster's `direction`, and `fits` its members' to
        the mean of the other members. `rivals` marks the other documents to count.

        Project each cell's documents on the direction, less the anchor's projection. These summed
        to zero when the anchor was taken. If they still do, the cluster was there then. If they sum
        to the members' own part, none of it was.
        """
        cells, weights = self._assignment.cells, self._assignment.sample.weights
        origins = (self._anchors * direction).sum(axis=1)

        def by_cell(rows: np.ndarray, values: np.ndarray | float) -> np.ndarray:
            return np.bincount(cells[rows], weights[rows] * values, len(origins))

        claimed = by_cell(members, 1)
        others = np.flatnonzero(rivals & self._familiar & (claimed > 0)[cells])
        theirs, rest = cosines[others] - origins[cells[others]], by_cell(others, 1)
        # Cells that the cluster barely touches add noise and little else.
        influence = claimed / np.maximum(claimed + rest, 1)
        own = (influence * by_cell(members, fits - origins[cells[members]])).sum()
        excess = own + (influence * by_cell(others, theirs)).sum()
        mean, square = (by_cell(others, theirs**power) / np.maximum(rest, 1) for power in (1, 2))
        noise = by_cell(others, weights[others]) + (claimed + rest) ** 2 / self._sampled
        variance = (influence**2 * np.maximum(square - mean**2, 0) * noise).sum()
        if own <= 0 or excess < LEAST_NEW_SHARE * own:
            return False
        new_share = min(excess / own, 1)
        rise = new_share * np.sqrt(len(members) / (2 - new_share))
        return bool(rise >= LEAST_RISE and excess >= LEAST_EVIDENCE * np.sqrt(variance))
