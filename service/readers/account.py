"""What became of every row of an input."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

# Enough to find the rows by, however many there are.
_LISTED = 100


@dataclass
class Tally:
    """How many rows, and the numbers of the first ones."""

    count: int = 0
    rows: list[int] = field(default_factory=list)

    def add(self, number: int) -> None:
        self.count += 1
        if len(self.rows) < _LISTED:
            self.rows.append(number)


@dataclass
class Account:
    """`read` is the sum of `documents` and the three tallies.

    `reasons` says why the first skipped rows were. `left_out` names, by kind, what was never a row:
    a title above the header, or a folder's hidden files.
    """

    read: int = 0
    empty: Tally = field(default_factory=Tally)
    repeated: Tally = field(default_factory=Tally)
    skipped: Tally = field(default_factory=Tally)
    reasons: list[str] = field(default_factory=list)
    left_out: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @property
    def documents(self) -> int:
        return self.read - self.empty.count - self.repeated.count - self.skipped.count

    def skip(self, number: int, reason: str) -> None:
        self.skipped.add(number)
        if len(self.reasons) < _LISTED:
            self.reasons.append(reason)

    def to_json(self) -> dict[str, Any]:
        return {
            "read": self.read,
            "documents": self.documents,
            "empty": self.empty.count,
            "repeated": self.repeated.count,
            "skipped": self.skipped.count,
            "empty_rows": self.empty.rows,
            "repeated_rows": self.repeated.rows,
            "skipped_rows": sorted(self.skipped.rows),
            "left_out": {kind: len(names) for kind, names in self.left_out.items()},
        }
