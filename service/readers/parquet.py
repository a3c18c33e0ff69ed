"""Parquet, read a few columns and rows at a time."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from topictree.routing.errors import InvalidInput
from topictree.service.readers.limits import TOO_PACKED, unpacked_limit
from topictree.service.readers.source import CHUNK, Source
from topictree.service.readers.table import Block, Records, Table

_MOST_ROWS = 8192
# The stated size counts a repeated value once, so a few rows are read to measure one.
_PROBE_ROWS = 16


@dataclass(frozen=True)
class _ArrowBlock:
    numbers: Sequence[int]
    batch: pa.RecordBatch
    errors: Mapping[int, str] = field(default_factory=dict)

    def column(self, name: str) -> list[Any]:
        if name in self.batch.schema.names:
            return _values(self.batch.column(self.batch.schema.names.index(name)))
        outer = [each for each in self.batch.schema.names if name.startswith(f"{each}.")]
        return Records(self.numbers, _records(self.batch.select(outer))).column(name)

    def records(self) -> list[dict[str, Any]]:
        return _records(self.batch)


def _records(batch: pa.RecordBatch) -> list[dict[str, Any]]:
    rows = zip(range(len(batch)), *map(_values, batch.columns), strict=True)
    return [dict(zip(batch.schema.names, row[1:], strict=True)) for row in rows]


def _values(column: pa.Array) -> list[Any]:
    """Times that Python cannot hold, finer than a microsecond or past 9999, are given as text."""
    try:
        return column.cast(_retyped(column.type, _in_microseconds)).to_pylist()
    except (ValueError, OverflowError):
        return column.cast(_retyped(column.type, lambda _: pa.string())).to_pylist()


def _in_microseconds(kind: pa.DataType) -> pa.DataType:
    if getattr(kind, "unit", None) != "ns":
        return kind
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz)
    return pa.duration("us") if pa.types.is_duration(kind) else pa.time64("us")


def _retyped(kind: pa.DataType, change: Callable[[pa.DataType], pa.DataType]) -> pa.DataType:
    """The type with `change` applied to every date or time in it."""

    def inner(each: pa.Field) -> pa.Field:
        return each.with_type(_retyped(each.type, change))

    if pa.types.is_struct(kind):
        return pa.struct(list(map(inner, kind)))
    if pa.types.is_map(kind):
        return pa.map_(inner(kind.key_field), inner(kind.item_field))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.large_list(inner(kind.value_field))
    return change(kind) if pa.types.is_temporal(kind) else kind


def parquet_table(source: Source) -> Table:
    damaged = InvalidInput(f"{source.name} is a damaged or incomplete Parquet file.")
    limit = unpacked_limit(source.file.seek(0, os.SEEK_END))
    try:
        file = pq.ParquetFile(source.file, buffer_size=CHUNK, pre_buffer=False)
    except (pa.ArrowException, OSError):
        raise damaged from None
    groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
    size = sum(group.total_byte_size for group in groups)
    if size > limit:
        raise InvalidInput(f"{source.name} {TOO_PACKED}.")

    def blocks() -> Iterator[Block]:
        start, unpacked = 1, 0
        try:
            probe = next(file.iter_batches(_PROBE_ROWS, use_threads=False), None)
            row_bytes = (
                max(probe.nbytes / len(probe), size / file.metadata.num_rows) if probe else 1
            )
            rows = min(_MOST_ROWS, int(8 * CHUNK / row_bytes) + 1)
            for batch in file.iter_batches(rows, use_threads=False):
                unpacked += batch.nbytes
                if unpacked > limit:
                    raise InvalidInput(f"{source.name} {TOO_PACKED}.")
                yield _ArrowBlock(range(start, start + len(batch)), batch)
                start += len(batch)
        except (pa.ArrowException, OSError):
            raise damaged from None

    return Table([path for each in file.schema_arrow for path in _paths(each)], blocks, "Parquet")


def _paths(column: pa.Field) -> list[str]:
    kind = column.type
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        kind = kind.value_type
    if not pa.types.is_struct(kind):
        return [column.name]
    return [f"{column.name}.{path}" for inner in kind for path in _paths(inner)]
