"""The picture of a topic tree: its dendrogram with the topics named, and its entropy."""

import textwrap
from itertools import groupby

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from topictree.routing.hierarchy.balance import balance_curve
from topictree.routing.hierarchy.merges import parents
from topictree.routing.pictures.branches import Branches, Point
from topictree.routing.pictures.canvas import (
    MUTED,
    Canvas,
    Picture,
    canvas,
    colour,
    fitted,
    printable,
    text_width,
)
from topictree.routing.pictures.entropy import CUT_STYLE, balancedness_caption, draw_entropy
from topictree.routing.pictures.rows import Row, topic_rows
from topictree.routing.tree.outline import Outline
from topictree.routing.tree.tree import Dendrogram

# Lengths are in inches.
MARGIN = 0.45
HEADER = 1.35
FOOTER = 0.75
GAP = 0.15
TREE_WIDTH = 4.6
NAME_WIDTH = 3.6
SIZE_WIDTH = 0.8
TOP_WIDTH = 2.3
TOP_CHARACTERS = 26
PANEL = 3.2
LINE = 0.17
# The least height of the drawing, and the room that each twig below the cut needs.
LEAST_HEIGHT = 4.4
TWIG = 0.038
# Below this share of the root's height, a cut leaves the topics no room on a linear scale.
CROWDED = 0.06


def tree_picture(outline: Outline, dendrogram: Dendrogram, title: str, kind: str) -> Picture:
    """`kind` is "svg" or "png"."""
    branches = Branches.of(dendrogram.merges)
    rows = topic_rows(outline, dendrogram.nodes, branches)
    tops = list(dict.fromkeys(row.top for row in rows if row.top))
    colours = [colour(tops.index(row.top)) if row.top else MUTED for row in rows]
    height = max(LEAST_HEIGHT, LINE * len(rows))

    with canvas([title, *(row.name for row in rows), *(top.name for top in tops)]) as page:
        names = [_row_name(row) for row in rows]
        names_left = MARGIN + TREE_WIDTH
        names_width = max(map(text_width, names)) + SIZE_WIDTH
        tops_width = TOP_WIDTH if outline.depth > 1 else 0
        panel_left = names_left + names_width + tops_width + 0.9
        page.resize(panel_left + PANEL + MARGIN, HEADER + height + FOOTER)
        page.text(MARGIN, 0.55, printable(title), size=14)
        page.text(MARGIN, 0.8, _summary(outline, dendrogram, rows), colour=MUTED)

        tree = page.axes(MARGIN, HEADER, TREE_WIDTH, height)
        _draw_branches(tree, branches, rows, colours, twigs=int(height / len(rows) / TWIG))
        _mark_cut(tree, branches, outline, dendrogram)
        labels = page.axes(names_left, HEADER, names_width + tops_width, height)
        labels.set(xlim=(0, names_width + tops_width), ylim=(len(rows), 0))
        labels.set_axis_off()
        _label_rows(labels, rows, names, colours, names_width)
        if tops_width:
            _label_tops(labels, rows, colours, names_width + GAP, height / len(rows))
        _draw_panel(page, panel_left, outline, dendrogram)
        return page.picture(kind)


def _row_name(row: Row) -> str:
    more = f" + {row.others:,} more" if row.others else ""
    return fitted(row.name, NAME_WIDTH - text_width(more)) + more


def _summary(outline: Outline, dendrogram: Dendrogram, rows: list[Row]) -> str:
    facts = [f"Documents: {len(dendrogram.units):,}", f"Leaf topics: {len(outline.leaves):,}"]
    if len(rows) < sum(leaf.size > 0 for leaf in outline.leaves):
        facts[-1] += f", gathered into {len(rows)} rows"
    facts.append(f"Levels: {outline.depth}")
    if len(dendrogram.merges) + 1 < len(dendrogram.units):
        facts.append(f"Summarised into {len(dendrogram.merges) + 1:,} groups")
    return "  ·  ".join(facts)


def _draw_branches(
    axes: Axes, branches: Branches, rows: list[Row], colours: list[str], twigs: int
) -> None:
    """Each row's own last merges in its colour, and above them the merges between rows."""

    def draw(lines: list[list[Point]], shade: str | list[str], width: float) -> None:
        turned = [[point[::-1] for point in line] for line in lines]
        axes.add_collection(LineCollection(turned, colors=shade, linewidths=width))

    places: dict[int, float] = {}
    for number, (row, shade) in enumerate(zip(rows, colours, strict=True)):
        tips = branches.tips(row.node, twigs - 1)
        own = {tip: number + (place + 1) / (len(tips) + 1) for place, tip in enumerate(tips)}
        draw(list(branches.lines(row.node, own, lambda _: 0).values()), shade, 0.6)
        places[row.node] = own[row.node]

    trunk = branches.lines(branches.root, places, branches.heights.__getitem__)
    for node, line in trunk.items():
        for child, half in zip(branches.pair(node), (line[:2], line[:1:-1]), strict=True):
            under = {
                shade if row.top is None else row.top.id: shade
                for row, shade in zip(rows, colours, strict=True)
                if branches.covers(child, row.node)
            }
            shade = under.popitem()[1] if len(under) == 1 else MUTED
            draw([[*half, (places[node], branches.heights[node])]], shade, 1.1)

    axes.set(xlim=(1.02 * branches.heights[-1] or 1, 0), ylim=(len(rows), 0), yticks=[])
    axes.set_xlabel("merge height")
    axes.xaxis.set_major_locator(MaxNLocator(6))
    axes.spines["left"].set_visible(False)


def _mark_cut(axes: Axes, branches: Branches, outline: Outline, dendrogram: Dendrogram) -> None:
    """Leaves are linked within before they are linked together, so one height parts them all."""
    nodes = zip(outline.topics, dendrogram.nodes, strict=True)
    leaves = [node for topic, node in nodes if node >= 0 and not outline.children[topic.id]]
    if len(leaves) > 1:
        above = parents(dendrogram.merges)[leaves]
        height = (branches.heights[leaves].max() + branches.heights[above].min()) / 2
        axes.axvline(height, **CUT_STYLE)
        if 0 < height < CROWDED * branches.heights[-1]:
            axes.set_xscale("symlog", linthresh=height, linscale=0.5)
            axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
            axes.set_xlabel("merge height (logarithmic beyond the cut)")
        axes.annotate(
            f"cut into {len(leaves):,} topics",
            (height, 0),
            (0, 5),
            textcoords="offset points",
            ha="center",
        )


def _label_rows(
    axes: Axes, rows: list[Row], names: list[str], colours: list[str], right: float
) -> None:
    axes.annotate("documents", (right, 0), (0, 5), textcoords="offset points", ha="right", c=MUTED)
    for number, (row, name, shade) in enumerate(zip(rows, names, colours, strict=True)):
        axes.text(GAP / 2, number + 0.5, name, color=shade, va="center_baseline")
        axes.text(right, number + 0.5, f"{row.size:,}", c=MUTED, va="center_baseline", ha="right")


def _label_tops(
    axes: Axes, rows: list[Row], colours: list[str], left: float, row_height: float
) -> None:
    """A bracket beside the rows of each top-level topic, with its name."""
    axes.annotate("top level", (left + GAP, 0), (0, 5), textcoords="offset points", c=MUTED)
    first = 0
    for top, run in groupby(rows, key=lambda row: row.top):
        count = len(list(run))
        if top:
            shade = colours[first]
            axes.plot([left, left], [first + 0.3, first + count - 0.3], c=shade, linewidth=3)
            room = max(min(int(count * row_height / LINE), 3), 1)
            lines = textwrap.wrap(printable(top.name), TOP_CHARACTERS)
            lines[room - 1 :] = [" ".join(lines[room - 1 :])]
            name = "\n".join(fitted(line, TOP_WIDTH - GAP, "bold") for line in lines).strip()
            axes.text(left + GAP, first + count / 2, name, c=shade, weight="bold", va="center")
        first += count


def _draw_panel(page: Canvas, left: float, outline: Outline, dendrogram: Dendrogram) -> None:
    curve = balance_curve(dendrogram.merges)
    page.text(left, HEADER - GAP, balancedness_caption(curve), size=11)
    axes = page.axes(left, HEADER, PANEL, PANEL)
    draw_entropy(axes, curve, sum(leaf.size > 0 for leaf in outline.leaves))
    if axes.lines:
        axes.set_ylabel("entropy of cluster sizes (bits)")
        axes.legend(loc="upper left", bbox_to_anchor=(0, -0.18), ncols=2, borderaxespad=0)
