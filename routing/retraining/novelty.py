"""Whether a cluster is new.

Any corpus holds clusters that its tree did not pick out, so being a cluster is not enough. It must
be absent from what its cells held when they were anchored. That shows however slowly it arrived,
and does not show for ordinary churn. No old document is needed, only each cell's old mean.
"""

import numpy as np

from routing.retraining.footprints import Census
from routing.retraining.sketch import Sketch
from routing.retraining.upkeep import is_deserted
from routing.topics.geometry import similarities

# This share of a cluster must have come since its cells were anchored,
LEAST_NEW_SHARE = 0.6
# by this many standard errors, since hundreds of clusters are tried each night.
LEAST_EVIDENCE = 4.0
# And its count must have risen by this many standard errors of a count.
LEAST_RISE = 3.0


class Novelty:
    def __init__(self, sketch: Sketch, census: Census) -> None:
        self._census = census
        self._anchors = np.stack([cell.anchor.mean for cell in sketch.cells])
        self._sampled = np.array([max(cell.anchor.sampled, 1) for cell in sketch.cells])
        # Strangers to a cell came later too, and would hide a cluster by pulling elsewhere.
        # A deserted cell holds nothing else.
        self._familiar = np.zeros(len(census.cells), bool)
        for number, (cell, members) in enumerate(zip(sketch.cells, census.members, strict=True)):
            if not is_deserted(census, number, cell.rest):
                fits = similarities(census.survey.points[members], cell.anchor.mean[None])[:, 0]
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

        Measure each cell's documents along the direction, from the cell's anchor. When it was
        anchored these measures summed to nothing. If they still do, the cluster was there then. If
        they sum to the members' own part, none of it was.
        """
        cells, weights = self._census.cells, self._census.survey.weights
        origins = (self._anchors * direction).sum(axis=1)

        def by_cell(rows: np.ndarray, values: np.ndarray | float) -> np.ndarray:
            return np.bincount(cells[rows], weights[rows] * values, len(origins))

        claimed = by_cell(members, 1)
        others = np.flatnonzero(rivals & self._familiar & (claimed > 0)[cells])
        theirs, rest = cosines[others] - origins[cells[others]], by_cell(others, 1)
        # Cells that the cluster barely touches add noise and little else.
        say = claimed / np.maximum(claimed + rest, 1)
        own = (say * by_cell(members, fits - origins[cells[members]])).sum()
        excess = own + (say * by_cell(others, theirs)).sum()
        mean, square = (by_cell(others, theirs**power) / np.maximum(rest, 1) for power in (1, 2))
        noise = by_cell(others, weights[others]) + (claimed + rest) ** 2 / self._sampled
        variance = (say**2 * np.maximum(square - mean**2, 0) * noise).sum()
        if own <= 0 or excess < LEAST_NEW_SHARE * own:
            return False
        new_share = min(excess / own, 1)
        rise = new_share * np.sqrt(len(members) / (2 - new_share))
        return bool(rise >= LEAST_RISE and excess >= LEAST_EVIDENCE * np.sqrt(variance))
