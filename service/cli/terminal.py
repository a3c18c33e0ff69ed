"""Printing. Results go to standard output, everything else to standard error.

Names, ids and column headings come from users' files, so nothing is printed that a terminal
would obey, and nothing is read as markup.
"""

import re
import shutil
import sys
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime

import typer

from topictree.routing.progress import Progress
from topictree.service.records import json_line

# C0 and C1 controls but the line feed, the marks that reorder text, and lone surrogates.
_ACTIVE = re.compile(
    "[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]",
)
# How often a long stage adds a line to a log, where there is no terminal to redraw.
_LOG_SECONDS = 10
_LISTED = 10
_EXCERPT = 160
# However narrow the terminal, this much of a text is shown.
_SHORTEST_EXCERPT = 40


def harmless(text: str) -> str:
    """Spell control characters as JSON does, which leaves a JSON text meaning the same."""
    return _ACTIVE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def one_line(value: object) -> str:
    return harmless(str(value)).replace("\n", " ")


def say(text: str = "") -> None:
    sys.stdout.write(harmless(text) + "\n")


def note(text: str) -> None:
    sys.stdout.flush()
    print(harmless(text), file=sys.stderr)


def emit(value: object) -> None:
    """Print one line of JSON."""
    sys.stdout.write(json_line(value) + "\n")


def answer(as_json: bool, result: object, sentence: str) -> None:
    """Print a command's result for a program, or else the sentence that tells it."""
    say(json_line(result) if as_json else sentence)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def listing(items: Iterable[str], total: int = 0) -> str:
    """The first few items, and how many more there are, of `total` if `items` is only the start."""
    every = list(items)
    more = max(total, len(every)) - _LISTED
    return ", ".join(map(one_line, every[:_LISTED])) + (f" and {more:,} more" if more > 0 else "")


def excerpt(text: str) -> str:
    return text[:_EXCERPT] + "…" * (len(text) > _EXCERPT)


def agreed(question: str) -> bool:
    """Ask the person at the terminal. With nobody there, the answer is no."""
    return sys.stdin.isatty() and typer.confirm(harmless(question), err=True)


def when(moment: datetime | None) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC" if moment else ""


def table(
    headers: Sequence[str],
    rows: Iterable[Sequence[object]],
    right: Collection[int] = (),
    *,
    excerpts: bool = False,
) -> None:
    """Print aligned columns; those numbered in `right` are flush right.

    With `excerpts`, the last column holds texts, which are cut to fit a terminal's line.
    """
    from rich.cells import cell_len, set_cell_size

    lines = [["" if cell is None else one_line(cell) for cell in row] for row in (headers, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    if excerpts and sys.stdout.isatty():
        room = shutil.get_terminal_size().columns - sum(width + 2 for width in widths[:-1])
        room = max(room, _SHORTEST_EXCERPT)
        for line in lines:
            if cell_len(line[-1]) > room:
                line[-1] = set_cell_size(line[-1], room - 1) + "…"
    for number, line in enumerate(lines):
        cells = []
        for column, (cell, width) in enumerate(zip(line, widths, strict=True)):
            padding = " " * (width - cell_len(cell))
            cells.append(padding + cell if column in right else cell + padding)
        typer.secho("  ".join(cells).rstrip(), bold=number == 0)


def print_csv(rows: Iterable[Sequence[object]]) -> None:
    from topictree.service.exports.spreadsheet import write_csv

    if sys.stdout.isatty():
        rows = ([harmless(c) if isinstance(c, str) else c for c in row] for row in rows)
    write_csv(sys.stdout, rows)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar that clears itself on a terminal; elsewhere, a line now and then for slow work."""
    if not sys.stderr.isatty():
        yield _ProgressLog()
        return

    from rich import progress as bars
    from rich.console import Console

    with bars.Progress(
        bars.SpinnerColumn(),
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as display:

        def advance(stage: str, done: int = 0, total: int = 0) -> None:
            description = one_line(stage)
            for task in display.tasks:
                if task.description == description:
                    display.update(task.id, completed=done, total=total or None)
                    return
                display.remove_task(task.id)
            display.add_task(description, completed=done, total=total or None)

        yield advance


class _ProgressLog:
    def __init__(self) -> None:
        self._last = time.monotonic()

    def __call__(self, stage: str, done: int = 0, total: int = 0) -> None:
        if time.monotonic() - self._last >= _LOG_SECONDS:
            self._last = time.monotonic()
            note(f"{stage}: {done / total:.0%}" if total else f"{stage}...")
