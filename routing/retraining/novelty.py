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
        self._cells, self._census = sketch.cells, census

    def is_new(
        self, members: np.ndarray, fits: np.ndarray, direction: np.ndarray, rivals: np.ndarray
    ) -> bool:
        """`fits` are the members' cosines to each other's mean, which lies along `direction`.
        `rivals` marks the other documents to count.

        Measure each cell's documents along the direction, from the cell's anchor. When it was
        anchored these measures summed to nothing. If they still do, the cluster was there then. If
        they sum to the members' own part, none of it was.
        """
        survey, census = self._census.survey, self._census
        own = excess = variance = 0.0
        for number in np.unique(census.cells[members]):
            cell, inside = self._cells[number], census.cells[members] == number
            anchor, others = cell.anchor, census.members[number]
            others = others[rivals[others]]
            along, fit = similarities(np.stack([direction, anchor.mean]), survey.points[others])
            # Strangers to the cell came later too, and would hide the cluster by pulling elsewhere.
            others, along = others[fit >= anchor.floor], along[fit >= anchor.floor]
            origin = float((anchor.mean * direction).sum())
            mine, theirs = fits[inside] - origin, along - origin
            my_weights, their_weights = survey.weights[members[inside]], survey.weights[others]
            count = my_weights.sum() + their_weights.sum()
            # Cells that the cluster barely touches add noise and little else.
            say = my_weights.sum() / count
            own += say * (my_weights * mine).sum()
            excess += say * (my_weights * mine).sum()
            if len(others) and not is_deserted(census, number, cell.rest):
                excess += say * (their_weights * theirs).sum()
                noise = np.square(their_weights).sum() + count**2 / max(anchor.sampled, 1)
                variance += say**2 * theirs.var() * noise
        if own <= 0 or excess < LEAST_NEW_SHARE * own:
            return False
        new_share = min(excess / own, 1)
        rise = new_share * np.sqrt(len(members) / (2 - new_share))
        return bool(rise >= LEAST_RISE and excess >= LEAST_EVIDENCE * np.sqrt(variance))
