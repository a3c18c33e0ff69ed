"""Excel workbooks."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import chain, islice, repeat

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from topictree.routing.errors import InvalidInput
from topictree.service.readers.archive import DAMAGE, open_zip
from topictree.service.readers.errors import ReadError
from topictree.service.readers.grid import SAMPLE_ROWS, Cells, grid_table
from topictree.service.readers.header import Header, filled, find_header
from topictree.service.readers.limits import MAX_SHEET_CELLS
from topictree.service.readers.options import ReadOptions
from topictree.service.readers.source import CHUNK, Source
from topictree.service.readers.table import Table
from topictree.service.readers.values import LostValue, as_string

_BLOCK_ROWS = 4096
# A sheet with more rows than this is no cover or note.
_NOTE_ROWS = 30
# The column and the far row of each cell that has content.
_COLUMN = re.compile(rb' r="([A-Z]{1,3})\d+"[^>/]*>')
_FAR_ROW = re.compile(rb' r="[A-Z]{1,3}(\d{4,10})"[^>/]*>')
_LONG_NUMBER = re.compile(rb"v>-?\d{16,}<")
_NO_RESULT = re.compile(rb"f>(?:<v ?/>|<v></v>|</c>)")
# From here on a float lacks some whole numbers, and Excel has long since rounded them.
_EXACT_BELOW = 10**15
_UNCALCULATED = LostValue.of("", "a formula that was never calculated")

# By row and column, from 1.
Written = dict[tuple[int, int], str]


@dataclass(frozen=True)
class _Sheet:
    sheet: CalamineSheet
    sample: list[list[str]]
    header: Header | None

    @property
    def promise(self) -> tuple[bool, bool, bool]:
        """Notes and covers lose to a sheet with a header that is recognised."""
        return (
            sum(filled(row) > 0 for row in self.sample) > 1,
            self.header is not None and self.header.known > 0,
            self.header is not None and filled(self.sample[self.header.position]) > 1,
        )

    def rivals(self, best: "_Sheet") -> bool:
        """A legend may have the better names, but not the more rows."""
        is_table = self.promise[2] or self.sheet.height > _NOTE_ROWS
        return self.promise == best.promise or (is_table and self.sheet.height > best.sheet.height)


def workbook_table(source: Source, options: ReadOptions) -> Table:
    try:
        doubtful = source.head(2) == b"PK" and _scan(source)
        source.file.seek(0)
        with CalamineWorkbook.from_filelike(source.file) as book:
            names = _candidates(book, source, options.sheet)
            sheets = [
                _look_at(book.get_sheet_by_name(name, load_merged_cells=False), options)
                for name in names
            ]
    except PasswordError:
        raise InvalidInput(f"{source.name} has a password. Save a copy without one.") from None
    except (CalamineError, *DAMAGE):
        raise InvalidInput(f"{source.name} is damaged, or is not an Excel workbook.") from None

    best = max(sheets, key=lambda each: each.promise)
    rivals = [each.sheet.name for each in sheets if each.rivals(best)]
    if len(rivals) > 1 and any(best.promise):
        raise ReadError(
            f"{source.name} has tables on the sheets {', '.join(map(repr, rivals))}. Choose one.",
            "sheet",
        )
    form = f"sheet {best.sheet.name!r}" + (f" of {len(sheets)}" if len(sheets) > 1 else "")
    written = _as_written(source, best.sheet.name) if doubtful else {}
    return grid_table(lambda: _cells(best.sheet, written), best.sample, best.header, form)


def _candidates(book: CalamineWorkbook, source: Source, asked: str | None) -> list[str]:
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if asked is None:
        names = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
    else:
        names = [each.name for each in sheets if each.name.strip().lower() == asked.strip().lower()]
    if not names:
        raise InvalidInput(
            f"{source.name} has no {f'sheet {asked!r}' if asked else 'visible sheet'}. "
            f"Its sheets are {', '.join(repr(each.name) for each in sheets)}."
        )
    return names


def _look_at(sheet: CalamineSheet, options: ReadOptions) -> _Sheet:
    sample = list(islice(_rows(sheet, {}), SAMPLE_ROWS))
    return _Sheet(sheet, sample, find_header(sample, options))


def _rows(sheet: CalamineSheet, written: Written) -> Iterator[list[str]]:
    """Every row from the sheet's first, and every column from A."""
    if sheet.start is None:
        return
    for number, row in enumerate(sheet.iter_rows(preserve_errors=True, empty_as_none=True), 1):
        cells = chain(repeat(None, sheet.start[1]), row)
        yield [
            cell if type(cell) is str else _shown(cell, written.get((number, column)))
            for column, cell in enumerate(cells, 1)
        ]


def _shown(cell: object, written: str | None) -> str:
    if cell is None:
        return "" if written is None else written
    if isinstance(cell, CellError):
        return LostValue.of(cell.value, f"the spreadsheet error {cell.value}")
    shown = as_string(cell) or ""
    if isinstance(cell, int | float) and abs(cell) >= _EXACT_BELOW:
        return written or LostValue.of(shown, "a number too long for a workbook to keep its digits")
    return shown


def _cells(sheet: CalamineSheet, written: Written) -> Iterator[Cells]:
    rows, start = _rows(sheet, written), 1
    while block := list(islice(rows, _BLOCK_ROWS)):
        yield Cells(range(start, start + len(block)), block)
        start += len(block)


def _scan(source: Source) -> bool:
    """Refuse a sheet that would not fit, since loading one cannot be stopped.

    Returns whether some cell has a long number or a formula with no result.
    """
    doubtful = False
    with open_zip(source.file) as archive:
        for part in archive.infolist():
            columns, rows, edge = {b"A"}, 1000, b""
            with archive.open(part) as content:
                while block := content.read(CHUNK):
                    block, edge = edge + block, block[-100:]
                    columns.update(_COLUMN.findall(block))
                    rows = max(rows, *map(int, _FAR_ROW.findall(block)), 0)
                    doubtful = doubtful or bool(
                        _LONG_NUMBER.search(block) or _NO_RESULT.search(block)
                    )
            if rows * max(map(_column_number, columns)) > MAX_SHEET_CELLS:
                raise InvalidInput(
                    f"A sheet of {source.name} spans more than the limit of {MAX_SHEET_CELLS:,} "
                    "cells. Delete any stray cells far from the table, or save it as CSV."
                )
    return doubtful


def _as_written(source: Source, sheet: str) -> Written:
    """What calamine does not give: the digits of long whole numbers, and where formulas are."""
    import openpyxl

    written: Written = {}
    with warnings.catch_warnings(action="ignore"):  # They are about styles and extensions.
        cells = openpyxl.load_workbook(source.file, read_only=True)[sheet]
        cells.reset_dimensions()
        for cell in chain.from_iterable(cells.iter_rows()):
            if cell.data_type == "f":
                written[cell.row, cell.column] = _UNCALCULATED
            elif type(cell.value) is int and abs(cell.value) >= _EXACT_BELOW:
                written[cell.row, cell.column] = str(cell.value)
    return written


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0)
