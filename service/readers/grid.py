"""Rows of cells under a header: what CSV files and sheets have in common."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from topictree.service.readers.header import Header, count_subheaders, filled, has_totals, is_totals
from topictree.service.readers.table import Block, Table

# How many rows are looked at to find the header and the width.
SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Cells:
    """Rows as they were parsed, numbered as a spreadsheet shows them. `errors` is by number."""

    numbers: Sequence[int]
    rows: list[list[str]]
    errors: dict[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _GridBlock:
    names: Sequence[str]
    numbers: Sequence[int]
    rows: list[list[str]]
    errors: dict[int, str]

    def column(self, name: str) -> list[Any]:
        if name not in self.names:
            return [None] * len(self.rows)
        index = self.names.index(name)
        return [row[index] for row in self.rows]

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.names, row, strict=False)) for row in self.rows]


@dataclass(frozen=True)
class _Layout:
    """A row needs `least` fields. Any past the last of `names` must be blank."""

    names: list[str]
    least: int
    header_row: list[str] | None
    header_number: int

    def block(self, cells: Cells) -> _GridBlock:
        start = bisect_right(cells.numbers, self.header_number)
        numbers, rows, width = cells.numbers[start:], cells.rows[start:], len(self.names)
        regular = set(map(len, rows)) == {width} and self.header_row not in rows
        if not cells.errors and regular and (width == 1 or not has_totals(rows)):
            return _GridBlock(self.names, numbers, rows, {})

        kept_numbers: list[int] = []
        kept: list[list[str]] = []
        errors = {}
        for number, row in zip(numbers, rows, strict=True):
            if number in cells.errors:
                errors[len(kept)] = cells.errors[number]
            # Exports that were joined repeat the header.
            elif row == self.header_row or (width > 1 and is_totals(row)):
                row = []
            elif len(row) <= 1 < width and not filled(row):
                continue
            elif filled(row[width:]) or (len(row) < self.least and filled(row)):
                fields = "1 field" if len(row) == 1 else f"{len(row)} fields"
                errors[len(kept)] = f"has {fields} where the table has {width}"
            kept_numbers.append(number)
            kept.append(row[:width] + [""] * (width - len(row)))
        return _GridBlock(self.names, kept_numbers, kept, errors)


def grid_table(
    read: Callable[[], Iterator[Cells]],
    sample: Sequence[list[str]],
    header: Header | None,
    form: str,
) -> Table:
    """`sample` holds the first rows of `read()`, blank ones too."""
    start = header.position + 1 if header else 0
    top = sample[header.position] if header else []
    below = range(start + 1, start + 1 + count_subheaders(top, sample[start:]))
    body = [row for row in sample[start + len(below) :] if filled(row)]
    usual = Counter(map(len, body)).most_common(1)[0][0] if body else 0
    width = len(top) if header else usual
    # Trailing separators make columns that have neither a name nor a value.
    while width > 1 and not any(filled(row[width - 1 : width]) for row in (top, *body)):
        width -= 1
    # Some programs leave off a row's last fields when they are empty. Where those fields are
    # mostly filled, a short row is more likely to be one that was cut in two.
    least = width
    while least > 1 and 2 * sum(filled(row[least - 1 : least]) for row in body) <= len(body):
        least -= 1
    layout = _Layout(_column_names(top, width), least, top or None, start + len(below))

    def blocks() -> Iterator[Block]:
        return map(layout.block, read())

    above = [str(number) for number in range(1, start) if filled(sample[number - 1])]
    left_out = {"rows above the header": above, "further header rows": list(map(str, below))}
    return Table(
        layout.names,
        blocks,
        form if header else f"{form}, no header",
        left_out={kind: numbers for kind, numbers in left_out.items() if numbers},
    )


def _column_names(top: Sequence[str], width: int) -> list[str]:
    """A column with no name, or the name of another, is told apart by its number."""
    names = [cell.strip() for cell in top[:width]] + [""] * (width - len(top))
    uses = Counter(names)
    return [
        name if name and uses[name] == 1 else f"{name} ({number})" if name else str(number)
        for number, name in enumerate(names, 1)
    ]
