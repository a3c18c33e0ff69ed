"""Apply one edit to a build."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from topictree.routing.builder.build import sized
from topictree.routing.builder.dendrogram import join_topics
from topictree.routing.builder.leaves import part_centroids
from topictree.routing.edits.commands import Edit, Lock, Rename, Split
from topictree.routing.edits.operations import require, reshape, split_leaf
from topictree.routing.errors import InvalidInput
from topictree.routing.executor import IN_PROCESS, Executor
from topictree.routing.hierarchy.merges import Layout
from topictree.routing.progress import Progress, silent
from topictree.routing.retraining.memory import draft_of, recall, remember, seal
from topictree.routing.retraining.old_topics import adopt_groups
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.editor import Sketch
from topictree.routing.tree.lineage import Change, follow, net_lineage
from topictree.routing.tree.outline import Outline
from topictree.routing.tree.statistics import Survey
from topictree.routing.tree.tree import Build, Dendrogram
from topictree.routing.vectors.geometry import group_sums, members_of, take, unit

# A leaf is split by this many of its documents at most.
SPLIT_DOCUMENTS = 8000


@dataclass(frozen=True)
class Edited:
    """`edit` is the one to log: a split now has the ids of its parts."""

    build: Build
    lineage: tuple[Change, ...]
    edit: Edit


def apply_edit(
    build: Build,
    edit: Edit,
    corpus: Corpus | None = None,
    *,
    taken: Collection[str] = frozenset(),
    progress: Progress = silent,
    executor: Executor = IN_PROCESS,
) -> Edited:
    """Where `edit.needs_corpus`, the result has the rows of `corpus`, and otherwise of `build`."""
    if edit.needs_corpus and not corpus:
        raise InvalidInput(f"A {edit.kind} needs the tree's documents, and there are none.")
    taxonomy = build.taxonomy
    sketch = recall(taxonomy, taken)
    if isinstance(edit, Split):
        assert corpus is not None
        leaves = taxonomy.scorer.file(corpus.vectors, progress=progress, executor=executor).leaves
        edit = _split(sketch, edit, corpus, leaves)
    else:
        reshape(sketch, edit, corpus)
    adopt_groups(sketch)

    if corpus is not None and edit.needs_corpus:
        options, reading = taxonomy.options, taxonomy.reading
        edited = seal(sketch, corpus, options, reading, taxonomy.notes, progress, executor)
    elif isinstance(edit, Rename | Lock):
        edited = replace(build, taxonomy=replace(taxonomy, outline=sketch.outline))
    else:
        edited = _regrouped(build, sketch)
    return Edited(edited, net_lineage(taxonomy.outline, sketch.outline, sketch.changes), edit)


def _split(sketch: Sketch, edit: Split, corpus: Corpus, leaves: np.ndarray) -> Split:
    require(sketch, [edit.topic], unlocked=True)
    if sketch.children(edit.topic):
        raise InvalidInput(
            f"The topic {edit.topic} already has subtopics. Split one of its leaves."
        )
    if edit.parts < 2:
        raise InvalidInput(f"A split needs at least 2 parts, not {edit.parts}.")
    rows = corpus.distinct[leaves[corpus.distinct] == sketch.outline.spans[edit.topic].start]
    rows = rows[:SPLIT_DOCUMENTS]
    if len(rows) < edit.parts:
        raise InvalidInput(
            f"The topic {edit.topic} cannot be split into {edit.parts} parts with {len(rows)}"
            " distinct documents."
        )
    points = sketch.space.project(take(corpus.vectors, rows))
    centroids = part_centroids(points, edit.parts, corpus.texts(rows.tolist()))
    parts = split_leaf(sketch, edit.topic, centroids)
    sketch.measure(Survey.of(corpus, leaves, sketch.space))
    return replace(edit, ids=parts)


def _regrouped(build: Build, sketch: Sketch) -> Build:
    """The build after a merge or a move, which leave every document with the centroid it had."""
    before, draft = build.taxonomy.outline, draft_of(sketch)
    heirs = (follow(leaf.id, sketch.changes, draft.outline)[0] for leaf in before.leaves)
    new_leaves = np.array([draft.outline.spans[heir].start for heir in heirs], np.int32)
    filing = replace(build.filing, leaves=new_leaves[build.filing.leaves])
    outline = sized(draft.outline, filing.leaves)
    dendrogram = relink(build, outline, new_leaves, recall(build.taxonomy).leaf_sums())
    taxonomy = replace(build.taxonomy, outline=outline, scorer=draft.scorer)
    return Build(remember(sketch, taxonomy), filing, dendrogram)


def relink(build: Build, after: Outline, new_leaves: np.ndarray, sums: np.ndarray) -> Dendrogram:
    """Keep what was linked within each old leaf, and link it along the new outline.

    For each old leaf, `new_leaves` has its new number and `sums` its direction times its size.
    """
    old, count = build.dendrogram, len(after.leaves)
    unit_count = len(old.merges) + 1
    unit_leaves = np.empty(unit_count, np.intp)
    unit_leaves[old.units] = build.filing.leaves
    layout = Layout.of(old.merges)
    first = unit_leaves[layout.order[layout.starts]]
    last = unit_leaves[layout.order[layout.starts + layout.sizes - 1]]
    nodes = np.flatnonzero(first == last)

    within, units, numbered = [], np.empty(unit_count, np.int32), 0
    for members in members_of(new_leaves[first[nodes]], count):
        own = nodes[members]
        own_units = own[own < unit_count]
        units[own_units] = numbered + np.arange(len(own_units))
        numbered += len(own_units)
        merges = old.merges[own[len(own_units) :] - unit_count]
        merges[:, :2] = np.searchsorted(own, merges[:, :2])
        within.append(_with_one_root(merges, len(own)))

    sizes = np.array([leaf.size for leaf in after.leaves])
    centres = unit(group_sums(sums, new_leaves, count))
    merges, tops = join_topics(within, centres, sizes, after, build.taxonomy.options)
    return Dendrogram(merges, units[old.units], tops)


def _with_one_root(merges: np.ndarray, node_count: int) -> np.ndarray:
    """Join the trees of a forest just above its highest merge. Sizes are left to be counted."""
    roots = np.setdiff1d(np.arange(node_count), merges[:, :2]).tolist()
    height = np.nextafter(merges[:, 2].max(initial=0), np.inf)
    joins = [
        [root, node_count + place - 1 if place else roots[0], height, 0]
        for place, root in enumerate(roots[1:])
    ]
    return np.vstack([merges, *joins])
