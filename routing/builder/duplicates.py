"""A text sent hundreds of times, such as an auto-reply, must not shape the topics of the rest."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from topictree.routing.builder.micro_clusters import MicroClusters
from topictree.routing.tree.corpus import Corpus
from topictree.routing.vectors.geometry import similarities, unit

LEAST_COPIES = 20
LEAST_SHARE = 0.02
# Texts that differ only in their numbers are copies, if their vectors bear that out by this mean
# cosine to their centre.
ALIKE = 0.9
# Such a text belongs to a leaf if it is at least this close to the leaf's centroid.
BELONGING = 0.55

_NUMBER = re.compile(r"\b[^\W\d]*+\d\w*")


def often_sent(corpus: Corpus, summary: MicroClusters, texts: Sequence[str]) -> list[np.ndarray]:
    """For each such text, the rows of the summary that hold it."""
    hashes, counts = np.unique(corpus.hashes, return_counts=True)
    copies = counts[np.searchsorted(hashes, corpus.hashes[summary.rows])] + summary.weights - 1
    wordings: dict[str | int, list[int]] = defaultdict(list)
    for row, text in enumerate(texts):
        wordings[_NUMBER.sub("0", text[:1000]) or row].append(row)
    least = max(LEAST_COPIES, LEAST_SHARE * len(corpus))
    counted = copies.tolist()
    return [
        np.array(rows)
        for rows in wordings.values()
        if sum(counted[row] for row in rows) >= least
        and np.linalg.norm(summary.vectors[rows].mean(axis=0)) >= ALIKE
    ]


def strays(sent: list[np.ndarray], points: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    """Centroids for the often-sent texts that belong to none of the given ones."""
    known = len(centroids)
    for rows in sent:
        point = unit(points[rows].sum(axis=0, keepdims=True))
        if similarities(point, centroids).max() < BELONGING:
            centroids = np.concatenate([centroids, point])
    return centroids[known:]
