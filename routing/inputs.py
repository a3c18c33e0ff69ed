"""What callers pass, in the one form that the rest of the code reads."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from topictree.routing.digests import digest_texts, positions
from topictree.routing.errors import InvalidInput
from topictree.routing.text.normalization import normalize

_SURROGATE = re.compile("[\ud800-\udfff]")


def tidy(text: str) -> str:
    """The same text whichever system saved it, and one that any database will store."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")
    return (text if text.isascii() else normalize(_SURROGATE.sub("\ufffd", text))).strip()


def content_id(text: str) -> str:
    """The id of a document that came without one. Stored ids depend on it, so it cannot change."""
    return hashlib.blake2b(text.encode(), digest_size=12).hexdigest()


def rows_of(given: Iterable[Any]) -> Sequence[Any] | np.ndarray:
    """Iterating over a data frame would give its columns. A frame of one column is that column."""
    if isinstance(given, Sequence | np.ndarray):
        return given
    if hasattr(given, "columns"):
        table = np.asarray(given)
        return table[:, 0] if table.shape[1] == 1 else table
    return list(given)


def is_blank(cell: Any) -> bool:
    """None, NaN, or one of pandas' own blanks, which are known by their types."""
    if isinstance(cell, float | np.floating):
        return bool(cell != cell)
    return cell is None or type(cell).__name__ in ("NAType", "NaTType")


def documents_of(given: Iterable[Any]) -> Sequence[Any] | np.ndarray:
    """Texts or vectors, with "" for each blank cell."""
    if isinstance(given, str | bytes):
        raise InvalidInput("Give a list of texts or vectors, not one string.")
    rows = rows_of(given)
    if isinstance(rows, np.ndarray):
        if rows.ndim == 2 and rows.dtype.kind in "fiu":
            return rows
        if rows.ndim == 2 and rows.shape[1] == 1:
            rows = rows[:, 0]
        # pandas holds a column of nothing but blanks as floats.
        if rows.dtype.kind == "f" and not np.isnan(rows).all():
            raise InvalidInput("Give a list of vectors, not one vector.")
    return [cell if type(cell) is str or not is_blank(cell) else "" for cell in rows]


def texts_of(given: Iterable[Any]) -> list[str]:
    """Tidy texts, with "" for each blank cell."""
    rows = documents_of(given)
    for row, text in enumerate(rows):
        if not isinstance(text, str):
            raise InvalidInput(f"The text at index {row} is a {type(text).__name__}, not a string.")
    return [tidy(str(text)) for text in rows]


def ids_by_text(
    ids: Sequence[str], texts: Sequence[str], known_ids: Sequence[str], known_digests: np.ndarray
) -> list[str]:
    """A text that came with no id of its own takes that of a known document with the same text."""
    known, found = set(known_ids), positions(digest_texts(texts), known_digests).tolist()
    return [
        known_ids[row] if row >= 0 and id_ not in known and id_ == content_id(text) else id_
        for id_, text, row in zip(ids, texts, found, strict=True)
    ]
