"""Find the leaf topics among distinct documents."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from topictree.routing.builder.cutting import (
    ISLAND_SHARE,
    NodeLinks,
    counted_groups,
    natural_groups,
)
from topictree.routing.builder.languages import (
    counterparts,
    language_numbers,
    towards_counterparts,
    without_languages,
)
from topictree.routing.builder.smoothing import neighbour_graph, principal, smooth
from topictree.routing.builder.word_vectors import with_wording
from topictree.routing.errors import InvalidInput
from topictree.routing.hierarchy.adaptive import adaptive_cut
from topictree.routing.hierarchy.cuts import below_widest_gap, cut
from topictree.routing.hierarchy.linkage import linkage
from topictree.routing.hierarchy.merges import peak_heights
from topictree.routing.progress import Progress, silent
from topictree.routing.tree.centroids import Space
from topictree.routing.tree.options import MOST_LEAVES, BuildOptions
from topictree.routing.vectors.geometry import (
    group_means,
    group_sums,
    leaf_centroids,
    main_axes,
    unit,
)
from topictree.routing.vectors.kmeans import refine

# Some models put all text in a narrow cone, so the mean is taken away, but only down to this many
# times the spread around it. Were all of it taken, everything unlike a corpus's main subject would
# look alike.
KEPT_MEAN = 0.6
# A corpus of a few documents shows no spread, so one is assumed, with the weight of this many.
SPREAD_PRIOR = 10
# Added to the variance along each axis before whitening, in units of the mean variance. Less
# blurs the line between the corpus and what is out of scope.
WHITENING_PRIOR = 1.5
# With fewer documents than this for each axis, whitening fades out. It would flatter the very
# documents that set the out-of-scope threshold, and new ones would fall below it too often.
DOCUMENTS_PER_AXIS = 7
# Under this many documents each has few neighbours, so the graph falls apart within one subject.
SMALL_CORPUS = 900
# Two groups are then one if their mean cosine across is this share of that within, and the smaller
# has fewer documents than the second number. A looser group than the third counts as that tight.
TWINS, TWIN_DOCUMENTS, LEAST_WITHIN = 0.7, 15, 0.1


@dataclass(frozen=True)
class Leaves:
    """The space in which the leaves are best told apart, and each document's group."""

    space: Space
    groups: np.ndarray


def find_leaves(
    vectors: np.ndarray,
    options: BuildOptions,
    progress: Progress = silent,
    *,
    texts: Sequence[str] | None = None,
    weights: np.ndarray | None = None,
) -> Leaves:
    """Rows are distinct documents, or micro-clusters with their sizes as `weights`."""
    vectors = unit(vectors)
    masses = np.ones(len(vectors)) if weights is None else weights
    centre = _centre(vectors, masses)
    points = unit(vectors - centre)
    languages = language_numbers(texts)
    if languages is not None:
        projection = without_languages(vectors, languages)
        vectors, points = unit(vectors @ projection), unit(points @ projection)
    if options.cut or options.height is not None:
        groups = _plain_cut(vectors, options, weights, progress)
    else:
        progress("smoothing")
        linked, graph = _neighbourhoods(points, texts, languages, options, progress)
        smoothed = smooth(linked, graph)
        merges = linkage(
            smoothed, options.linkage, options.metric, weights=weights, progress=progress
        )
        progress("choosing topics")
        branches, count = NodeLinks.of(merges, graph, linked, masses), options.leaf_count
        groups = counted_groups(branches, count) if count else natural_groups(branches)
        groups = _refined(smoothed, groups, masses)
        if not count and len(points) < SMALL_CORPUS:
            groups = _without_twins(points, groups)
    axes = _whitening(points, groups)
    return Leaves(Space(centre, axes if languages is None else projection @ axes), groups)


def _neighbourhoods(
    points: np.ndarray,
    texts: Sequence[str] | None,
    languages: np.ndarray | None,
    options: BuildOptions,
    progress: Progress,
) -> tuple[np.ndarray, csr_array]:
    """The points as they are linked, and the graph of their neighbours."""
    linked = principal(points if texts is None else with_wording(points, texts))
    graph = neighbour_graph(linked, options.leaf_count, progress)
    if languages is None:
        return linked, graph
    links = counterparts(points, languages)
    return towards_counterparts(linked, links), graph.maximum(links)


def _refined(points: np.ndarray, groups: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """Among micro-clusters, small groups stay as they are: one or two heavy strays would outweigh
    their members and carry them off.
    """
    sizes = np.bincount(groups, masses)
    small = (sizes < ISLAND_SHARE * sizes.mean()) & (masses.max() > 1)
    free = ~small[groups]
    numbers, among = np.unique(groups[free], return_inverse=True)
    refined = groups.copy()
    refined[free] = numbers[refine(points[free], among, masses[free])]
    return refined


def _without_twins(points: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Join the small groups whose documents are nearly as alike across them as within each."""
    while True:
        sizes = np.bincount(groups)
        sums = group_sums(points, groups, len(sizes))
        products = sums @ sums.T
        within = (products.diagonal() - sizes) / np.maximum(sizes * (sizes - 1), 1)
        within = np.maximum(within, LEAST_WITHIN)
        likeness = products / np.outer(sizes, sizes) / np.sqrt(np.outer(within, within))
        likeness = np.triu(likeness, 1) * (np.minimum.outer(sizes, sizes) < TWIN_DOCUMENTS)
        if likeness.max() < TWINS:
            return groups
        kept, lost = divmod(int(likeness.argmax()), len(sizes))
        groups = np.where(groups == lost, kept, groups - (groups > lost))


def _centre(vectors: np.ndarray, masses: np.ndarray) -> np.ndarray:
    mean = masses.astype(np.float32) @ vectors / np.float32(masses.sum() + SPREAD_PRIOR)
    length = float(np.linalg.norm(mean))
    kept = KEPT_MEAN * (1 - length**2) ** 0.5
    return mean * np.float32(max(0, 1 - kept / max(length, 1e-9)))


def _plain_cut(
    vectors: np.ndarray, options: BuildOptions, weights: np.ndarray | None, progress: Progress
) -> np.ndarray:
    """Heights mean nothing to a user after smoothing, so these cuts take the vectors as given."""
    merges = linkage(vectors, options.linkage, options.metric, weights=weights, progress=progress)
    if options.cut == "adaptive":
        groups = adaptive_cut(merges, vectors, weights=weights)
    else:
        groups = cut(merges, height=_top_gap(merges) if options.cut else options.height)
    if groups.max() >= MOST_LEAVES:
        raise InvalidInput(
            f"That cut gives {groups.max() + 1:,} topics, and a tree holds {MOST_LEAVES:,} at most."
        )
    return groups


def _top_gap(merges: np.ndarray) -> float:
    """The height below the widest gap in the upper half of the merges. Lower down, the widest is
    often the one above a pair of near-copies.
    """
    return below_widest_gap(
        np.sort(peak_heights(merges)[len(merges) + 1 :])[(len(merges) - 1) // 2 :]
    )


def _whitening(points: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Axes that shrink the directions in which documents of one group differ."""
    residuals = points - group_means(points, groups, np.ones(len(groups)))[groups]
    squares, axes = main_axes(residuals)
    count, width = points.shape
    prior = WHITENING_PRIOR * (1 + (DOCUMENTS_PER_AXIS * width / count) ** 2)
    shrinking = 1 - (1 + squares * width / (prior * max(squares.sum(), 1e-6))) ** -0.5
    return np.eye(width, dtype=np.float32) - (axes.T * shrinking) @ axes


def part_centroids(
    points: np.ndarray, parts: int, texts: Sequence[str] | None = None
) -> np.ndarray:
    """The centroids of the parts that the builder would make of these distinct points."""
    if parts == 1:
        return leaf_centroids(points, np.zeros(len(points), np.intp), 1)
    groups = find_leaves(points, BuildOptions(topics=parts), texts=texts).groups
    return leaf_centroids(points, groups, parts)
