"""Writing a corpus back out, each row with its own columns and its routing result."""

import json
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

from topictree.routing.errors import InvalidInput
from topictree.routing.files import as_text, written
from topictree.routing.inputs import tidy
from topictree.routing.library.frames import flat
from topictree.routing.router.results import RouteResult
from topictree.service.exports.spreadsheet import write_csv
from topictree.service.readers.rows import Rows
from topictree.service.readers.values import as_string

Routed = Iterable[tuple[Rows, list[RouteResult]]]
Records = list[dict[str, Any]]


def check_output(path: Path, corpus: str) -> None:
    if path.exists() and Path(corpus).exists() and path.samefile(corpus):
        raise InvalidInput(f"{path} is the input. Write the output to another file.")
    if path.suffix.lower() not in _WRITERS:
        raise InvalidInput(f"The name of the output must end in {', '.join(_WRITERS)}.")


def write_routes(path: Path, routed: Routed, own_columns: Sequence[str]) -> None:
    """The rows must have their `cells`. The file appears whole or not at all."""
    prefixes = ("route" if number == 1 else f"route{number}" for number in count(1))
    prefix = next(each for each in prefixes if not any(c.startswith(each) for c in own_columns))
    with written(path) as stream:
        _WRITERS[path.suffix.lower()](stream, routed, prefix)


def _json_lines(stream: BinaryIO, routed: Routed, prefix: str) -> None:
    for rows, results in routed:
        for own, result in zip(rows.cells or (), results, strict=True):
            line = _json({**own, prefix: result.to_json()}) + "\n"
            # A lone surrogate comes out as the escape that JSON has for it.
            stream.write(line.encode(errors="backslashreplace"))


def _csv(stream: BinaryIO, routed: Routed, prefix: str) -> None:
    with _spooled(routed, prefix) as (names, read), as_text(stream) as text:
        write_csv(text, [[tidy(column) for column in names]])
        for records in read():
            write_csv(text, ([_cell(each.get(c)) for c in names] for each in records))


def _parquet(stream: BinaryIO, routed: Routed, prefix: str) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def widened(kind: pa.DataType | None, values: list[Any]) -> pa.DataType | None:
        """A type that holds these values too. None, where there is none, makes a column text."""
        if kind is None:
            return None
        try:
            both = [pa.schema([("column", each)]) for each in (kind, pa.array(values).type)]
            (wider,) = pa.unify_schemas(both, promote_options="permissive").types
        except (pa.ArrowException, OverflowError, UnicodeError):
            return None
        # Parquet cannot hold an object that never has a field.
        return None if "struct<>" in str(wider) else wider

    with _spooled(routed, prefix) as (names, read):
        types = dict.fromkeys(names, pa.null())
        for records in read():
            for column, kind in types.items():
                types[column] = widened(kind, [each.get(column) for each in records])
        types = {column: None if kind == pa.null() else kind for column, kind in types.items()}
        schema = pa.schema(
            [
                (tidy(column), pa.string() if kind is None else kind)
                for column, kind in types.items()
            ]
        )
        with pq.ParquetWriter(stream, schema) as writer:
            for records in read():
                columns = [
                    [
                        each.get(column) if kind is not None else _string(each.get(column))
                        for each in records
                    ]
                    for column, kind in types.items()
                ]
                writer.write_table(pa.table(columns, schema=schema))


@contextmanager
def _spooled(
    routed: Routed, prefix: str
) -> Iterator[tuple[list[str], Callable[[], Iterator[Records]]]]:
    """The columns, and a reader of the flat records, which wait on disk until all are known."""
    own: dict[str, None] = {}
    blank, batches = RouteResult("", 0, "empty"), 0
    with tempfile.TemporaryFile() as file:
        for rows, results in routed:
            own |= {column: None for each in rows.cells or () for column in each}
            if any(result.parts is not None for result in results):
                blank = replace(blank, parts=())
            pairs = zip(rows.cells or (), results, strict=True)
            pickle.dump([cells | _flat(result, prefix) for cells, result in pairs], file)
            batches += 1

        def read() -> Iterator[Records]:
            file.seek(0)
            return (pickle.load(file) for _ in range(batches))

        yield [*own, *_flat(blank, prefix)], read


def _flat(result: RouteResult, prefix: str) -> dict[str, Any]:
    return {f"{prefix}_{column}": value for column, value in flat(result).items()}


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=as_string)


def _string(value: Any) -> str | None:
    if value is None:
        return None
    text = as_string(value)
    return (_json(value) if text is None else text).encode(errors="replace").decode()


def _cell(value: Any) -> object:
    return value if type(value) in (int, float) else _string(value)


_WRITERS: dict[str, Callable[[BinaryIO, Routed, str], None]] = {
    ".csv": _csv,
    ".jsonl": _json_lines,
    ".parquet": _parquet,
}
