"""How evenly the topics of an outline share its documents."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from topictree.routing.tree.outline import Outline


@dataclass(frozen=True)
class OutlineBalance:
    """`balance` is the evenness of every split, weighted by the documents that pass through it.
    `top_level` is that of the first split alone. Both reach 1 where siblings are of one size.
    """

    balance: float
    top_level: float
    largest_share: float
    depth: int


def outline_balance(outline: Outline) -> OutlineBalance:
    splits = {
        parent: [topic.size for topic in siblings] for parent, siblings in outline.children.items()
    }
    real = [sizes for sizes in splits.values() if len(sizes) > 1]
    passing = sum(map(sum, real))
    top = splits[None]
    return OutlineBalance(
        balance=sum(sum(sizes) * _evenness(sizes) for sizes in real) / passing if passing else 1.0,
        top_level=_evenness(top),
        largest_share=max(top) / max(sum(top), 1),
        depth=outline.depth,
    )


def _evenness(sizes: Sequence[int]) -> float:
    """Entropy, as a share of the most that so many parts can have."""
    if len(set(sizes)) < 2:
        return 1.0
    shares = np.array([size for size in sizes if size]) / sum(sizes)
    return float(abs((shares * np.log2(shares)).sum()) / np.log2(len(sizes)))
