"""From a path to a table, by the reader of its format."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from topictree.routing.errors import InvalidInput
from topictree.service.readers.archive import list_archive, open_zip
from topictree.service.readers.delimited import delimited_table, sniff
from topictree.service.readers.errors import ReadError, Unreadable
from topictree.service.readers.files import file_columns, read_file
from topictree.service.readers.folder import folder_table
from topictree.service.readers.format_detection import DOCUMENTS, FileKind, kind_of
from topictree.service.readers.json_records import json_table
from topictree.service.readers.limits import TOO_LONG
from topictree.service.readers.listing import list_folder
from topictree.service.readers.mail import mbox_table
from topictree.service.readers.options import ReadOptions
from topictree.service.readers.references import reference_table
from topictree.service.readers.source import (
    Input,
    Source,
    Text,
    encoding_of,
    input_name,
    open_source,
)
from topictree.service.readers.table import Records, Table


@contextmanager
def open_table(path: Input, options: ReadOptions) -> Iterator[Table]:
    if path == "":
        raise InvalidInput("The path of the corpus is empty.")
    name = options.name or input_name(path)
    if isinstance(path, str | Path) and path != "-" and Path(path).is_dir():
        yield folder_table(list_folder(Path(path), name), options, _table)
        return
    with ExitStack() as stack:
        source = stack.enter_context(open_source(path, name))
        try:
            kind = kind_of(source, options.encoding)
            if kind.format == "zip":
                archive = stack.enter_context(open_zip(source.file))
                table = folder_table(list_archive(source, archive), options, _table)
            else:
                table = _table(source, kind, options)
        except Unreadable as error:
            raise InvalidInput(f"{name} {error}.") from None
        yield table


def _table(source: Source, kind: FileKind, options: ReadOptions) -> Table:
    # What the first bytes prove wins over the option.
    format = kind.format if kind.format in ("parquet", "xlsx") else options.format or kind.format
    if format == "parquet":
        from topictree.service.readers.parquet import parquet_table

        return parquet_table(source)
    if format == "xlsx":
        from topictree.service.readers.workbook import workbook_table

        return workbook_table(source, options)
    if format == "mbox":
        return mbox_table(source)
    if format in DOCUMENTS:
        block = Records([1], [read_file(source, kind, Path(source.name).name)])
        return Table(file_columns(format == "eml"), [block].__iter__, "one document", "file")
    if format == "other":
        problem = f"{source.name} is {kind.description}, which is not read. Save it as CSV or JSON"
        if not kind.encoding:
            raise InvalidInput(f"{problem}, or as a PDF or .docx file.")
        raise ReadError(
            f"{problem}. If each line is a document, give the format 'lines'.", "format"
        )
    encoding = kind.encoding or (options.format and encoding_of(source.file))
    if not encoding:
        raise ReadError(
            f"{source.name} is neither text nor in a format that is read. If it is text, give its "
            "encoding.",
            "encoding",
        )
    return _text_table(Text(source, encoding), format, options)


def _text_table(text: Text, format: str, options: ReadOptions) -> Table:
    if format == "lines":
        return _lines_table(text)
    if format in ("ris", "wos", "bibtex"):
        return reference_table(text, format)
    if format in ("json", "jsonl"):
        return json_table(text, options)
    trial = sniff(text, options)
    if format in ("csv", "tsv") or trial.is_plainly_a_table(options):
        return delimited_table(text, trial)
    return _lines_table(text)


def _lines_table(text: Text) -> Table:
    def blocks() -> Iterator[Records]:
        start = 1
        for lines in text.lines():
            objects = [{}] if lines is None else [{"text": each} for each in lines]
            numbers = range(start, start + len(objects))
            yield Records(numbers, objects, {0: TOO_LONG} if lines is None else {})
            start += len(objects)

    return Table(["text"], blocks, f"one document a line, {text.encoding}", "line")
