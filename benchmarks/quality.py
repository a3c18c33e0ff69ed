"""Routing quality on the five corpora, beside the alternatives on the same vectors."""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score, roc_auc_score

from benchmarks import corpora, peers
from benchmarks.commands import print_table, save_corpus, topictree
from topictree import TopicTree, evaluate

TWO_LEVELS = ("clinc150", "massive_en", "arxiv_balanced")
SAMPLES = 8
SAMPLED = 0.9


class Split:
    """A corpus's train and test rows. Labels are read for scoring and for their number only."""

    def __init__(self, folder: Path, name: str, model: str) -> None:
        corpus, vectors = corpora.load(folder, name), corpora.embedded(folder, name, model)
        train, test = np.flatnonzero(corpus.train), np.flatnonzero(~corpus.train)
        self.train, self.test = vectors[train], vectors[test]
        self.train_texts = [corpus.texts[row] for row in train]
        self.test_texts = [corpus.texts[row] for row in test]
        self.paths = [corpus.paths[row] for row in test]
        self.labels = [corpus.labels[row] for row in test]
        self.topics = len(set(corpus.labels))

    def build(self, **options: object) -> TopicTree:
        return TopicTree.from_vectors(self.train, self.train_texts, **options)

    def ari(self, results, depth: int | None = None) -> float:
        return adjusted_rand_score(self.labels, [r.path[:depth][-1].id for r in results])


def measure(split: Split) -> dict[str, float]:
    tree, free = split.build(topics=split.topics), split.build()
    results, free_results = tree.route(split.test, force=True), free.route(split.test, force=True)
    scores = evaluate(results, split.paths)
    errors = {point.coverage: point.error for point in scores.coverage}
    own = zip(tree.route(split.train, force=True), tree.paths, strict=True)
    depth = max(map(len, free.paths))
    shares = [topic.size / len(split.train) for topic in free.topics if topic.parent is None]
    return {
        "ARI: topictree": scores.ari,
        "ARI: greedy descent in the same tree": split.ari(
            tree.route(split.test, force=True, greedy=True)
        ),
        "ARI: k-means": adjusted_rand_score(
            split.labels, peers.kmeans(split.train, split.test, split.topics)
        ),
        "Called out of scope": scores.statuses.get("out_of_scope", 0) / len(results),
        "Reach a leaf unforced": scores.statuses["routed"] / len(results),
        "Error of the surest 70%, over the whole error": errors[0.7] / errors[1.0],
        "Own documents routed to their leaf": np.mean([r.path[-1].id == p[-1].id for r, p in own]),
        "No count: best level's ARI, over the first row": (
            max(split.ari(free_results, level) for level in range(1, depth + 1)) / scores.ari
        ),
        "No count: leaves": len(free.leaves),
        "No count: levels": depth,
        "No count: largest top-level share": max(shares),
        "No count: smallest top-level share": min(shares),
    }


def beside_bertopic(split: Split) -> dict[str, float]:
    model, seconds = peers.fit_bertopic(split.train_texts, split.train, split.topics)
    plain, reassigned = peers.route_bertopic(model, split.test_texts, split.test)
    with tempfile.TemporaryDirectory() as folder:
        ids = range(len(split.train))
        files = save_corpus(Path(folder, "train"), ids, split.train_texts, split.train)
        run = topictree(f"sqlite:///{folder}/tree.db", "build", *files, "--topics", split.topics)
    return {
        "ARI: BERTopic": adjusted_rand_score(split.labels, plain),
        "ARI: BERTopic, outliers reassigned": adjusted_rand_score(split.labels, reassigned),
        "Seconds: BERTopic's fit": seconds,
        "Seconds: `topictree build --vectors`": run.seconds,
    }


def top_level(split: Split) -> list[str]:
    """The score moves with small changes to the corpus, so samples of it are built too."""
    broad = [path[0] for path in split.paths]
    levels = len(set(broad)), split.topics
    count, random = len(split.train), np.random.default_rng(0)
    samples = [random.permutation(count)[: int(SAMPLED * count)] for _ in range(SAMPLES)]
    scores = []
    for rows in [np.arange(count), *samples]:
        texts = [split.train_texts[row] for row in rows]
        tree = TopicTree.from_vectors(split.train[rows], texts, levels=levels)
        results = tree.route(split.test, force=True)
        scores.append(adjusted_rand_score(broad, [result.path[0].id for result in results]))
    whole, *rest = scores
    figures = whole, np.mean(rest), min(rest), max(rest)
    return ["{},{}".format(*levels), *(f"{figure:.3f}" for figure in figures)]


def out_of_scope_figure(folder: Path, model: str) -> dict[str, float]:
    split = Split(folder, "clinc150", model)
    tree = split.build(levels=(10, 150))
    inside = tree.route(split.test, force=True)
    outside = tree.route(corpora.embedded(folder, "clinc150_oos", model))
    return {
        "`clinc150_oos` against the test rows: AUROC of typicality": roc_auc_score(
            [True] * len(inside) + [False] * len(outside),
            [result.typicality for result in inside + outside],
        )
    }


def japanese_figure(folder: Path) -> dict[str, float]:
    corpus = corpora.load(folder, "massive_ja")
    texts, labels = np.array(corpus.texts, object), np.array(corpus.labels)
    tree = TopicTree.from_texts(texts[corpus.train], topics=len(set(corpus.labels)))
    leaves = [result.path[-1].id for result in tree.route(list(texts[~corpus.train]), force=True)]
    return {
        f"`massive_ja` from text, which chose `{tree.model}`: ARI": adjusted_rand_score(
            labels[~corpus.train], leaves
        )
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    corpora.add_arguments(parser)
    parser.add_argument("--model", default=corpora.DEFAULT_MODEL)
    parser.add_argument("--names", nargs="+", default=corpora.BENCHMARK_CORPORA)
    parser.add_argument("--no-bertopic", action="store_true")
    arguments = parser.parse_args()

    rows: dict[str, list[float]] = defaultdict(list)
    for name in arguments.names:
        split = Split(arguments.corpora, name, arguments.model)
        figures = measure(split) | ({} if arguments.no_bertopic else beside_bertopic(split))
        for label, figure in figures.items():
            rows[label].append(figure)
    print_table(
        ["", *arguments.names, "Mean"],
        ([label, *(f"{x:.3g}" for x in [*row, np.mean(row)])] for label, row in rows.items()),
    )
    print_table(
        ["Top level, ARI", "`--levels`", "All train rows", "Samples: mean", "Least", "Most"],
        (
            [name, *top_level(Split(arguments.corpora, name, arguments.model))]
            for name in arguments.names
            if name in TWO_LEVELS
        ),
    )
    figures = out_of_scope_figure(arguments.corpora, arguments.model)
    if arguments.model == corpora.DEFAULT_MODEL:
        figures |= japanese_figure(arguments.corpora)
    print_table(["", "Figure"], ([label, f"{x:.3f}"] for label, x in figures.items()))


if __name__ == "__main__":
    main()
