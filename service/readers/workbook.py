"""Excel workbooks."""

import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import chain, islice, repeat

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from topictree.routing.errors import InvalidInput
from topictree.service.readers.errors import ReadError
from topictree.service.readers.grid import SAMPLE_ROWS, Cells, grid_table
from topictree.service.readers.header import Header, filled, find_header
from topictree.service.readers.limits import MAX_SHEET_CELLS, TOO_PACKED, unpacked_limit
from topictree.service.readers.options import ReadOptions
from topictree.service.readers.source import CHUNK, Source
from topictree.service.readers.table import Table
from topictree.service.readers.values import as_string

_BLOCK_ROWS = 4096
# A sheet with more rows than this is no cover or note.
_NOTE_ROWS = 30
# The column and the far row of each cell that has content.
_COLUMN = re.compile(rb' r="([A-Z]{1,3})\d+"[^>/]*>')
_FAR_ROW = re.compile(rb' r="[A-Z]{1,3}(\d{4,10})"[^>/]*>')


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
        if source.head(2) == b"PK":
            _check_size(source)
        source.file.seek(0)
        with CalamineWorkbook.from_filelike(source.file) as book:
            names = _candidates(book, source, options.sheet)
            sheets = [
                _look_at(book.get_sheet_by_name(name, load_merged_cells=False), options)
                for name in names
            ]
    except PasswordError:
        raise InvalidInput(f"{source.name} has a password. Save a copy without one.") from None
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise InvalidInput(f"{source.name} is damaged, or is not an Excel workbook.") from None

    best = max(sheets, key=lambda each: each.promise)
    rivals = [each.sheet.name for each in sheets if each.rivals(best)]
    if len(rivals) > 1 and any(best.promise):
        raise ReadError(
            f"{source.name} has tables on the sheets {', '.join(map(repr, rivals))}. Choose one.",
            "sheet",
        )
    form = f"sheet {best.sheet.name!r}" + (f" of {len(sheets)}" if len(sheets) > 1 else "")
    return grid_table(lambda: _cells(best.sheet), best.sample, best.header, form)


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
    sample = list(islice(_rows(sheet), SAMPLE_ROWS))
    return _Sheet(sheet, sample, find_header(sample, options))


def _rows(sheet: CalamineSheet) -> Iterator[list[str]]:
    """Every row from the sheet's first, and every column from A."""
    if sheet.start is None:
        return
    for row in sheet.iter_rows():
        yield [as_string(cell) or "" for cell in chain(repeat("", sheet.start[1]), row)]


def _cells(sheet: CalamineSheet) -> Iterator[Cells]:
    rows, start = _rows(sheet), 1
    while block := list(islice(rows, _BLOCK_ROWS)):
        yield Cells(range(start, start + len(block)), block)
        start += len(block)


def _check_size(source: Source) -> None:
    """Refuse what would not fit before the workbook is loaded, since loading cannot be stopped."""
    limit = unpacked_limit(source.file.seek(0, os.SEEK_END))
    with zipfile.ZipFile(source.file) as archive:
        if not any(name.startswith("xl/") for name in archive.namelist()):
            raise InvalidInput(
                f"{source.name} is a zip archive but not an Excel workbook. "
                "Unpack it, or save it as XLSX or CSV."
            )
        if sum(part.file_size for part in archive.infolist()) > limit:
            raise InvalidInput(f"{source.name} {TOO_PACKED}.")
        for part in archive.infolist():
            columns, rows = {b"A"}, 1000
            with archive.open(part) as content:
                while block := content.read(CHUNK):
                    columns.update(_COLUMN.findall(block))
                    rows = max(rows, *map(int, _FAR_ROW.findall(block)), 0)
            if rows * max(map(_column_number, columns)) > MAX_SHEET_CELLS:
                raise InvalidInput(
                    f"A sheet of {source.name} spans more than the limit of {MAX_SHEET_CELLS:,} "
                    "cells. Delete any stray cells far from the table, or save it as CSV."
                )


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0)
