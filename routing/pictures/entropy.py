"""The entropy of each level of a dendrogram, between its bounds."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, StrMethodFormatter

from topictree.routing.hierarchy.balance import BalanceCurve
from topictree.routing.pictures.canvas import INK, MUTED, PALETTE, WASH

# More points than a panel has pixels would only make the file larger.
CURVE_POINTS = 400
CUT_STYLE: dict[str, Any] = {"color": INK, "linewidth": 0.9, "linestyle": (0, (4, 3))}


def draw_entropy(axes: Axes, curve: BalanceCurve, cut: int) -> None:
    """`cut` is the number of clusters to mark."""
    if np.isnan(curve.balancedness):
        axes.set_axis_off()
        axes.text(0, 1, "Too few distinct levels to measure.", color=MUTED, va="top")
        return
    shown = -np.unique(np.geomspace(1, len(curve.clusters), CURVE_POINTS).round().astype(int))
    clusters = curve.clusters[shown]
    even, uneven = curve.most_even[shown], curve.most_uneven[shown]
    axes.fill_between(clusters, uneven, even, color=WASH, linewidth=0)
    axes.plot(clusters, even, color=MUTED, linewidth=0.8, label="most even")
    axes.plot(clusters, curve.entropies[shown], color=PALETTE[0], linewidth=2, label="this tree")
    axes.plot(clusters, uneven, color=MUTED, linewidth=1, linestyle=":", label="most uneven")
    axes.axvline(cut, label="the cut", **CUT_STYLE)
    axes.set(xscale="log", xlabel="clusters", xlim=(1, max(clusters[-1], cut)))
    axes.set_ylim(-0.02 * even[-1], 1.02 * even[-1])
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.xaxis.set_minor_locator(NullLocator())


def balancedness_caption(curve: BalanceCurve) -> str:
    score = curve.balancedness
    return "Balancedness" if np.isnan(score) else f"Balancedness {score:.2f}"
