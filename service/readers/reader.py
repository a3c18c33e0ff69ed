"""Every row of a corpus, in order, with its id and text."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from topictree.routing.errors import InvalidInput
from topictree.routing.vectors.geometry import faults_in
from topictree.service.readers.columns import Choice, choose_columns
from topictree.service.readers.formats import open_table
from topictree.service.readers.limits import MAX_ID_CHARACTERS, MAX_ROW_CHARACTERS, TOO_LONG
from topictree.service.readers.options import ReadOptions
from topictree.service.readers.rows import Rows, content_id
from topictree.service.readers.table import Block, Table
from topictree.service.readers.values import (
    UNDECODED,
    as_labels,
    as_string,
    as_text,
    storable,
    tidy,
)
from topictree.service.readers.vectors import VectorFile

# With vectors of 1,536 dimensions, a batch then takes 50 MB.
BATCH_ROWS = 8192


@contextmanager
def open_corpus(path: str | Path, options: ReadOptions) -> Iterator["Reader"]:
    """Open a file, a folder or, for "-", standard input."""
    with open_table(path, options) as table:
        yield Reader("standard input" if path == "-" else str(path), table, options)


class Reader:
    def __init__(self, name: str, table: Table, options: ReadOptions) -> None:
        self.name, self.table = name, table
        self.vectors = VectorFile(options.vectors) if options.vectors else None
        self.ids_made = 0
        self.choice = self._choose(options)

    def _choose(self, options: ReadOptions) -> Choice:
        first = None
        for block in self.table.blocks():
            if len(block.numbers) > len(block.errors) and self.table.columns:
                return choose_columns(self.name, self.table.columns, block, options)
            first = first or next((self._fault(block, each) for each in block.errors), None)
            if first and not options.skip_bad_rows and not self.table.columns:
                break
        raise InvalidInput(first or f"{self.name} is empty: it holds no documents.")

    def _fault(self, block: Block, position: int) -> str:
        return f"{self.place(block.numbers[position])} {block.errors[position]}."

    def place(self, number: int) -> str:
        return f"{self.table.unit.capitalize()} {number} of {self.name}"

    def count_rows(self) -> int:
        return sum(len(block.numbers) for block in self.table.blocks())

    def batches(self, *, keep_cells: bool = False) -> Iterator[Rows]:
        """Empty and broken rows come too. Vectors are paired by position among all the rows.

        Each of `errors` is a whole sentence. A wrong count of vectors is raised once it is seen.
        """
        done = self.ids_made = 0
        for block in self.table.blocks():
            for rows in self._rows(block, keep_cells).parts(BATCH_ROWS):
                if self.vectors:
                    rows = self._paired(rows, self.vectors, done)
                done += len(rows)
                sentences = {
                    position: f"{self.place(rows.numbers[position])} {problem}."
                    for position, problem in sorted(rows.errors.items())
                }
                yield replace(rows, errors=sentences)
        if self.vectors:
            self.vectors.check_count(done, self.name)

    def is_empty(self, rows: Rows) -> list[bool]:
        return [not value for value in (rows.texts if self.choice.text else rows.ids)]

    def _paired(self, rows: Rows, file: VectorFile, done: int) -> Rows:
        if done + len(rows) > file.count:
            file.check_count(self.count_rows(), self.name)
        vectors = file.take(range(done, done + len(rows)))
        empty = self.is_empty(rows)
        faults = {at: f"has {fault}" for at, fault in faults_in(vectors).items() if not empty[at]}
        return replace(rows, vectors=vectors, errors={**faults, **rows.errors})

    def _rows(self, block: Block, keep_cells: bool) -> Rows:
        errors = dict(block.errors)
        parts = [_texts(block.column(name), name, errors) for name in self.choice.text]
        if len(parts) == 1:
            texts = parts[0]
        else:
            joined = zip(*parts, block.numbers, strict=True)
            texts = ["\n\n".join(filter(None, each[:-1])) for each in joined]
        if max(map(len, texts), default=0) > MAX_ROW_CHARACTERS:
            errors |= {
                at: TOO_LONG for at, text in enumerate(texts) if len(text) > MAX_ROW_CHARACTERS
            }

        ids = _ids(block.column(self.choice.id), errors) if self.choice.id else [""] * len(texts)
        if "" in ids:
            self.ids_made += sum(bool(text and not id) for id, text in zip(ids, texts, strict=True))
            ids = [id or (text and content_id(text)) for id, text in zip(ids, texts, strict=True)]

        labels = None
        if self.choice.labels:
            levels = (map(as_labels, block.column(name)) for name in self.choice.labels)
            labels = [tuple(chain(*row)) if all(row) else () for row in zip(*levels, strict=True)]
        cells = block.records() if keep_cells else None
        return Rows(block.numbers, ids, texts, None, labels, errors, cells)


def _texts(values: list[Any], column: str, errors: dict[int, str]) -> list[str]:
    # Most texts are ASCII and need only stripping, which is worth finding out in bulk.
    if set(map(type, values)) == {str} and storable(whole := "".join(values)) and "\r" not in whole:
        return [text.strip() if text.isascii() else tidy(text) for text in values]
    texts = []
    for position, text in enumerate(map(as_text, values)):
        if text is None:
            errors.setdefault(position, f"holds fields, not text, in {column!r}")
        elif not text.isascii() and UNDECODED.search(text):
            errors.setdefault(position, "has bytes that are not text in the file's --encoding")
        texts.append(tidy(text or ""))
    return texts


def _ids(values: list[Any], errors: dict[int, str]) -> list[str]:
    if set(map(type, values)) <= {str, int}:
        ids = list(map(str, values))
        if storable("".join(ids)) and max(map(len, ids), default=0) <= MAX_ID_CHARACTERS:
            return ["" if id.isspace() else id for id in ids]
    ids = []
    for position, value in enumerate(values):
        id = as_string(value)
        if id is None or not storable(id):
            errors.setdefault(position, "has an id that is not plain text or a number")
        elif len(id) > MAX_ID_CHARACTERS:
            errors.setdefault(position, f"has an id of over {MAX_ID_CHARACTERS} characters")
        elif id.strip():
            ids.append(id)
            continue
        ids.append("")
    return ids
