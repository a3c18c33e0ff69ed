"""Every command, endpoint and public Python call, at several sizes, beside a floor or a peer.

Each is run once. Commands are whole processes. The corpus is `arxiv_titles` with ready vectors.
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from scipy.cluster import hierarchy
from sklearn import metrics

import topictree as library
from benchmarks import corpora
from benchmarks.commands import print_table, save_corpus, topictree
from tests.service.servers import Server, eventually, serve
from topictree.service.exports.formats import SUFFIXES

NAME = "arxiv_titles"
TREE = "timings"
SIZES = (300, 30_000, 300_000)
# Calls that take a batch get the same one at every size, so their rows should stay level.
BATCH = 100
# Exact linkage is quadratic, and SciPy's needs all its distances in memory.
LINKED = 3000

Result = TypeVar("Result")


@dataclass(frozen=True)
class Sample:
    """The corpus, then the 1% that is added later, then a batch that is only ever routed."""

    ids: list[str]
    texts: list[str]
    labels: list[str]
    vectors: np.ndarray
    size: int

    def save(self, stem: Path, rows: slice) -> list[object]:
        return save_corpus(stem, self.ids[rows], self.texts[rows], self.vectors[rows])


@dataclass
class Table:
    """Seconds by row and column, and for some rows the name of the row to set beside them."""

    seconds: dict[str, dict[str, float]] = field(default_factory=dict)
    floors: dict[str, str] = field(default_factory=dict)
    column: str = ""

    def time(self, row: str, call: Callable[[], Result], floor: str | None = None) -> Result:
        start = time.perf_counter()
        result = call()
        self.seconds.setdefault(row, {})[self.column] = time.perf_counter() - start
        print(f"{row}: {self.seconds[row][self.column]:.3f} s", file=sys.stderr)
        if floor:
            self.floors[row] = floor
        return result

    def rows(self, columns: list[str]) -> Iterator[list[str]]:
        for row, cells in self.seconds.items():
            beside, last = "", list(cells)[-1]
            if floor := self.floors.get(row):
                beside = f"{floor}: {_milliseconds(self.seconds[floor][last])}"
            yield [row, *(_milliseconds(cells[c]) if c in cells else "" for c in columns), beside]


def _milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.{int(seconds < 0.01)}f}"


def time_commands(table: Table, database: str, sample: Sample, scratch: Path) -> None:
    def run(line: str, *more: object, floor: str = "`trees`", note: str = "") -> Any:
        call = partial(topictree, database, *line.split(), *more, "--tree", TREE, "--json")
        return json.loads(table.time(f"`{line}`{note}", call, floor).output)

    files = sample.save(scratch / "corpus", slice(sample.size))
    added = sample.save(scratch / "added", slice(sample.size, -BATCH))
    batch = scratch / "batch.jsonl"
    labelled = zip(sample.texts[-BATCH:], sample.labels[-BATCH:], strict=True)
    batch.write_text("".join(json.dumps({"text": t, "label": n}) + "\n" for t, n in labelled))
    labels = ("--label-column", "label")

    table.time("`--help`", partial(topictree, database, "--help"))
    table.time("`migrate`", partial(topictree, database, "migrate"), "`--help`")
    table.time("`trees`", partial(topictree, database, "trees"), "`--help`")
    run("build", *files, "--model", corpora.DEFAULT_MODEL)
    run("build", note=", unchanged")
    run("add", *added, note=" 1%")
    run("build", floor="`build`", note=", after adding 1%")
    run("route", sample.texts[-1])
    run("route --file", batch, "-o", scratch / "routed.csv", floor="`route`", note=f", {BATCH}")
    run("evaluate", batch, *labels, floor="`route`", note=f", {BATCH}")
    first, second, *_ = _leaves(run("show"))
    run("topic", first)
    run("examples", first)
    for kind, suffix in SUFFIXES.items():
        run(f"export --format {kind}", "-o", scratch / f"export{suffix}")
    for line in ("drift", "versions", "keep 1", "activate 1", "schedule @yearly", "jobs"):
        run(line)
    run("rename", first, "Renamed")
    run("diff 1 2")
    run("lock", first)
    run("unlock", first)
    run("pin", sample.ids[0], first)
    run("unpin", sample.ids[0])
    run("move", first)
    run("merge", first, second)
    run("split", first)
    for line in ("edits", "capture off", "settings", "restore"):
        run(line)

    start = time.perf_counter()
    with serve(database) as server:
        table.seconds.setdefault("`serve`, until ready", {})[table.column] = (
            time.perf_counter() - start
        )
        time_endpoints(table, server, sample)
    run("erase", *sample.ids[:BATCH], "--yes", note=f", {BATCH}")
    run("prune", note=", after erasing")
    run("delete", "--yes")
    if "`compare`" not in table.seconds:
        table.time("`compare`", partial(topictree, database, "compare", batch, *labels))


def _leaves(tree: dict[str, Any]) -> list[str]:
    parents = {topic["parent"] for topic in tree["topics"]}
    return [topic["id"] for topic in tree["topics"] if topic["id"] not in parents]


def time_endpoints(table: Table, server: Server, sample: Sample) -> None:
    def ask(request: str, body: object = None, note: str = "", id_: object = "") -> Any:
        method, path = request.split()
        url = path.replace("{id}", str(id_)).replace("{tree}", TREE)
        url = url.replace("…", f"/v1/admin/trees/{TREE}")
        call = partial(server.admin.request, method, url, json=body)
        floor = None if path == "/healthz" else "`GET /healthz`"
        reply = table.time(f"`{request}`{note}", call, floor).raise_for_status()
        return reply.json() if reply.content.startswith(b"{") else None

    server.admin.get("/healthz")
    for path in ("/healthz", "/readyz", "/metrics", "/", "/openapi.json", "/v1/access"):
        ask(f"GET {path}")
    documents = [{"id": f"sent-{n}", "text": t} for n, t in enumerate(sample.texts[-BATCH:])]
    ask("POST /v1/trees/{tree}/route", {"text": sample.texts[-1]})
    ask("POST /v1/trees/{tree}/route/batch", {"documents": documents}, f", {BATCH}")
    ask("GET /v1/trees")
    leaf = _leaves(ask("GET /v1/trees/{tree}"))[0]
    ask("GET /v1/trees/{tree}/topics/{id}", id_=leaf)
    ask("GET …/topics/{id}/examples", id_=leaf)
    ask("POST …/documents", {"documents": documents}, f", {BATCH}")
    ask("GET …/documents/{id}", id_="sent-0")
    ask("PUT …/schedule", {"cron": "@yearly"})
    for path in ("documents", "schedule", "settings", "versions", "versions/1", "edits", "drift"):
        ask(f"GET …/{path}")
    ask("GET …/diff?from=1&to=2")
    ask("DELETE …/schedule")
    ask("PATCH …/settings", {"gate_budget": 0.2})
    ask("PATCH …/versions/1", {"kept": False})
    version = ask("POST …/edits", {"action": "rename", "topic": leaf, "name": "Again"})["version"]
    ask("POST …/versions/{id}/activate", id_=version - 1)
    ask("POST …/restore")
    ask("DELETE …/documents/{id}", id_=sample.ids[BATCH])
    ask("POST …/erase", {"ids": [document["id"] for document in documents]}, f", {BATCH}")
    job = ask("POST …/rebuild", {})["id"]
    ask("GET …/jobs")
    ask("GET /v1/admin/jobs/{id}", id_=job)
    ask("POST /v1/admin/jobs/{id}/cancel", id_=job)
    eventually(lambda: server.admin.get(f"/v1/admin/jobs/{job}").json()["finished_at"])


def time_library(table: Table, sample: Sample) -> None:
    def call(function: Callable[..., Result], *given: object, peer: Any = None) -> Result:
        floor = peer and f"`{peer.__module__.partition('.')[0]}`'s `{peer.__name__}`"
        if peer:
            table.time(floor, partial(peer, *given))
        return table.time(f"`{function.__name__}()`", partial(function, *given), floor)

    vectors, texts, labels = (
        part[: sample.size] for part in (sample.vectors, sample.texts, sample.labels)
    )
    build = partial(library.TopicTree.from_vectors, vectors, texts, model=corpora.DEFAULT_MODEL)
    tree = table.time("`TopicTree.from_vectors()`", build)
    table.time(
        f"`TopicTree.from_texts()`, {BATCH}", partial(tree.from_texts, sample.texts[-BATCH:])
    )
    table.time(f"`route()`, {BATCH} texts", partial(tree.route, sample.texts[-BATCH:]))
    results = table.time("`route()`, every vector", partial(tree.route, vectors, force=True))
    call(library.evaluate, results, [[label] for label in labels])
    for member in ("topics", "leaves", "paths", "merges", "units", "balance"):
        table.time(f"`TopicTree.{member}`", partial(getattr, tree, member))
    filed = [path[-1].id for path in tree.paths]
    call(library.adjusted_rand, filed, labels, peer=metrics.adjusted_rand_score)
    call(library.mutual_information, filed, labels, peer=metrics.normalized_mutual_info_score)
    call(library.silhouette, vectors, filed)

    vectors, labels = vectors[:LINKED], labels[:LINKED]
    merges = call(library.linkage, vectors, "ward", peer=hierarchy.linkage)
    table.time("`cut()`", partial(library.cut, merges, clusters=10))
    call(library.adaptive_cut, merges, vectors)
    for measure in (library.dendrogram_purity, library.best_cut_rand):
        call(measure, merges, labels)
    for name in ("balancedness", "balance_curve", "tree_balance", "tree_height", "inversions"):
        call(getattr(library, name), merges)


def samples(folder: Path, sizes: list[int]) -> Iterator[Sample]:
    corpus, vectors = corpora.load(folder, NAME), corpora.embedded(folder, NAME)
    order = np.random.default_rng(0).permutation(len(vectors))
    for size in sizes:
        rows = order[: size + size // 100 + BATCH]
        columns = (corpus.ids, corpus.texts, corpus.labels)
        yield Sample(*([column[row] for row in rows] for column in columns), vectors[rows], size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    corpora.add_arguments(parser)
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES)
    parser.add_argument("--postgresql", help="the URL of an empty database")
    parser.add_argument("--no-library", action="store_true", help="leave out the Python calls")
    arguments = parser.parse_args()
    table, columns = Table(), []
    for sample in samples(arguments.corpora, arguments.sizes):
        with tempfile.TemporaryDirectory() as scratch:
            urls = {"SQLite": f"sqlite:///{scratch}/trees.db", "PostgreSQL": arguments.postgresql}
            for kind, database in urls.items():
                if database:
                    table.column = f"{sample.size:,}, {kind}"
                    columns.append(table.column)
                    print(table.column, file=sys.stderr)
                    time_commands(table, database, sample, Path(scratch))
        if not arguments.no_library:
            table.column = f"{sample.size:,}, SQLite"
            time_library(table, sample)
    print_table(
        ["Milliseconds", *columns, "Floor or peer, in the last column"], table.rows(columns)
    )
    print(
        "\n… is /v1/admin/trees/{tree}. Python calls use no database. From `linkage()` on, they "
        f"get at most {LINKED:,} documents. `compare` reads {BATCH} texts and no tree."
    )


if __name__ == "__main__":
    main()
