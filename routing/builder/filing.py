"""File each document of the corpus where the router would send it."""

from collections.abc import Iterator

import numpy as np

from topictree.routing.executor import IN_PROCESS, Executor
from topictree.routing.progress import Progress, silent
from topictree.routing.router.walk import Walker
from topictree.routing.tree.centroids import SHARD_ROWS
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.filing import STATUSES, Filing
from topictree.routing.tree.terms import READ_CHARACTERS
from topictree.routing.tree.tree import Tree
from topictree.routing.vectors.geometry import chunks, for_each_run

# Few enough to stay in one core's own cache from step to step.
_ROWS_A_THREAD = 512
_TYPES = (np.int32, np.float32, np.float32, np.int8)

_Shard = tuple[np.ndarray, list[str]]


def file_corpus(
    tree: Tree,
    corpus: Corpus,
    known: Filing | None = None,
    *,
    progress: Progress = silent,
    executor: Executor = IN_PROCESS,
) -> Filing:
    """`known` is this tree's own earlier filing, with the leaf -1 for rows that it lacks."""
    shards: list[slice] | list[np.ndarray]
    if known is None or len(known.statuses) != len(corpus):
        columns = [np.empty(len(corpus), kind) for kind in _TYPES]
        shards = list(chunks(len(corpus), SHARD_ROWS))
    else:
        columns = [a.copy() for a in (known.leaves, known.fits, known.margins, known.statuses)]
        wanted = np.flatnonzero(known.leaves < 0)
        shards = [wanted[part] for part in chunks(len(wanted), SHARD_ROWS)]

    def read() -> Iterator[_Shard]:
        for rows in shards:
            worded = tree.scorer is not None and len(tree.scorer.terms)
            texts = corpus.texts(np.arange(len(corpus))[rows].tolist()) if worded else []
            yield np.asarray(corpus.vectors[rows]), [text[:READ_CHARACTERS] for text in texts]

    for number, filed in enumerate(executor.map(_file_shard, Walker(tree), read())):
        for column, part in zip(columns, filed, strict=True):
            column[shards[number]] = part
        progress("filing", number + 1, len(shards))
    return Filing(*columns)


def _file_shard(walker: Walker, shard: _Shard) -> tuple[np.ndarray, ...]:
    vectors, texts = shard
    leaves, fits, margins, statuses = (np.empty(len(vectors), kind) for kind in _TYPES)
    routed, ambiguous, out_of_scope = range(len(STATUSES))

    def file(rows: slice) -> None:
        walks = walker.walk(vectors[rows], texts[rows], typicality=False)
        leaves[rows], fits[rows] = walks.leaves, walks.fits
        margins[rows] = walks.confidences[:, -1] - walks.rival_confidences[:, 0]
        statuses[rows] = np.select(
            [walks.out_of_scope, walks.sure], [out_of_scope, routed], ambiguous
        )

    for_each_run(file, chunks(len(vectors), _ROWS_A_THREAD), vectors.shape[1])
    return leaves, fits, margins, statuses
