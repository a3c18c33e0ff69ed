"""What the token table costs in quality and gains in speed, at each `--effort`.

Trees are built from the train rows' cached vectors and texts, and route the test rows' texts.
"""

import argparse
import json
import random
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from itertools import cycle
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, roc_auc_score

from benchmarks import corpora
from benchmarks.commands import Stages, print_header, print_row, save_corpus, topictree
from benchmarks.load import Tally, apply_load, post
from benchmarks.serving import CLIENTS, ONNX, ROUNDS, ROUTE, peer
from tests.service.servers import serve
from topictree import TopicTree
from topictree.routing.embedding.encoder import identify_model, load_encoder
from topictree.routing.embedding.identity import MAX_TOKENS
from topictree.routing.router.router import Router
from topictree.service.store.database import Database
from topictree.service.versions.loading import load_version

PARTS = ("quality", "labels", "file", "serving", "fitting", "build")
EFFORTS = ("auto", "low")
# The characters that each reader is timed on, for a few seconds each. Test rows repeat as needed.
CHARACTERS = {"peer": 100_000, "auto": 1_000_000, "low": 5_000_000}


@dataclass(frozen=True)
class Bench:
    corpora: Path
    scratch: Path

    def rows(self, name: str, train: bool) -> tuple[list[str], list[str], np.ndarray]:
        """Texts, labels and the model's vectors."""
        corpus = corpora.load(self.corpora, name)
        rows = np.flatnonzero(corpus.train == train)
        vectors = corpora.embedded(self.corpora, name)[rows]
        return [corpus.texts[row] for row in rows], [corpus.labels[row] for row in rows], vectors

    def database(self, name: str, effort: str) -> str:
        """The URL of a database with that tree, which has as many leaves as there are labels."""
        path = self.scratch / f"{name}-{effort}.db"
        if not path.exists():
            texts, labels, vectors = self.rows(name, train=True)
            corpus = save_corpus(self.scratch / "train", range(len(texts)), texts, vectors)
            options = ["--model", corpora.DEFAULT_MODEL, "--topics", len(set(labels))]
            topictree(f"sqlite:///{path}", "build", *corpus, *options, "--effort", effort)
        return f"sqlite:///{path}"

    def router(self, name: str, effort: str) -> Router:
        with Database(self.database(name, effort)) as database:
            return Router(load_version(database, "default").fitted)

    def saved(self, texts: Sequence[str]) -> Path:
        path = self.scratch / "texts.jsonl"
        path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        return path


@dataclass(frozen=True)
class Routed:
    leaves: np.ndarray
    typicality: np.ndarray
    out_of_scope: np.ndarray
    share: float = 0.0


def route(router: Router, texts: list[str], vectors: np.ndarray) -> tuple[Routed, Routed]:
    """By the model alone, and as the tree routes. The cached vectors stand for the model's work."""
    walks = router.walker.walk(vectors, list(map(router.fitted.pipeline.clean, texts)))
    ids = np.array([leaf.id for leaf in router.fitted.outline.leaves])
    high = Routed(ids[walks.leaves], walks.typicality, walks.out_of_scope)
    leaves, typicality, outside = (
        high.leaves.copy(),
        high.typicality.copy(),
        high.out_of_scope.copy(),
    )
    results = router.route_without_model(texts, force=True)
    for row, result in enumerate(results):
        if result and result.path:
            leaves[row], typicality[row] = result.path[-1].id, result.typicality
            outside[row] = result.status == "out_of_scope"
    return high, Routed(leaves, typicality, outside, np.mean([bool(r) for r in results]).item())


def print_with_mean(rows: Iterator[tuple[str, list[float]]], mean: Any, form: str) -> None:
    figures = []
    for name, row in rows:
        figures.append(row)
        print_row(name, *(format(value, form) for value in row))
    print_row("Mean", *(format(mean(column), form) for column in zip(*figures, strict=True)))


def quality(bench: Bench, names: Sequence[str]) -> None:
    def rows() -> Iterator[tuple[str, list[float]]]:
        for name in names:
            texts, labels, vectors = bench.rows(name, train=False)
            high, auto = route(bench.router(name, "auto"), texts, vectors)
            low = route(bench.router(name, "low"), texts, vectors)[1]
            _, known, train = bench.rows(name, train=True)
            k_means = KMeans(len(set(known)), random_state=0).fit(train).predict(vectors)
            found = (high.leaves, auto.leaves, low.leaves, k_means)
            scores = [adjusted_rand_score(labels, leaves) for leaves in found]
            alarms = [each.out_of_scope.mean() for each in (high, auto, low)]
            yield name, [*scores, auto.share, np.mean(auto.leaves == high.leaves), *alarms]

    aris, alarms = ("high", "auto", "low", "k-means"), ("high", "auto", "low")
    print_header(
        "Corpus",
        *(f"ARI, {name}" for name in aris),
        "auto: by table",
        "auto: same leaf",
        *(f"False alarms, {name}" for name in alarms),
    )
    print_with_mean(rows(), np.mean, ".3f")
    if "clinc150" in names:
        out_of_scope(bench)


def out_of_scope(bench: Bench) -> None:
    texts, _, vectors = bench.rows("clinc150", train=False)
    inside = [True] * len(texts)
    texts += corpora.load(bench.corpora, "clinc150_oos").texts
    vectors = np.concatenate([vectors, corpora.embedded(bench.corpora, "clinc150_oos")])
    inside += [False] * (len(texts) - len(inside))
    high, auto = route(bench.router("clinc150", "auto"), texts, vectors)
    low = route(bench.router("clinc150", "low"), texts, vectors)[1]
    print_header("Out of scope", "high", "auto", "low")
    print_row("AUROC", *(f"{roc_auc_score(inside, r.typicality):.3f}" for r in (high, auto, low)))


def with_labels(bench: Bench, names: Sequence[str]) -> None:
    def rows() -> Iterator[tuple[str, list[float]]]:
        for name in names:
            texts, labels, vectors = bench.rows(name, train=True)
            options: dict[str, Any] = {"model": corpora.DEFAULT_MODEL, "precision": 0.95}
            router = TopicTree.from_vectors(vectors, texts, labels=labels, **options)._router
            texts, labels, vectors = bench.rows(name, train=False)
            high, auto = route(router, texts, vectors)
            named = router.fitted.outline.labels
            right = [
                [named[leaf] == (label,) for leaf, label in zip(each.leaves, labels, strict=True)]
                for each in (high, auto)
            ]
            by_table = [bool(result) for result in router.route_without_model(texts)]
            precision = np.mean(np.array(right[1])[by_table])
            yield name, [*np.mean(right, axis=1), auto.share, precision]

    print_header("Corpus", "Accuracy, high", "Accuracy, auto", "By table", "Right, of those")
    print_with_mean(rows(), np.mean, ".3f")


@cache
def _network() -> Any:
    from sentence_transformers import SentenceTransformer

    network = SentenceTransformer(corpora.DEFAULT_MODEL)
    network.encode(["warm up"] * 64)
    return network


def encode_seconds(texts: Sequence[str]) -> float:
    """`SentenceTransformer.encode`, on the windows that topictree reads."""
    splitter = load_encoder(identify_model(corpora.DEFAULT_MODEL)).model.splitter
    windows = [window for each in splitter.split(texts, MAX_TOKENS) for window in each.texts]
    network, start = _network(), time.perf_counter()
    network.encode(windows)
    return time.perf_counter() - start


def file_speed(bench: Bench, names: Sequence[str]) -> None:
    def filling(texts: list[str], reader: str) -> list[str]:
        count = CHARACTERS[reader] * len(texts) // sum(map(len, texts))
        return [texts[row % len(texts)] for row in range(count)]

    def seconds(database: str, texts: Sequence[str]) -> float:
        return topictree(database, "route", "--file", bench.saved(texts), "--json").seconds

    def rows() -> Iterator[tuple[str, list[float]]]:
        for name in names:
            texts = bench.rows(name, train=False)[0]
            random.Random(0).shuffle(texts)
            some = filling(texts, "peer")
            rates = [len(some) / encode_seconds(some)]
            for effort in EFFORTS:
                database, many = bench.database(name, effort), filling(texts, effort)
                # The short run loads the model too, which the unknown word calls for.
                start_up = seconds(database, ["zyzzyva"])
                rates.append(len(many) / (seconds(database, many) - start_up))
            yield name, [*rates, *(rate / rates[0] for rate in rates[1:])]

    print_header("Texts/s, less start-up", "encode", *EFFORTS, *(f"{e}, times" for e in EFFORTS))
    print_with_mean(rows(), geometric_mean, ",.1f")


def serving(bench: Bench, infinity_ports: Sequence[int], seconds: float) -> None:
    texts = bench.rows("banking77", train=False)[0]
    random.Random(0).shuffle(texts)
    ours = [post(ROUTE, {"text": text}) for text in texts]
    with ExitStack() as stack:
        if infinity_ports:
            requests = [post("/embeddings", {"input": [text]}) for text in texts]
            servers = {f"Infinity at {port}": (port, cycle(requests)) for port in infinity_ports}
        else:
            servers = {ONNX: (stack.enter_context(peer(ONNX)), cycle(ours))}
        for effort in EFFORTS:
            server = stack.enter_context(serve(bench.database("banking77", effort)))
            servers[effort] = server.address[1], cycle(ours)
        tallies = {name: [Tally() for _ in CLIENTS] for name in servers}
        for port, stream in servers.values():
            apply_load(port, stream, max(CLIENTS), seconds / ROUNDS)
        for name, (port, stream) in [*servers.items()] * ROUNDS:
            for clients, tally in zip(CLIENTS, tallies[name], strict=True):
                apply_load(port, stream, clients, seconds / ROUNDS, tally)
                assert set(tally.statuses) == {200}, f"{name} answered {tally.statuses}"
    figures = {
        name: np.array([many.rate, one.milliseconds(50)]) for name, (one, many) in tallies.items()
    }
    print_header("Server", "Requests/s, 32 clients", "Median ms, 1 client")
    for name, own in figures.items():
        cells = zip(own, own / next(iter(figures.values())), strict=True)
        print_row(name, *(f"{value:,.1f} ({ratio:.2f}x)" for value, ratio in cells))


def fitting_share(bench: Bench, names: Sequence[str]) -> None:
    print_header("A build from text, seconds", "The token table", "All else", "Added")
    for name in names:
        stages = Stages()
        TopicTree.from_texts(bench.rows(name, train=True)[0], progress=stages)
        stages("done")
        table = stages.seconds["fitting the token table"]
        rest = stages.seconds.total() - table
        print_row(name, f"{table:.1f}", f"{rest:.1f}", f"{table / rest:.0%}")


def build_speed(bench: Bench, timed_share: float) -> None:
    texts = corpora.load(bench.corpora, "arxiv_titles").texts
    some = random.Random(0).sample(texts, int(timed_share * len(texts)))
    encoding = encode_seconds(some) / timed_share
    with tempfile.TemporaryDirectory() as folder:
        built = topictree(
            f"sqlite:///{folder}/a.db", "build", bench.saved(texts), "--effort", "low"
        )
    print_header("arxiv_titles", "encode, s", "build --effort low, s", "Times as fast")
    print_row(
        len(texts), *(f"{n:,.1f}" for n in (encoding, built.seconds, encoding / built.seconds))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    corpora.add_arguments(parser)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--names", nargs="+", default=corpora.BENCHMARK_CORPORA)
    parser.add_argument("--trees", type=Path, help="a folder to keep the trees in between runs")
    parser.add_argument(
        "--infinity-ports",
        type=int,
        nargs="+",
        default=(),
        help="of Infinity servers on this machine",
    )
    parser.add_argument("--seconds", type=float, default=6, help="for each server and load")
    parser.add_argument("--timed-share", type=float, default=0.1, help="of the titles, for encode")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.corpora, (arguments.trees or Path(folder)).resolve())
        bench.scratch.mkdir(parents=True, exist_ok=True)
        parts = {
            "quality": lambda: quality(bench, arguments.names),
            "labels": lambda: with_labels(bench, arguments.names),
            "file": lambda: file_speed(bench, arguments.names),
            "serving": lambda: serving(bench, arguments.infinity_ports, arguments.seconds),
            "fitting": lambda: fitting_share(bench, arguments.names),
            "build": lambda: build_speed(bench, arguments.timed_share),
        }
        for part in arguments.parts:
            parts[part]()


if __name__ == "__main__":
    main()
