"""What each of the builder's heuristics is worth: held-out ARI with one at a time taken out."""

import argparse
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from unittest.mock import patch

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks import corpora
from benchmarks.commands import print_header, print_row
from topictree.routing.builder.build import build
from topictree.routing.router.walk import Walker
from topictree.routing.text.pipeline import TextPipeline
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.options import BuildOptions
from topictree.routing.vectors.geometry import unit

BUILDER = "topictree.routing.builder."


def replacing(*targets: str, by: Callable) -> Callable[[], AbstractContextManager]:
    def patched() -> ExitStack:
        stack = ExitStack()
        for target in targets:
            stack.enter_context(patch(BUILDER + target, by))
        return stack

    return patched


def first(points: np.ndarray, *_: object) -> np.ndarray:
    return points


WITHOUT = {
    "nothing": nullcontext,
    "kinship": replacing("levels.drawn_together", by=lambda means: unit(means - means.mean(0))),
    "islands": replacing("cutting._islands", by=lambda _, leaves, __: leaves[:0]),
    "the word view": replacing("leaves.with_wording", "scorer.training_set.with_wording", by=first),
    "smoothing": replacing("leaves.smooth", by=first),
    "whitening": replacing(
        "leaves._whitening", by=lambda points, _: np.eye(points.shape[1], dtype=np.float32)
    ),
    "the scorer": replacing("scorer.fit.MOST_CLASSES", by=0),
}


def scores(data: corpora.Labelled, vectors: np.ndarray) -> tuple[float, float]:
    """Of the leaves, and of the top level where the corpus has broad labels."""
    train, test = np.flatnonzero(data.train), np.flatnonzero(~data.train)
    corpus = Corpus(
        list(map(str, train)), vectors[train], lambda rows: [data.texts[train[n]] for n in rows]
    )
    broad, fine = (np.array([path[level] for path in data.paths]) for level in (0, -1))
    counts = tuple(dict.fromkeys((len(set(broad)), len(set(fine)))))
    tree = build(corpus, BuildOptions(levels=counts), TextPipeline())
    leaves = Walker(tree).walk(vectors[test], [data.texts[row] for row in test]).leaves
    tops = np.array([tree.outline.paths[leaf.id][0].id for leaf in tree.outline.leaves])
    top = adjusted_rand_score(broad[test], tops[leaves]) if counts[1:] else np.nan
    return adjusted_rand_score(fine[test], leaves), top


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    corpora.add_arguments(parser)
    parser.add_argument("--model", default=corpora.DEFAULT_MODEL)
    parser.add_argument("--names", nargs="+", default=[*corpora.BENCHMARK_CORPORA, "massive_de"])
    parser.add_argument("--without", nargs="+", choices=WITHOUT, default=list(WITHOUT))
    arguments = parser.parse_args()

    folder, names = arguments.corpora, arguments.names
    loaded = [
        (corpora.load(folder, n), corpora.embedded(folder, n, arguments.model)) for n in names
    ]
    print_header("Without", *names, "Mean", "Top level")
    for heuristic in arguments.without:
        with WITHOUT[heuristic]():
            leaves, tops = np.array([scores(*each) for each in loaded]).T
        tops = " ".join(f"{score:.3f}" for score in tops[~np.isnan(tops)])
        print_row(heuristic, *(f"{score:.3f}" for score in (*leaves, leaves.mean())), tops)


if __name__ == "__main__":
    main()
