"""Finding the row that names the columns, in a CSV file or a sheet."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from statistics import median

from topictree.service.readers.column_names import (
    is_detail_name,
    is_id_name,
    is_text_name,
    plain_name,
)
from topictree.service.readers.options import ReadOptions
from topictree.service.readers.values import PROSE_WORDS, word_count

# How far down a header may lie, under a title and the details of an export.
_TOP_ROWS = 30
_NUMERIC = re.compile(r"[\W_]*\d[\d\W_TZ]*")
_MOST_SUBHEADERS = 2
_JSON_OBJECT = re.compile(r'\{\s*"')
_ANSWER_KIND = re.compile(r"(open.ended )?response|other \(please specify\)", re.IGNORECASE)
_TOTAL_WORDS = ("total", "sum", "gesamt", "合計", "合计", "итого")
_TOTAL = re.compile(
    rf"(?:grand |sub-?)?(?:{'|'.join(_TOTAL_WORDS)})(?:s|me|summe|ergebnis)?"
    r"(?: (?:rows|records|tickets|count))?:?(?: \(?[\d,.]+(?: \w+)?\)?)?",
    re.IGNORECASE,
)

Row = Sequence[str]


@dataclass(frozen=True)
class Header:
    """`position` counts from 0. `known` is how many of its names were recognised or asked for."""

    position: int
    known: int


def filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def find_header(rows: Sequence[Row], options: ReadOptions) -> Header | None:
    """Look at the first rows of a table. None means that they are all data."""
    sizes = [filled(row) for row in rows]
    if options.header is False or not any(sizes):
        return None
    usual = median(size for size in sizes if size)
    wanted = set(map(plain_name, options.expected_names))
    named = [
        Header(position, known)
        for position, row in enumerate(rows[:_TOP_ROWS])
        if (known := _known_names(row, wanted))
        and 2 * sizes[position] > usual
        and _only_preamble_above(position, rows, sizes, faint=known < 2)
    ]
    if named:
        return max(named, key=lambda header: (header.known, sizes[header.position]))
    first = next(position for position, size in enumerate(sizes) if 2 * size > usual)
    by_number = any(name.isdecimal() for name in options.text_columns)
    body = [row for row in rows[first + 1 :] if filled(row)]
    if options.header or (first < _TOP_ROWS and _unlike(rows[first], body, by_number)):
        return Header(first, 0)
    return None


def count_subheaders(top: Row, below: Sequence[Row]) -> int:
    """How many rows under a header describe the columns too, as a survey's questions do."""
    body = [row for row in below[_MOST_SUBHEADERS:] if filled(row)]
    columns = [[row[at] for row in body if at < len(row)] for at in range(len(top))]
    numeric = [
        at
        for at, cells in enumerate(columns)
        if len(cells) > 1 and all(_NUMERIC.fullmatch(cell[:100]) for cell in cells)
    ]

    def describes(row: Row) -> bool:
        cells = [cell for cell in row if cell.strip()]
        if len(cells) > 1 and all(map(_JSON_OBJECT.match, cells)):
            return not any(all(map(_JSON_OBJECT.match, each)) for each in body)
        over = [row[at].strip() for at in numeric if at < len(row)]
        if not over or any(map(_NUMERIC.fullmatch, over)):
            return False
        if not any(over):
            return any(map(_ANSWER_KIND.fullmatch, cells))
        echoes = any(plain_name(a) == plain_name(b) != "" for a, b in zip(row, top, strict=False))
        familiar = any(
            _pattern(cell) in map(_pattern, values)
            for cell, values in zip(row, columns, strict=False)
            if cell.strip()
        )
        return all(over) and (echoes or (len(set(over)) == len(over) > 1 and not familiar))

    return len(list(takewhile(describes, below[:_MOST_SUBHEADERS])))


def has_totals(rows: Sequence[Row]) -> bool:
    """As `any(map(is_totals, rows))`, but quick where the rows begin with ids."""
    firsts = "".join([row[0] or next(filter(None, row), "") for row in rows]).lower()
    return any(word in firsts for word in _TOTAL_WORDS) and any(map(is_totals, rows))


def is_totals(row: Row) -> bool:
    """Whether a row is the word "Total", or the like, and otherwise numbers."""
    first = next(filter(None, row), "")
    if len(first) > 40 or not _TOTAL.fullmatch(first.strip()):
        return False
    others = [cell for cell in row[row.index(first) + 1 :] if cell.strip()]
    return all(_NUMERIC.match(cell) and word_count(cell) < 2 for cell in others)


def _known_names(row: Row, wanted: set[str]) -> int:
    cells = [cell for cell in row if cell.strip() and len(cell) < 500]
    asked = sum(plain_name(cell) in wanted for cell in cells)
    common = sum(is_text_name(cell) or is_id_name(cell) for cell in cells)
    # A row of data may hold the word "message" too, but beside numbers or sentences.
    if not asked and common < 2 and not all(map(_is_name, filter(str.strip, row))):
        return int(any(plain_name(cell) in ("id", "text") for cell in cells))
    return 2 * asked + common


def _is_name(cell: str) -> bool:
    return 0 < word_count(cell) <= 3 and len(cell) <= 60 and not _NUMERIC.fullmatch(cell)


def _only_preamble_above(
    position: int, rows: Sequence[Row], sizes: Sequence[int], *, faint: bool
) -> bool:
    """Titles are narrower than the table or set apart from it; one row may group the columns.

    A `faint` header, known by one name, is data if several full rows of prose come before it.
    """
    full = [
        above
        for above in range(position)
        if sizes[above] >= sizes[position] and not rows[above][0].startswith(("#", "sep="))
    ]
    if position and not sizes[position - 1]:
        prose = sum(max(map(word_count, rows[above])) > PROSE_WORDS for above in full)
        return not faint or prose < 2 or "text" in map(plain_name, rows[position])
    grouping = position - 1
    return not full or (
        full == [grouping] and sizes[position] > 1 and all(map(_is_name, rows[grouping]))
    )


def _unlike(top: Row, body: Sequence[Row], by_number: bool) -> bool:
    """Whether the top row differs from the rest as names do from values."""
    over_details = over_prose = False
    for column, cell in enumerate(top):
        below = [row[column] for row in body if column < len(row) and row[column].strip()]
        if not below or not cell.strip():
            continue
        if _NUMERIC.fullmatch(cell) or _pattern(cell) in map(_pattern, below):
            return False
        over_details |= is_detail_name(cell) or all(_NUMERIC.fullmatch(v[:100]) for v in below)
        over_prose |= median(map(word_count, below)) > 2 * word_count(cell) + 1
    all_names = all(map(_is_name, filter(str.strip, top)))
    return over_details or (over_prose and all_names and not by_number)


def _pattern(cell: str) -> str:
    """Equal for T-1 and T-20."""
    return re.sub(r"\d+", "0", cell[:500])
