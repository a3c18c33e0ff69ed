"""The documents of a corpus: its rows, checked as a whole before any of them is used."""

import marshal
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from typing import IO

import numpy as np

from topictree.routing.errors import InvalidInput
from topictree.routing.garbage import collector_paused
from topictree.routing.inputs import content_id
from topictree.routing.progress import Progress, silent
from topictree.routing.tree.labels import Label
from topictree.service.readers.account import Account
from topictree.service.readers.errors import ReadError
from topictree.service.readers.labels import check_labels
from topictree.service.readers.options import ReadOptions
from topictree.service.readers.reader import UNDECODABLE, Reader, open_corpus
from topictree.service.readers.rows import Rows
from topictree.service.readers.source import Input


@contextmanager
def read_documents(
    path: Input, options: ReadOptions, progress: Progress = silent
) -> Iterator["Documents"]:
    """Read the whole input, so that whatever is wrong with it is raised here."""
    with tempfile.TemporaryFile() as spool:
        # Searching rows for cycles takes a third of the time, and only parsing files leaves any.
        with open_corpus(path, options) as reader, collector_paused(reader.table.unit != "file"):
            documents = Documents(reader, spool, options.skip_bad_rows, progress)
        if reader.choice.labels and options.purpose != "route":
            check_labels(documents, reader, options)
        yield documents


class Documents:
    """Batches with no empty, broken or repeated row, which can be gone through again and again.

    They wait in a temporary file. Memory holds eight bytes a row, and the ids that repeat.
    """

    def __init__(
        self, reader: Reader, spool: IO[bytes], skip_bad_rows: bool, progress: Progress
    ) -> None:
        self.reader, self._spool, self._skip_bad_rows = reader, spool, skip_bad_rows
        self.account = Account(left_out=reader.table.left_out)
        self._extents: list[tuple[int, int]] = []
        id_hashes = [np.empty(0, np.int64)]
        for rows in reader.batches():
            id_hashes.append(self._keep_sound(rows))
            progress("reading", self.account.read)
        hashes = np.sort(np.concatenate(id_hashes))
        if suspects := set(hashes[1:][hashes[1:] == hashes[:-1]].tolist()):
            self._drop_repeats(suspects)
        if not len(self):
            raise InvalidInput(self._why_none())

    def __len__(self) -> int:
        return self.account.documents

    def __iter__(self) -> Iterator[Rows]:
        return (rows for rows, _ in self._spooled(self._extents))

    def _keep_sound(self, rows: Rows) -> np.ndarray:
        """Spool the rows that are neither broken nor empty, and return the hashes of their ids."""
        start, empty = self.account.read, self.reader.is_empty(rows)
        self.account.read += len(rows)
        positions = list(range(start, start + len(rows)))
        if rows.errors or any(empty):
            sound = []
            for at, number in enumerate(rows.numbers):
                if at in rows.errors:
                    options = ["encoding"] if UNDECODABLE in rows.errors[at] else []
                    self._refuse(number, rows.errors[at], options)
                elif empty[at]:
                    self.account.empty.add(number)
                else:
                    sound.append(at)
            rows, positions = rows.take(sound), [start + at for at in sound]
        self._write(rows, positions)
        return np.fromiter(map(hash, rows.ids), np.int64, len(rows))

    def _write(self, rows: Rows, positions: list[int]) -> None:
        if rows:
            dates = [date.isoformat() if date else None for date in rows.dates or ()] or None
            columns = (list(rows.numbers), rows.ids, rows.texts, rows.labels, dates, rows.fields)
            # Later versions look for shared objects, which only costs time here.
            packed = marshal.dumps((columns, positions), 2)
            self._extents.append((self._spool.seek(0, os.SEEK_END), self._spool.write(packed)))

    def _spooled(self, extents: list[tuple[int, int]]) -> Iterator[tuple[Rows, list[int]]]:
        """Each batch, and the position of each of its rows in the input."""
        for offset, size in extents:
            self._spool.seek(offset)
            columns, positions = marshal.loads(self._spool.read(size))
            numbers, ids, texts, labels, dates, fields = columns
            dates = dates and [date and datetime.fromisoformat(date) for date in dates]
            vectors = self.reader.vectors.take(positions) if self.reader.vectors else None
            yield Rows(numbers, ids, texts, vectors, labels, dates=dates, fields=fields), positions

    def _drop_repeats(self, suspects: set[int]) -> None:
        """Spool the rows again, looking closely at those whose id has a suspect hash.

        The first row with an id stays, with the last label that a repeat of it has.
        """
        firsts: dict[str, tuple[int, str]] = {}
        labels: dict[tuple[str, str], Label] = {}
        for rows in self if self.reader.choice.labels else ():
            for id, text, label in zip(rows.ids, rows.texts, rows.labels or (), strict=True):
                if label and hash(id) in suspects:
                    labels[id, content_id(text)] = label
        extents, self._extents = self._extents, []
        for rows, positions in self._spooled(extents):
            if rows.labels is not None:
                latest = [
                    labels.get((id, content_id(text)), ()) if hash(id) in suspects else label
                    for id, text, label in zip(rows.ids, rows.texts, rows.labels, strict=True)
                ]
                rows = replace(rows, labels=latest)
            kept = [
                at
                for at, id in enumerate(rows.ids)
                if hash(id) not in suspects or self._is_first(rows, at, firsts)
            ]
            self._write(rows.take(kept), [positions[at] for at in kept])

    def _is_first(self, rows: Rows, at: int, firsts: dict[str, tuple[int, str]]) -> bool:
        number, id = rows.numbers[at], rows.ids[at]
        vector = b"" if rows.vectors is None else rows.vectors[at].tobytes()
        digest = content_id(rows.texts[at] or vector.hex())
        first, first_digest = firsts.setdefault(id, (number, digest))
        if first == number:
            return True
        if digest == first_digest:
            self.account.repeated.add(number)
        else:
            self._refuse(
                number,
                f"{self.reader.place(number)} has the id {id!r}, as "
                f"{self.reader.mention(first)} does, but different content.",
                ["id_column"],
                " If these are not ids, give 'none' as the id column.",
            )
        return False

    def _refuse(self, number: int, reason: str, options: list[str], advice: str = "") -> None:
        if not self._skip_bad_rows:
            raise ReadError(
                f"{reason}{advice} Such rows can be skipped.", *options, "skip_bad_rows"
            )
        self.account.skip(number, reason)

    def _why_none(self) -> str:
        if self.account.reasons:
            return f"{self.reader.name} holds no sound documents. {self.account.reasons[0]}"
        columns = " and ".join(map(repr, self.reader.choice.text or [self.reader.choice.id]))
        return f"{self.reader.name} holds no documents: the column {columns} is empty in every row."
