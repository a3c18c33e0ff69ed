"""CSV that is safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import TextIO

# What makes a spreadsheet work a cell out, unless the cell is only a negative number.
_FORMULA = re.compile(r"(?!-[0-9]+(\.[0-9]+)?\Z)(\s*[=+\-@＝＋－＠]|[\t\r])")


def write_csv(stream: TextIO, rows: Iterable[Sequence[object]]) -> None:
    """Write rows to a stream opened with `newline=""`.

    Text that would run as a formula gets a leading apostrophe. All text is quoted, so that a
    spreadsheet that splits on semicolons finds no formula in the middle of a cell either.
    """
    writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([_inert(cell) for cell in row] for row in rows)


def _inert(cell: object) -> object:
    return "'" + cell if isinstance(cell, str) and _FORMULA.match(cell) else cell
