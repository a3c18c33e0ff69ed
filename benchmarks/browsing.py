"""A page of documents from a real server, in a small tree and a large one: time and memory.

python -m benchmarks.browsing [--postgresql URL] [--documents 300000]
"""

import argparse
import re
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from benchmarks.commands import print_table
from tests.service.servers import Server, serve
from topictree.service.builds.run import build_tree
from topictree.service.documents.staging import Batch
from topictree.service.store.database import Database
from topictree.service.trees.catalog import delete_tree

TREE, SUBJECTS, SMALL, RUNS = "browsing", 30, 3000, 15
DOCUMENTS = f"/v1/admin/trees/{TREE}/documents"
MEMORY = "The server's peak memory, MB"


def plant(database: Database, count: int) -> None:
    """Made-up subjects and words, with a year of dates, three channels and a customer each."""
    random, start = np.random.default_rng(0), datetime(2026, 1, 1, tzinfo=UTC)
    subjects = random.integers(SUBJECTS, size=count)
    letters = random.choice(list("eeettaaooiinnsshrdlcumwfgypbvkzx"), (30_000, 6))
    vocabulary = np.array(list(map("".join, letters)), object)
    words = vocabulary[random.zipf(1.2, (count, 12)) % len(vocabulary)].tolist()
    texts = [f"ticket {row} subject{subjects[row]} {' '.join(words[row])}" for row in range(count)]
    texts[0] += " zygote"
    texts[::1000] = [f"{text} quorum" for text in texts[::1000]]
    batch = Batch(
        [f"t{row}" for row in range(count)],
        texts,
        np.eye(32)[subjects] + random.normal(0, 0.08, (count, 32)),
        dates=[start + timedelta(days=days) for days in random.uniform(0, 365, count).tolist()],
        fields=[{"channel": f"c{row % 3}", "customer": str(row + 1000)} for row in range(count)],
    )
    build_tree(database, TREE, [batch], options={"levels": [5, SUBJECTS]})


def pages(server: Server) -> dict[str, dict[str, Any]]:
    top, *_, leaf = (
        topic["id"] for topic in server.admin.get(f"/v1/trees/{TREE}").json()["topics"]
    )
    middle = server.admin.get(DOCUMENTS, params={"until": "2026-06-30"}).json()["next_after"]
    return {
        "First page": {},
        "Halfway, by cursor": {"after": middle},
        "Top-level topic": {"topic": top},
        "Leaf topic": {"topic": leaf},
        "Out of scope": {"status": "out_of_scope"},
        "One month": {"since": "2026-03-01", "until": "2026-03-31"},
        "Leaf, until March": {"topic": leaf, "until": "2026-03-31"},
        "Field value in 1 of 3": {"where": "channel=c1"},
        "Field value in one document": {"where": "customer=2345"},
        "Word in every document": {"search": "ticket"},
        "Word in 1 of 30": {"search": "subject17"},
        "Word in 1 of 1,000: 3 found, against 100": {"search": "quorum"},
        "Word in one document": {"search": "zygote"},
        "Word in none": {"search": "settee"},
        "Topic, and word in every document": {"topic": top, "search": "ticket"},
        "Topic, and word in one document": {"topic": top, "search": "zygote"},
    }


def milliseconds(server: Server, query: dict[str, Any]) -> float:
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        server.admin.get(DOCUMENTS, params={**query, "limit": 100}).raise_for_status()
        times.append(time.perf_counter() - start)
    return 1000 * median(times)


def measure(url: str, count: int) -> dict[str, float]:
    with Database(url) as database:
        plant(database, count)
        with serve(url) as server:
            figures = {name: milliseconds(server, query) for name, query in pages(server).items()}
            status = Path(f"/proc/{server.process.pid}/status").read_text()
        delete_tree(database, TREE)
    return figures | {MEMORY: int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) / 1024}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgresql", help="the URL of an empty database")
    parser.add_argument("--documents", type=int, default=300_000)
    arguments = parser.parse_args()
    header, columns = ["Page of 100, median ms"], []
    with tempfile.TemporaryDirectory() as folder:
        urls = {"SQLite": f"sqlite:///{folder}/trees.db", "PostgreSQL": arguments.postgresql}
        for kind, url in urls.items():
            if url:
                small, large = measure(url, SMALL), measure(url, arguments.documents)
                columns += [small, large, {name: large[name] / small[name] for name in small}]
                header += [f"{SMALL:,}, {kind}", f"{arguments.documents:,}, {kind}", "Ratio"]
    print_table(header, ([row, *(f"{each[row]:.1f}" for each in columns)] for row in columns[0]))


if __name__ == "__main__":
    main()
