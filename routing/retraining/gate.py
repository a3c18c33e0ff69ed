"""Decide whether a rebuild may go live, by replaying documents through both versions."""

from dataclasses import dataclass

import numpy as np

from topictree.routing.router.router import Router
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.lineage import Revision
from topictree.routing.tree.tree import Tree
from topictree.routing.vectors.geometry import take

DEFAULT_BUDGET = 0.15
# Enough to know a share of 15% to within about one point.
REPLAYED_DOCUMENTS = 3000
WORST_TOPICS_NAMED = 3


@dataclass(frozen=True)
class Verdict:
    """Shares of the old version's documents: `moved` land in neither their leaf nor a recorded
    successor, and `unrouted` reached a leaf before and no longer do.
    """

    held: bool
    budget: float
    sampled: int
    moved: float
    unrouted: float
    reasons: tuple[str, ...]

    @property
    def disrupted(self) -> float:
        return self.moved + self.unrouted


def gate(
    previous: Tree,
    revision: Revision,
    corpus: Corpus,
    previous_leaves: np.ndarray,
    *,
    budget: float = DEFAULT_BUDGET,
) -> Verdict:
    """The sample is of documents that both versions hold, each leaf weighted by its old size.

    A leaf with none of them counts as unrouted if it is retired with no successor.
    """
    before, after = previous.outline, revision.tree.outline
    sizes = np.array([leaf.size for leaf in before.leaves])
    rows, weights = _sample(corpus, np.flatnonzero(previous_leaves >= 0))
    numbers = previous_leaves[rows]
    sampled = np.bincount(numbers, weights, len(sizes))
    weights *= sizes[numbers] / sampled[numbers]
    homes = {leaf.id: {leaf.id} for leaf in before.leaves}
    for change in revision.lineage:
        homes.get(change.topic, set()).update(change.successors)

    vectors = take(corpus.vectors, rows)
    replayed = zip(
        Router(previous).route(vectors, force=True),
        Router(revision.tree).route(vectors, force=True),
        numbers.tolist(),
        weights.tolist(),
        strict=True,
    )
    moved, unrouted = np.zeros((2, len(before.leaves)))
    for old, new, number, weight in replayed:
        if not old.path or homes[old.path[-1].id].isdisjoint(step.id for step in new.path):
            moved[number] += weight
        elif old.status == "routed" and new.status != "routed":
            unrouted[number] += weight
    emptied = np.bincount(previous_leaves + 1, minlength=len(sizes) + 1)[1:] == 0
    lost = emptied & [homes[leaf.id].isdisjoint(after.by_id) for leaf in before.leaves]
    unrouted[lost] = sizes[lost]

    total = max(sizes[sampled > 0].sum() + sizes[emptied].sum(), 1)
    shares = float(moved.sum() / total), float(unrouted.sum() / total)
    held = sum(shares) > budget
    hurt = moved + unrouted
    worst = [before.leaves[n].id for n in np.argsort(-hurt)[:WORST_TOPICS_NAMED] if hurt[n]]
    reasons = _reasons(*shares, budget, worst) if held else ()
    return Verdict(held, budget, len(rows), *shares, reasons)


def _sample(corpus: Corpus, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Distinct documents among `rows`, and how many each stands for. One with more copies than
    a sampled document stands for is always taken, since missing it would skew the shares.
    """
    _, firsts, copies = np.unique(corpus.hashes[rows], return_index=True, return_counts=True)
    often = copies > max(1, len(rows) / REPLAYED_DOCUMENTS)
    others = np.flatnonzero(~often)
    drawn = others[:REPLAYED_DOCUMENTS]
    weights = np.concatenate([copies[often], copies[drawn] * len(others) / max(len(drawn), 1)])
    return rows[np.concatenate([firsts[often], firsts[drawn]])], weights


def _reasons(moved: float, unrouted: float, budget: float, worst: list[str]) -> tuple[str, ...]:
    """Topics go by id, since a name may have to be erased and a reason is kept."""
    reasons = [
        f"{moved + unrouted:.1%} of documents would be disrupted; the budget is {budget:.1%}."
    ]
    if moved:
        reasons.append(f"{moved:.1%} would land in neither their old leaf nor a successor of it.")
    if unrouted:
        reasons.append(f"{unrouted:.1%} would stop being routed.")
    return (*reasons, f"Most affected: {', '.join(worst)}.")
