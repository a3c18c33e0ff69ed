"""The distances that are usual in one tree, so that no threshold rests on a model's own scale."""

from dataclasses import dataclass

import numpy as np

from topictree.routing.tree.editor import Editor
from topictree.routing.tree.statistics import ClusterStats
from topictree.routing.vectors.geometry import unit
from topictree.routing.vectors.neighbours import nearest

# The border between two leaves lies halfway. A little past that is another subject.
SEPARATION_IN_GAPS = 0.6
# Where leaves are tight and far apart, another subject begins well before that border.
SEPARATION_IN_SPREADS = 1.25
# Most leaves have no neighbour nearer than this.
WIDE_IN_GAPS, WIDE_IN_SPREADS = 0.85, 1.1
# Copies of one text have no spread, which must not make every rewording another subject.
LEAST_SEPARATION = np.radians(10)
# Two samples of one subject have means this many times their expected squared distance apart about
# once in a thousand, given the fifteen or so directions in which a real subject varies.
BEYOND_CHANCE = 2.5


@dataclass(frozen=True)
class Scale:
    """Medians over the leaves: the angle to the nearest leaf (`gap`, in radians), the documents'
    median cosine to their mean (`fit`), their `variance` and their number.
    """

    gap: float
    fit: float
    variance: float
    size: float

    @classmethod
    def of(cls, editor: Editor) -> "Scale":
        anchors = [cell.anchor for cell in editor.cells]
        measured = [anchor for anchor in anchors if anchor.sampled > 1] or anchors
        cosines = nearest(editor.centroids, 1)[1].max(axis=1, initial=0)
        return cls(
            float(np.arccos(min(np.median(cosines), 1))),
            float(np.median([anchor.core for anchor in measured])),
            float(np.median([_variance(anchor) for anchor in measured])),
            float(np.median([cell.latest.count for cell in editor.cells])),
        )

    @property
    def spread(self) -> float:
        """The angle between a leaf and its median document."""
        return float(np.arccos(min(self.fit, 1)))

    @property
    def separation(self) -> float:
        """Directions further apart than this are different subjects."""
        return max(
            LEAST_SEPARATION,
            min(SEPARATION_IN_GAPS * self.gap, SEPARATION_IN_SPREADS * self.spread),
        )

    @property
    def wide_separation(self) -> float:
        """Directions further apart than this are different subjects, however few hold them."""
        return max(self.separation, min(WIDE_IN_GAPS * self.gap, WIDE_IN_SPREADS * self.spread))

    def separation_of(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The separation between clusters of these sizes. As in Ward's linkage, small ones must lie
        further apart than large ones to deserve a topic each.
        """
        smallness = self.size / 2 * (1 / np.maximum(first, 1) + 1 / np.maximum(second, 1))
        return self.separation * np.sqrt(np.maximum(smallness, 1))

    def is_real(self, distance: float, first: ClusterStats, second: ClusterStats) -> bool:
        """Whether two means are further apart than two samples of one subject would be."""
        variance = max(self.variance, _variance(first), 1e-6)
        return distance**2 > BEYOND_CHANCE * variance * (1 / first.sampled + 1 / second.sampled)


def angle(first: np.ndarray, second: np.ndarray) -> float:
    first, second = unit(np.stack([first, second]))
    return float(np.arccos(np.clip((first * second).sum(), -1, 1)))


def _variance(stats: ClusterStats) -> float:
    """Summed over all directions. Unit points have it in the length of their mean."""
    if stats.sampled <= 1:
        return 0.0
    scatter = 1 - float(np.square(stats.mean).sum())
    return scatter * stats.sampled / (stats.sampled - 1)
