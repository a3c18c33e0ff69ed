"""Apply one edit to a tree."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from topictree.routing.builder.build import finish
from topictree.routing.builder.dendrogram import join_topics
from topictree.routing.builder.filing import file_corpus
from topictree.routing.builder.leaves import part_centroids
from topictree.routing.edits.commands import Correct, Create, Edit, Lock, Merge, Move, Rename, Split
from topictree.routing.edits.operations import create, refit_after, require, reshape, split_leaf
from topictree.routing.errors import InvalidInput
from topictree.routing.hierarchy.merges import Layout
from topictree.routing.progress import Progress, silent
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.editor import Editor
from topictree.routing.tree.filing import Filing
from topictree.routing.tree.lineage import Revision, follow, net_lineage, succession
from topictree.routing.tree.outline import Outline
from topictree.routing.tree.statistics import Sample
from topictree.routing.tree.tree import Dendrogram, Tree
from topictree.routing.vectors.geometry import group_sums, members_of, take, unit

# A leaf is split by this many of its documents at most.
SPLIT_DOCUMENTS = 8000


def refiles(tree: Tree, edit: Edit) -> bool:
    """Whether documents may go elsewhere after the edit, so that it should be given the corpus.

    The leaves under a label compete as one, and a correction may name a group. A move or a merge
    can therefore change where such a tree sends a document.
    """
    regroups = isinstance(edit, Move | Merge)
    return edit.needs_corpus or (
        regroups and bool(tree.outline.guided or tree.curation.corrections)
    )


def apply_edit(
    tree: Tree,
    edit: Edit,
    corpus: Corpus | None = None,
    *,
    earlier: Filing | None = None,
    taken: Collection[str] = frozenset(),
    progress: Progress = silent,
) -> tuple[Revision, Edit]:
    """The next tree, and the edit to log: a split now has the ids of its parts.

    The result has the rows of `corpus` if there is one and the edit `refiles`, else of `tree`.
    `earlier` is where `tree` filed those rows, which spares filing them again.
    """
    if edit.needs_corpus and not corpus:
        raise InvalidInput(f"A {edit.kind} needs the tree's documents, and there are none.")
    editor = Editor.of(tree, taken)

    def leaves_before(corpus: Corpus) -> np.ndarray:
        return file_corpus(tree, corpus, earlier, progress=progress).leaves

    if isinstance(edit, Split):
        assert corpus is not None
        edit = _split(editor, edit, corpus, leaves_before(corpus))
    elif isinstance(edit, Create):
        assert corpus is not None
        edit = replace(edit, id=create(editor, edit, corpus))
    else:
        reshape(editor, edit, corpus)

    if corpus is not None and refiles(tree, edit):
        edited = finish(
            editor,
            corpus,
            tree.options,
            tree.pipeline,
            previous=tree,
            refit=refit_after([edit]),
            earlier=earlier,
            progress=progress,
        )
    elif isinstance(edit, Rename | Lock):
        edited = replace(tree, outline=editor.outline)
    else:
        edited = _regrouped(tree, editor)
    lineage = net_lineage(tree.outline, editor.outline, editor.changes)
    if corpus is not None and isinstance(edit, Correct | Create):
        before, after = leaves_before(corpus), edited.filing.leaves
        lineage = succession(tree.outline, editor.outline, before, after, editor.changes)
    return Revision(edited, lineage), edit


def _split(editor: Editor, edit: Split, corpus: Corpus, leaves: np.ndarray) -> Split:
    require(editor, [edit.topic], unlocked=True)
    if editor.children(edit.topic):
        raise InvalidInput(
            f"The topic {edit.topic} already has subtopics. Split one of its leaves."
        )
    if edit.parts < 2:
        raise InvalidInput(f"A split needs at least 2 parts, not {edit.parts}.")
    rows = corpus.distinct[leaves[corpus.distinct] == editor.outline.spans[edit.topic].start]
    rows = rows[:SPLIT_DOCUMENTS]
    if len(rows) < edit.parts:
        raise InvalidInput(
            f"The topic {edit.topic} cannot be split into {edit.parts} parts with {len(rows)}"
            " distinct documents."
        )
    points = editor.space.project(take(corpus.vectors, rows))
    centroids = part_centroids(points, edit.parts, corpus.texts(rows.tolist()))
    parts = split_leaf(editor, edit.topic, centroids)
    editor.measure(Sample.of(corpus, leaves, editor.space))
    return replace(edit, ids=parts)


def _regrouped(tree: Tree, editor: Editor) -> Tree:
    """The tree after a merge or a move, which leave every document with the centroid it had."""
    before, after = tree.outline, editor.outline
    heirs = (follow(leaf.id, editor.changes, after)[0] for leaf in before.leaves)
    new_leaves = np.array([after.spans[heir].start for heir in heirs], np.int32)
    filing = replace(tree.filing, leaves=new_leaves[tree.filing.leaves])
    outline = after.sized(filing.leaves)
    dendrogram = relink(tree, outline, new_leaves, Editor.of(tree).leaf_sums())
    return replace(editor.applied_to(tree), outline=outline, filing=filing, dendrogram=dendrogram)


def relink(tree: Tree, after: Outline, new_leaves: np.ndarray, sums: np.ndarray) -> Dendrogram:
    """Keep what was linked within each old leaf, and link it along the new outline.

    For each old leaf, `new_leaves` has its new number and `sums` its direction times its size.
    """
    old, count = tree.dendrogram, len(after.leaves)
    unit_count = len(old.merges) + 1
    unit_leaves = np.empty(unit_count, np.intp)
    unit_leaves[old.units] = tree.filing.leaves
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
    merges, tops = join_topics(within, centres, sizes, after, tree.options)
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
