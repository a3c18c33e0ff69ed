"""Subjects with no label that share a discovered leaf with a labelled one, as "no" does with "yes".

The leaf is clustered again on its own, where what all its documents share no longer hides how they
differ. The labels have no say in that, so a part that they then miss is evidence.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from topictree.routing.builder.smoothing import smooth
from topictree.routing.builder.word_vectors import with_wording
from topictree.routing.hierarchy.cuts import cut
from topictree.routing.hierarchy.linkage import linkage
from topictree.routing.vectors.geometry import members_of, unit
from topictree.routing.vectors.kmeans import refine

# A leaf is cut into each of these numbers of parts, and a gap has this many documents at least.
PARTS, LEAST_GAP = (2, 3), 15
# A leaf with fewer labels than this, or fewer documents without one, can show no gap.
LEAST_LABELS = 4
# The chance, at most, that a leaf's labels would miss a part so widely if they fell at random.
# Each leaf is tried five ways, so only the second leaves no doubt.
SIGNIFICANCE, CERTAINTY = 0.05, 0.001


@dataclass(frozen=True)
class Gap:
    inside: np.ndarray
    certain: bool


def find_gap(points: np.ndarray, texts: Sequence[str], labelled: np.ndarray) -> Gap | None:
    """The part of a leaf that has far fewer of its `labelled` points than its share."""
    count, labels = len(points), int(labelled.sum())
    if count < 2 * LEAST_GAP or min(labels, count - labels) < LEAST_LABELS:
        return None
    local = smooth(with_wording(unit(points - points.mean(axis=0)), texts))
    merges = linkage(local)
    parts = [
        rows
        for number in PARTS
        for rows in members_of(refine(local, cut(merges, clusters=number)), number)
        if len(rows) >= LEAST_GAP
    ]
    chances = [_at_most(labelled[rows].sum(), len(rows), labels, count) for rows in parts]
    if min(chances, default=1) > SIGNIFICANCE:
        return None
    return Gap(np.isin(range(count), parts[int(np.argmin(chances))]), min(chances) <= CERTAINTY)


def _at_most(found: int, size: int, labels: int, count: int) -> float:
    """The hypergeometric distribution function, since importing scipy.stats takes half a second."""

    def ways(total: int, chosen: np.ndarray | int) -> np.ndarray:
        return gammaln(total + 1) - gammaln(chosen + 1) - gammaln(total - chosen + 1)

    inside = np.arange(found + 1)
    return float(
        np.exp(ways(size, inside) + ways(count - size, labels - inside) - ways(count, labels)).sum()
    )
