"""Keeps a database made by this release, and its answers: `python -m tests.released.record`.

Run it once for a release that changes what is stored. It never replaces an earlier record.
"""

import csv
import io
import json
import lzma
import os
import sqlite3
from contextlib import chdir, closing, redirect_stdout, suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from topictree.routing.embedding.encoder import load_encoder
from topictree.service.cli.main import run
from topictree.service.store.database import Database
from topictree.service.versions.loading import load_version

RELEASED = Path(__file__).resolve().parent
EXAMPLES = RELEASED.parents[1] / "examples"
# Two of the six areas keep the file small. The probes come from all of them.
AREAS = ("billing", "delivery")
TEXTS = ("I was charged twice this month", "Is Saturn larger than Neptune?")


def ask(*arguments):
    """The lines of JSON that a command prints, on the database in the current folder."""
    with redirect_stdout(io.StringIO()) as printed, suppress(SystemExit):
        run([*map(str, arguments), "--json"])
    lines = [json.loads(line) for line in printed.getvalue().splitlines()]
    assert lines, f"{arguments} failed"
    return lines


def read_tickets(name):
    with (EXAMPLES / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def make_history():
    """Every kind of edit, an erasure, a rebuild, and a rollback that was taken back."""
    tickets = [row for row in read_tickets("tickets.csv") if row["area"] in AREAS]
    Path("tickets.json").write_text(json.dumps(tickets))
    topics = ask("build", "tickets.json", "--levels", "2,8")[0]["topics"]
    leaves = [topic["id"] for topic in topics if topic["parent"]]
    ask("rename", leaves[0], "Named by a person")
    ask("merge", leaves[1], leaves[2])
    ask("split", leaves[-1])
    ask("move", leaves[-2])
    ask("pin", tickets[0]["id"], leaves[0])
    ask("lock", leaves[0])
    ask("erase", tickets[1]["id"], "--yes")
    ask("add", EXAMPLES / "new-tickets.csv")
    rebuilt = ask("build")[0]["version"]
    for number in (rebuilt, 2, rebuilt):
        ask("activate", number)
    ask("keep", 1)
    ask("schedule", "30 2 * * *", "--timezone", "Europe/Berlin")
    ask("settings", "--gate-budget", 0.25)
    return leaves


def save_probes(folder):
    """Vectors, so that the recorded routes do not rest on one processor's rounding of the model."""
    tickets = read_tickets("tickets.csv")
    familiar = [row for row in tickets if row["area"] in AREAS]
    probes = familiar[::8] + tickets[::80] + read_tickets("new-tickets.csv")[::10]
    with Database("sqlite:///topictree.db") as database:
        model = load_version(database, "default").fitted.pipeline.model
    vectors = load_encoder(model).encode([row["text"] for row in probes]).vectors
    np.save(folder / "probes.npy", vectors)
    (folder / "probes.csv").write_text("".join(f"{id}\n" for id in ["id", *range(len(probes))]))


def questions(leaves):
    numbers = [each["version"] for each in ask("versions")[0]["versions"]]
    route = ("route", "--file", "probes.csv", "--vectors", "probes.npy")
    return [
        *((name,) for name in ("trees", "show", "versions", "edits", "schedule", "settings")),
        ("diff", 1, max(numbers)),
        *(("topic", leaf) for leaf in leaves),
        ("examples", leaves[0]),
        route,
        *((*route, "--force", "--version", number) for number in numbers),
    ]


def record(folder):
    folder.mkdir()
    os.environ.pop("TOPICTREE_DATABASE_URL", None)
    with TemporaryDirectory() as scratch, chdir(scratch):
        leaves = make_history()
        save_probes(folder)
        for name in ("probes.csv", "probes.npy"):
            Path(name).symlink_to(folder / name)
        with closing(sqlite3.connect("topictree.db")) as connection:
            connection.execute("VACUUM INTO 'whole.db'")
        answers = {
            "commands": [{"ask": each, "answer": ask(*each)} for each in questions(leaves)],
            "texts": {text: ask("route", text)[0] for text in TEXTS},
        }
        (folder / "topictree.db.xz").write_bytes(lzma.compress(Path("whole.db").read_bytes()))
    (folder / "answers.json.xz").write_bytes(lzma.compress(json.dumps(answers).encode()))


if __name__ == "__main__":
    record(RELEASED / version("topictree"))
