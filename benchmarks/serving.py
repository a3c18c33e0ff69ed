"""Short texts over HTTP: topictree against a FastAPI handler that calls the same model.

The other servers do less than ours: they embed the text and answer, with no routing, limits,
metrics or log. The load generator shares the machine.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from itertools import cycle, repeat
from pathlib import Path

import httpx
import numpy as np
from fastapi import FastAPI
from pydantic import BaseModel

from benchmarks import corpora
from benchmarks.commands import print_header, print_row
from benchmarks.load import Tally, apply_load, post
from tests.service.servers import PATIENCE, eventually, free_port, serve
from topictree.service.settings import Settings

ROUTE = "/v1/trees/default/route"
OURS = "topictree serve"
BASELINE = "FastAPI, SentenceTransformer.encode"
ONNX = "FastAPI, ONNX Runtime"
CLIENTS = (1, 32)
# The servers take turns, so that a change in the machine's speed falls on all of them.
ROUNDS = 3
TREE_DOCUMENTS = 2000
TREE_TOPICS = 77


class Text(BaseModel):
    text: str


def peer_app() -> FastAPI:
    """The usual way to serve a model. Runs in a process of its own."""
    from benchmarks.embedding import onnx_runtime
    from topictree.routing.embedding.reference import ReferenceModel
    from topictree.routing.embedding.sources import locate

    reference = ReferenceModel(locate(corpora.DEFAULT_MODEL))
    is_onnx = os.environ["BENCHMARK_PEER"] == ONNX
    encode = onnx_runtime(reference) if is_onnx else reference.network.encode
    app = FastAPI()

    @app.post(ROUTE)
    def embed(body: Text) -> None:
        encode([body.text])

    return app


@contextmanager
def peer(name: str) -> Iterator[int]:
    port = free_port()
    options = f"--factory --port {port} --no-access-log --log-level warning".split()
    process = subprocess.Popen(
        [sys.executable, "-m", "uvicorn", "benchmarks.serving:peer_app", *options],
        env={**os.environ, "BENCHMARK_PEER": name},
    )

    def answers() -> bool:
        assert process.poll() is None, f"{name} exited."
        with suppress(httpx.ConnectError):
            return httpx.get(f"http://127.0.0.1:{port}/docs", trust_env=False).is_success
        return False

    try:
        eventually(answers, PATIENCE)
        yield port
    finally:
        process.terminate()
        process.wait()


def build_tree(folder: Path, texts: list[str]) -> str:
    """Build in a database in the folder, and give its URL."""
    from topictree.service.builds.run import build_tree
    from topictree.service.documents.staging import Batch
    from topictree.service.store.database import Database

    with Database(f"sqlite:///{folder}/serving.db") as database:
        batch = Batch([str(row) for row in range(len(texts))], texts)
        build_tree(database, "default", [batch], options={"topics": TREE_TOPICS, "effort": "high"})
        return database.url


def measure(ports: dict[str, int], texts: list[str], seconds: float) -> dict[str, list[Tally]]:
    requests = [post(ROUTE, {"text": text}) for text in texts]
    streams = {name: cycle(requests) for name in ports}
    tallies = {name: [Tally() for _ in CLIENTS] for name in ports}
    for name, port in ports.items():
        apply_load(port, streams[name], max(CLIENTS), seconds / ROUNDS)
    for _ in range(ROUNDS):
        for name, port in ports.items():
            for clients, tally in zip(CLIENTS, tallies[name], strict=True):
                apply_load(port, streams[name], clients, seconds / ROUNDS, tally)
                assert set(tally.statuses) == {200}, f"{name} answered {tally.statuses}"
    return tallies


def report(tallies: dict[str, list[Tally]]) -> None:
    def figures(one: Tally, many: Tally) -> np.ndarray:
        return np.array([many.rate, one.milliseconds(50), many.milliseconds(99)])

    print_header("Server", "Requests/s, 32 clients", "Median ms, 1 client", "p99 ms, 32 clients")
    for name, pair in tallies.items():
        own = figures(*pair)
        cells = zip(own, own / figures(*tallies[BASELINE]), strict=True)
        print_row(name, *(f"{value:,.1f} ({ratio:.2f}x)" for value, ratio in cells))


def beside_long_texts(port: int, texts: list[str], seconds: float) -> None:
    """One client with short texts, alone and beside eight that send the longest allowed."""
    short = cycle([post(ROUTE, {"text": text}) for text in texts])
    longest = post(ROUTE, {"text": " ".join(texts)[: Settings().max_text_characters]})
    alone = apply_load(port, short, 1, seconds)
    with ThreadPoolExecutor(1) as pool:
        long = pool.submit(apply_load, port, repeat(longest), 8, seconds)
        beside = apply_load(port, short, 1, seconds)
    print_header("Client", "Median ms", "p99 ms")
    rows = {"Short, alone": alone, "Short, beside 8 long": beside, "Long": long.result()}
    for name, tally in rows.items():
        print_row(name, *(f"{tally.milliseconds(percentile):,.1f}" for percentile in (50, 99)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    corpora.add_arguments(parser)
    parser.add_argument("--seconds", type=float, default=9, help="for each server and load")
    arguments = parser.parse_args()
    texts = corpora.load(arguments.corpora, "banking77").texts
    random.Random(0).shuffle(texts)
    with ExitStack() as servers:
        folder = Path(servers.enter_context(tempfile.TemporaryDirectory()))
        url = build_tree(folder, texts[:TREE_DOCUMENTS])
        ports = {name: servers.enter_context(peer(name)) for name in (BASELINE, ONNX)}
        ports[OURS] = servers.enter_context(serve(url)).address[1]
        report(measure(ports, texts[TREE_DOCUMENTS:], arguments.seconds))
        print()
        beside_long_texts(ports[OURS], texts[TREE_DOCUMENTS:], arguments.seconds)


if __name__ == "__main__":
    main()
