"""Every row of a corpus, in order, with its id and text."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from topictree.routing.errors import InvalidInput
from topictree.routing.inputs import content_id, tidy
from topictree.routing.vectors.geometry import faults_in
from topictree.service.readers.column_names import plain_name
from topictree.service.readers.columns import choose_columns
from topictree.service.readers.dates import find_day_first, read_dates
from topictree.service.readers.formats import open_table
from topictree.service.readers.labels import read_labels
from topictree.service.readers.limits import MAX_ID_CHARACTERS, MAX_ROW_CHARACTERS, TOO_LONG
from topictree.service.readers.options import NONE, ReadOptions
from topictree.service.readers.rows import Rows
from topictree.service.readers.source import Input, input_name, without_colours
from topictree.service.readers.table import Block, Table
from topictree.service.readers.values import (
    UNDECODED,
    LostValue,
    as_field,
    as_string,
    as_text,
    storable,
    without_placeholders,
)
from topictree.service.readers.vectors import VectorFile

# With vectors of 1,536 dimensions, a batch then takes 50 MB.
BATCH_ROWS = 8192
UNDECODABLE = "has bytes that are not text in the file's encoding"


@contextmanager
def open_corpus(path: Input, options: ReadOptions) -> Iterator["Reader"]:
    """Open a file, a folder or, for "-", standard input."""
    with open_table(path, options) as table:
        yield Reader(options.name or input_name(path), table, options)


class Reader:
    def __init__(self, name: str, table: Table, options: ReadOptions) -> None:
        self.name, self.table, self.options = name, table, options
        self.vectors = VectorFile(options.vectors) if options.vectors else None
        self.ids_made = 0
        self.choice = choose_columns(name, table, first_block(name, table, options), options)
        self.day_first = options.day_first
        if self.choice.date and self.day_first is None:
            usual = options.remembered.get("day_first")
            self.day_first = find_day_first(table, name, self.choice.date, usual)
        # A kept column has one name in a tree, however each file spells it.
        self._field_names = {plain_name(each): each for each in options.remembered.get("keep", ())}

    @property
    def remembered(self) -> dict[str, Any]:
        """The choices to store with the tree, as JSON. What this file lacks stays as it was."""
        choice, options = self.choice, self.options
        kept = [self._field_names.get(plain_name(name), name) for name in choice.keep]
        chosen: dict[str, Any] = {
            "text": list(choice.text),
            "id": choice.id or (choice.refuses_ids and NONE),
            "labels": list(choice.labels),
            "date": choice.date,
        }
        remembered = {**options.remembered, **{key: each for key, each in chosen.items() if each}}
        if options.keep_columns:
            remembered["keep"] = kept
        if options.date_column and not choice.date:
            remembered.pop("date", None)
        if self.day_first is not None:
            remembered["day_first"] = self.day_first
        return remembered

    def place(self, number: int) -> str:
        return self.table.place(number, self.name)

    def mention(self, number: int) -> str:
        """A second place in one sentence, such as "row 3"."""
        place = self.place(number).removesuffix(f" of {self.name}")
        return place[0].lower() + place[1:]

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
        needs_text = self.choice.text and self.options.purpose != "correct"
        return [not value for value in (rows.texts if needs_text else rows.ids)]

    def _paired(self, rows: Rows, file: VectorFile, done: int) -> Rows:
        if done + len(rows) > file.count:
            file.check_count(self.count_rows(), self.name)
        vectors = file.take(range(done, done + len(rows)))
        empty = self.is_empty(rows)
        faults = {at: f"has {fault}" for at, fault in faults_in(vectors).items() if not empty[at]}
        return replace(rows, vectors=vectors, errors={**faults, **rows.errors})

    def _rows(self, block: Block, keep_cells: bool) -> Rows:
        choice, errors = self.choice, dict(block.errors)

        def column(name: str) -> list[Any]:
            values = block.column(name)
            if LostValue in set(map(type, values)):
                for at, value in enumerate(values):
                    if isinstance(value, LostValue):
                        errors.setdefault(at, f"has {value.problem} in {name!r}")
            return values

        parts = [_texts(column(name), name, errors) for name in choice.text]
        if len(parts) == 1:
            texts = parts[0]
        else:
            joined = zip(*parts, block.numbers, strict=True)
            texts = ["\n\n".join(filter(None, each[:-1])) for each in joined]
        if max(map(len, texts), default=0) > MAX_ROW_CHARACTERS:
            errors |= {
                at: TOO_LONG for at, text in enumerate(texts) if len(text) > MAX_ROW_CHARACTERS
            }

        ids = _ids(column(choice.id), errors) if choice.id else [""] * len(texts)
        if "" in ids:
            self.ids_made += sum(bool(text and not id) for id, text in zip(ids, texts, strict=True))
            ids = [id or (text and content_id(text)) for id, text in zip(ids, texts, strict=True)]

        labels = dates = fields = None
        if choice.labels:
            levels = {name: column(name) for name in choice.labels}
            labels = read_labels(levels, errors, whole=self.options.purpose == "route")
        if choice.date:
            dates = read_dates(column(choice.date), choice.date, bool(self.day_first), errors)
        if choice.keep:
            kept = zip(*(map(as_field, block.column(name)) for name in choice.keep), strict=True)
            names = [self._field_names.get(plain_name(name), name) for name in choice.keep]
            fields = [{k: v for k, v in zip(names, row, strict=True) if v} for row in kept]
        cells = block.records() if keep_cells else None
        return Rows(block.numbers, ids, texts, None, labels, errors, cells, dates, fields)


def first_block(name: str, table: Table, options: ReadOptions) -> Block:
    """The first block that has a sound row."""
    fault = None
    for block in table.blocks():
        if len(block.numbers) > len(block.errors) and table.columns:
            return block
        for position, problem in block.errors.items():
            fault = fault or f"{table.place(block.numbers[position], name)} {problem}."
        if fault and not options.skip_bad_rows and not table.columns:
            break
    raise InvalidInput(fault or f"{name} is empty: it holds no documents.")


def _texts(values: list[Any], column: str, errors: dict[int, str]) -> list[str]:
    # Most texts are ASCII and need only stripping, which is worth finding out in bulk.
    whole = "".join(values) if set(map(type, values)) == {str} else None
    if whole is not None and storable(whole) and "\r" not in whole and "\x1b" not in whole:
        texts = [text.strip() if text.isascii() else tidy(text) for text in values]
    else:
        texts = []
        for position, text in enumerate(map(as_text, values)):
            if text is None:
                errors.setdefault(position, f"holds fields, not text, in {column!r}")
            elif not text.isascii() and UNDECODED.search(text):
                errors.setdefault(position, UNDECODABLE)
            texts.append(tidy(without_colours(text or "")))
    return without_placeholders(texts)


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
