"""What the results of the application's functions have in common."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from datetime import date
from typing import Any

from topictree.routing.errors import Conflict


class ConfirmationNeeded(Conflict):
    """The same request will go through once it is confirmed."""


def to_json(value: Any) -> Any:
    """A result as JSON values, field for field."""
    if is_dataclass(value):
        return {field.name: to_json(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Mapping):
        return {key: to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    return value.isoformat() if isinstance(value, date) else value


def documents_count(count: int) -> str:
    return f"{count:,} document{'' if count == 1 else 's'}"
