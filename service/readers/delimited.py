"""CSV, TSV and their relatives."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from topictree.service.readers.grid import SAMPLE_ROWS, Cells, grid_table
from topictree.service.readers.header import Header, filled, find_header
from topictree.service.readers.limits import MAX_ROW_CHARACTERS, TOO_LONG
from topictree.service.readers.options import ReadOptions
from topictree.service.readers.source import Text
from topictree.service.readers.table import Table

# A separator that no text holds, for files of one column.
_UNDIVIDED = "\x1f"
_SEPARATORS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars"}
# The share of the first rows that must have one width before a separator is believed.
_REGULAR = 0.6
# Fewer lines than this may have as many separators each by chance.
_TELLING_ROWS = 5
# How far the end of a broken row is sought.
_BROKEN_LINES = 100

csv.field_size_limit(MAX_ROW_CHARACTERS)


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str
    escape: str | None = None

    def parse(self, runs: Iterable[list[str] | None]) -> Iterator[Cells]:
        """Parse runs of lines, and go on after a broken row."""
        waiting: list[str] = []
        number = line = 1
        for run in chain(runs, [_END]):
            waiting += [each + "\n" for each in run or ()]
            final = run is None or run is _END
            done = 0
            while done < len(waiting):
                rows, used, ran_out = self._whole_rows(islice(waiting, done, None))
                done += used
                yield Cells(range(number, number + len(rows)), rows)
                number += len(rows)
                if done == len(waiting):
                    break
                if ran_out and not final and sum(map(len, waiting[done:])) <= MAX_ROW_CHARACTERS:
                    break
                problem = _UNCLOSED if ran_out else _STRAY
                first, span = line + done, self._broken_span(waiting[done : done + _BROKEN_LINES])
                place = f" (line {first})" if first != number else ""
                if span > 1:
                    place = f" (lines {first} to {first + span - 1})"
                yield Cells([number], [[]], {number: problem + place})
                number, done = number + 1, done + span
            line, waiting = line + done, waiting[done:]
            if run is None:
                yield Cells([number], [[]], {number: TOO_LONG})
                number, line = number + 1, line + 1

    def _broken_span(self, lines: list[str]) -> int:
        """How many lines a broken row takes: one, unless its field is plainly closed further on."""
        edge, quote = re.escape(self.delimiter), re.escape(self.quote)
        opening = rf"(?:^|{edge}) *{quote}"
        rest = re.split(opening, lines[0])[-1] + "".join(lines[1:])
        mark = re.search(rf"({opening})|{quote}(?:{edge}|$)", rest, re.M)
        return 1 + rest.count("\n", 0, mark.start()) if mark and mark[1] is None else 1

    def _whole_rows(self, lines: Iterable[str]) -> tuple[list[list[str]], int, bool]:
        """The rows before the first fault, the lines they took, and whether a quote stayed open."""
        if self.escape:
            # Before anything else a backslash is itself, as in C:\new, and csv would drop it.
            lone = re.compile(rf"(\\[\\\n{re.escape(self.quote + self.delimiter)}])|(\\)")
            lines = (lone.sub(r"\1\2\2", line) for line in lines)
        reader = csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape,
            skipinitialspace=self.delimiter != " ",
            strict=True,
        )
        rows, used = [], 0
        try:
            for row in reader:
                rows.append(row)
                used = reader.line_num
        except csv.Error as error:
            return rows, used, "expected after" not in str(error)
        return rows, used, False


_END: list[str] = []
_UNCLOSED = f"has a quote that is not closed, or {TOO_LONG}"
_STRAY = "has a stray or unclosed quote"


@dataclass(frozen=True)
class Trial:
    """What a dialect makes of the first rows."""

    dialect: Dialect
    rows: list[list[str]]
    header: Header | None
    width: int
    regularity: float
    still_quoted: int

    @classmethod
    def of(cls, dialect: Dialect, lines: list[str], options: ReadOptions) -> "Trial":
        rows: list[list[str]] = []
        broken = 0
        for cells in dialect.parse([lines[: 2 * SAMPLE_ROWS], lines[2 * SAMPLE_ROWS :]]):
            rows += cells.rows[: SAMPLE_ROWS - len(rows)]
            if len(rows) >= SAMPLE_ROWS:
                break
            broken += len(cells.errors)
        header = find_header(rows, options)
        body = [row for row in rows[header.position if header else 0 :] if filled(row)]
        widths = Counter(map(len, body))
        width = len(body[0]) if header else max(widths, key=widths.__getitem__, default=1)
        return cls(
            dialect,
            rows,
            header,
            width,
            widths[width] / max(len(body) + broken, 1),
            sum(len(cell) > 1 and cell[0] == cell[-1] == "'" for row in body for cell in row),
        )

    @property
    def known(self) -> int:
        return self.header.known if self.header else 0

    @property
    def skips_rows(self) -> bool:
        return self.header is not None and any(map(filled, self.rows[: self.header.position]))

    def is_plainly_a_table(self, options: ReadOptions) -> bool:
        """Sentences hold commas too, so a file with no telling name must show that it is one."""
        if options.delimiter or options.header:
            return True
        if self.width == 1:
            return self.known > 0 and not self.skips_rows
        regular = self.width > 2 and self.regularity == 1 and len(self.rows) >= _TELLING_ROWS
        return (
            self.known > 0
            or bool(options.text_columns)
            or self.dialect.delimiter == "\t"
            or (regular and (self.header is not None or self.dialect.delimiter != ","))
        )

    @property
    def evidence(self) -> tuple[bool, int, bool, float, bool, int]:
        """Recognised names count most, then whether the rows have one width."""
        several = self.width > 1
        regular = several and self.regularity >= _REGULAR
        return (
            several and self.known > 0,
            self.known,
            regular or (self.dialect.delimiter == _UNDIVIDED and self.known > 0),
            self.regularity if several else self.dialect.delimiter == _UNDIVIDED,
            self.dialect.delimiter == "\t",
            self.width,
        )


def sniff(text: Text, options: ReadOptions) -> Trial:
    """Try each likely dialect on the first rows, and keep the one that makes the best table."""
    lines = next(filter(None, text.lines()), [])
    declared = re.fullmatch(r'"?sep=(.)"?', lines[0]) if lines else None
    given = (
        options.delimiter or (declared and declared[1]) or {"tsv": "\t"}.get(options.format or "")
    )
    delimiters = [given] if given else [_UNDIVIDED, *_SEPARATORS]
    trials = [_best_quoting(delimiter, lines, options) for delimiter in delimiters]
    return max(trials, key=lambda trial: trial.evidence)


def _best_quoting(delimiter: str, lines: list[str], options: ReadOptions) -> Trial:
    if options.quote is not None:
        return Trial.of(Dialect(delimiter, options.quote), lines, options)
    usual = Trial.of(Dialect(delimiter, '"'), lines, options)
    if usual.width == 1 and delimiter != _UNDIVIDED:
        return usual
    # Another way of quoting is tried only if it is seen in use. Otherwise it would turn a quote
    # that was left open into a character, and hide the broken row.
    sample, edge = "\n".join(lines), re.escape(delimiter)
    others = []
    if re.search(f"(^|{edge})'", sample, re.M) and re.search(f"'({edge}|$)", sample, re.M):
        others.append(Dialect(delimiter, "'"))
    if '\\"' in sample:
        others.append(Dialect(delimiter, '"', "\\"))
    if delimiter == "\t":  # Plain TSV has no quoting, so a quote in it is only a character.
        others.append(Dialect(delimiter, ""))
    for dialect in others:
        trial = Trial.of(dialect, lines, options)
        if trial.regularity == 1 and (
            usual.regularity < 1
            or (dialect.quote == "'" and 2 * usual.still_quoted > len(usual.rows))
            or (dialect.quote == "" and len(trial.rows) > len(usual.rows) and '""' not in sample)
        ):
            return trial
        if dialect.quote == "'" and trial.regularity > max(usual.regularity + 0.1, 0.9):
            return trial
    return usual


def delimited_table(text: Text, trial: Trial) -> Table:
    dialect = trial.dialect
    separator = _SEPARATORS.get(dialect.delimiter, repr(dialect.delimiter))
    form = "CSV of one column" if dialect.delimiter == _UNDIVIDED else f"CSV with {separator}"
    if dialect.quote != '"':
        form += f", quoted by {dialect.quote}" if dialect.quote else ", unquoted"
    return grid_table(
        lambda: dialect.parse(text.lines()), trial.rows, trial.header, f"{form}, {text.encoding}"
    )
