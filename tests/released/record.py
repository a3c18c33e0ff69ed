"""Keeps a database and a tree file made by this release, and the answers that they gave.

Run `python -m tests.released.record` once for a release that changes what is stored. It records
under the version in pyproject.toml, and never replaces an earlier record.
"""

import csv
import io
import json
import lzma
import os
import re
import shutil
import sqlite3
import tomllib
from contextlib import chdir, closing, contextmanager, redirect_stdout, suppress
from hashlib import shake_128
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

from tests.routing.api_server import api_server
from topictree.routing.embedding.encoder import load_encoder
from topictree.service.cli.main import run
from topictree.service.store.database import Database
from topictree.service.versions.loading import load_version

RELEASED = Path(__file__).resolve().parent
EXAMPLES = RELEASED.parents[1] / "examples"
# Two of the six areas keep the file small. The probes come from all of them.
AREAS = ("billing", "delivery")
TEXTS = ("I was charged twice this month", "Is Saturn larger than Neptune?")
# The commands that an imported tree answers alike, but for when its documents were added.
MOVED = ("show", "documents", "report", "route")


class Words:
    """The model behind the recorded endpoint. Records depend on it, so it must never change."""

    def encode(self, texts):
        return np.array([sum(map(self._vector, re.findall(r"\w+|$", t.lower()))) for t in texts])

    def _vector(self, word):
        return np.frombuffer(shake_128(word.encode()).digest(64), np.int8) * (1.0 + len(word))


@contextmanager
def own_settings():
    """The database in the current folder, and an endpoint that serves `Words`."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("TOPICTREE_")}
    with api_server() as endpoint:
        endpoint.model = Words()
        with patch.dict(os.environ, kept | {"TOPICTREE_EMBEDDINGS_URL": endpoint.url}, clear=True):
            yield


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


def make_labelled_history():
    """Labels, dates and fields, a taxonomy, corrections, an erasure, and a table at two efforts."""
    rows = read_tickets("tickets.csv") + read_tickets("new-tickets.csv")
    for number, row in enumerate(rows):
        row |= {"on": f"2026-{1 + number % 6:02}-{1 + number % 28:02}", "via": "abc"[number % 3]}
        if number % 2 or row["area"] == "app":
            row |= {"area": "", "subject": ""}
    Path("labelled.json").write_text(json.dumps(rows))
    queue = {"name": "billing", "description": "Money", "examples": ["Where is my invoice?"]}
    Path("taxonomy.json").write_text(json.dumps([queue]))
    Path("answers.csv").write_text("id,queue\nT-1002,refund\nT-1004,Escalated\n")

    tree = "--tree", "labelled"
    columns = "--label-column area --label-column subject --date-column on --keep-column via"
    options = "--model api:words --taxonomy taxonomy.json --precision 0.9"
    topics = ask("build", "labelled.json", *columns.split(), *options.split(), *tree)[0]["topics"]
    ids = {topic["name"]: topic["id"] for topic in topics}
    ask("settings", "--gate-budget", 1, *tree)
    ask("correct", "answers.csv", "--label-column", "queue", *tree)
    ask("create", "Privacy", "--example", "Please delete all my personal data", *tree)
    ask("rename", ids["customs"], "Import duty", *tree)
    ask("merge", ids["battery"], ids["wifi setup"], *tree)
    ask("erase", "T-1003", "--yes", *tree)
    ask("build", "--effort", "low", *tree)
    ask("export", "--format", "tree", "--with-text", "--output", "labelled.tree", *tree)


def make_small_tree():
    """A table with its model's tokenizer, which routes once the model is gone. The default model's
    would take over ten megabytes.
    """
    from tests.routing.embedding.tiny_models import save_tiny_model

    model = save_tiny_model(Path("tiny").resolve())
    options = "--effort", "low", "--topics", 6, "--tree", "small"
    ask("build", "labelled.json", "--model", model, *options)
    shutil.rmtree(model)


def save_probes():
    """Vectors, so that the recorded routes do not rest on one processor's rounding of the model."""
    tickets = read_tickets("tickets.csv")
    familiar = [row for row in tickets if row["area"] in AREAS]
    probes = familiar[::8] + tickets[::80] + read_tickets("new-tickets.csv")[::10]
    with Database("sqlite:///topictree.db") as database:
        model = load_version(database, "default").fitted.pipeline.model
    vectors = load_encoder(model).encode([row["text"] for row in probes]).vectors
    np.save("probes.npy", vectors)
    Path("probes.csv").write_text("".join(f"{id}\n" for id in ["id", *range(len(probes))]))
    Path("probes.txt").write_text("".join(f"{row['text']}\n" for row in probes) + TEXTS[1])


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


def labelled_questions():
    numbers = [each["version"] for each in ask("versions", "--tree", "labelled")[0]["versions"]]
    route = ("route", "--file", "probes.txt")
    return [
        *((name,) for name in ("show", "versions", "edits")),
        ("documents", "--limit", 10),
        ("documents", "--search", "refund", "--where", "via=b", "--since", "2026-02-01"),
        ("report", "--by", "month"),
        ("report", "--by", "via"),
        route,
        *((*route, "--force", "--version", number) for number in numbers),
    ]


def answered(questions, *more):
    return [{"ask": (*each, *more), "answer": ask(*each, *more)} for each in questions]


def record(folder):
    if folder.exists():
        raise SystemExit(f"{folder} is on record already.")
    with TemporaryDirectory() as scratch, chdir(scratch), own_settings():
        leaves = make_history()
        make_labelled_history()
        make_small_tree()
        save_probes()
        with closing(sqlite3.connect("topictree.db")) as connection:
            connection.execute("VACUUM INTO 'whole.db'")
        labelled = labelled_questions()
        answers = {
            "commands": answered(questions(leaves))
            + answered(labelled, "--tree", "labelled")
            + answered([("route", "--file", "probes.txt")], "--tree", "small"),
            "texts": {text: ask("route", text)[0] for text in TEXTS},
        }
        ask("import", "labelled.tree", "--tree", "moved")
        moved = [each for each in labelled if each[0] in MOVED and "--version" not in each]
        answers["imported"] = answered(moved, "--tree", "moved")
        for line in (line for each in answers["imported"] for line in each["answer"]):
            line.pop("added_at", None)

        folder.mkdir()
        for name in ("probes.csv", "probes.npy", "probes.txt", "labelled.tree"):
            shutil.copy(name, folder)
        (folder / "topictree.db.xz").write_bytes(lzma.compress(Path("whole.db").read_bytes()))
    (folder / "answers.json.xz").write_bytes(lzma.compress(json.dumps(answers).encode()))


if __name__ == "__main__":
    project = tomllib.loads((RELEASED.parents[1] / "pyproject.toml").read_text())["project"]
    record(RELEASED / project["version"])
