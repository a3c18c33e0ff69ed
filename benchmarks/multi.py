"""`route --multi`: how often it finds both of two joined queries, and how often it cuts one."""

import argparse
from collections.abc import Callable, Sequence

import numpy as np

from benchmarks import corpora
from benchmarks.commands import print_header, print_row
from topictree import TopicTree

QUERIES = ("banking77", "clinc150", "massive_en")
ARTICLES = ("bbc_news", "arxiv_balanced")


def _stopped(text: str) -> str:
    return text if text.endswith((".", "?", "!")) else text + "."


JOINS: dict[str, Callable[[str, str], str]] = {
    "Full stop": lambda first, second: f"{_stopped(first)} {second}",
    '"Also,"': lambda first, second: f"{_stopped(first)} Also, {second}",
    "No full stop": lambda first, second: f"{first.rstrip('.?!')} {second}",
}


def given_a_second_part(tree: TopicTree, texts: Sequence[str]) -> float:
    return float(np.mean([len(r.parts or ()) > 1 for r in tree.route(texts, multi=True)]))


def both_found(tree: TopicTree, texts: Sequence[str], join: Callable[[str, str], str]) -> str:
    """The share of pairs with both topics among their parts, and the share with nothing else.

    Each text's topic is the leaf that it reaches alone. Pairs of one topic are left out.
    """
    leaves = [result.path[-1].id for result in tree.route(texts, force=True)]
    firsts = [n for n in range(0, len(texts) - 1, 2) if leaves[n] != leaves[n + 1]]
    results = tree.route([join(texts[n], texts[n + 1]) for n in firsts], force=True, multi=True)
    found = [{part.path[-1].id for part in result.parts or ()} for result in results]
    pairs = list(zip(({*leaves[n : n + 2]} for n in firsts), found, strict=True))
    return "{:.1%} ({:.1%})".format(*np.mean([(a <= b, a == b) for a, b in pairs], axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    corpora.add_arguments(parser)
    parser.add_argument("--names", nargs="+", default=QUERIES + ARTICLES)
    parser.add_argument("--texts", type=int, default=1000, help="test rows of each corpus")
    arguments = parser.parse_args()

    print_header("", "One text, given a second part", *(f"Both found: {way}" for way in JOINS))
    for name in arguments.names:
        corpus = corpora.load(arguments.corpora, name)
        texts = np.array(corpus.texts, object)
        tree = TopicTree.from_vectors(
            corpora.embedded(arguments.corpora, name)[corpus.train],
            texts[corpus.train],
            model=corpora.DEFAULT_MODEL,
        )
        test = np.random.default_rng(1).permutation(texts[~corpus.train])[: arguments.texts]
        test = [text.strip() for text in test]
        found = [both_found(tree, test, join) for join in JOINS.values() if name not in ARTICLES]
        print_row(name, f"{given_a_second_part(tree, test):.1%}", *found)


if __name__ == "__main__":
    main()
