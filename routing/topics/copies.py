"""A text sent hundreds of times, such as an auto-reply, counts once while topics are found. If it
then belongs to none of them, it gets a leaf of its own.
"""

import numpy as np

from routing.topics.corpus import Corpus
from routing.topics.geometry import similarities, take
from routing.topics.scoring import Space

LEAST_COPIES = 20
LEAST_SHARE = 0.02
# It belongs to a leaf if it is at least this close to the leaf's centroid.
BELONGING = 0.6


def often_sent_strays(corpus: Corpus, space: Space, centroids: np.ndarray) -> np.ndarray:
    """The points of such texts, as further centroids."""
    copies = np.unique(corpus.hashes, return_counts=True)[1]
    rows = corpus.distinct[copies >= max(LEAST_COPIES, LEAST_SHARE * len(corpus))]
    known = len(centroids)
    for point in space.project(take(corpus.vectors, rows)):
        if similarities(point[None], centroids).max() < BELONGING:
            centroids = np.concatenate([centroids, point[None]])
    return centroids[known:]
