"""How evenly a dendrogram divides its rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from topictree.routing.hierarchy.merges import (
    checked_merges,
    children,
    inversions,
    node_sizes,
    sums_from_root,
)


@dataclass(frozen=True)
class BalanceCurve:
    """One entry for each level, from the bottom up. Entropies are in bits.

    `ratios` places each entropy between its bounds, from 0 to 1. It is NaN where the bounds meet,
    which is below 2 clusters and above n - 2.
    """

    heights: np.ndarray
    clusters: np.ndarray
    entropies: np.ndarray
    most_uneven: np.ndarray
    most_even: np.ndarray
    ratios: np.ndarray

    @property
    def balancedness(self) -> float:
        known = self.ratios[~np.isnan(self.ratios)]
        return float(known.mean()) if len(known) else float("nan")


def balancedness(merges: ArrayLike) -> float:
    """From 0 for a caterpillar to 1 if every level is as even as it can be.

    The measure of Boucherie, Ahn and Lehmann (2026). NaN if no level has from 2 to n - 2 clusters.
    """
    return balance_curve(merges).balancedness


def balance_curve(merges: ArrayLike) -> BalanceCurve:
    """Merges of equal height form one level. Where heights invert, levels follow merge order."""
    matrix = checked_merges(merges)
    count = len(matrix) + 1
    order = np.arange(len(matrix))
    if len(inversions(matrix)) == 0:
        order = np.argsort(matrix[:, 2], kind="stable")
    heights = matrix[order, 2]
    ends = np.flatnonzero(heights != np.append(heights[1:], np.inf))
    clusters = count - 1 - ends

    # The entropy of sizes s is log n - sum(s log s) / n, and a merge changes three of the terms.
    terms = _s_log_s(node_sizes(matrix))
    actual = np.cumsum((terms[count:] - terms[children(matrix)].sum(axis=1))[order])[ends]
    size, larger = np.divmod(count, clusters)
    even = larger * _s_log_s(size + 1) + (clusters - larger) * _s_log_s(size)
    uneven = _s_log_s(count - clusters + 1)
    spans = np.where((clusters >= 2) & (clusters <= count - 2), uneven - even, np.nan)
    entropies, least, most = (np.log2(count) - sums / count for sums in (actual, uneven, even))
    ratios = np.clip((uneven - actual) / spans, 0, 1)
    return BalanceCurve(heights[ends], clusters, entropies, least, most, ratios)


def tree_balance(merges: ArrayLike, *, normalised: bool = False) -> float:
    """The mean entropy of the two children's shares (Fernández and Gómez, 2020).

    Normalised, a caterpillar scores 0. NaN where the rows are too few to differ in shape.
    """
    matrix = checked_merges(merges)
    if len(matrix) < (3 if normalised else 1):
        return float("nan")
    balance = _split_entropy(node_sizes(matrix)[children(matrix)[:, 0]] / matrix[:, 3])
    caterpillar = _split_entropy(1 / np.arange(2, len(matrix) + 2)) if normalised else 0.0
    return max((balance - caterpillar) / (1 - caterpillar), 0.0)


def tree_height(merges: ArrayLike) -> int:
    """The most merges between a row and the root."""
    matrix = checked_merges(merges)
    return int(sums_from_root(matrix, np.ones(2 * len(matrix) + 1)).max()) - 1


def _split_entropy(shares: np.ndarray) -> float:
    return float(-(_s_log_s(shares) + _s_log_s(1 - shares)).mean())


def _s_log_s(sizes: np.ndarray) -> np.ndarray:
    return sizes * np.log2(sizes)
