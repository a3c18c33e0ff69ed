"""From the values in cells to texts, ids and labels."""

import re
import unicodedata
from datetime import date, time
from decimal import Decimal
from typing import Any

# Names, codes and dates have fewer words than this, on average.
PROSE_WORDS = 3

_SURROGATE = re.compile("[\ud800-\udfff]")
# The surrogates that stand for bytes which could not be decoded.
UNDECODED = re.compile("[\udc80-\udcff]")
# Scripts written without spaces, in which a word is about two characters.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]{{1,2}}|[^\\s{_UNSPACED}]*[^\\W\\d_][^\\s{_UNSPACED}]*")


def as_string(value: Any) -> str | None:
    """A value as it was typed, so 7.0 from a workbook is "7". None if it holds other values."""
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal):
        return f"{value:f}"
    return None if isinstance(value, dict | list | tuple) else str(value)


def as_text(value: Any) -> str | None:
    """Like `as_string`, but the items of a list are the paragraphs of one text."""
    if not isinstance(value, list):
        return as_string(value)
    parts = [as_text(item) for item in value]
    return None if None in parts else "\n\n".join(filter(None, parts))


def as_labels(value: Any) -> tuple[str, ...]:
    parts = (as_string(item) or "" for item in (value if isinstance(value, list) else [value]))
    return tuple(filter(None, map(tidy, parts)))


def tidy(text: str) -> str:
    """The same text whichever system saved it, and one that any database will store."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")
    return unicodedata.normalize("NFC", _SURROGATE.sub("\ufffd", text)).strip()


def storable(text: str) -> bool:
    return "\0" not in text and (text.isascii() or not _SURROGATE.search(text))


def word_count(text: str) -> int:
    """Roughly how many words a text starts with: enough to tell prose from a code or a name."""
    return len(_WORD.findall(text[:200]))
