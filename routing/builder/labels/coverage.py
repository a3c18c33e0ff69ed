"""Which discovered leaves the user's labels cover, and which are subjects that they leave out.

Where labels are plentiful, a leaf with far fewer than its share is left out. Where they are few,
many covered leaves have none by chance, and a leaf is left out if it is unlike all that have some.
"""

import numpy as np
from scipy.special import expit, gammaln

from topictree.routing.vectors.geometry import leaf_centroids, similarities

# Labels fall unevenly even on covered leaves. This is the shape of their negative binomial.
EVENNESS = 8.0
# A leaf that is left out still holds this share of the usual labels, on strays from other subjects.
STRAYS = 0.2
# A class's own rate of labels is trusted against the overall rate with the weight of this many.
RATE_PRIOR = 3.0
ROUNDS, FIRST_PRIOR = 12, 0.25
# Labels reach leaves that have none only if the leaves with some hold this share of the corpus.
LEAST_LABELLED_SHARE = 0.25
# A leaf is related to another at this share of the usual cosine between neighbouring leaves.
RELATED, LEAST_RELATED = 0.4, 0.15


def uncovered_chances(
    points: np.ndarray, leaves: np.ndarray, count: int, rows: np.ndarray, kinds: np.ndarray
) -> np.ndarray:
    """For each of `count` discovered leaves, the chance that no label covers it.

    `leaves` has each point's discovered leaf, or -1 if it is under a label already. `rows` are the
    labelled points, and `kinds` their classes.
    """
    if not len(rows):
        return np.ones(count)
    kinds = np.unique(kinds, return_inverse=True)[1]
    label_centroids = leaf_centroids(points[rows], kinds, kinds.max() + 1)
    centroids = leaf_centroids(points, leaves + 1, count + 1)[1:]
    labels = np.bincount(leaves[rows] + 1, minlength=count + 1)[1:]
    reached = np.isin(leaves, [-1, *np.flatnonzero(labels)]).mean()
    chances = _by_counts(
        similarities(points, label_centroids).argmax(axis=1), leaves, labels, kinds
    )
    if reached < LEAST_LABELLED_SHARE or len(label_centroids) < 2:
        return np.where(_typically_labelled(points, leaves, centroids, rows), chances, 1.0)
    covered = (labels > 0) & (chances < 0.5)
    related = _related(centroids, covered, label_centroids, chances < 0.5)
    return np.where(related, chances, np.maximum(chances, 0.9))


def _by_counts(
    nearest: np.ndarray, leaves: np.ndarray, labels: np.ndarray, kinds: np.ndarray
) -> np.ndarray:
    """Expectation-maximisation of a mixture of covered and uncovered leaves."""
    given = np.bincount(kinds)
    sizes = np.zeros((len(labels) + 1, len(given)))
    np.add.at(sizes, (leaves + 1, nearest), 1)
    chances, prior = np.zeros(len(labels)), FIRST_PRIOR
    for _ in range(ROUNDS):
        covered = np.append(1, 1 - chances) @ sizes
        usual = given.sum() / max(covered.sum(), 1)
        rates = np.minimum((given + RATE_PRIOR) / (covered + RATE_PRIOR / usual), 1)
        expected = sizes[1:] @ rates + 1e-9
        evidence = _log_chance(labels, STRAYS * expected, 1) - _log_chance(
            labels, expected, EVENNESS
        )
        chances = expit(evidence + np.log(prior / (1 - prior)))
        prior = float(np.clip(chances.mean(), 1e-3, 0.9))
    return chances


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
