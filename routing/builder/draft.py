"""The topics of a corpus and their centroids, before documents are filed and names are given."""

from collections.abc import Collection

import numpy as np

from topictree.routing.builder.duplicates import often_sent, strays
from topictree.routing.builder.leaves import find_leaves
from topictree.routing.builder.levels import Branch, nest
from topictree.routing.builder.micro_clusters import summarise
from topictree.routing.errors import InvalidInput
from topictree.routing.executor import IN_PROCESS, Executor
from topictree.routing.hierarchy.methods import check_method
from topictree.routing.progress import Progress, silent
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.editor import Cell, Editor
from topictree.routing.tree.options import BuildOptions
from topictree.routing.tree.outline import LEAST_LEAF_DOCUMENTS, Outline, Topic, new_id
from topictree.routing.vectors.geometry import group_means, leaf_centroids, members_of
from topictree.routing.vectors.kmeans import nearest_centroids


def draft_topics(
    corpus: Corpus,
    options: BuildOptions,
    *,
    taken: Collection[str] = frozenset(),
    progress: Progress = silent,
    executor: Executor = IN_PROCESS,
) -> Editor:
    check_method(options.linkage, options.metric)
    if not len(corpus):
        raise InvalidInput("The corpus holds no documents.")
    corpus = corpus.as_embedded()
    if (options.leaf_count or 1) > len(corpus.distinct):
        raise _too_many(options, len(corpus.distinct))
    summary = summarise(corpus, options, progress, executor)
    texts, weights = corpus.texts(summary.rows.tolist()), summary.weights
    sent = often_sent(corpus, summary, texts)
    rows = _shaping_rows(len(texts), sent, options)
    found = find_leaves(
        summary.vectors[rows],
        options,
        progress,
        texts=[texts[r] for r in rows],
        weights=weights[rows],
    )
    points = found.space.project(summary.vectors)
    centroids = leaf_centroids(points[rows], found.groups, found.groups.max() + 1, weights[rows])
    least = 1 if options.sets_leaves else LEAST_LEAF_DOCUMENTS
    centroids, groups = _settle(points[rows], centroids, weights[rows], options, least)
    apart = centroids[:0] if options.sets_leaves else strays(sent, points, centroids)
    if len(rows) < len(points) or len(apart):
        centroids, groups = _settle(points, np.concatenate([centroids, apart]), weights, options, 1)
    nested = len(centroids) - len(apart)
    means, sizes = group_means(points, groups, weights), np.bincount(groups, weights)
    top_level = [*nest(means[:nested], sizes[:nested], options), *range(nested, len(sizes))]
    members = members_of(groups, len(centroids))
    contents = [corpus.hashes[summary.rows[rows]].tobytes() for rows in members]
    topics, order = _identify(top_level, contents, taken)
    outline = Outline(topics)
    cells = [Cell.at(leaf.id, centroids[n]) for leaf, n in zip(outline.leaves, order, strict=True)]
    ids = {*taken, *outline.by_id}
    return Editor(found.space, dict(outline.by_id), cells, ids, len(corpus.distinct))


def _shaping_rows(count: int, sent: list[np.ndarray], options: BuildOptions) -> np.ndarray:
    """Often-sent texts are set aside, or count once where they can get no leaf of their own."""
    shaping = np.ones(count, bool)
    for rows in sent:
        shaping[rows[1:] if options.sets_leaves else rows] = False
    enough = shaping.sum() >= (options.leaf_count or 1)
    return np.flatnonzero(shaping) if enough else np.arange(count)


def _settle(
    points: np.ndarray,
    centroids: np.ndarray,
    weights: np.ndarray,
    options: BuildOptions,
    least: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Centroids that each draw `least` documents, and the one that each point is drawn to.

    Left to choose, drop those that draw too few. Held to a count, move an idle one to the document
    that is served worst.
    """
    for _ in range(len(centroids) + 1):
        groups = nearest_centroids(points, centroids)
        sizes = np.bincount(groups, weights, len(centroids))
        wanting = sizes < min(least, sizes.max())
        if not wanting.any():
            return centroids, groups
        if options.leaf_count:
            fits = np.einsum("ij,ij->i", points, centroids[groups])
            if fits.min() > 0.999:
                break
            centroids[wanting] = points[np.argsort(fits, kind="stable")[: wanting.sum()]]
        else:
            centroids = centroids[~wanting]
    raise _too_many(options, int((~wanting).sum()))


def _too_many(options: BuildOptions, distinct: int) -> InvalidInput:
    return InvalidInput(
        f"{options.leaf_count:,} topics were asked for, but the corpus has only {distinct:,}"
        f" distinct document{'s' if distinct > 1 else ''}."
    )


def _identify(
    top_level: list[Branch], contents: list[bytes], taken: Collection[str]
) -> tuple[tuple[Topic, ...], list[int]]:
    """The topics in depth-first order, with ids drawn from their documents, and the leaves'."""
    topics: list[Topic] = []
    order: list[int] = []
    used = set(taken)

    def content(branch: Branch) -> bytes:
        return contents[branch] if isinstance(branch, int) else b"".join(map(content, branch))

    def add(branches: list[Branch], parent: str | None) -> None:
        for branch in branches:
            topics.append(Topic(new_id(content(branch), used), parent))
            used.add(topics[-1].id)
            if isinstance(branch, int):
                order.append(branch)
            else:
                add(branch, topics[-1].id)

    add(top_level, None)
    return tuple(topics), order
