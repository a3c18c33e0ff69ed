"""How topic ids hold up under rebuilds: churn, new subjects, fading, creep and growth."""

import argparse
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks.commands import print_header, print_row
from benchmarks.corpora import DEFAULT_MODEL, Labelled, add_arguments, embedded, load
from benchmarks.effort import route
from topictree.routing.builder.build import build
from topictree.routing.retraining.gate import Verdict, gate
from topictree.routing.retraining.rebuild import rebuild
from topictree.routing.router.router import Router
from topictree.routing.text.pipeline import plan_pipeline
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.lineage import Change
from topictree.routing.tree.options import BuildOptions

CHURNED_CORPORA = ("banking77", "clinc150", "arxiv_balanced")
REBUILDS = 10
NIGHTS = 100
AUTO = BuildOptions()
FIRST_ROWS, ADDED_ROWS = 1500, 400
UNRELATED = (
    ("banking77", "clinc150", ("travel", "auto_and_commute", "kitchen_and_dining")),
    ("banking77", "massive_en", ()),
    ("bbc_news", "banking77", ()),
    ("massive_en", "banking77", ()),
    ("clinc150", "bbc_news", ()),
)
GROWN = ((200, 400, 700, *range(1000, 10_001, 1000)), (1000, 2000, 4000, 7000, 10_000))


@dataclass
class Nightly:
    """One tree over changing rows of one set of documents. It routes as at `auto` effort."""

    vectors: np.ndarray
    texts: list[str]
    rows: np.ndarray
    options: BuildOptions
    lineage: list[Change] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.pipeline = plan_pipeline([], DEFAULT_MODEL if any(self.texts) else None, embeds=False)
        self.build = build(self._corpus(self.rows), self.options, self.pipeline)

    def _corpus(self, rows: np.ndarray) -> Corpus:
        texts = [self.pipeline.clean(self.texts[row]) for row in rows]
        return Corpus(
            [str(row) for row in rows], self.vectors[rows], lambda at: [texts[n] for n in at]
        )

    def retrain(self, rows: np.ndarray) -> tuple[Change, ...]:
        """A rebuild that the gate would hold is counted, and goes live all the same."""
        leaves = np.full(len(self.vectors), -1)
        leaves[self.rows] = self.build.filing.leaves
        corpus, previous = self._corpus(rows), self.build
        taken = {change.topic for change in self.lineage}
        revision = rebuild(corpus, previous, leaves[rows], taken=taken)
        if revision is None:
            return ()
        self.verdicts.append(gate(previous, revision, corpus, leaves[rows]))
        self.rows, self.build = rows, revision.tree
        self.lineage += revision.lineage
        return revision.lineage

    @property
    def holds(self) -> int:
        return sum(verdict.held for verdict in self.verdicts)

    def paths(self, rows: np.ndarray) -> list[tuple[str, ...]]:
        routed = route(Router(self.build), [self.texts[row] for row in rows], self.vectors[rows])[1]
        paths = self.build.outline.paths
        return [tuple(topic.id for topic in paths[leaf]) for leaf in routed.leaves]

    def route(self, rows: np.ndarray) -> np.ndarray:
        return np.array([path[-1] for path in self.paths(rows)])


def churn(data: Labelled, vectors: np.ndarray, seed: int) -> str:
    """Build on half of the train rows. Each rebuild swaps the oldest tenth for unseen rows, so
    after ten none of the first corpus is left.
    """
    train = np.random.default_rng(seed).permutation(np.flatnonzero(data.train))
    test, labels = np.flatnonzero(~data.train), np.array(data.labels)
    size, options = len(train) // 2, BuildOptions(topics=len(set(data.labels)))
    tree = Nightly(vectors, data.texts, train[:size], options)
    kept = []
    for step in range(1, REBUILDS + 1):
        before, start = tree.route(test), step * size // REBUILDS
        tree.retrain(train[start : start + size])
        kept.append(np.mean(before == tree.route(test)))
    rebuilt, fresh = (
        adjusted_rand_score(labels[test], built.route(test))
        for built in (tree, Nightly(vectors, data.texts, tree.rows, options))
    )
    events = len(tree.lineage)
    return (
        f"{np.mean(kept):.2%} | {min(kept):.2%} | {rebuilt:.3f} | {fresh:.3f} | {events}"
        f" | {tree.holds}"
    )


def new_subjects(data: Labelled, vectors: np.ndarray, seed: int) -> str:
    """An intent has a topic if most of its test rows go to new leaves that it leads."""
    labels = np.array(data.labels)
    intents = np.random.default_rng(seed).choice(np.unique(labels), 10, replace=False)
    late = np.isin(labels, intents)
    tree = Nightly(vectors, data.texts, np.flatnonzero(data.train & ~late), AUTO)
    others, old = np.flatnonzero(~data.train & ~late), tree.build.outline
    before = tree.route(others)
    lineage = tree.retrain(np.flatnonzero(data.train))

    test = np.flatnonzero(~data.train)
    leaves = tree.route(test)
    new_leaves = [leaf for leaf in set(leaves) if leaf not in old.by_id]
    commonest = {leaf: _commonest(labels[test][leaves == leaf]) for leaf in new_leaves}
    found = sum(
        np.mean([commonest.get(leaf) == intent for leaf in leaves[labels[test] == intent]]) > 0.5
        for intent in intents
    )
    successors = {(change.topic, heir) for change in lineage for heir in change.successors}
    pairs = list(zip(before, tree.route(others), strict=True))
    same = np.mean([was == now for was, now in pairs])
    stable = np.mean([was == now or (was, now) in successors for was, now in pairs])
    return (
        f"{len(old.leaves)} | {len(new_leaves)} | {found} of 10 | {same:.1%} | {stable:.1%}"
        f" | {tree.holds}"
    )


def fade_and_creep(data: Labelled, vectors: np.ndarray, seed: int) -> str:
    """Thirty intents, a hundred nights. One loses its documents. Another's vectors are blended, a
    little more each night, with those of an intent that the tree has never seen. Blends have
    no text, so none is given.
    """
    labels = np.array(data.labels)
    intents = np.random.default_rng(seed).choice(np.unique(labels), 31, replace=False)
    fading, creeping, third, *steady = (np.flatnonzero(data.train & (labels == i)) for i in intents)
    shares = np.linspace(0, 1, NIGHTS + 1, dtype=np.float32)[1:, None, None]
    blends = (1 - shares) * vectors[creeping] + shares * vectors[third]
    blend_rows = len(vectors) + np.arange(NIGHTS * len(creeping)).reshape(NIGHTS, -1)
    vectors = np.concatenate([vectors, *blends])

    rows = np.concatenate([fading, creeping, *steady])
    tree = Nightly(vectors, [""] * len(vectors), rows, BuildOptions(topics=30))
    faded_id, crept_id = _commonest(tree.route(fading)), _commonest(tree.route(creeping))
    rest = np.concatenate(steady)
    before = tree.route(rest)
    for night in range(NIGHTS):
        left = fading[: len(fading) * (NIGHTS - 1 - night) // NIGHTS]
        tree.retrain(np.concatenate([left, blend_rows[night], rest]))
    retired = faded_id not in tree.build.outline.by_id
    inherited = np.mean(tree.route(third) == crept_id)
    same = np.mean(before == tree.route(rest))
    return f"{'yes' if retired else 'no'} | {inherited:.0%} | {same:.1%} | {tree.holds}"


def unrelated_subjects(
    old: tuple[Labelled, np.ndarray], new: tuple[Labelled, np.ndarray], domains: Sequence[str]
) -> str:
    """Build on one corpus. Each of three rebuilds adds rows of another, from one of `domains`, or
    from all of its subjects if none is given.
    """
    (data, vectors), (other, other_vectors) = old, new
    random, offset = np.random.default_rng(0), len(vectors)
    rows = random.permutation(np.flatnonzero(data.train))[:FIRST_ROWS]
    tree = Nightly(np.vstack([vectors, other_vectors]), data.texts + other.texts, rows, AUTO)
    test, first = np.flatnonzero(~data.train), tree.build.outline
    before = tree.paths(test)
    tops = np.array([path[0] for path in other.paths])
    for night in range(3):
        wanted = other.train & (tops == domains[night] if domains else True)
        unused = np.setdiff1d(offset + np.flatnonzero(wanted), tree.rows)
        tree.retrain(np.concatenate([tree.rows, random.permutation(unused)[:ADDED_ROWS]]))
    unseen = offset + np.flatnonzero(~other.train & (np.isin(tops, domains) if domains else True))
    under_old = (
        np.mean([path[0] in first.by_id for path in tree.paths(added)])
        for added in (tree.rows[len(rows) :], unseen)
    )
    top_level = len(tree.build.outline.children[None])
    return (
        f"{_keep_their_path(before, tree.paths(test)):.1%} | "
        + " | ".join(f"{share:.1%}" for share in under_old)
        + f" | {len(first.children[None])} to {top_level} | {tree.holds}"
    )


def growth(data: Labelled, vectors: np.ndarray, sizes: Sequence[int]) -> str:
    """Plain rebuilds take the corpus through these sizes."""
    train = np.random.default_rng(0).permutation(np.flatnonzero(data.train))
    test, labels = np.flatnonzero(~data.train), np.array(data.labels)
    tree = Nightly(vectors, data.texts, train[: sizes[0]], AUTO)
    kept = []
    for size in sizes[1:]:
        before = tree.paths(test)
        tree.retrain(train[:size])
        kept.append(_keep_their_path(before, tree.paths(test)))
    cells = [
        f"{len(built.build.outline.leaves)}"
        f" | {adjusted_rand_score(labels[test], built.route(test)):.3f}"
        for built in (tree, Nightly(vectors, data.texts, tree.rows, AUTO))
    ]
    retired = sum(change.topic not in tree.build.outline.by_id for change in tree.lineage)
    return " | ".join([*cells, f"{np.mean(kept):.1%} | {min(kept):.1%} | {retired} | {tree.holds}"])


def _keep_their_path(before: list[tuple[str, ...]], after: list[tuple[str, ...]]) -> float:
    """The share of old paths that are the start of the new one."""
    return float(np.mean([new[: len(old)] == old for old, new in zip(before, after, strict=True)]))


def _commonest(values: np.ndarray) -> str:
    return Counter(values.tolist()).most_common(1)[0][0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument("--seeds", type=int, default=2, help="draws of the intents")
    parser.add_argument("--only", choices=("churn", "new", "creep", "unrelated", "growth"))
    arguments = parser.parse_args()

    def corpus(name: str) -> tuple[Labelled, np.ndarray]:
        return load(arguments.corpora, name), embedded(arguments.corpora, name)

    if arguments.only in (None, "churn"):
        columns = "Keep their leaf", "Worst rebuild", "ARI after ten", "ARI afresh", "Id changes"
        print_header("A tenth replaced", *columns, "Held")
        for name in CHURNED_CORPORA:
            print_row(name, churn(*corpus(name), seed=0))
    clinc = corpus("clinc150")
    if arguments.only in (None, "new"):
        columns = "Leaves", "New leaves", "Intents with a topic", "Others keep their id", "Or heir"
        print_header("Ten intents added", *columns, "Held")
        for seed in range(arguments.seeds):
            print_row(f"clinc150, draw {seed}", new_subjects(*clinc, seed))
    if arguments.only in (None, "creep"):
        outcomes = "Faded is retired", "Third under the old id", "Others keep their id"
        print_header("A hundred nights", *outcomes, "Held")
        for seed in range(arguments.seeds):
            print_row(f"clinc150, draw {seed}", fade_and_creep(*clinc, seed))
    if arguments.only in (None, "unrelated"):
        shares = "Old keep their path", "Added under an old id", "Unseen under an old id"
        print_header("Unrelated subjects added", *shares, "Top level", "Held")
        for old, new, domains in UNRELATED:
            print_row(f"{old}, then {new}", unrelated_subjects(corpus(old), corpus(new), domains))
    if arguments.only in (None, "growth"):
        quality = "Leaves", "ARI", "Leaves afresh", "ARI afresh"
        print_header("Grown", *quality, "Keep their path", "Worst rebuild", "Ids retired", "Held")
        for name, sizes in product(("banking77", "clinc150"), GROWN):
            print_row(f"{name} from {sizes[0]:,}", growth(*corpus(name), sizes))


if __name__ == "__main__":
    main()
