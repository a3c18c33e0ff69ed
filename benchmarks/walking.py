"""Routing ready vectors through 1,000 leaves, beside the bare matrix product and softmax."""

import argparse
from timeit import repeat

import numpy as np

from benchmarks import corpora
from benchmarks.commands import print_table
from topictree.routing.builder.build import build
from topictree.routing.router.router import Router
from topictree.routing.text.pipeline import TextPipeline
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.options import BuildOptions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    corpora.add_arguments(parser)
    vectors = corpora.embedded(parser.parse_args().corpora, "clinc150")
    train = vectors[:15_000]
    corpus = Corpus([str(row) for row in range(len(train))], train, lambda rows: [""] * len(rows))
    router = Router(build(corpus, BuildOptions(topics=1000), TextPipeline()))
    centroids = router.fitted.centroids.points

    def bare(batch: np.ndarray) -> np.ndarray:
        scores = batch @ centroids.T
        scores -= scores.max(axis=1, keepdims=True)
        scores *= 20
        np.exp(scores, out=scores)
        scores /= scores.sum(axis=1, keepdims=True)
        return scores

    rows = []
    for size in (64, 256, 2048):
        batch = vectors[-size:]
        floor, walk, whole = (
            min(repeat(lambda run=run, batch=batch: run(batch), number=5, repeat=9))
            / 5
            / size
            * 1e6
            for run in (bare, router.walker.walk, router.route)
        )
        rows.append([size, f"{floor:.1f}", f"{walk:.1f}", f"{walk / floor:.2f}", f"{whole:.1f}"])
    print_table(["Batch", "Bare, µs each", "The walk", "Ratio", "With result objects"], rows)


if __name__ == "__main__":
    main()
