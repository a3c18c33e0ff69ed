"""Reduce a corpus that is too large to link to weighted micro-clusters."""

from dataclasses import dataclass

import numpy as np

from topictree.routing.executor import Executor
from topictree.routing.progress import Progress
from topictree.routing.tree.centroids import SHARD_ROWS
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.options import EXACT_DOCUMENTS, BuildOptions
from topictree.routing.vectors.geometry import (
    chunks,
    group_sums,
    leaf_centroids,
    members_of,
    on_grid,
    take,
    unit,
)
from topictree.routing.vectors.kmeans import nearest_centroids, refine
from topictree.routing.vectors.products import product

MICRO_CLUSTERS = 24_000
# With many leaves asked for, there are at least this many micro-clusters for each.
PER_LEAF = 4
# A document looks for its micro-cluster within the nearest of this many cells only.
CELLS = 256
# A third of the seeds are drawn evenly. A small subject either fits its cell badly or has a small
# cell to itself, so a third favour bad fits, down to this worst share, and a third small cells.
RARE_SHARE = 0.005


@dataclass(frozen=True)
class MicroClusters:
    """Unit rows to link. `rows` gives a real document for each, and `weights` how many distinct
    documents each stands for.
    """

    vectors: np.ndarray
    rows: np.ndarray
    weights: np.ndarray


def summarise(
    corpus: Corpus, options: BuildOptions, progress: Progress, executor: Executor
) -> MicroClusters:
    distinct = corpus.distinct
    count = max(MICRO_CLUSTERS, PER_LEAF * (options.leaf_count or 0))
    if not options.summarises(len(distinct)) or len(distinct) <= count:
        return MicroClusters(take(corpus.vectors, distinct), distinct, np.ones(len(distinct)))

    progress("summarising")
    sample = take(corpus.vectors, distinct[:EXACT_DOCUMENTS])
    groups = np.unique(nearest_centroids(sample, sample[:CELLS]), return_inverse=True)[1]
    groups = refine(sample, groups)
    centroids = on_grid(leaf_centroids(sample, groups, groups.max() + 1))

    # Rows are read in the order they are stored; all that is drawn from them goes by hash order.
    rows = np.sort(distinct)
    shards = list(chunks(len(rows), SHARD_ROWS))
    cells, fits = np.empty(len(corpus), np.intp), np.empty(len(corpus), np.float32)
    placed = executor.map(_place, centroids, (corpus.vectors[rows[part]] for part in shards))
    for part, found in zip(shards, placed, strict=True):
        cells[rows[part]], fits[rows[part]] = found
        progress("summarising", part.stop, 2 * len(rows))

    seeds = distinct[_draw_seeds(fits[distinct], cells[distinct], count)]
    seeds = seeds[np.argsort(cells[seeds], kind="stable")]
    starts = np.searchsorted(cells[seeds], np.arange(len(centroids) + 1))
    sums = np.zeros((len(seeds), corpus.vectors.shape[1]))
    weights = np.zeros(len(seeds))
    gathered = executor.map(
        _gather,
        (on_grid(take(corpus.vectors, seeds)), starts),
        ((corpus.vectors[rows[part]], cells[rows[part]]) for part in shards),
    )
    for part, (used, shard_sums, sizes) in zip(shards, gathered, strict=True):
        sums[used] += shard_sums
        weights[used] += sizes
        progress("summarising", len(rows) + part.stop, 2 * len(rows))
    kept = np.flatnonzero(weights)
    kept = kept[np.argsort(corpus.hashes[seeds[kept]])]
    return MicroClusters(unit(sums[kept]), seeds[kept], weights[kept])


def _draw_seeds(fits: np.ndarray, cells: np.ndarray, count: int) -> np.ndarray:
    """About `count` positions among documents in hash order, at least one in each cell."""
    ranks = np.argsort(np.argsort(fits, kind="stable")) / len(fits)
    rarity = 1 / (ranks + RARE_SHARE)
    smallness = 1 / np.bincount(cells)[cells]
    chances = 1 + rarity / rarity.mean() + smallness / smallness.mean()
    # A document's place in hash order is its random number.
    drawn = np.argsort(np.arange(1, len(fits) + 1) / chances, kind="stable")[:count]
    return np.union1d(drawn, np.unique(cells, return_index=True)[1])


def _place(centroids: np.ndarray, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    cosines = product(on_grid(vectors), centroids)
    return cosines.argmax(axis=1), cosines.max(axis=1)


def _gather(
    seeds: tuple[np.ndarray, np.ndarray], shard: tuple[np.ndarray, np.ndarray]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The seeds that this shard's documents chose, and the sum and number that chose each.

    The sums are of whole numbers, so they are exact however the corpus falls into shards.
    """
    (seed_grid, starts), (vectors, cells) = seeds, shard
    grid = on_grid(vectors)
    chosen = np.empty(len(grid), np.intp)
    for cell, rows in enumerate(members_of(cells, len(starts) - 1)):
        if len(rows):
            cosines = product(grid[rows], seed_grid[starts[cell] : starts[cell + 1]])
            chosen[rows] = starts[cell] + cosines.argmax(axis=1)
    used, chosen, sizes = np.unique(chosen, return_inverse=True, return_counts=True)
    return used, group_sums(grid.astype(np.int32), chosen, len(used)), sizes
