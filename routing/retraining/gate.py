"""Decide whether a new version may go live, by counting the documents whose path it changes."""

from dataclasses import dataclass

import numpy as np

from topictree.routing.router.walk import Walker
from topictree.routing.text.pipeline import TextPipeline
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.lineage import Revision, levels_kept
from topictree.routing.tree.tree import Tree
from topictree.routing.vectors.geometry import take

DEFAULT_BUDGET = 0.15
# Enough to know a share of 15% to within about one point.
ROUTED_DOCUMENTS = 3000
WORST_TOPICS_NAMED = 3


@dataclass(frozen=True)
class Verdict:
    """Shares of the old version's documents.

    A document has `moved` if its old path is not the start of its new one. `moved_by_level` counts
    those that lose their first id, one of their first two, and so on. An `unrouted` one keeps its
    path, but the router was sure of it and no longer is.
    """

    held: bool
    budget: float
    moved_by_level: tuple[float, ...]
    unrouted: float
    reasons: tuple[str, ...]

    @property
    def moved(self) -> float:
        return self.moved_by_level[-1]


def gate(
    previous: Tree,
    revision: Revision,
    corpus: Corpus,
    previous_leaves: np.ndarray,
    *,
    budget: float = DEFAULT_BUDGET,
    asked: np.ndarray | None = None,
) -> Verdict:
    """`revision.tree.filing` has the rows of `corpus`, and so has `previous_leaves`, with -1 for a
    document that `previous` lacks. Lineage excuses nothing, so the two trees need not be related.

    Each old leaf weighs what it held. One with no document left is judged by its own path.
    `asked` marks the rows that a person meant to move, which do not count.
    """
    before, after = previous.outline, revision.tree.outline
    sizes = np.array([leaf.size for leaf in before.leaves])
    rows = np.flatnonzero(previous_leaves >= 0)
    old, new = previous_leaves[rows], revision.tree.filing.leaves[rows]
    left = np.bincount(old, minlength=len(sizes))
    weights = sizes / np.maximum(left, 1)
    lengths = np.array([len(before.paths[leaf.id]) for leaf in before.leaves])

    kept = levels_kept(before, after, old, new)
    intact = kept == lengths[old]
    counted = np.ones(len(rows), bool) if asked is None else ~asked[rows]
    lost = counted & ~intact
    moved = np.zeros((len(sizes), before.depth))
    np.add.at(moved, (old[lost], kept[lost]), weights[old[lost]])
    for number in np.flatnonzero(left == 0):
        for level, topic in enumerate(before.paths[before.leaves[number].id]):
            if topic.id not in after.by_id or after.by_id[topic.id].parent != topic.parent:
                moved[number, level] = sizes[number]
                break

    drawn, stand_for = _sample(corpus, rows[counted & intact])
    unsure = stand_for * _no_longer_routed(previous, revision.tree, corpus, drawn)
    unrouted = weights * np.bincount(previous_leaves[drawn], unsure, len(sizes))

    total = max(sizes.sum(), 1)
    by_level = tuple((moved.sum(axis=0).cumsum() / total).tolist())
    unrouted_share = float(unrouted.sum() / total)
    held = by_level[-1] + unrouted_share > budget
    hurt = moved.sum(axis=1) + unrouted
    worst = [before.leaves[n].id for n in np.argsort(-hurt)[:WORST_TOPICS_NAMED] if hurt[n]]
    reasons = _reasons(by_level, unrouted_share, budget, worst) if held else ()
    return Verdict(held, budget, by_level, unrouted_share, reasons)


def same_encoder(tree: Tree, pipeline: TextPipeline, width: int) -> bool:
    """Whether the tree can read the vectors that come from this pipeline."""
    before, now = tree.pipeline.model, pipeline.model
    same_model = before is None or now is None or before.same_model(now)
    return same_model and width == tree.centroids.space.width


def _no_longer_routed(previous: Tree, tree: Tree, corpus: Corpus, rows: np.ndarray) -> np.ndarray:
    """Doubt between the parts of a divided leaf is no loss: the old id is still given."""
    if not (len(rows) and same_encoder(previous, tree.pipeline, corpus.vectors.shape[1])):
        return np.zeros(len(rows), bool)
    vectors, texts = take(corpus.vectors, rows), corpus.texts(rows.tolist())
    old, new = (Walker(one).walk(vectors, texts, typicality=False) for one in (previous, tree))
    lost = new.out_of_scope | (new.sure_steps < old.sure_steps)
    return old.sure & ~old.out_of_scope & lost


def _sample(corpus: Corpus, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Distinct documents among `rows`, and how many each stands for. One with more copies than
    a sampled document stands for is always taken, since missing it would skew the shares.
    """
    _, firsts, copies = np.unique(corpus.hashes[rows], return_index=True, return_counts=True)
    often = copies > max(1, len(rows) / ROUTED_DOCUMENTS)
    others = np.flatnonzero(~often)
    drawn = others[:ROUTED_DOCUMENTS]
    weights = np.concatenate([copies[often], copies[drawn] * len(others) / max(len(drawn), 1)])
    return rows[np.concatenate([firsts[often], firsts[drawn]])], weights


def _reasons(
    by_level: tuple[float, ...], unrouted: float, budget: float, worst: list[str]
) -> tuple[str, ...]:
    """Topics go by id, since a name may have to be erased and a reason is kept."""
    top, moved = by_level[0], by_level[-1]
    reasons = [
        f"{moved + unrouted:.1%} of documents would be disrupted; the budget is {budget:.1%}."
    ]
    if moved:
        reasons.append(f"{moved:.1%} would change topic, {top:.1%} at the top level.")
    if unrouted:
        reasons.append(f"{unrouted:.1%} would stop being routed.")
    return (*reasons, f"Most affected: {', '.join(worst)}.")
