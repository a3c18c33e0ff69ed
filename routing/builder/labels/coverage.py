"""Which discovered leaves the user's labels cover, and which are subjects that they leave out.

Where labels are plentiful, a leaf with far fewer than its share is left out. Where they are few,
many covered leaves have none by chance, and a leaf is left out if it is unlike all that have some.
"""

from itertools import product

import numpy as np
from scipy.special import expit, gammaln

from topictree.routing.vectors.geometry import leaf_centroids, similarities

# Labels fall unevenly even on covered leaves: very much so if each class was given a few, whatever
# its size. These are the shapes of their negative binomial that are tried.
EVENNESSES = (0.25, 0.5, 1, 2, 4, 8, 16)
# A leaf that is left out still holds this share of the usual labels, on strays from other subjects.
STRAYS = 0.2
# The shares of leaves left out that are tried. Any but the first must be this many nats likelier.
UNCOVERED_SHARES, DOUBT = (0.005, 0.03, 0.07, 0.15, 0.25, 0.4, 0.6, 0.8, 0.95), 1.0
# Labels reach leaves that have none only if the leaves with some hold this share of the corpus.
LEAST_LABELLED_SHARE = 0.25
# A leaf is related to another at this share of the usual cosine between neighbouring leaves.
RELATED, LEAST_RELATED = 0.4, 0.15
# A name takes the leaves and the groups that have these shares of its best cosine to a leaf. A
# group is closer to anything than its leaves are on average, so it needs more.
CALLED_LEAF, CALLED_GROUP, LEAST_CALLED = 0.7, 0.9, 0.25


def uncovered_chances(
    points: np.ndarray,
    leaves: np.ndarray,
    groups: np.ndarray,
    rows: np.ndarray,
    kinds: np.ndarray,
    named: np.ndarray,
) -> np.ndarray:
    """For each discovered leaf, the chance that no label covers it.

    `leaves` has each point's discovered leaf, or -1 if it is under a label already. `rows` are the
    labelled points, and `kinds` their classes. Those marked `named` are names or examples from a
    taxonomy, and not documents. `groups` is (topics, leaves), and marks the leaves under each.
    """
    count = groups.shape[1]
    if not len(rows):
        return np.ones(count)
    kinds = np.unique(kinds, return_inverse=True)[1]
    label_centroids = leaf_centroids(points[rows], kinds, kinds.max() + 1)
    centroids = leaf_centroids(points, leaves + 1, count + 1)[1:]
    labels, sizes = (np.bincount(own + 1, minlength=count + 1) for own in (leaves[rows], leaves))
    chances, labels = _by_counts(labels, sizes), labels[1:]
    reached = np.isin(leaves, [-1, *np.flatnonzero(labels)]).mean()
    if reached < LEAST_LABELLED_SHARE or len(label_centroids) < 2:
        chances = np.where(_typically_labelled(points, leaves, centroids, rows[~named]), chances, 1)
        return np.where(
            _called(centroids, groups, label_centroids[np.unique(kinds[named])]), 0, chances
        )
    covered = (labels > 0) & (chances < 0.5)
    related = _related(centroids, covered, label_centroids, chances < 0.5)
    return np.where(related, chances, np.maximum(chances, 0.9))


def _by_counts(labels: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """From the likeliest mixture of covered and uncovered leaves. The first entry of each array is
    for the points that are under a label already.
    """
    fits = []
    for share, evenness in product(UNCOVERED_SHARES, EVENNESSES):
        weights = np.append(1, np.full(len(sizes) - 1, 1 - share + share * STRAYS))
        expected = sizes[1:] * min(1, labels.sum() / (sizes @ weights)) + 1e-9
        covered = np.log1p(-share) + _log_chance(labels[1:], expected, evenness)
        uncovered = np.log(share) + _log_chance(labels[1:], STRAYS * expected, 1)
        likelihood = np.logaddexp(covered, uncovered).sum() - DOUBT * (share > UNCOVERED_SHARES[0])
        fits.append((likelihood, expit(uncovered - covered)))
    return max(fits, key=lambda fit: fit[0])[1]


def _log_chance(counts: np.ndarray, means: np.ndarray, shape: float) -> np.ndarray:
    """The negative binomial distribution."""
    ways = gammaln(counts + shape) - gammaln(shape) - gammaln(counts + 1)
    return ways + shape * np.log(shape / (shape + means)) + counts * np.log(means / (shape + means))


def _typically_labelled(
    points: np.ndarray, leaves: np.ndarray, centroids: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """The leaves with a label in their better half. One on a misfit says nothing of the rest."""
    fits = np.einsum("ij,ij->i", points, centroids[leaves])
    typical = np.zeros(len(centroids), bool)
    for leaf in set(leaves[rows].tolist()) - {-1}:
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
