"""Results as JSON, the same for the routing API, the command line, exports and logs."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from datetime import date
from typing import Any

import orjson

_OPTIONS = orjson.OPT_PASSTHROUGH_DATACLASS | orjson.OPT_NON_STR_KEYS
_BEYOND_ASCII = re.compile("[^\x00-\x7e]+")


def dumps(value: Any) -> bytes:
    """Compact UTF-8. An object is written by its `to_json` method, or else field for field."""
    try:
        return orjson.dumps(value, _plain, _OPTIONS)
    except orjson.JSONEncodeError:
        # orjson refuses integers beyond 64 bits, and the lone surrogates of a non-UTF-8 file name.
        return json.dumps(value, default=_plain, separators=(",", ":")).encode()


def json_line(value: Any) -> str:
    """In printable ASCII, which is safe on any terminal and in any locale."""
    text = dumps(value).decode()
    # Searching takes longer than writing the JSON did.
    if text.isascii() and "\x7f" not in text:
        return text
    return _BEYOND_ASCII.sub(lambda found: json.dumps(found[0])[1:-1], text)


def to_json(value: Any) -> Any:
    """What a reader of `dumps(value)` gets."""
    return json.loads(dumps(value))


def _plain(value: Any) -> Any:
    if hasattr(value, "to_json"):
        return value.to_json()
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, tuple):
        return list(value)
    if isinstance(value, date):
        return value.isoformat()
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"A {type(value).__name__} cannot be written as JSON.")


@dataclass(frozen=True)
class TopicName:
    id: str
    name: str


def documents_count(count: int) -> str:
    return f"{count:,} document{'' if count == 1 else 's'}"
