"""How well the names of leaves stand for their documents, in a tree built with no options."""

import argparse
from collections import Counter

import numpy as np

from benchmarks import corpora
from benchmarks.commands import print_header, print_row
from topictree import TopicTree
from topictree.routing.embedding.encoder import identify_model, load_encoder


def measure(corpus: corpora.Labelled, vectors: np.ndarray, topics: int | None) -> list[str]:
    vectors, labels = vectors[corpus.train], np.array(corpus.labels)[corpus.train]
    texts = np.array(corpus.texts, object)[corpus.train]
    tree = TopicTree.from_vectors(
        vectors, texts, ids=range(len(texts)), model=corpora.DEFAULT_MODEL, topics=topics
    )
    numbers = {leaf.id: number for number, leaf in enumerate(tree.leaves)}
    filed = np.array([numbers[path[-1].id] for path in tree.paths])
    names = [leaf.name for leaf in tree.leaves]
    results = tree.route(names, force=True)
    reached = np.array([numbers[result.path[-1].id] for result in results]) == range(len(names))
    routed = np.array([result.status == "routed" for result in results])

    held = (Counter(labels[filed == number]) for number in range(len(names)))
    commonest = [max(counts, key=counts.__getitem__, default="") for counts in held]
    encoder = load_encoder(identify_model(corpora.DEFAULT_MODEL))
    ours = encoder.encode(names).vectors
    theirs = encoder.encode([label.replace("_", " ") for label in commonest]).vectors
    return [
        str(len(names)),
        f"{reached.mean():.1%}",
        f"{(reached & routed).mean():.1%}",
        f"{(ours * theirs).sum(axis=1)[filed].mean():.3f}",
        f"{((vectors @ ours.T).argmax(axis=1) == filed).mean():.1%}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    corpora.add_arguments(parser)
    parser.add_argument("--names", nargs="+", default=corpora.BENCHMARK_CORPORA)
    parser.add_argument("--count", action="store_true", help="as many leaves as labels")
    arguments = parser.parse_args()

    print_header(
        "",
        "Leaves",
        "Name reaches its leaf",
        "With the status `routed`",
        "Cosine to the commonest label",
        "Documents nearest to their own leaf's name",
    )
    for name in arguments.names:
        corpus = corpora.load(arguments.corpora, name)
        topics = len(set(corpus.labels)) if arguments.count else None
        print_row(name, *measure(corpus, corpora.embedded(arguments.corpora, name), topics))


if __name__ == "__main__":
    main()
