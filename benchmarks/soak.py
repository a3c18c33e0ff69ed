"""64 clients with mixed lengths while rebuilds run and publish; then overload, and recovery.

It exits with 1 on any reply but 200 under the load, on growing memory, if no rebuild was
published, or if overload is not met with 429s and followed by 200s.
"""

import argparse
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path
from threading import Event

import psutil

from benchmarks import corpora
from benchmarks.commands import print_header, print_row
from benchmarks.load import Tally, apply_load, post
from tests.service.servers import Server, eventually, serve

CLIENTS = 64
# More than the 512 requests that may wait, and fewer than the usual limit on open files.
OVERLOAD_CLIENTS = 900
ROWS = 10
# From the third row to the last, once buffers and caches have reached their size.
ALLOWED_GROWTH = 1.1
ROUTE = "/v1/trees/default/route"
ADMIN = "/v1/admin/trees/default"
ADDED_EACH_REBUILD = 50


def mixed_requests(folder: Path, short: list[str]) -> list[bytes]:
    """Mostly short texts, with paragraphs, whole articles and batches among them."""
    articles = corpora.load(folder, "bbc_news").texts
    pick = random.Random(0)
    requests = [post(ROUTE, {"text": text}) for text in pick.sample(short, 3500)]
    requests += [post(ROUTE, {"text": text[:500]}) for text in pick.sample(articles, 1000)]
    requests += [post(ROUTE, {"text": text}) for text in pick.sample(articles, 450)]
    requests += [
        post(f"{ROUTE}/batch", {"documents": [{"text": text} for text in pick.sample(short, 20)]})
        for _ in range(50)
    ]
    pick.shuffle(requests)
    return requests


def rebuild(server: Server, texts: Iterator[str], count: int, stop: Event) -> None:
    """Add documents and rebuild. A held version is approved, so that each rebuild publishes."""
    documents = [{"text": next(texts)} for _ in range(count)]
    server.admin.post(f"{ADMIN}/documents", json={"documents": documents}).raise_for_status()
    watch = server.admin.post(f"{ADMIN}/rebuild").raise_for_status().headers["Location"]
    while (job := server.admin.get(watch).raise_for_status().json())["state"] != "succeeded":
        if job["state"] == "failed":
            raise RuntimeError(job["error"])
        if stop.wait(0.5):
            return
    if job["outcome"] == "held":
        server.admin.post(f"{ADMIN}/versions/{job['version']}/activate").raise_for_status()


def keep_rebuilding(server: Server, texts: Iterator[str], stop: Event) -> None:
    while not stop.is_set():
        rebuild(server, texts, ADDED_EACH_REBUILD, stop)


def report(server: Server, phase: str, tally: Tally) -> tuple[float, int]:
    """Print a row, and give the server's resident megabytes and the version that routes."""
    megabytes = psutil.Process(server.process.pid).memory_info().rss / 1e6
    version = eventually(lambda: server.client.post(ROUTE, json={"text": "hi"}).json()["version"])
    statuses = ", ".join(f"{status}: {count:,}" for status, count in sorted(tally.statuses.items()))
    speeds = tally.rate, tally.milliseconds(50), tally.milliseconds(99)
    print_row(phase, *(f"{speed:.0f}" for speed in speeds), statuses, version, f"{megabytes:.0f}")
    return megabytes, version


def soak(server: Server, folder: Path, minutes: float) -> dict[str, bool]:
    short = corpora.load(folder, "banking77").texts
    texts = cycle(random.Random(1).sample(short, len(short)))
    requests, port, stop = cycle(mixed_requests(folder, short)), server.address[1], Event()
    rebuild(server, texts, 1000, stop)

    print_header("Phase", "Requests/s", "Median ms", "p99 ms", "Statuses", "Version", "Server MB")
    tallies, rows, started = [], [], time.monotonic()
    with ThreadPoolExecutor(1) as pool:
        rebuilding = pool.submit(keep_rebuilding, server, texts, stop)
        try:
            for _ in range(ROWS):
                tallies.append(apply_load(port, requests, CLIENTS, 60 * minutes / ROWS))
                elapsed = (time.monotonic() - started) / 60
                rows.append(report(server, f"{CLIENTS} clients, to {elapsed:.1f} min", tallies[-1]))
        finally:
            stop.set()
        rebuilding.result()

    seconds = min(15, 60 * minutes / ROWS)
    overload = apply_load(port, requests, OVERLOAD_CLIENTS, seconds)
    report(server, f"{OVERLOAD_CLIENTS} clients", overload)
    recovery = apply_load(port, requests, CLIENTS, seconds)
    report(server, f"{CLIENTS} clients again", recovery)
    return {
        "Every reply under load was 200": all(set(each.statuses) == {200} for each in tallies),
        "A rebuild was published under load": rows[-1][1] > 1,
        "Memory stayed flat": rows[-1][0] <= ALLOWED_GROWTH * rows[2][0],
        "Overload got 429s and nothing worse": set(overload.statuses) == {200, 429},
        "The server recovered": set(recovery.statuses) == {200},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    corpora.add_arguments(parser)
    parser.add_argument("--minutes", type=float, default=10)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, serve(f"sqlite:///{scratch}/soak.db") as server:
        checks = soak(server, arguments.corpora, arguments.minutes)
    print()
    for claim, holds in checks.items():
        print(f"- {claim}: {'yes' if holds else 'NO'}")
    sys.exit(not all(checks.values()))


if __name__ == "__main__":
    main()
