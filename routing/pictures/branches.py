"""The top of a dendrogram, laid out for drawing."""

from collections.abc import Callable, Container
from dataclasses import dataclass
from heapq import heappop, heappush

import numpy as np

from topictree.routing.hierarchy.merges import Layout, children, peak_heights

Point = tuple[float, float]


@dataclass(frozen=True)
class Branches:
    """Heights are those of `peak_heights`, so that no line doubles back."""

    children: np.ndarray
    heights: np.ndarray
    layout: Layout

    @classmethod
    def of(cls, merges: np.ndarray) -> "Branches":
        return cls(children(merges), peak_heights(merges), Layout.of(merges))

    @property
    def root(self) -> int:
        return len(self.heights) - 1

    def tips(self, top: int, count: int, closed: Container[int] = ()) -> list[int]:
        """At most `count` nodes under `top`, from left to right, by undoing the latest merges.

        Nodes in `closed` stay whole.
        """
        waiting = [-top]
        tips: list[int] = []
        while waiting and len(waiting) + len(tips) < count:
            node = -heappop(waiting)
            if node <= len(self.children) or node in closed:
                tips.append(node)
            else:
                for child in self.pair(node):
                    heappush(waiting, -child)
        return sorted([*tips, *(-node for node in waiting)], key=self.layout.starts.__getitem__)

    def lines(
        self, top: int, places: dict[int, float], foot: Callable[[int], float]
    ) -> dict[int, list[Point]]:
        """A line of (place, height) points for each merge from `top` down to the tips.

        `places` holds the tips' places and gains the merges'. A tip's line ends at its `foot`.
        """
        opened = [top] if top not in places else []
        for node in opened:
            opened.extend(child for child in self.pair(node) if child not in places)
        ends = {tip: foot(tip) for tip in places}
        lines = {}
        for node in reversed(opened):
            left, right = self.pair(node)
            a, b, height = places[left], places[right], self.heights[node]
            lines[node] = [(a, ends[left]), (a, height), (b, height), (b, ends[right])]
            places[node], ends[node] = (a + b) / 2, height
        return lines

    def covers(self, node: int, other: int) -> bool:
        starts, sizes = self.layout.starts, self.layout.sizes
        return starts[node] <= starts[other] <= starts[node] + sizes[node] - sizes[other]

    def pair(self, node: int) -> list[int]:
        return self.children[node - len(self.children) - 1].tolist()
