"""Which topics get a row in the picture of a tree, and what each row is called."""

from dataclasses import dataclass

import numpy as np

from topictree.routing.pictures.branches import Branches
from topictree.routing.tree.outline import Outline, Topic

# As many as can be read on one tall page.
MOST_ROWS = 160


@dataclass(frozen=True)
class Row:
    """A leaf topic or, where there are too many to show, a branch that holds several.

    `name` is that of the branch's largest topic; `others` counts the leaf topics beyond it.
    `top` is the top-level topic above the row, or None if the row spans several.
    """

    node: int
    name: str
    others: int
    size: int
    top: Topic | None


def topic_rows(outline: Outline, nodes: np.ndarray, branches: Branches) -> list[Row]:
    node_of = {t.id: int(node) for t, node in zip(outline.topics, nodes, strict=True) if node >= 0}
    leaves = [leaf for leaf in outline.leaves if leaf.id in node_of]
    leaf_nodes = [node_of[leaf.id] for leaf in leaves]
    tips = branches.tips(branches.root, MOST_ROWS, closed=set(leaf_nodes))
    starts = branches.layout.starts
    under: list[list[Topic]] = [[] for _ in tips]
    places = np.searchsorted(starts[tips], starts[leaf_nodes], side="right") - 1
    for leaf, place in zip(leaves, places, strict=True):
        under[place].append(leaf)

    rows = []
    for tip, held in zip(tips, under, strict=True):
        path = outline.paths[max(held, key=lambda leaf: leaf.size).id]
        named = next(t for t in path if branches.covers(tip, node_of[t.id]))
        others = sum(named not in outline.paths[leaf.id] for leaf in held)
        top = path[0] if branches.covers(node_of[path[0].id], tip) else None
        rows.append(Row(tip, named.name, others, sum(leaf.size for leaf in held), top))
    return rows
