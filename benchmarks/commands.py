"""Run the `topictree` command as a user would, and measure the whole process."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from topictree.service.cli.options import HELD

# Linux starts a child's peak memory at its parent's, so a small process stands between them.
_MEASURE = """
import os, sys
command = [sys.executable, "-m", "topictree", *sys.argv[2:]]
_, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
open(sys.argv[1], "w").write(str(usage.ru_maxrss))
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    output: str


class Stages:
    """A progress callback that adds up the seconds of each stage, once the next has begun."""

    def __init__(self) -> None:
        self.seconds: Counter[str] = Counter()
        self._running, self._since = "reading", time.perf_counter()

    def __call__(self, stage: str, done: int = 0, total: int = 0) -> None:
        now = time.perf_counter()
        self.seconds[self._running] += now - self._since
        self._running, self._since = stage, now


def topictree(database: str, *arguments: object) -> Run:
    with tempfile.NamedTemporaryFile("r") as peak:
        start = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-S", "-c", _MEASURE, peak.name, *map(str, arguments)],
            env={**os.environ, "TOPICTREE_DATABASE_URL": database},
            capture_output=True,
            text=True,
        )
        seconds = time.perf_counter() - start
        if done.returncode not in (0, HELD):
            raise SystemExit(f"topictree {arguments[0]} failed: {done.stdout}{done.stderr}")
        return Run(seconds, int(peak.read()) / 1024, done.stdout)


def save_corpus(
    stem: Path,
    ids: Iterable[object],
    texts: Iterable[str],
    vectors: np.ndarray,
    labels: Iterable[str] = (),
) -> list[object]:
    """Write a corpus and its vectors. Returns the arguments that name them.

    The first rows get the `labels`, in the column `label`.
    """
    labels = iter(labels)
    with stem.with_suffix(".jsonl").open("w", encoding="utf-8") as file:
        for id_, text in zip(ids, texts, strict=True):
            label = {"label": name} if (name := next(labels, None)) else {}
            print(json.dumps({"id": str(id_), "text": text} | label), file=file)
    np.save(stem.with_suffix(".npy"), vectors)
    return [stem.with_suffix(".jsonl"), "--vectors", stem.with_suffix(".npy")]


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print_header(*header)
    for row in rows:
        print_row(*row)


def print_header(*columns: str) -> None:
    print()
    print_row(*columns)
    print("|---|" + "--:|" * (len(columns) - 1))


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
