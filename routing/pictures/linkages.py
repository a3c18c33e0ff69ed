"""The picture of several linkages side by side."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from topictree.routing.hierarchy.balance import balance_curve
from topictree.routing.hierarchy.comparison import Comparison, LinkageScores
from topictree.routing.hierarchy.cuts import cut_nodes
from topictree.routing.pictures.branches import Branches
from topictree.routing.pictures.canvas import MUTED, Canvas, Picture, canvas, colour
from topictree.routing.pictures.entropy import balancedness_caption, draw_entropy

# Lengths are in inches.
MARGIN = 0.65
HEADER = 1.15
COLUMN = 2.7
GUTTER = 0.55
CELL_HEIGHT = 5.6
TREE_HEIGHT = 2.0
MOST_COLUMNS = 5
# Branches that a column's width can keep apart.
TIPS = 60


def linkages_picture(comparison: Comparison, kind: str) -> Picture:
    """`kind` is "svg" or "png"."""
    count = len(comparison.scores)
    bands = -(-count // MOST_COLUMNS)
    columns = -(-count // bands)
    documents = len(next(iter(comparison.merges.values()))) + 1
    with canvas() as page:
        width = 2 * MARGIN + max(columns, 2) * (COLUMN + GUTTER) - GUTTER
        page.resize(width, HEADER + bands * CELL_HEIGHT + 0.2)
        page.text(MARGIN, 0.5, f"Linkages of {documents:,} documents", size=14)
        subtitle = f"Each tree's last merges, and its cut into {comparison.clusters:,} topics"
        page.text(MARGIN, 0.75, subtitle, colour=MUTED)
        for number, scores in enumerate(comparison.scores):
            band, column = divmod(number, columns)
            corner = (MARGIN + column * (COLUMN + GUTTER), HEADER + band * CELL_HEIGHT)
            panel = _draw_cell(page, *corner, comparison, scores)
            if column == 0:
                panel.set_ylabel("entropy (bits)")
        if panel.lines:
            page.figure.legend(handles=list(panel.lines), loc="lower center", ncols=4)
        return page.picture(kind)


def _draw_cell(
    page: Canvas, left: float, top: float, comparison: Comparison, scores: LinkageScores
) -> Axes:
    """Returns the entropy panel."""
    merges = comparison.merges[scores.linkage]
    branches = Branches.of(merges)
    topics = cut_nodes(merges, clusters=comparison.clusters)
    topics = topics[np.argsort(branches.layout.starts[topics])]
    curve = balance_curve(merges)

    page.text(left, top + 0.15, scores.linkage, size=11)
    caption = f"{balancedness_caption(curve)}  ·  height {scores.height:,}"
    page.text(left, top + 0.37, caption, colour=MUTED)
    _draw_tree(page.axes(left, top + 0.5, COLUMN, TREE_HEIGHT), branches, topics)
    _draw_shares(page.axes(left, top + 2.58, COLUMN, 0.22), branches.layout.sizes[topics])
    caption = f"Topic sizes: the largest holds {scores.largest_share:.1%}"
    page.text(left, top + 3.0, caption, colour=MUTED)
    panel = page.axes(left, top + 3.2, COLUMN, 1.7)
    draw_entropy(panel, curve, comparison.clusters)
    return panel


def _draw_tree(axes: Axes, branches: Branches, topics: np.ndarray) -> None:
    """A merge is placed by how few clusters it leaves, a scale that all linkages share."""
    tips = branches.tips(branches.root, TIPS)
    clusters_left = branches.root + 1 - np.arange(branches.root + 1)
    ranked = replace(branches, heights=np.log(len(tips) / clusters_left))
    places = {tip: float(place) for place, tip in enumerate(tips)}
    lines = ranked.lines(branches.root, places, lambda _: 0)
    starts = branches.layout.starts
    homes = np.searchsorted(starts[topics], starts[list(lines)], side="right") - 1
    shades = [
        colour(home) if branches.covers(topics[home], node) else MUTED
        for node, home in zip(lines, homes, strict=True)
    ]
    axes.add_collection(LineCollection(list(lines.values()), colors=shades, linewidths=0.9))
    axes.set(xlim=(-1, len(tips)), ylim=(0, 1.02 * ranked.heights[-1]))
    axes.set_axis_off()


def _draw_shares(axes: Axes, sizes: np.ndarray) -> None:
    spans = list(zip(np.cumsum(sizes) - sizes, sizes, strict=True))
    axes.broken_barh(spans, (0, 1), facecolors=[colour(number) for number in range(len(sizes))])
    axes.set(xlim=(0, sizes.sum()), ylim=(0, 1))
    axes.set_axis_off()
