"""Cut to a given count without folding a small, distinct subject into an unrelated one.

Ward prefers even sizes: it would sooner split a subject of thousands than keep one of thirty.
"""

import numpy as np
from scipy.sparse.csgraph import connected_components

from routing.hierarchy.cuts import cut
from routing.topics.geometry import group_sums, similarities, unit

# Two groups are related if the documents of one would, on average, fit the other's centroid as
# well as this quantile of all documents fit their own.
RELATED_QUANTILE = 0.02
# An island is small under this share of the mean leaf, and a subject from this many documents.
SMALL_SHARE = 0.5
LEAST_DOCUMENTS = 10


def cut_sparing_islands(
    merges: np.ndarray, count: int, natural: np.ndarray, points: np.ndarray, masses: np.ndarray
) -> np.ndarray:
    """Exactly `count` groups. `natural` is the cut that the data would choose."""
    islands = _islands(natural, points)
    sizes = np.bincount(islands, masses)
    small = (sizes >= LEAST_DOCUMENTS) & (sizes < SMALL_SHARE * masses.sum() / count)
    # Where islands abound, the count was meant to group them.
    if not 0 < small.sum() < min(count, max(3, count // 4)):
        return cut(merges, clusters=count)
    spared = small[islands]
    for clusters in range(count - small.sum(), len(points) + 1):
        groups = np.where(spared, -1 - islands, cut(merges, clusters=clusters))
        found, groups = np.unique(groups, return_inverse=True)
        if len(found) == count:
            return groups
    return cut(merges, clusters=count)


def _islands(groups: np.ndarray, points: np.ndarray) -> np.ndarray:
    """For each row, its set of related groups."""
    sizes = np.bincount(groups)
    means = group_sums(points, groups, len(sizes)) / sizes[:, None]
    fits = np.einsum("ij,ij->i", points, unit(means)[groups])
    mean_fits = similarities(means, means) * np.linalg.norm(means, axis=1)[:, None]
    related = mean_fits >= np.quantile(fits, RELATED_QUANTILE)
    return connected_components(related, directed=False)[1][groups]
