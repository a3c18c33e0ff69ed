"""JSON Lines, and the records in a JSON document."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

from topictree.service.readers.column_names import is_id_name, is_text_name
from topictree.service.readers.errors import ReadError
from topictree.service.readers.json_stream import Place, items_of
from topictree.service.readers.limits import MAX_NESTING, TOO_DEEP, TOO_LONG, is_nested_beyond
from topictree.service.readers.options import ReadOptions
from topictree.service.readers.source import CHUNK, Text
from topictree.service.readers.table import Records, Table, record_table
from topictree.service.readers.values import PROSE_WORDS, word_count


def json_table(text: Text, options: ReadOptions) -> Table:
    """Exports are often misnamed, so the content says whether there is one record a line."""
    if _one_a_line(text, options.format or text.source.suffix[1:]):
        return record_table(lambda: _lines(text), f"JSON Lines, {text.encoding}", "line")
    place = _place_of_records(text, options)
    form = f"JSON list {'.'.join(place)!r}" if place else "JSON"
    return record_table(lambda: _listed(text, place), f"{form}, {text.encoding}", "record")


def _one_a_line(text: Text, named: str) -> bool:
    first, _, rest = text.head(CHUNK).lstrip().partition("\n")
    if rest.strip() and _parse(first)[1] is None:
        return True
    return named in ("jsonl", "ndjson") and not first.startswith("[") and first.strip() != "{"


def _parse(line: str) -> tuple[Any, str | None]:
    try:
        return json.loads(line, strict=False), None
    except RecursionError:
        return None, TOO_DEEP
    except json.JSONDecodeError as error:
        return None, f"is not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
    except ValueError:
        return None, "holds a number that is too long to read"


def _lines(text: Text) -> Iterator[Records]:
    start = 1
    for lines in text.lines():
        if lines is None:
            yield Records([start], [{}], {0: TOO_LONG})
            start += 1
            continue
        numbers = [number for number, line in enumerate(lines, start) if line.strip()]
        start += len(lines)
        lines = list(filter(str.strip, lines))
        # One call for all the lines is twice as fast. Should it fail, each line speaks for itself.
        values, _ = _parse(f"[{','.join(lines)}]")
        errors = {}
        if values is None or len(values) != len(lines):
            parsed = [_parse(line) for line in lines]
            values = [value for value, _ in parsed]
            errors = {position: error for position, (_, error) in enumerate(parsed) if error}
        for position, line in enumerate(lines):
            if len(line) > 2 * MAX_NESTING and _too_deep(values[position], line):
                errors[position] = TOO_DEEP
        yield _records(numbers, values, errors)


def _too_deep(value: Any, source: str) -> bool:
    brackets = source.count("{") + source.count("[")
    return brackets > MAX_NESTING and is_nested_beyond(value, MAX_NESTING)


def _records(numbers: list[int], values: list[Any], errors: dict[int, str]) -> Records:
    """A bare string is a text, and a list is a row whose columns are numbered."""
    if errors or set(map(type, values)) != {dict}:
        for position, value in enumerate(values):
            if position in errors or value is None:
                values[position] = {}
            elif isinstance(value, str):
                values[position] = {"text": value}
            elif isinstance(value, list):
                values[position] = {str(number): item for number, item in enumerate(value, 1)}
            elif not isinstance(value, dict):
                values[position], errors[position] = {}, "is neither an object nor a text"
    return Records(numbers, values, errors)


def _place_of_records(text: Text, options: ReadOptions) -> Place:
    """The keys that lead to the list of records, as in {"tickets": [...]}; () for the top."""
    if not text.head(CHUNK).lstrip().startswith("{"):
        return ()
    of_objects: dict[Place, bool] = {}
    of_texts: set[Place] = set()
    fields = set()
    with text.open() as stream:
        for place, listed, value, _ in items_of(stream, text.source.name, inside=True):
            if not place:  # A second object follows the first, so they are the records.
                return ()
            if listed:
                of_objects[place] = isinstance(value, dict | list)
                if place not in of_texts and _holds_text(value, options):
                    of_texts.add(place)
            else:
                fields.add(".".join(place))
    lists = [place for place in of_objects if of_objects[place]]
    is_record = fields & {"text", *options.text_columns} or (
        not lists and any(map(is_text_name, fields))
    )
    lists = lists or sorted(of_texts) or list(of_objects)
    names = {".".join(place): place for place in (of_objects if options.sheet else lists)}
    if options.sheet in names:
        return names[options.sheet]
    if is_record and not of_texts and not options.sheet:
        return ()
    if len(lists) > 1 or (
        names and (options.sheet or (is_record and any(map(is_id_name, fields))))
    ):
        raise ReadError(
            f"{text.source.name} holds the lists {', '.join(map(repr, islice(names, 20)))}. "
            "Choose one."
            + (" If the whole file is one document, put it in [ ]." if is_record else ""),
            "sheet",
        )
    return lists[0] if lists else ()


def _holds_text(item: Any, options: ReadOptions) -> bool:
    """Whether a list's item could be a document, as a tag or an attachment could not."""
    if isinstance(item, dict):
        return any(is_text_name(key) or key in options.text_columns for key in item)
    return isinstance(item, str) and word_count(item) >= PROSE_WORDS


def _listed(text: Text, wanted: Place) -> Iterator[Records]:
    start, size = 1, 0
    values: list[Any] = []
    errors = {}
    with text.open() as stream:
        for place, _, value, source in items_of(stream, text.source.name, inside=bool(wanted)):
            if place != wanted:
                continue
            if _too_deep(value, source):
                errors[len(values)] = TOO_DEEP
            values.append(value)
            size += len(source)
            if size >= CHUNK:
                yield _records(list(range(start, start + len(values))), values, errors)
                start, size, values, errors = start + len(values), 0, [], {}
    yield _records(list(range(start, start + len(values))), values, errors)
