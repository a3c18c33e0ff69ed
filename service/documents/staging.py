"""Documents on their way in: read to the end and checked before anything is stored or locked."""

import mmap
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from typing import Any, Literal

import numpy as np

from topictree.routing.digests import DIGEST, NO_VECTOR, digest_each, digest_texts
from topictree.routing.errors import InvalidInput, Unavailable
from topictree.routing.inputs import tidy
from topictree.routing.progress import Progress, silent
from topictree.routing.tree.labels import Label, as_label
from topictree.routing.vectors.geometry import faults_in
from topictree.service.readers.rows import Rows
from topictree.service.store.digests import NO_TEXT, document_keys
from topictree.service.store.documents import (
    NO_DATE,
    NO_FIELDS,
    Ledger,
    encode_fields,
    encode_label,
    to_arrival,
)
from topictree.service.store.vectors import FLOAT


@dataclass(frozen=True)
class Batch:
    """Documents by column. A text may be "" where there is a vector. Dates have a time zone.

    Where a label, a date or the fields are blank or not given, the stored ones stay.
    """

    ids: Sequence[str]
    texts: Sequence[str]
    vectors: np.ndarray | None = None
    labels: Sequence[Label] | None = None
    dates: Sequence[datetime | None] | None = None
    fields: Sequence[Mapping[str, str]] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "texts", list(map(tidy, self.texts)))


# The texts of both are `tidy`, so that a document has one digest by whichever way it came.
DocumentBatch = Batch | Rows


@dataclass(frozen=True)
class Incoming:
    """Documents with distinct ids. The ledger's arrivals count from 0.

    `spans` is (n, 2): where each text lies in `text_bytes`. `vector_rows` gives each document's
    row of `vectors`, or -1. `fields` are as `encode_fields` gives them.
    """

    ledger: Ledger
    spans: np.ndarray
    vector_rows: np.ndarray
    fields: np.ndarray
    text_bytes: mmap.mmap | bytes
    vectors: np.ndarray | None

    def __len__(self) -> int:
        return len(self.ledger)

    def __getitem__(self, rows: np.ndarray) -> "Incoming":
        return replace(
            self,
            ledger=self.ledger[rows],
            spans=self.spans[rows],
            vector_rows=self.vector_rows[rows],
            fields=self.fields[rows],
        )

    @property
    def width(self) -> int | None:
        return None if self.vectors is None else self.vectors.shape[1]

    def texts(self, rows: np.ndarray) -> Iterator[str]:
        spans = map(slice, *self.spans[rows].T.tolist())
        return map(bytes.decode, map(self.text_bytes.__getitem__, spans))


def receive(tree: str, batches: Iterable[DocumentBatch], progress: Progress = silent) -> Incoming:
    ids: list[str] = []
    labels: list[str] = []
    dates: list[int] = []
    fields: list[str] = []
    stored_label = cache(lambda label: encode_label(as_label(label)))
    width = None
    # For each document: its key, its text's digest and length, and its vector's digest.
    facts = [np.empty((4, 0), DIGEST)]
    with Scratch() as texts, Scratch() as vectors:
        for batch in batches:
            if not len(batch.ids):
                continue
            _check_ids(batch.ids)
            encoded = list(map(str.encode, batch.texts))
            texts.append(b"".join(encoded))
            vector_digests = np.full(len(encoded), NO_VECTOR)
            if batch.vectors is not None:
                block = _checked_vectors(batch, width)
                width, vector_digests = block.shape[1], digest_each(block)
                vectors.append(block.data)
            lengths = np.fromiter(map(len, encoded), DIGEST)
            keys = document_keys(tree, batch.ids)
            facts.append(np.stack([keys, digest_each(encoded), lengths, vector_digests]))
            ids.extend(batch.ids)
            labels += _column(batch, "labels", stored_label, "")
            dates += _column(batch, "dates", to_arrival, NO_DATE)
            fields += _column(batch, "fields", _stored_fields, "")
            progress("checking documents", len(ids))
        keys, text_digests, lengths, vector_digests = np.hstack(facts)
        stops, supplied = lengths.cumsum(), vector_digests != NO_VECTOR
        arrivals, dropped = np.arange(len(ids)), np.zeros(len(ids), bool)
        kept = np.array(fields, object)
        field_digests = np.full(len(ids), NO_FIELDS, DIGEST)
        field_digests[kept != ""] = digest_texts(filter(None, fields))
        details = np.array(ids, object), np.array(labels, object), np.array(dates, DIGEST)
        incoming = Incoming(
            Ledger(keys, text_digests, vector_digests, arrivals, dropped, *details, field_digests),
            np.stack([stops - lengths, stops], axis=1),
            np.where(supplied, supplied.cumsum() - 1, -1),
            kept,
            texts.as_bytes(),
            vectors.as_vectors(width) if width else None,
        )
    if (blank := ~supplied & (text_digests == NO_TEXT)).any():
        raise InvalidInput(f"The document {ids[blank.argmax()]!r} has neither text nor a vector.")
    return _without_repeats(incoming)


def _column(
    batch: DocumentBatch, name: str, encode: Callable[[Any], Any], blank: object
) -> list[Any]:
    values = getattr(batch, name)
    if values is None:
        return [blank] * len(batch.ids)
    if len(values) != len(batch.ids):
        raise InvalidInput(f"{len(batch.ids):,} documents came with {len(values):,} {name}.")
    return [encode(value) if value else blank for value in values]


def _stored_fields(fields: Mapping[str, str]) -> str:
    return encode_fields({tidy(name): tidy(value) for name, value in fields.items()})


def _check_ids(ids: Sequence[str]) -> None:
    joined = "".join(ids)
    try:
        valid = b"\0" not in joined.encode()
    except UnicodeEncodeError:
        valid = False
    if not valid or not all(ids):
        raise InvalidInput("A document's id cannot be empty, or hold NUL or a lone surrogate.")


def _checked_vectors(batch: DocumentBatch, width: int | None) -> np.ndarray:
    with np.errstate(over="ignore"):
        block = np.ascontiguousarray(batch.vectors, FLOAT)
    if block.ndim != 2 or len(block) != len(batch.ids):
        raise InvalidInput(
            f"{len(batch.ids):,} documents came with vectors of shape {block.shape}."
        )
    if width not in (None, block.shape[1]):
        raise InvalidInput(f"The vectors differ in width: {width} and {block.shape[1]}.")
    for row, fault in faults_in(block).items():
        raise InvalidInput(f"The document {batch.ids[row]!r} has {fault}.")
    return block


def _without_repeats(incoming: Incoming) -> Incoming:
    ledger = incoming.ledger
    if np.diff(np.sort(ledger.keys)).all():
        return incoming
    _, firsts, groups = np.unique(ledger.keys, return_index=True, return_inverse=True)
    check_same_ids(ledger, ledger[firsts[groups]])
    if (differs := ledger.contents != ledger.contents[firsts[groups]]).any():
        raise InvalidInput(f"The id {ledger.ids[differs.argmax()]!r} is given to two documents.")
    # Of a repeated document's labels, dates and fields, the last that is not blank counts.
    for column, blank in (
        (ledger.labels, ""),
        (ledger.dates, NO_DATE),
        (ledger.field_digests, NO_FIELDS),
        (incoming.fields, ""),
    ):
        given = column != blank
        column[firsts[groups[given]]] = column[given]
    return incoming[np.sort(firsts)]


def check_same_ids(these: Ledger, those: Ledger) -> None:
    """For ledgers of equal keys. Among a million ids, the odds of a clash are 1 in 37 million."""
    if (clash := these.ids != those.ids).any():
        row = clash.argmax()
        raise InvalidInput(
            f"The ids {these.ids[row]!r} and {those.ids[row]!r} have the same digest. "
            "Change one of them."
        )


# Up to here memory is quicker than a file, and a small machine can spare it.
_IN_MEMORY_BYTES = 2**30
_ZEROS = bytes(2**20)


class Scratch:
    """A nameless file that is appended to and then mapped. It lasts as long as the map does."""

    def __init__(self) -> None:
        with _reporting_failures():
            self._file = tempfile.TemporaryFile(prefix="topictree-")  # noqa: SIM115
        self.size = 0

    def __enter__(self) -> "Scratch":
        return self

    def __exit__(self, *_error: object) -> None:
        with _reporting_failures():
            self._file.close()

    def append(self, data: bytes | memoryview) -> None:
        with _reporting_failures():
            self.size += self._file.write(data)

    def as_bytes(self) -> mmap.mmap | bytes:
        with _reporting_failures():
            self._file.flush()
            return mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) if self.size else b""

    def as_vectors(self, width: int, mode: Literal["r", "r+"] = "r") -> np.ndarray:
        with _reporting_failures():
            self._file.flush()
            return np.memmap(self._file, FLOAT, mode).reshape(-1, width)


def empty_vectors(count: int, width: int) -> np.ndarray:
    size = count * width * FLOAT.itemsize
    if size <= _IN_MEMORY_BYTES:
        return np.empty((count, width), np.float32)
    with Scratch() as scratch:
        # Written out in full, since a sparse file on a full disk kills the process that maps it.
        while scratch.size < size:
            scratch.append(_ZEROS[: size - scratch.size])
        return scratch.as_vectors(width, "r+")


@contextmanager
def _reporting_failures() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unavailable(
            f"A temporary file cannot be written: {error.strerror}. "
            "If the disk is full, free some space or point TMPDIR at another."
        ) from None
