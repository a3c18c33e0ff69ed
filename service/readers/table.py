"""The one shape that every format is read into."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from topictree.service.readers.column_names import plain_name
from topictree.service.readers.errors import Unreadable
from topictree.service.readers.source import CHUNK

# How many records are looked at for the names of their fields.
_SAMPLE = 2000


class Block(Protocol):
    """Some rows. `errors` says, by position, why a row is broken, as in "has 3 fields"."""

    @property
    def numbers(self) -> Sequence[int]: ...

    @property
    def errors(self) -> Mapping[int, str]: ...

    def column(self, name: str) -> list[Any]:
        """One value a row, None where there is none."""
        ...

    def records(self) -> list[dict[str, Any]]:
        """Each row with all its own columns."""
        ...


@dataclass(frozen=True)
class Table:
    """`blocks` starts from the first row each time it is called.

    `unit` is what a row is called in this format. `form` says how the input was understood, and
    `left_out` names what in it is no row, by kind. Where rows come from several files, `locate`
    gives a row's place in its own file.
    """

    columns: Sequence[str]
    blocks: Callable[[], Iterator[Block]]
    form: str
    unit: str = "row"
    left_out: Mapping[str, Sequence[str]] = field(default_factory=dict)
    locate: Callable[[int], str] | None = None

    def place(self, number: int, name: str) -> str:
        """Such as "Row 3 of tickets.csv"."""
        return (
            self.locate(number) if self.locate else f"{self.unit.capitalize()} {number} of {name}"
        )


@dataclass(frozen=True)
class Records:
    """A block of JSON-like objects. A column's name may be a dotted path into them."""

    numbers: Sequence[int]
    objects: list[dict[str, Any]]
    errors: Mapping[int, str] = field(default_factory=dict)

    def column(self, name: str) -> list[Any]:
        return [each[name] if name in each else reach(each, name) for each in self.objects]

    def records(self) -> list[dict[str, Any]]:
        return self.objects


def in_blocks(records: Iterable[dict[str, Any] | Unreadable]) -> Iterator[Records]:
    """Number records from 1, and gather about a megabyte of their text in each block."""
    start, size = 1, 0
    objects: list[dict[str, Any]] = []
    errors: dict[int, str] = {}
    for record in records:
        if isinstance(record, Unreadable):
            errors[len(objects)], record = str(record), {}
        objects.append(record)
        size += 1 + sum(len(value) for value in record.values() if isinstance(value, str))
        if size >= CHUNK:
            yield Records(range(start, start + len(objects)), objects, errors)
            start, size, objects, errors = start + len(objects), 0, [], {}
    yield Records(range(start, start + len(objects)), objects, errors)


def record_table(blocks: Callable[[], Iterator[Records]], form: str, unit: str) -> Table:
    """A table whose columns are the fields of its first records."""
    first = next((block for block in blocks() if block.objects), Records([], []))
    return Table(paths_in(first.objects[:_SAMPLE]), blocks, form, unit)


def reach(value: Any, path: str) -> Any:
    """Follow a dotted path. A list is entered by position from 0, or else through every item."""
    if isinstance(value, list):
        step, _, rest = path.partition(".")
        if not step.isdecimal():
            return [found for item in value if (found := reach(item, path)) is not None]
        item = value[int(step)] if int(step) < len(value) else None
        return reach(item, rest) if rest else item
    if not isinstance(value, dict):
        return None
    for key, item in value.items():
        if path.startswith(f"{key}."):
            return reach(item, path[len(key) + 1 :])
    if path in value:
        return value[path]
    return next((item for key, item in value.items() if plain_name(key) == plain_name(path)), None)


def paths_in(objects: Sequence[Any]) -> list[str]:
    """The dotted path of every field that holds something other than more fields."""
    paths: dict[str, None] = {}
    spellings: dict[str, str] = {}

    def visit(value: Any, prefix: str) -> None:
        for key, item in value.items():
            inner = item[0] if isinstance(item, list) and item else item
            if isinstance(inner, dict) and inner:
                visit(inner, f"{prefix}{key}.")
            # "Text" in one record and "text" in another are one field.
            elif spellings.setdefault(prefix + key.casefold(), key) in value:
                paths[prefix + key] = None

    for each in objects:
        visit(each, "")
    return list(paths)
