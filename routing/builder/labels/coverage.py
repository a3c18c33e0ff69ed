"""Which discovered leaves the user's labels cover, and which are subjects that they leave out.

Where labels are plentiful, a leaf with far fewer than its share is left out. Where they are few,
many covered leaves have none by chance, and a leaf is left out if it is unlike all that have some.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import expit, gammaln, logit

from topictree.routing.vectors.geometry import leaf_centroids, similarities

# Labels fall unevenly even on covered leaves: very much so if each class was given a few, whatever
# its size. These are the shapes of their negative binomial that are tried.
EVENNESSES = (0.25, 0.5, 1, 2, 4, 8, 16)
# A leaf that is left out still holds this share of the usual labels, on strays from other subjects.
STRAYS = 0.2
# The shares of leaves left out that are tried. Any but the first must be this many nats likelier.
UNCOVERED_SHARES, DOUBT = (0.005, 0.03, 0.07, 0.15, 0.25, 0.4, 0.6, 0.8, 0.95), 2.0
# However many others are left out, a leaf is taken to be so only on evidence of its own.
MOST_PRIOR = 0.25
# A class with this many labels lives somewhere: most cannot lie in leaves that are left out.
HOME_LABELS = 2
# Labels reach leaves that have none only if the leaves with some hold this share of the corpus.
LEAST_LABELLED_SHARE = 0.25
# A leaf is related to another at this share of the usual cosine between neighbouring leaves.
RELATED, LEAST_RELATED = 0.4, 0.15
# A name takes the leaves and the groups that have these shares of its best cosine to a leaf. A
# group is closer to anything than its leaves are on average, so it needs more.
CALLED_LEAF, CALLED_GROUP, LEAST_CALLED = 0.7, 0.9, 0.25


@dataclass(frozen=True)
class Labels:
    """The points that bear a label, and its class. Those marked `named` are names or examples
    from a taxonomy, and those marked `corrected` were picked by a person and not at random.
    """

    rows: np.ndarray
    kinds: np.ndarray
    named: np.ndarray
    corrected: np.ndarray


def uncovered_chances(
    points: np.ndarray, regions: np.ndarray, groups: np.ndarray, given: Labels, *, reaching: bool
) -> np.ndarray:
    """For each discovered leaf, the chance that no label covers it.

    `groups` is (topics, leaves), and marks the leaves under each. `regions` has each point's leaf,
    or a higher number for one of the places that are settled already. Labels cover a leaf that has
    none of them only if they are `reaching`.
    """
    rows, count = given.rows, groups.shape[1]
    if not len(rows):
        return np.ones(count)
    kinds, total = np.unique(given.kinds, return_inverse=True)[1], max(count, regions.max() + 1)
    label_centroids = leaf_centroids(points[rows], kinds, kinds.max() + 1)
    centroids = leaf_centroids(points, regions, total)[:count]
    labels, sizes = (np.bincount(own, minlength=total) for own in (regions[rows], regions))
    doubted, totals = np.arange(total) < count, np.bincount(kinds)
    doubted[:count] &= ~_typically_labelled(points, regions, centroids, rows[given.corrected])
    while True:
        chances = _by_counts(labels, sizes, doubted)
        outside = chances[regions[rows]] >= 0.5
        homeless = (totals >= HOME_LABELS) & (2 * np.bincount(kinds, outside) > totals)
        homes = regions[rows[outside & homeless[kinds]]]
        if not doubted[homes].any():
            break
        doubted[homes] = False
    chances = chances[:count]
    labelled = sizes[labels > 0].sum() >= LEAST_LABELLED_SHARE * len(points)
    if not (reaching and labelled and len(label_centroids) > 1):
        typical = _typically_labelled(points, regions, centroids, rows[~given.named])
        called = _called(centroids, groups, label_centroids[np.unique(kinds[given.named])])
        return np.where(called, 0, np.where(typical, chances, 1))
    covered = (labels[:count] > 0) & (chances < 0.5)
    related = _related(centroids, covered, label_centroids, chances < 0.5)
    return np.where(related, chances, np.maximum(chances, 0.9))


def _by_counts(labels: np.ndarray, sizes: np.ndarray, doubted: np.ndarray) -> np.ndarray:
    """From the likeliest mixture of covered and uncovered leaves. The regions that are not
    `doubted` are taken as covered, and show how evenly labels fall.
    """
    fits = []
    for share, evenness in product(UNCOVERED_SHARES, EVENNESSES):
        shares = np.where(doubted, share, 1e-9)
        expected = sizes * min(1, labels.sum() / (sizes @ (1 - shares + shares * STRAYS))) + 1e-9
        covered = _log_chance(labels, expected, evenness)
        uncovered = _log_chance(labels, STRAYS * expected, 1)
        likelihood = np.logaddexp(np.log1p(-shares) + covered, np.log(shares) + uncovered).sum()
        odds = uncovered - covered + logit(np.minimum(shares, MOST_PRIOR))
        fits.append((likelihood - DOUBT * (share > UNCOVERED_SHARES[0]), expit(odds)))
    return max(fits, key=lambda fit: fit[0])[1]


def _log_chance(counts: np.ndarray, means: np.ndarray, shape: float) -> np.ndarray:
    """The negative binomial distribution."""
    ways = gammaln(counts + shape) - gammaln(shape) - gammaln(counts + 1)
    return ways + shape * np.log(shape / (shape + means)) + counts * np.log(means / (shape + means))


def _typically_labelled(
    points: np.ndarray, leaves: np.ndarray, centroids: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """The leaves with a label in their better half. One on a misfit says nothing of the rest."""
    fits = np.einsum("ij,ij->i", points, centroids.take(leaves, axis=0, mode="clip"))
    typical = np.zeros(len(centroids), bool)
    for leaf in np.intersect1d(leaves[rows], range(len(centroids))):
        typical[leaf] = fits[rows[leaves[rows] == leaf]].max() >= np.median(fits[leaves == leaf])
    return typical


def _called(centroids: np.ndarray, groups: np.ndarray, names: np.ndarray) -> np.ndarray:
    """The leaves, and the groups' leaves, that a name fits nearly as well as it fits any leaf."""
    cosines, broad = similarities(centroids, names), similarities(groups @ centroids, names)
    best = cosines.max(axis=0)
    called = (cosines >= np.maximum(LEAST_CALLED, CALLED_LEAF * best)).any(axis=1)
    return called | groups[
        (broad >= np.maximum(LEAST_CALLED, CALLED_GROUP * best)).any(axis=1)
    ].any(axis=0)


def _related(
    centroids: np.ndarray, covered: np.ndarray, label_centroids: np.ndarray, open_: np.ndarray
) -> np.ndarray:
    """The leaves that a chain of related `open_` leaves ties to a label."""
    cosines = similarities(centroids, np.concatenate([centroids, label_centroids]))
    np.fill_diagonal(cosines, -1)
    links = cosines >= max(LEAST_RELATED, RELATED * np.median(cosines.max(axis=1)))
    related = covered | links[:, len(centroids) :].any(axis=1)
    while (
        grown := related | links[:, : len(centroids)][:, related & open_].any(axis=1)
    ).sum() > related.sum():
        related = grown
    return related
