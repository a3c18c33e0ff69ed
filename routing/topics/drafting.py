"""The topics of a corpus and their centroids, before documents are filed and names are given."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from routing.errors import InvalidInput
from routing.executor import IN_PROCESS, Executor
from routing.hierarchy.cuts import cut
from routing.hierarchy.linkage import linkage
from routing.progress import Progress, silent
from routing.topics.corpus import Corpus
from routing.topics.geometry import take
from routing.topics.ids import new_id
from routing.topics.leaves import find_leaves
from routing.topics.options import BuildOptions
from routing.topics.outline import Outline, Topic
from routing.topics.scoring import Scorer, leaf_centroids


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
    if not len(corpus):
        raise InvalidInput("The corpus holds no documents.")
    rows = corpus.distinct[:30000]
    if (options.leaf_count or 1) > len(rows):
        raise InvalidInput(
            f"{options.leaf_count} topics were asked for, but the corpus has only {len(rows)}"
            " distinct documents."
        )
    vectors = take(corpus.vectors, rows)
    found = find_leaves(vectors, options, progress)
    sizes = np.bincount(found.groups)
    centroids = leaf_centroids(found.space.project(vectors), found.groups, len(sizes))
    tops = np.arange(len(sizes))
    if len(sizes) > 12 or len(options.levels or ()) > 1:
        count = options.levels[0] if options.levels else int(len(sizes) ** 0.5)
        tops = cut(linkage(centroids, weights=sizes), clusters=count)
    topics, order = [], []
    for top in range(tops.max() + 1):
        members = np.flatnonzero(tops == top)
        parent = None
        if len(members) > 1:
            parent = new_id(centroids[members].tobytes(), taken)
            topics.append(Topic(parent, None))
        topics += [Topic(new_id(centroids[m].tobytes(), taken), parent) for m in members]
        order += list(members)
    return Draft(Outline.of(topics), Scorer(found.space, centroids[order], np.arange(len(order))))
