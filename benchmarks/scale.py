"""Large builds from ready vectors: the whole `topictree build` process, database included."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import corpora
from benchmarks.commands import Run, Stages, print_header, print_row, save_corpus, topictree
from benchmarks.quality import Split
from topictree import TopicTree
from topictree.service.builds.run import build_tree
from topictree.service.readers.documents import read_documents
from topictree.service.readers.options import ReadOptions
from topictree.service.store.database import Database

NAME = corpora.TITLES
LABELLED = 0.2
PLANTED = 200
SUBJECTS = (
    ("bbc_news", "entertainment"),
    ("massive_en", "email_sendemail"),
    ("massive_en", "play_music"),
    ("banking77", "card_payment_fee_charged"),
)
# The length of the noise added to each unit vector of the made-up million.
NOISE = 0.3
# BERTopic is given this many times topictree's time before it is stopped.
PATIENCE = 6

Rows = Iterator[tuple[str, str]]


def cost(run: Run) -> str:
    return f"{run.seconds:.1f} s, {run.megabytes:,.0f} MB"


def titles(arguments: argparse.Namespace, scratch: Path) -> Rows:
    """The last 1% are added after the first build."""
    corpus, vectors = _titles(arguments)
    first, later = slice(len(vectors) * 100 // 101), slice(len(vectors) * 100 // 101, None)
    files, added = (
        save_corpus(scratch / name, corpus.ids[rows], corpus.texts[rows], vectors[rows])
        for name, rows in (("titles", first), ("added", later))
    )
    databases = {"SQLite": f"sqlite:///{scratch}/titles.db", "PostgreSQL": arguments.postgresql}
    for kind, database in databases.items():
        if database:
            built = topictree(database, "build", *files)
            yield f"{first.stop:,} titles, {kind}", cost(built)
            topictree(database, "add", *added)
            again = topictree(database, "build")
            share = again.seconds / built.seconds
            yield f"Rebuild after adding 1%, {kind}", f"{cost(again)}: {share:.2f} of the first"
            topictree(database, "delete", "--yes", "--tree", "default")


def guided(arguments: argparse.Namespace, scratch: Path) -> Rows:
    """A random fifth of the rows have their category as a label."""
    corpus, vectors = _titles(arguments)
    chosen = np.random.default_rng(0).random(len(vectors)) < LABELLED
    labels = [label * given for label, given in zip(corpus.labels, chosen.tolist(), strict=True)]
    files = save_corpus(scratch / "labelled", corpus.ids, corpus.texts, vectors, labels)
    plain = topictree(f"sqlite:///{scratch}/plain.db", "build", *files)
    yield f"{len(vectors):,} titles, no labels read", cost(plain)
    run = topictree(f"sqlite:///{scratch}/guided.db", "build", *files, "--label-column", "label")
    yield (
        f"The same with {len(set(labels) - {''})} labels, on a fifth",
        f"{cost(run)}: {run.seconds / plain.seconds:.2f} times as long",
    )


def _titles(arguments: argparse.Namespace) -> tuple[corpora.Labelled, np.ndarray]:
    return corpora.load(arguments.corpora, NAME), corpora.embedded(arguments.corpora, NAME)


def bertopic(arguments: argparse.Namespace, scratch: Path) -> Rows:
    corpus, vectors = _titles(arguments)
    files = save_corpus(scratch / "titles", corpus.ids, corpus.texts, vectors)
    ours = topictree(f"sqlite:///{scratch}/peer.db", "build", *files)
    peer = _fit_bertopic(arguments, PATIENCE * ours.seconds)
    yield "BERTopic's fit on the titles", f"{peer}, where topictree took {ours.seconds:.1f} s"


def _fit_bertopic(arguments: argparse.Namespace, patience: float) -> str:
    command = [sys.executable, "-m", "benchmarks.peers", arguments.corpora, NAME]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as peer:
        if peer.stdout.readline() != "fitting\n":
            raise SystemExit("BERTopic did not start.")
        try:
            peer.wait(patience)
        except subprocess.TimeoutExpired:
            peer.kill()
            return f"stopped unfinished after {patience:.0f} s"
        return f"{float(peer.stdout.read()):.0f} s"


def million(arguments: argparse.Namespace, scratch: Path) -> Rows:
    corpus, real = _titles(arguments)
    texts = corpus.texts
    for count in (100_000, 1_000_000):
        rows = np.arange(count) % len(real)
        vectors = np.random.default_rng(0).standard_normal((count, real.shape[1]), np.float32)
        vectors *= NOISE / real.shape[1] ** 0.5
        vectors += real[rows]
        files = save_corpus(scratch / "noisy", range(count), (texts[row] for row in rows), vectors)
        run = topictree(f"sqlite:///{scratch}/{count}.db", "build", *files, "--json")
        topics = len(json.loads(run.output)["topics"])
        stored = f"{(scratch / f'{count}.db').stat().st_size / 2**20:,.0f} MB stored"
        yield (
            f"{count:,} vectors with noise added",
            f"{cost(run)}, {topics} topics, {stored}",
        )
        yield f"Its stages at {count:,}, seconds", stages(scratch / "noisy")


def stages(stem: Path) -> str:
    """From a second build, in this process."""
    progress = Stages()
    options = ReadOptions(vectors=stem.with_suffix(".npy"))
    with (
        tempfile.TemporaryDirectory() as folder,
        Database(f"sqlite:///{folder}/stages.db") as database,
        read_documents(stem.with_suffix(".jsonl"), options) as documents,
    ):
        build_tree(database, "default", documents, progress=progress)
        progress("done")
    spent = progress.seconds.items()
    return ", ".join(f"{stage} {seconds:.1f}" for stage, seconds in spent if seconds >= 0.05)


def loss(arguments: argparse.Namespace, scratch: Path) -> Rows:
    split = Split(arguments.corpora, NAME, corpora.DEFAULT_MODEL)
    # Exact Chamfer holds a square matrix: 10 GB at 50,000.
    for linkage, count in (("ward", 100_000), ("chamfer", 50_000)):
        scores = []
        for exact in (False, True):
            tree = TopicTree.from_vectors(
                split.train[:count],
                split.train_texts[:count],
                topics=split.topics,
                linkage=linkage,
                exact=exact,
            )
            scores.append(split.ari(tree.route(split.test, force=True)))
        yield (
            f"Held-out ARI, {linkage} on {count:,}",
            "{:.3f} summarised, {:.3f} exact".format(*scores),
        )


def planted(arguments: argparse.Namespace, scratch: Path) -> Rows:
    """Small subjects among the titles, from vectors and from text at low effort."""
    corpus, vectors = _titles(arguments)
    texts, parts, places = list(corpus.texts), [vectors], {}
    for name, label in SUBJECTS:
        source = corpora.load(arguments.corpora, name)
        rows = np.flatnonzero(np.array(source.labels) == label)[:PLANTED]
        places[f"{len(rows)} of `{name}`'s {label}"] = slice(len(texts), len(texts) + len(rows))
        texts += [source.texts[row] for row in rows]
        parts.append(corpora.embedded(arguments.corpora, name)[rows])
    builds = {
        "from vectors": lambda: TopicTree.from_vectors(np.concatenate(parts), texts),
        "at low effort": lambda: TopicTree.from_texts(texts, effort="low"),
    }
    for way, build in builds.items():
        paths = build().paths
        for subject, rows in places.items():
            leaves = Counter(path[-1] for path in paths[rows]).most_common(3)
            found = (f"{n} in “{leaf.name}”, of {leaf.size:,}" for leaf, n in leaves if n >= 10)
            yield f"{subject}, {way}", "; ".join(found)


PARTS = {part.__name__: part for part in (titles, guided, bertopic, million, loss, planted)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    corpora.add_arguments(parser)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--postgresql", help="the URL of an empty database")
    arguments = parser.parse_args()
    print_header("Run", "Result")
    for name in arguments.parts:
        with tempfile.TemporaryDirectory() as scratch:
            for row in PARTS[name](arguments, Path(scratch)):
                print_row(*row)


if __name__ == "__main__":
    main()
