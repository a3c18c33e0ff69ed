"""A page of documents in a small tree and a large one: time, and peak memory allocated.

python -m benchmarks.browsing [--database-url URL] [--documents 300000]
"""

import argparse
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from statistics import median
from uuid import uuid4

import numpy as np

from benchmarks.commands import print_header, print_row
from topictree.service.builds.run import build_tree
from topictree.service.documents.browse import cursor_of, list_documents
from topictree.service.documents.search import Filter
from topictree.service.documents.staging import Batch
from topictree.service.store.database import Database
from topictree.service.trees.catalog import delete_tree, show_tree

SUBJECTS = 30


def plant(database: Database, tree: str, count: int) -> None:
    """Made-up subjects, with a year of dates, three channels and one word that is rare."""
    random, start = np.random.default_rng(0), datetime(2026, 1, 1, tzinfo=UTC)
    subjects = random.integers(SUBJECTS, size=count)
    texts = [f"ticket {row} on subject{subjects[row]} " + "and so on " * 8 for row in range(count)]
    texts[0] += "zygote"
    batch = Batch(
        [f"t{row}" for row in range(count)],
        texts,
        np.eye(32)[subjects] + random.normal(0, 0.08, (count, 32)),
        dates=[start + timedelta(days=days) for days in random.uniform(0, 365, count).tolist()],
        fields=[{"channel": f"c{row % 3}"} for row in range(count)],
    )
    build_tree(database, tree, [batch], options={"levels": [5, SUBJECTS]})


def pages(database: Database, tree: str) -> dict[str, Callable[[], object]]:
    topics, page = show_tree(database, tree).topics, partial(list_documents, database, tree)
    middle = cursor_of(tree, page(Filter(until="2026-06-30"), limit=1)[0])
    return {
        "First page": page,
        "Halfway, by cursor": partial(page, after=middle),
        "Top-level topic": partial(page, Filter(topic=topics[0].id)),
        "Leaf topic": partial(page, Filter(topic=topics[-1].id)),
        "Out of scope": partial(page, Filter(status="out_of_scope")),
        "One month": partial(page, Filter(since="2026-03-01", until="2026-03-31")),
        "Leaf, until March": partial(page, Filter(topic=topics[-1].id, until="2026-03-31")),
        "Field": partial(page, Filter(where=["channel=c1"])),
        "Word in 1 of 30": partial(page, Filter(search="subject17")),
        "Word in one document": partial(page, Filter(search="zygote")),
    }


def measure(page: Callable[[], object]) -> tuple[float, float]:
    """Milliseconds and megabytes."""
    times: list[float] = []
    while len(times) < 15 and sum(times) < 2:
        start = time.perf_counter()
        page()
        times.append(time.perf_counter() - start)
    tracemalloc.start()
    page()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return 1000 * median(times), peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database-url")
    parser.add_argument("--documents", type=int, default=300_000)
    arguments = parser.parse_args()
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for count in (3000, arguments.documents):
            with Database(arguments.database_url or f"sqlite:///{folder}/{count}.db") as database:
                plant(database, tree := uuid4().hex, count)
                results.append({name: measure(p) for name, p in pages(database, tree).items()})
                delete_tree(database, tree)
    print_header("Page of 100", "ms, small", "ms, large", "Ratio", "MB, small", "MB, large")
    for name, (small, small_peak) in results[0].items():
        large, large_peak = results[1][name]
        figures = small, large, large / small, small_peak, large_peak
        print_row(name, *(f"{figure:.1f}" for figure in figures))


if __name__ == "__main__":
    main()
