"""A batch of rows, held as columns so that large inputs cost no object for each row."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np

from topictree.routing.tree.labels import Label


@dataclass(frozen=True)
class Rows:
    """`numbers` places each row in its file. An empty row has "" for its text.

    `vectors` is (n, width) float32. Each of `labels` runs from coarse to fine, and is () for a row
    with none. `dates` are in UTC, `fields` holds the kept columns that are not blank, and `cells`
    all of a row's own columns. Each of these is None unless it was asked for. `errors` says, by
    position in the batch, why a row is broken.
    """

    numbers: Sequence[int]
    ids: list[str]
    texts: list[str]
    vectors: np.ndarray | None = None
    labels: list[Label] | None = None
    errors: Mapping[int, str] = field(default_factory=dict)
    cells: list[dict[str, Any]] | None = None
    dates: list[datetime | None] | None = None
    fields: list[dict[str, str]] | None = None

    def __len__(self) -> int:
        return len(self.ids)

    def parts(self, size: int) -> Iterator["Rows"]:
        if 0 < len(self) <= size:
            yield self
        else:
            for start in range(0, len(self), size):
                yield self.take(range(start, min(start + size, len(self))))

    def take(self, positions: Sequence[int]) -> "Rows":
        def pick(values: Sequence[Any]) -> list[Any]:
            if isinstance(positions, range):
                return list(values[positions.start : positions.stop : positions.step])
            return [values[position] for position in positions]

        return Rows(
            pick(self.numbers),
            pick(self.ids),
            pick(self.texts),
            None if self.vectors is None else self.vectors[list(positions)],
            None if self.labels is None else pick(self.labels),
            {new: self.errors[old] for new, old in enumerate(positions) if old in self.errors}
            if self.errors
            else {},
            None if self.cells is None else pick(self.cells),
            None if self.dates is None else pick(self.dates),
            None if self.fields is None else pick(self.fields),
        )
