"""Reading and writing a taxonomy as YAML or JSON."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

import yaml

from topictree.routing.errors import InvalidInput
from topictree.routing.tree.options import MAX_DEPTH
from topictree.routing.tree.taxonomy import MOST_CHARACTERS, Located, categories_of

# Room for the field names, the indentation and characters of several bytes.
MOST_BYTES = 4 * MOST_CHARACTERS
# A list and an entry for each level, and one more, so that "too many levels" is what is said.
_MOST_NESTING = 2 * (MAX_DEPTH + 1) + 1
_NULLS = ("", "~", "null", "Null", "NULL")


def read_taxonomy(path: Path) -> list[Any]:
    """The entries, checked. A file is JSON if its name says so, and otherwise YAML."""
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InvalidInput(f"The taxonomy {path} cannot be read: {error.strerror}.") from None
    if len(content) > MOST_BYTES:
        raise InvalidInput(f"The taxonomy {path} is over the limit of {MOST_BYTES:,} bytes.")
    try:
        text = content.decode(json.detect_encoding(content))
        entries = _from_json(text) if is_json(path) else _from_yaml(text)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InvalidInput(f"Line {line} of {path} is not UTF-8. Save the file so.") from None
    except _Broken as error:
        problem, line = error.args
        place = f"Line {line} of {path}" if line else f"The taxonomy {path}"
        raise InvalidInput(f"{place} cannot be read: {problem}.") from None
    categories_of(entries, str(path))
    return entries


def write_taxonomy(stream: TextIO, entries: list[dict[str, Any]], *, as_json: bool) -> None:
    if as_json:
        stream.write(json.dumps(entries, indent=2) + "\n")
    else:
        yaml.safe_dump(entries, stream, allow_unicode=True, sort_keys=False, width=100)


def is_json(path: Path) -> bool:
    return path.suffix.lower() == ".json"


class _Broken(Exception):
    """The problem, and its line or 0."""


def _from_json(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_fields, parse_int=str, parse_float=str)
    except json.JSONDecodeError as error:
        raise _Broken(error.msg.removesuffix(" at").lower(), error.lineno) from None
    except RecursionError:
        raise _Broken("it is nested too deeply", 0) from None


def _from_yaml(text: str) -> Any:
    """From the parser's events, so that no tag makes an object and `No` or `010` stays a name."""
    events = yaml.parse(text, yaml.CSafeLoader)
    anchors: dict[str, Any] = {}
    try:
        documents = [
            _value(event, events, anchors, 0)
            for event in events
            if isinstance(event, yaml.NodeEvent)
        ]
    except yaml.MarkedYAMLError as error:
        raise _Broken(error.problem, _line(error.problem_mark)) from None
    except yaml.reader.ReaderError as error:
        line = text.encode(errors="replace").count(b"\n", 0, error.position) + 1
        raise _Broken("it holds a control character", line) from None
    if len(documents) > 1:
        raise _Broken("it holds several YAML documents", 0)
    return documents[0] if documents else None


def _value(event: Any, events: Iterator[Any], anchors: dict[str, Any], depth: int) -> Any:
    """An alias shares the value of its anchor, which must be complete, so none can hold itself."""
    line = _line(event.start_mark)
    if isinstance(event, yaml.AliasEvent):
        if event.anchor not in anchors:
            raise _Broken("its alias has no complete anchor before it", line)
        return anchors[event.anchor]
    if event.tag not in (None, "!", "tag:yaml.org,2002:str"):
        raise _Broken("a taxonomy takes no YAML tags", line)
    if depth > _MOST_NESTING:
        raise _Broken("it is nested too deeply", line)
    value: Any
    if isinstance(event, yaml.ScalarEvent):
        value = None if event.implicit[0] and event.value in _NULLS else event.value
    else:
        value, lines = [], []
        while not isinstance(inner := next(events), yaml.CollectionEndEvent):
            value.append(_value(inner, events, anchors, depth + 1))
            lines.append(_line(inner.start_mark))
        if isinstance(event, yaml.MappingStartEvent):
            value = Located(_fields(list(zip(value[::2], value[1::2], strict=True)), lines[::2]))
            value.line = line
    if event.anchor:
        anchors[event.anchor] = value
    return value


def _fields(pairs: list[tuple[Any, Any]], lines: list[int] | None = None) -> dict[str, Any]:
    """A repeated field is most often a forgotten dash, which would lose a topic."""
    fields: dict[str, Any] = {}
    for number, (name, value) in enumerate(pairs):
        line = lines[number] if lines else 0
        if not isinstance(name, str):
            raise _Broken("a field's name must be text", line)
        if name in fields:
            raise _Broken(f"a topic has the field {name[:40]!r} twice", line)
        fields[name] = value
    return fields


def _line(mark: Any) -> int:
    return mark.line + 1 if mark else 0
