"""Let documents join their subject whatever their language.

A multilingual model still shifts each language a little in a direction of its own, and documents
share words only within a language. So those directions are projected out, and each document is
linked to its nearest in the other languages, as batch-balanced neighbour graphs link batches.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from topictree.routing.builder.smoothing import NEIGHBOURS, principal
from topictree.routing.text.languages import mixed_languages
from topictree.routing.vectors.geometry import (
    chunks,
    group_means,
    main_axes,
    members_of,
    similarities,
    unit,
)
from topictree.routing.vectors.kmeans import nearest_centroids, refine

# Languages are compared within this many k-means clusters: so coarse that they follow subjects.
SUBJECTS = 20
# A language keeps its direction if less than this share of its variance lies within the clusters.
# It then has subjects of its own, which would go with the direction.
LEAST_MIXING = 0.75
# This much of a direction is left, so that a stored space can still be inverted.
KEPT = 0.02
# A link to another language needs this share of the cosine that is usual within the document's own.
COUNTERPART = 0.7
# Rows compared with all others at once: about 60 MB of cosines in the largest corpus.
_ROWS = 512


def language_numbers(texts: Sequence[str] | None) -> np.ndarray | None:
    """A number for each text's language, or None if they have only one."""
    names = mixed_languages(texts) if texts else None
    return None if names is None else np.unique(names, return_inverse=True)[1]


def without_languages(vectors: np.ndarray, languages: np.ndarray) -> np.ndarray:
    """(width, width): the map that removes what tells languages apart within a subject."""
    points = unit(vectors - vectors.mean(axis=0))
    seeds = points[: min(SUBJECTS, max(1, int(len(points) ** 0.5 / 2)))]
    subjects = refine(points, np.unique(nearest_centroids(points, seeds), return_inverse=True)[1])
    subjects = np.unique(subjects, return_inverse=True)[1]
    # Measured against the main language, every other one has one direction.
    sizes = np.bincount(languages)
    shifts = []
    for language in np.argsort(-sizes, kind="stable")[1:]:
        rows = np.flatnonzero((languages == language) | (languages == sizes.argmax()))
        speaks = (languages[rows] == language).astype(np.float32)[:, None]
        among = np.unique(subjects[rows], return_inverse=True)[1]
        residuals = speaks - group_means(speaks, among, np.ones(len(rows)))[among]
        if residuals.var() >= LEAST_MIXING * speaks.var():
            shifts.append(residuals[:, 0] @ vectors[rows])
    projection = np.eye(vectors.shape[1], dtype=np.float32)
    if 0 < len(shifts) < len(projection) / 2:
        axes = main_axes(unit(np.array(shifts)))[1]
        projection -= np.float32(1 - KEPT) * axes.T @ axes
    return projection


def counterparts(points: np.ndarray, languages: np.ndarray) -> csr_array:
    """Symmetric links to the nearest in other languages, as many as their share of neighbours."""
    points = principal(points)
    neighbours = min(NEIGHBOURS, int(0.5 * len(points) ** 0.5))
    starts, ends = [], []
    for own in members_of(languages, languages.max() + 1):
        others = np.setdiff1d(np.arange(len(points)), own)
        count = max(1, round(neighbours * len(others) / len(points)))
        # The document itself is the nearest in its own language.
        usual = min(len(own), neighbours // 2 + 2)
        for part in chunks(len(own), _ROWS):
            cosines = similarities(points[own[part]], points)
            floors = COUNTERPART * np.partition(cosines[:, own], -usual)[:, -usual]
            cosines = cosines[:, others]
            floors = np.maximum(floors, np.partition(cosines, -count)[:, -count])
            rows, columns = np.nonzero(cosines >= floors[:, None])
            # Ties at the floor, as between copies, must not make the links quadratic.
            first = np.arange(len(rows)) - np.searchsorted(rows, rows) < count
            starts.append(own[part][rows[first]])
            ends.append(others[columns[first]])
    pairs = np.concatenate(starts), np.concatenate(ends)
    links = csr_array((np.ones(len(pairs[0]), np.float32), pairs), shape=(len(points),) * 2)
    return links.maximum(links.T)


def towards_counterparts(points: np.ndarray, links: csr_array) -> np.ndarray:
    """Unit rows, each halfway to the mean of its counterparts."""
    means = (links @ points) / np.maximum(links.sum(axis=1), 1)[:, None]
    return unit(points + means)
