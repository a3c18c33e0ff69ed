"""Each public Python call, in a process that has imported the library."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from scipy.cluster import hierarchy
from sklearn import metrics

import topictree
from benchmarks import corpora
from benchmarks.timings.table import BATCH, LABELLED, Result, Sample, Table
from topictree import TopicClassifier, TopicTree

# Exact linkage is quadratic, and SciPy's needs all its distances in memory.
LINKED = 3000
MEMBERS = "topics", "leaves", "ids", "paths", "merges", "units", "balance", "lineage", "taxonomy"


def time_library(table: Table, sample: Sample, scratch: Path) -> None:
    def call(
        function: Callable[..., Result], *given: Any, note: str = "", peer: Any = None, **more: Any
    ) -> Result:
        floor = peer and f"`{peer.__module__.partition('.')[0]}`'s `{peer.__name__}`"
        if peer:
            table.time(floor, partial(peer, *given))
        name = function.__qualname__.replace("TreeContents", "TopicTree")
        return table.time(f"`{name}()`{note}", partial(function, *given, **more), floor)

    size, batch = sample.size, sample.texts[-BATCH:]
    columns = sample.ids, sample.vectors, sample.texts, sample.labels
    ids, vectors, texts, labels = (column[:size] for column in columns)
    tree = call(TopicTree.from_vectors, vectors, texts, ids=ids, model=corpora.DEFAULT_MODEL)
    call(TopicTree.from_texts, batch, note=f", {BATCH}")
    call(tree.route, batch, note=f", {BATCH} texts")
    call(tree.route, batch, multi=True, note=f", {BATCH} texts, `multi`")
    results = call(tree.route, vectors, force=True, note=", every vector")
    call(topictree.to_frame, results)
    call(topictree.evaluate, results, labels)
    del results
    call(tree.evaluate, batch, sample.labels[-BATCH:], note=f", {BATCH}")
    read = [partial(getattr, tree, member) for member in MEMBERS]
    table.time(f"`TopicTree.{'`, `'.join(MEMBERS)}`", lambda: [each() for each in read])
    first, second = tree.leaves[:2]
    call(tree.topic, first.id)
    call(tree.successors, first.id)
    call(tree.save, scratch / "saved.tree")
    call(TopicTree.load, scratch / "saved.tree")
    ids_, vectors_, texts_, _ = (column[size:-BATCH] for column in columns)
    call(tree.update, texts_, vectors=vectors_, ids=ids_, approve=True, note=", 1%")
    call(tree.rename, first, "Renamed")
    call(call(tree.lock, first).unlock, first)
    call(tree.move, first, None)
    call(tree.merge, first, second)
    call(tree.split, first)
    call(call(tree.pin, ids[0], first).unpin, ids[0])
    call(tree.create, "Made", examples=batch[:1])
    filed = [path[-1].id for path in tree.paths]

    known = labels[: size // LABELLED] + [None] * (size - size // LABELLED)
    classifier = call(TopicClassifier().fit, vectors, known, note=", a fifth labelled")
    call(classifier.predict, vectors)
    call(classifier.predict_proba, vectors)
    call(classifier.score, vectors, labels)
    guided, rows = classifier.tree_, sample.unlabelled(0)
    call(guided.review)
    call(guided.cross_validate)
    call(guided.correct, labels=labels[rows], ids=guided.ids[rows], approve=True, note=f", {BATCH}")

    call(topictree.adjusted_rand, filed, labels, peer=metrics.adjusted_rand_score)
    call(topictree.mutual_information, filed, labels, peer=metrics.normalized_mutual_info_score)
    call(topictree.silhouette, vectors, filed)
    vectors, labels = vectors[:LINKED], labels[:LINKED]
    merges = call(topictree.linkage, vectors, "ward", peer=hierarchy.linkage)
    call(topictree.cut, merges, clusters=10)
    call(topictree.adaptive_cut, merges, vectors)
    for measure in (topictree.dendrogram_purity, topictree.best_cut_rand):
        call(measure, merges, labels)
    for name in ("balancedness", "balance_curve", "tree_balance", "tree_height", "inversions"):
        call(getattr(topictree, name), merges)
