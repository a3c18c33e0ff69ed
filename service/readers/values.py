"""From the values in cells to texts, ids and fields."""

import json
import re
from collections.abc import Iterable
from datetime import date, time
from decimal import Decimal
from typing import Any

from topictree.routing.inputs import tidy

# Names, codes and dates have fewer words than this, on average.
PROSE_WORDS = 3

_SURROGATE = re.compile("[\ud800-\udfff]")
# The surrogates that stand for bytes which could not be decoded.
UNDECODED = re.compile("[\udc80-\udcff]")
# Scripts written without spaces, in which a word is about two characters.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]{{1,2}}|[^\\s{_UNSPACED}]*[^\\W\\d_][^\\s{_UNSPACED}]*")
_PART = "(?:abstract|description|title|subject|summary|text|content|body|comment|response)"
_PLACEHOLDER = re.compile(
    rf"[\[(<_](?:no {_PART}(?: \w+)?|{_PART}? ?not available|deleted|removed|blank|empty)\.?[\])>_]"
    rf"|(?:no {_PART}|{_PART} not) (?:available|provided)\.?",
    re.IGNORECASE,
)


class LostValue(str):
    """A cell whose real value the file lacks. It breaks its row only if its column is used."""

    problem: str

    @classmethod
    def of(cls, shown: str, problem: str) -> "LostValue":
        cell = cls(shown)
        cell.problem = problem
        return cell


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


def as_field(value: Any) -> str:
    """Any value on one line of a report: a list's items with commas between, an object as JSON."""
    if isinstance(value, list):
        return ", ".join(filter(None, map(as_field, value)))
    text = as_string(value)
    return tidy(json.dumps(value, ensure_ascii=False, default=str) if text is None else text)


def without_placeholders(texts: Iterable[str]) -> list[str]:
    """Blank what an export writes in place of a missing text, such as "[No abstract available]"."""
    return ["" if len(text) < 40 and _PLACEHOLDER.fullmatch(text) else text for text in texts]


def storable(text: str) -> bool:
    return "\0" not in text and (text.isascii() or not _SURROGATE.search(text))


def word_count(text: str) -> int:
    """Roughly how many words a text starts with: enough to tell prose from a code or a name."""
    return len(_WORD.findall(text[:200]))
