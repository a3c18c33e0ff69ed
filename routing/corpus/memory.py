"""Documents and embeddings that are held in memory, as the library holds them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from topictree.routing.corpus.gather import planning_sample
from topictree.routing.digests import DIGEST, NO_VECTOR, digest_each, digest_texts, positions
from topictree.routing.errors import InvalidInput
from topictree.routing.inputs import content_id, is_blank, rows_of, texts_of
from topictree.routing.progress import Progress
from topictree.routing.tree.labels import Label, as_label
from topictree.routing.vectors.geometry import chunks, faults_in


@dataclass(frozen=True)
class DocumentTable:
    """Columns of one length, with tidy texts. Only the `supplied` rows of `vectors` mean anything,
    and it has no columns if there are none.
    """

    ids: list[str]
    raw_texts: list[str]
    row_labels: list[Label]
    supplied: np.ndarray
    vectors: np.ndarray

    @classmethod
    def of(
        cls,
        texts: Iterable[Any] | None = None,
        vectors: ArrayLike | None = None,
        ids: Iterable[Any] | None = None,
        labels: Iterable[Any] | None = None,
    ) -> Self:
        """A row for each that was given, blanks and repeats included.

        A text with no id is known by its content, as on the command line, so its repeats are one
        document. Every vector with no id is a document of its own.
        """
        matrix = None if vectors is None else _checked_vectors(vectors)
        raw = [""] * (0 if matrix is None else len(matrix)) if texts is None else texts_of(texts)
        if matrix is not None and len(matrix) != len(raw):
            raise InvalidInput(f"There are {len(matrix):,} vectors for {len(raw):,} texts.")
        names = [""] * len(raw) if ids is None else list(map(_id, _column(ids, "ids", len(raw))))
        if "" in names:
            made = map(content_id, raw) if matrix is None else _vector_ids(matrix)
            names = [name or other for name, other in zip(names, made, strict=True)]
        row_labels: list[Label] = [()] * len(raw)
        if labels is not None:
            row_labels = list(map(as_label, _column(labels, "labels", len(raw))))
        supplied = np.full(len(raw), matrix is not None)
        matrix = np.empty((len(raw), 0), np.float32) if matrix is None else matrix
        return cls(names, raw, row_labels, supplied, matrix)

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: np.ndarray) -> Self:
        rows = np.arange(len(self))[rows]
        if np.array_equal(rows, np.arange(len(self))):
            return self
        listed = rows.tolist()
        return type(self)(
            [self.ids[row] for row in listed],
            self.texts(rows),
            [self.row_labels[row] for row in listed],
            self.supplied[rows],
            self.vectors[rows],
        )

    @property
    def width(self) -> int:
        return self.vectors.shape[1]

    @property
    def keys(self) -> np.ndarray:
        return np.arange(len(self))

    @property
    def filled(self) -> np.ndarray:
        """For each row, whether it has a text or a vector."""
        return self.supplied | np.fromiter(map(bool, self.raw_texts), bool, len(self))

    @cached_property
    def text_digests(self) -> np.ndarray:
        return digest_texts(self.raw_texts)

    @cached_property
    def vector_digests(self) -> np.ndarray:
        if not self.supplied.any():
            return np.full(len(self), NO_VECTOR, DIGEST)
        return np.where(self.supplied, _digest_rows(self.vectors), NO_VECTOR)

    def texts(self, rows: np.ndarray) -> list[str]:
        return [self.raw_texts[row] for row in rows.tolist()]

    def labels(self) -> Sequence[Label]:
        return self.row_labels if any(self.row_labels) else ()

    def sample(self) -> Iterable[str]:
        return planning_sample(self.text_digests, self.texts)

    def matrix(self, width: int, progress: Progress) -> np.ndarray:
        if self.supplied.all():
            return self.vectors
        return self.vectors.copy() if self.width else np.empty((len(self), width), np.float32)

    def without_vectors(self) -> Self:
        return replace(self, supplied=np.zeros(len(self), bool), vectors=self.vectors[:, :0].copy())

    def distinct(self) -> Self:
        """The first row of each id, with the last label that the id has, and no blank row."""
        filled = self[self.filled]
        _, firsts, groups = np.unique(
            digest_texts(filled.ids), return_index=True, return_inverse=True
        )
        if len(firsts) == len(filled):
            return filled
        contents = filled.text_digests ^ filled.vector_digests
        if (differs := contents != contents[firsts[groups]]).any():
            raise InvalidInput(
                f"The id {filled.ids[differs.argmax()]!r} is given to two documents."
            )
        pairs = zip(filled.ids, filled.row_labels, strict=True)
        latest, kept = {name: label for name, label in pairs if label}, filled[np.sort(firsts)]
        return replace(kept, row_labels=[latest.get(name, ()) for name in kept.ids])

    def overlaid(self, new: Self) -> Self:
        """With the documents of `new`, which replace those of the same ids. One that comes again
        with no label keeps its label, and the same text with no vector keeps its vector.
        """
        width = self.width or new.width
        both = type(self)(
            self.ids + new.ids,
            self.raw_texts + new.raw_texts,
            self.row_labels + new.row_labels,
            np.concatenate([self.supplied, new.supplied]),
            np.concatenate([_widened(part.vectors, width) for part in (self, new)]),
        )
        earlier = positions(digest_texts(new.ids), digest_texts(self.ids))
        rows = np.append(np.arange(len(self)), len(self) + np.flatnonzero(earlier < 0))
        for row in np.flatnonzero(earlier >= 0).tolist():
            old = earlier[row]
            if new.supplied[row] or new.raw_texts[row] != self.raw_texts[old]:
                rows[old] = len(self) + row
            both.row_labels[rows[old]] = new.row_labels[row] or self.row_labels[old]
        return both[rows]


@dataclass(frozen=True)
class EarlierEmbeddings:
    """A cache of what the last build embedded: its `Gathered.inputs` and its corpus's vectors."""

    inputs: np.ndarray
    vectors: np.ndarray

    def load(
        self, keys: np.ndarray, inputs: np.ndarray, vectors: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        found = positions(inputs, self.inputs)
        vectors[rows[found >= 0]] = self.vectors[found[found >= 0]]
        return found >= 0

    def store(
        self, keys: np.ndarray, inputs: np.ndarray, vectors: np.ndarray, rows: np.ndarray
    ) -> None:
        """Nothing to do: the new corpus becomes the next cache."""


def _widened(vectors: np.ndarray, width: int) -> np.ndarray:
    return vectors if vectors.shape[1] else np.zeros((len(vectors), width), np.float32)


def _column(given: Iterable[Any], what: str, count: int) -> Sequence[Any] | np.ndarray:
    if isinstance(given, str):
        raise InvalidInput(f"Give a list of {what}, not one string.")
    column = rows_of(given)
    if len(column) != count:
        raise InvalidInput(f"There are {len(column):,} {what} for {count:,} documents.")
    return column


def _id(cell: Any) -> str:
    """As it was typed: a column of whole numbers with one blank is held as floats."""
    if is_blank(cell):
        return ""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        cell = int(cell)
    name = str(cell)
    if "\0" in name or name.encode(errors="ignore").decode() != name:
        raise InvalidInput("A document's id cannot hold NUL or a lone surrogate.")
    return name if name.strip() else ""


def _vector_ids(matrix: np.ndarray) -> Iterable[str]:
    seen: Counter[int] = Counter()
    for digest in _digest_rows(matrix).view(np.uint64).tolist():
        seen[digest] += 1
        yield f"{digest:016x}-{seen[digest]}"


def _digest_rows(matrix: np.ndarray) -> np.ndarray:
    parts = (np.ascontiguousarray(matrix[chunk], "<f4") for chunk in chunks(len(matrix)))
    return np.concatenate([digest_each(part) for part in parts])


def _checked_vectors(vectors: ArrayLike) -> np.ndarray:
    try:
        with np.errstate(over="ignore"):
            matrix = np.asarray(vectors, dtype=np.float32)
    except (TypeError, ValueError):
        raise InvalidInput("The vectors must be rows of numbers, all of one length.") from None
    if not matrix.size:
        raise InvalidInput("The corpus holds no documents.")
    if matrix.ndim != 2:
        raise InvalidInput(f"The vectors must be a row for each document, not {matrix.shape}.")
    for row, fault in faults_in(matrix).items():
        raise InvalidInput(f"The document at index {row} has {fault}.")
    return matrix
