"""Time 200 corrections against a fresh build, and check the accuracy that they report.

python -m benchmarks.corrections --corpora FOLDER
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from benchmarks import corpora
from topictree.routing.evaluation import evaluate
from topictree.routing.router.router import Router
from topictree.service.builds.run import build_tree
from topictree.service.documents.staging import Batch
from topictree.service.store.database import Database
from topictree.service.versions.corrections import Labelled, correct_tree
from topictree.service.versions.loading import load_version

CORRECTIONS = 200


@contextmanager
def timed(name: str) -> Iterator[None]:
    wall, processor = time.perf_counter(), time.process_time()
    yield
    print(
        f"{name}: {time.perf_counter() - wall:.1f} s, CPU {time.process_time() - processor:.1f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    corpora.add_arguments(parser)
    parser.add_argument("--labelled", type=float, default=0.1, help="the share of rows at first")
    arguments = parser.parse_args()
    corpus = corpora.load(arguments.corpora, "banking77")
    vectors = corpora.embedded(arguments.corpora, "banking77")
    rows = np.random.default_rng(0).permutation(np.flatnonzero(corpus.train)).tolist()
    known = int(arguments.labelled * len(rows))
    labels = [(corpus.labels[row],) for row in rows]
    ids, texts = ([column[row] for row in rows] for column in (corpus.ids, corpus.texts))
    batch = Batch(ids, texts, vectors[rows], labels[:known] + [()] * (len(rows) - known))
    test = np.flatnonzero(~corpus.train)

    with tempfile.TemporaryDirectory() as folder, Database(f"sqlite:///{folder}/t.db") as database:

        def print_accuracy() -> Router:
            router = Router(load_version(database, "t").fitted)
            results = router.route(vectors[test], force=True)
            scores = evaluate(results, [corpus.labels[row] for row in test], router.fitted)
            print(f"  Accuracy on the test vectors: {scores.accuracy:.3f}")
            return router

        with timed("First build"):
            build_tree(database, "t", [batch])
        with timed("Fresh build"):
            build_tree(database, "t", fresh=True)
        results = print_accuracy().route(vectors[rows], force=True)
        wrong = [n for n in range(known, len(rows)) if results[n].label != labels[n]]
        given = [Labelled(f"Row {n}", ids[n], labels[n]) for n in wrong[:CORRECTIONS]]
        with timed(f"{len(given)} corrections of wrong answers"):
            report = correct_tree(database, "t", given)
        print(
            f"  {report.outcome}; reported {report.accuracy_before:.3f} before and"
            f" {report.accuracy_after:.3f} after, on {report.held_out:,} labels"
        )
        print_accuracy()


if __name__ == "__main__":
    main()
