"""A version's dendrogram: linked within each leaf, then along the outline, so the two agree."""

import numpy as np

from topictree.routing.hierarchy.linkage import linkage
from topictree.routing.progress import Progress, silent
from topictree.routing.tree.filing import Filing
from topictree.routing.tree.options import BuildOptions
from topictree.routing.tree.outline import Outline
from topictree.routing.tree.tree import Dendrogram
from topictree.routing.vectors.geometry import (
    GRID,
    chunks,
    for_each_run,
    group_sums,
    members_of,
    on_grid,
    take,
)
from topictree.routing.vectors.products import product

# A summarised dendrogram has about this many units, which is more than any picture shows.
SUMMARY_UNITS = 8192

_Summary = tuple[np.ndarray, np.ndarray, np.ndarray]


def link_topics(
    vectors: np.ndarray,
    hashes: np.ndarray,
    filing: Filing,
    outline: Outline,
    options: BuildOptions,
    *,
    summarised: bool,
    progress: Progress = silent,
) -> Dendrogram:
    """`hashes` are the rows' `vector_hashes`, which fix the order in which ties are met."""
    units = np.empty(len(vectors), np.int32)
    means = np.zeros((len(outline.leaves), vectors.shape[1]), np.float32)
    within: list[np.ndarray] = []
    unit_count = 0
    members = [
        rows[np.argsort(hashes[rows], kind="stable")]
        for rows in members_of(filing.leaves, len(outline.leaves))
    ]
    summaries = _summarise_leaves(vectors, members) if summarised else {}
    for leaf, rows in enumerate(members):
        progress("dendrogram", leaf, len(outline.leaves))
        if not len(rows):
            within.append(np.empty((0, 4)))
            continue
        if summarised:
            points, weights, places = summaries[leaf]
        else:
            points, weights, places = take(vectors, rows), None, np.arange(len(rows))
        within.append(linkage(points, options.linkage, options.metric, weights=weights))
        means[leaf] = np.average(points, axis=0, weights=weights)
        units[rows] = unit_count + places
        unit_count += len(points)
    sizes = np.bincount(filing.leaves, minlength=len(outline.leaves))
    merges, nodes = join_topics(within, means, sizes, outline, options)
    return Dendrogram(merges, units, nodes)


def _summarise_leaves(vectors: np.ndarray, members: list[np.ndarray]) -> dict[int, _Summary]:
    summaries = {}
    # Laid end to end, each leaf that has rows is one run.
    ends = np.cumsum([len(rows) for rows in members]).tolist()
    ending_at = {end: leaf for leaf, end in enumerate(ends) if len(members[leaf])}

    def summarise(run: slice) -> None:
        leaf = ending_at[run.stop]
        share = 1 + len(members[leaf]) * SUMMARY_UNITS // len(vectors)
        summaries[leaf] = _summarise(vectors, members[leaf], share)

    runs = (slice(end - len(members[leaf]), end) for end, leaf in ending_at.items())
    for_each_run(summarise, runs, vectors.shape[1])
    return summaries


def _summarise(vectors: np.ndarray, rows: np.ndarray, count: int) -> _Summary:
    """Gather a leaf's rows round a few of them: the groups' means and sizes, and each row's."""
    seeds = on_grid(vectors[rows[np.linspace(0, len(rows), count, endpoint=False, dtype=int)]])
    places = np.empty(len(rows), np.intp)
    sums = np.zeros(seeds.shape, np.float32)
    for chunk in chunks(len(rows)):
        grid = on_grid(vectors[rows[chunk]])
        places[chunk] = product(grid, seeds).argmax(axis=1)
        sums += group_sums(grid, places[chunk], count)
    used, places, sizes = np.unique(places, return_inverse=True, return_counts=True)
    return (sums[used] / (GRID * sizes[:, None])).astype(np.float32), sizes, places


def join_topics(
    within: list[np.ndarray],
    means: np.ndarray,
    sizes: np.ndarray,
    outline: Outline,
    options: BuildOptions,
) -> tuple[np.ndarray, np.ndarray]:
    """Stack the leaves' own dendrograms, then each level of the outline from the deepest.

    Each stage stands above the one before, so that a level cut gives that level's topics.
    """
    filled = [number for number in range(len(within)) if sizes[number]]
    ends = np.cumsum([len(within[number]) + 1 for number in filled])
    stack = _Stack(int(ends[-1]))
    tops = stack.add(
        [
            (within[number], np.arange(end - len(within[number]) - 1, end))
            for number, end in zip(filled, ends, strict=True)
        ]
    )
    nodes: dict[str | None, int] = {
        outline.leaves[number].id: top for number, top in zip(filled, tops, strict=True)
    }
    for depth in reversed(range(outline.depth)):
        level: list[str | None] = [t for t, path in outline.paths.items() if len(path) == depth]
        parts = {}
        for parent in level or [None]:
            if children := [child.id for child in outline.children[parent] if child.id in nodes]:
                spans = [outline.spans[child] for child in children]
                weights = np.array([sizes[span].sum() for span in spans])
                centres = np.stack([np.average(means[span], 0, sizes[span]) for span in spans])
                merges = linkage(centres, options.linkage, options.metric, weights=weights)
                parts[parent] = (merges, np.array([nodes[child] for child in children]))
        nodes.update(zip(parts, stack.add(list(parts.values())), strict=True))
    return stack.merges, np.array([nodes.get(topic.id, -1) for topic in outline.topics])


class _Stack:
    """One linkage matrix, filled a stage at a time."""

    def __init__(self, unit_count: int) -> None:
        self.merges = np.empty((unit_count - 1, 4))
        self._sizes = [1] * unit_count
        self._filled = 0

    def add(self, parts: list[tuple[np.ndarray, np.ndarray]]) -> list[int]:
        """Interleave linkage matrices by height. Each comes with the nodes that its rows stand
        for. Returns the node at the top of each.
        """
        if not parts:
            return []
        floor = self.merges[: self._filled, 2].max(initial=0)
        # A running maximum keeps each part in merge order where its heights invert.
        keys = np.concatenate([np.maximum.accumulate(merges[:, 2]) for merges, _ in parts])
        places = self._filled + np.argsort(np.argsort(keys, kind="stable"))
        tops, start = [], 0
        for merges, members in parts:
            mine, start = places[start : start + len(merges)], start + len(merges)
            nodes = np.concatenate([members, len(self.merges) + 1 + mine])
            self.merges[mine, :2] = np.sort(nodes[merges[:, :2].astype(np.intp)], axis=1)
            self.merges[mine, 2] = np.hypot(floor, merges[:, 2])
            tops.append(int(nodes[-1]))
        added = self.merges[self._filled : self._filled + len(keys)]
        for left, right in added[:, :2].astype(np.intp).tolist():
            self._sizes.append(self._sizes[left] + self._sizes[right])
        added[:, 3] = self._sizes[len(self._sizes) - len(keys) :]
        self._filled += len(keys)
        return tops
