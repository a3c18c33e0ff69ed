"""Where new leaves go. Topics that the tree already has never move to make room."""

import numpy as np

from topictree.routing.builder.levels import Branch, nest
from topictree.routing.tree.editor import Editor
from topictree.routing.tree.options import MAX_DEPTH, BuildOptions
from topictree.routing.vectors.geometry import similarities, unit
from topictree.routing.vectors.neighbours import nearest

# A new leaf joins a group if its cosines to the group, and to the group's nearest leaf, are this
# share of what is usual among the old leaves. A wrong parent misleads; a top-level place does not.
RELATED_SHARE = 0.75
# In a tree whose topics have little in common, the usual cosine is no sign of kinship.
LEAST_RELATED = 0.25


def home_for(editor: Editor, centroid: np.ndarray, *, levels: int | None = None) -> str | None:
    """The parent for a new subject: the deepest group that it is related to, or the top level.

    Where a number of `levels` must be met, it goes to the last of them whatever its fit.
    """
    outline, leaf_sums = editor.outline, editor.leaf_sums()
    to_leaves = similarities(centroid[None], leaf_sums)[0]
    usual = np.median(nearest(unit(leaf_sums), 1)[1].max(axis=1, initial=0))
    parent = None
    for _ in range((levels or MAX_DEPTH) - 1):
        groups = [t.id for t in outline.children[parent] if outline.children[t.id] and not t.locked]
        if not groups:
            break
        totals = np.stack([leaf_sums[outline.spans[group]].sum(axis=0) for group in groups])
        cosines = similarities(centroid[None], totals)[0]
        best = int(cosines.argmax())
        span = outline.spans[groups[best]]
        belonging = (unit(leaf_sums[span]) * unit(totals[best] - leaf_sums[span])).sum(axis=1)
        related = cosines[best] >= max(RELATED_SHARE * np.median(belonging), LEAST_RELATED)
        if levels is None and not (related and to_leaves[span].max() >= RELATED_SHARE * usual):
            break
        parent = groups[best]
    return parent


def group_newcomers(editor: Editor, leaves: list[str]) -> None:
    """Nest new sibling leaves among themselves as a first build would, if the depth allows."""
    if len(leaves) < 2:
        return
    sums = editor.sums(leaves)
    branches = nest(unit(sums), np.linalg.norm(sums, axis=1), BuildOptions())
    parent = editor.topics[leaves[0]].parent

    def height(branch: Branch) -> int:
        return 0 if isinstance(branch, int) else 1 + max(map(height, branch))

    def add(branch: Branch) -> str:
        if isinstance(branch, int):
            return leaves[branch]
        return editor.add_group([add(part) for part in branch], parent)

    if len(editor.path(parent)) + height(branches) <= MAX_DEPTH:
        for branch in branches:
            add(branch)
