"""Reading a corpus for a command, and saying how it was understood."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from topictree.service.cli.terminal import count, listing, note, progress_bar
from topictree.service.readers.options import ReadOptions

if TYPE_CHECKING:
    from topictree.service.readers.account import Tally
    from topictree.service.readers.documents import Documents
    from topictree.service.readers.reader import Reader

_REASONS_SHOWN = 10


@contextmanager
def read_corpus(
    path: str, reading: ReadOptions, label_columns: Sequence[str] | None = None
) -> Iterator["Documents"]:
    from topictree.service.readers.documents import read_documents

    reading = replace(reading, label_columns=tuple(label_columns or ()))
    with ExitStack() as stack:
        with progress_bar() as progress:
            documents = stack.enter_context(read_documents(path, reading, progress))
        note_choice(documents.reader)
        _note_account(documents)
        yield documents


def note_choice(reader: "Reader") -> None:
    choice, table = reader.choice, reader.table
    note(f"Reading {reader.name} as {table.form}.")
    if table.unit != "file" and (len(table.columns) > 1 or "CSV" in table.form):
        text = " + ".join(map(repr, choice.text))
        said = f"  The text is in column {text}" if text else "  There is no text, only vectors"
        said += f" and the id in {choice.id!r}." if choice.id else "; ids come from the text."
        if choice.unused:
            said += f" To read {listing(map(repr, choice.unused))} too, repeat --text-column."
        note(said)
    for kind, names in table.left_out.items():
        note(f"  Skipped {kind} ({len(names):,}): {listing(names)}.")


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
