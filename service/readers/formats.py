"""Telling what kind of input a path holds."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from topictree.routing.errors import InvalidInput
from topictree.service.readers.delimited import delimited_table, sniff
from topictree.service.readers.errors import ReadError
from topictree.service.readers.folder import DOCUMENT_SUFFIXES, document_table, folder_table
from topictree.service.readers.json_records import json_table, looks_like_json
from topictree.service.readers.limits import TOO_LONG
from topictree.service.readers.options import ReadOptions
from topictree.service.readers.source import Source, Text, encoding_of, open_source
from topictree.service.readers.table import Records, Table

_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON = ("json", "jsonl", "ndjson")
_DELIMITED = ("csv", "tsv", "tab", "psv")


@contextmanager
def open_table(path: str | Path, options: ReadOptions) -> Iterator[Table]:
    if path == "":
        raise InvalidInput("The path of the corpus is empty.")
    if path != "-" and Path(path).is_dir():
        yield folder_table(Path(path), options.encoding)
    else:
        with open_source(path, options.name) as source:
            yield _table(source, options)


def _table(source: Source, options: ReadOptions) -> Table:
    if options.format == "parquet" or source.head(5) == b"PAR1\x15":
        from topictree.service.readers.parquet import parquet_table

        return parquet_table(source)
    if options.format == "xlsx" or source.head(4) in _WORKBOOK_MARKS:
        from topictree.service.readers.workbook import workbook_table

        return workbook_table(source, options)

    encoding = options.encoding or encoding_of(source.file)
    if encoding is None:
        raise ReadError(
            f"{source.name} is neither text, Parquet nor a workbook. If it is text, give its "
            "encoding.",
            "encoding",
        )
    text = Text(source, encoding)
    kind = options.format or source.suffix[1:]
    if kind == "lines":
        return _lines_table(text)
    if f".{kind}" in DOCUMENT_SUFFIXES:
        return document_table(text)
    if kind in _JSON or (kind not in _DELIMITED and looks_like_json(text)):
        return json_table(text, options)
    trial = sniff(text, options)
    # Sentences hold commas too, so a file with no telling name must show that it is a table.
    if (
        kind in _DELIMITED
        or (trial.known and (trial.width > 1 or not trial.skips_rows))
        or options.delimiter
        or options.header
        or (trial.width > 1 and (options.text_columns or trial.dialect.delimiter == "\t"))
    ):
        return delimited_table(text, trial)
    return _lines_table(text)


def _lines_table(text: Text) -> Table:
    def blocks() -> Iterator[Records]:
        start = 1
        for lines in text.lines():
            objects = [{}] if lines is None else [{"text": line} for line in lines]
            numbers = range(start, start + len(objects))
            yield Records(numbers, objects, {0: TOO_LONG} if lines is None else {})
            start += len(objects)

    return Table(["text"], blocks, f"one document a line, {text.encoding}", "line")
