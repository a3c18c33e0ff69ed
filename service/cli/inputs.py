"""Reading a corpus for a command, and saying how it was understood."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from topictree.service.cli.connection import open_database
from topictree.service.cli.terminal import count, listing, note, one_line, progress_bar
from topictree.service.readers.options import ReadOptions

if TYPE_CHECKING:
    from topictree.service.readers.account import Tally
    from topictree.service.readers.documents import Documents
    from topictree.service.readers.reader import Reader

_REASONS_SHOWN = 10


def with_remembered(reading: ReadOptions, tree: str) -> ReadOptions:
    """The options, with the columns that the tree's last file was read by."""
    from topictree.service.policy import get_columns

    with open_database() as database:
        return replace(reading, remembered=get_columns(database, tree))


@contextmanager
def read_corpus(
    path: str, reading: ReadOptions, true_labels: Sequence[str] | None = None
) -> Iterator["Documents"]:
    """`true_labels` names columns to score against, which need not be fit to guide a build."""
    from topictree.service.readers.documents import read_documents

    if true_labels:
        reading = replace(reading, label_columns=tuple(true_labels), purpose="route")
    with ExitStack() as stack:
        with progress_bar() as progress:
            documents = stack.enter_context(read_documents(path, reading, progress))
        note_choice(documents.reader)
        note_left_out(documents.reader)
        _note_account(documents)
        yield documents


def note_choice(reader: "Reader") -> None:
    choice, table = reader.choice, reader.table
    note(f"Reading {reader.name} as {table.form}.")
    if table.unit != "file" and (len(table.columns) > 1 or "CSV" in table.form):
        text = " + ".join(map(repr, choice.text))
        ids = f" and the id in {choice.id!r}" if choice.id else "; ids come from the text"
        said = f"  The text is in column {text}{ids}." if text else f"  Ids are in {choice.id!r}."
        if text and choice.unused:
            said += f" To read {listing(map(repr, choice.unused))} too, repeat --text-column."
        note(said)
    if choice.labels:
        note(f"  Labels are in {' > '.join(map(repr, choice.labels))}.")
    if choice.date:
        order = {None: "", True: ", day first", False: ", month first"}[reader.day_first]
        note(f"  Dates are in {choice.date!r}{order}.")
    if choice.keep:
        note(f"  Keeping {listing(map(repr, choice.keep))}.")
    if choice.missing and reader.options.purpose != "correct":
        note(f"  Unlike earlier files, it has no column {listing(map(repr, choice.missing))}.")


def note_left_out(reader: "Reader") -> None:
    """Call this after the last row: a PDF with no text is found only by reading it."""
    for kind, names in reader.table.left_out.items():
        note(f"  Skipped {kind} ({len(names):,}): {listing(names)}.")


def note_categories(reader: "Reader") -> None:
    """Say how to use the columns that look like labels."""
    from topictree.service.readers.column_names import plain_name

    if columns := reader.choice.categories:
        remembered = reader.options.remembered.get("labels", ())
        flags = [f"--label-column {one_line(shlex.quote(each))}" for each in columns]
        if {*map(plain_name, columns)} <= {*map(plain_name, remembered)}:
            note(f"No labels were read. To read this file's too, give {' '.join(flags)}.")
        else:
            several = " Repeat it for several levels, from coarse to fine." * (len(columns) > 1)
            note(
                f"{listing(map(repr, columns))} {'look' if several else 'looks'} like categories. "
                f"To make them the topics, build with {flags[0]}.{several}"
            )


def note_dates(reader: "Reader") -> None:
    """Say how to use a column that looks like dates."""
    if columns := reader.choice.dates:
        flag = f"--date-column {one_line(shlex.quote(columns[0]))}"
        note(f"No dates were read. To report by those in {columns[0]!r}, add the file with {flag}.")


def _note_account(documents: "Documents") -> None:
    account, reader = documents.account, documents.reader
    unit = reader.table.unit

    def told(tally: "Tally", word: str) -> str:
        rows = listing(map(str, sorted(tally.rows)), tally.count)
        places = f" ({unit}{'s' * (tally.count > 1)} {rows})" if tally.count else ""
        return f"{tally.count:,} {word}{places}"

    note(
        f"  Read {count(account.read, unit)}: {count(account.documents, 'document')}, "
        f"{told(account.empty, 'empty')}, {told(account.repeated, 'repeated')}, "
        f"{told(account.skipped, 'skipped')}."
    )
    for reason in account.reasons[:_REASONS_SHOWN]:
        note(f"  {reason}")
    if reader.choice.id and reader.ids_made:
        note(f"  {count(reader.ids_made, unit)} had no id, and got one from the text.")
