"""The seconds that each call took, and the documents that the calls are given."""

import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np

from benchmarks import corpora

TREE = "timings"
# Calls that take a batch get the same number at every size, so their rows should stay level.
BATCH = 100
# One document in this many gets a label.
LABELLED = 5

Result = TypeVar("Result")


@dataclass(frozen=True)
class Sample:
    """The corpus of `size` documents, then the 1% that is added later, then a batch of others."""

    ids: list[str]
    texts: list[str]
    labels: list[str]
    vectors: np.ndarray
    size: int

    @classmethod
    def of_sizes(cls, folder: Path, sizes: list[int]) -> Iterator["Sample"]:
        """The labels are the ten archives, such as `math`."""
        corpus = corpora.load(folder, corpora.TITLES)
        vectors = corpora.embedded(folder, corpora.TITLES)
        columns = corpus.ids, corpus.texts, [path[0] for path in corpus.paths]
        order = np.random.default_rng(0).permutation(len(vectors))
        for size in sizes:
            rows = order[: size + size // 100 + BATCH]
            yield cls(*([column[row] for row in rows] for column in columns), vectors[rows], size)

    def unlabelled(self, batch: int) -> slice:
        """A batch of the corpus's last rows, counted from the end."""
        return slice(self.size - (batch + 1) * BATCH, self.size - batch * BATCH)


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
        print(f"{self.column}: {row}: {self.seconds[row][self.column]:.3f} s", file=sys.stderr)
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
