"""Parquet, read a few columns and rows at a time."""

import os
from collections.abc import Iterator, Mapping, Sequence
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
            return self.batch.column(self.batch.schema.names.index(name)).to_pylist()
        outer = [each for each in self.batch.schema.names if name.startswith(f"{each}.")]
        return Records(self.numbers, self.batch.select(outer).to_pylist()).column(name)

    def records(self) -> list[dict[str, Any]]:
        return self.batch.to_pylist()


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
