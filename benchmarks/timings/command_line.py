"""Each command, as a whole process, through the life of one tree."""

import json
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import corpora
from benchmarks.commands import save_corpus, topictree
from benchmarks.timings.endpoints import leaves_of, time_endpoints, time_label_endpoints
from benchmarks.timings.table import BATCH, LABELLED, TREE, Sample, Table
from tests.service.servers import serve
from topictree.service.exports.formats import SUFFIXES

LABELS = ("--label-column", "label")


@dataclass(frozen=True)
class Commands:
    table: Table
    database: str
    sample: Sample
    scratch: Path

    def time_all(self, with_labels: bool) -> None:
        self._building()
        self._reading()
        self._editing()
        with ExitStack() as stack:
            started = partial(stack.enter_context, serve(self.database))
            server = self.table.time("`serve`, until ready", started)
            time_endpoints(self.table, server, self.sample)
            if with_labels:
                self._labelling()
                time_label_endpoints(self.table, server, self.sample)
        self._run("erase", *self.sample.ids[:BATCH], "--yes", note=f", {BATCH}")
        self._run("prune")
        self._run("delete", "--yes")

    def _run(self, line: str, *more: object, floor: str = "`trees`", note: str = "") -> Any:
        """What it printed, if that is one JSON object."""
        arguments = *line.split(), *more, "--json"
        arguments += () if "--tree" in more else ("--tree", TREE)
        output = self.table.time(f"`{line}`{note}", partial(self._call, *arguments), floor)
        return None if "}\n{" in output else json.loads(output or "null")

    def _call(self, *arguments: object) -> str:
        return topictree(self.database, *arguments).output

    def _corpus(self, name: str, rows: slice) -> list[object]:
        sample = self.sample
        columns = sample.ids[rows], sample.texts[rows], sample.vectors[rows]
        return save_corpus(self.scratch / name, *columns)

    def _labelled(self, name: str, rows: slice) -> Path:
        sample, path = self.sample, self.scratch / f"{name}.jsonl"
        columns: Iterable[tuple[str, str, str]]
        columns = zip(sample.ids[rows], sample.texts[rows], sample.labels[rows], strict=True)
        with path.open("w") as file:
            for n, (id_, text, label) in enumerate(columns):
                details = {"date": f"2026-{n % 12 + 1:02}-15", "channel": f"c{n % 3}"}
                print(json.dumps({"id": id_, "text": text, "label": label} | details), file=file)
        return path

    def _building(self) -> None:
        run, size = self._run, self.sample.size
        self.table.time("`--help`", partial(self._call, "--help"))
        self.table.time("`migrate`", partial(self._call, "migrate"), "`--help`")
        self.table.time("`trees`", partial(self._call, "trees"), "`--help`")
        built = run("build", *self._corpus("corpus", slice(size)), "--model", corpora.DEFAULT_MODEL)
        run("build", note=", unchanged")
        run("add", *self._corpus("added", slice(size, -BATCH)), note=" 1%")
        run("rename", leaves_of(built)[0], "Renamed")
        # After a rollback a build is held, which gives something to reject.
        run("activate 1")
        run("build", floor="`build`", note=", after adding 1%")
        run("diff 1 3")
        run("reject 3")
        self._call("activate", 2, "--tree", TREE)

    def _reading(self) -> None:
        run, texts, out = self._run, self.sample.texts, self.scratch
        batch = self._labelled("batch", slice(-BATCH, None))
        run("route", texts[-1])
        run("route --multi", f"{texts[-1]}. {texts[-2]}.", floor="`route`")
        run("route --file", batch, "-o", out / "routed.csv", floor="`route`", note=f", {BATCH}")
        run("evaluate", batch, *LABELS, floor="`route`", note=f", {BATCH}")
        leaf = leaves_of(run("show"))[0]
        for line in ("topic", "examples", "documents --topic"):
            run(line, leaf)
        run("documents --search", max(texts[0].split(), key=len))
        for line in ("documents", "report", "candidates", "drift", "versions"):
            run(line)
        for kind, suffix in SUFFIXES.items():
            if kind != "taxonomy":
                run(f"export --format {kind}", "-o", out / f"export{suffix}")
        run("import", out / "export.tree", "--tree", "imported")
        self._call("delete", "--yes", "--tree", "imported")
        if "`compare`" not in self.table.seconds:
            self.table.time("`compare`", partial(self._call, "compare", batch, *LABELS))

    def _editing(self) -> None:
        run, document = self._run, self.sample.ids[0]
        first, second, *_ = leaves_of(json.loads(self._call("show", "--json", "--tree", TREE)))
        run("lock", first)
        run("unlock", first)
        run("move", first)
        run("merge", first, second)
        run("pin", document, first)
        run("unpin", document)
        run("split", first)
        for line in ("edits", "keep 1", "schedule @yearly", "jobs", "capture off", "settings"):
            run(line)
        run("restore")

    def _labelling(self) -> None:
        run, sample = self._run, self.sample
        labelled = self._labelled("labelled", slice(sample.size // LABELLED))
        columns = *LABELS, "--date-column", "date", "--keep-column", "channel"
        # The gate lets everything through, so that each step starts from the last one's tree.
        self._call("settings", "--gate-budget", 1, "--tree", TREE)
        run("add", labelled, *columns, note=", labels and dates for a fifth")
        run("build", floor="`build`", note=", with those labels")
        run("review")
        run("correct", self._labelled("fixes", sample.unlabelled(0)), *LABELS, note=f", {BATCH}")
        run("create", "Made", "--example", sample.texts[-1])
        run("export --format taxonomy", "-o", self.scratch / "taxonomy.yaml")
