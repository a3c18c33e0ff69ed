"""The topics of a corpus and their centroids, before documents are filed and names are given."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from routing.errors import InvalidInput
from routing.executor import IN_PROCESS, Executor
from routing.hierarchy.methods import check_method
from routing.progress import Progress, silent
from routing.topics.copies import often_sent_strays
from routing.topics.corpus import Corpus
from routing.topics.geometry import members_of
from routing.topics.ids import new_id
from routing.topics.leaves import find_leaves
from routing.topics.levels import Branch, nest
from routing.topics.options import BuildOptions
from routing.topics.outline import LEAST_LEAF_DOCUMENTS, Outline, Topic
from routing.topics.refining import nearest_centroids
from routing.topics.scoring import Scorer, leaf_centroids
from routing.topics.summary import summarise


@dataclass(frozen=True)
class Draft:
    outline: Outline
    scorer: Scorer


def draft_topics(
    corpus: Corpus,
    options: BuildOptions,
    *,
    taken: Collection[str] = frozenset(),
    progress: Progress = silent,
    executor: Executor = IN_PROCESS,
) -> Draft:
    check_method(options.linkage, options.metric)
    if not len(corpus):
        raise InvalidInput("The corpus holds no documents.")
    if (options.leaf_count or 1) > len(corpus.distinct):
        raise _too_many(options, len(corpus.distinct))
    summary = summarise(corpus, options, progress, executor)
    found = find_leaves(
        summary.vectors,
        options,
        progress,
        texts=corpus.texts(summary.rows.tolist()),
        weights=summary.weights,
    )
    points = found.space.project(summary.vectors)
    weights = np.ones(len(points)) if summary.weights is None else summary.weights
    centroids = leaf_centroids(points, found.groups, found.groups.max() + 1, weights)
    least = 1 if options.sets_leaves else LEAST_LEAF_DOCUMENTS
    centroids, groups = _settle(points, centroids, weights, options, least)
    if not options.sets_leaves and len(strays := often_sent_strays(corpus, found.space, centroids)):
        centroids = np.concatenate([centroids, strays])
        centroids, groups = _settle(points, centroids, weights, options, least=1)
    top_level = nest(centroids, np.bincount(groups, weights), options)
    members = members_of(groups, len(centroids))
    contents = [corpus.hashes[summary.rows[rows]].tobytes() for rows in members]
    topics, order = _identify(top_level, contents, taken)
    return Draft(Outline(topics), Scorer(found.space, centroids[order], np.arange(len(order))))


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
