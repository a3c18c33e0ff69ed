"""How a file would be read, for a person to check before anything is stored."""

from dataclasses import dataclass

from topictree.service.readers.columns import ColumnChoice
from topictree.service.readers.errors import ReadError
from topictree.service.readers.formats import open_table
from topictree.service.readers.options import ReadOptions
from topictree.service.readers.reader import Reader, first_block
from topictree.service.readers.source import Input, input_name
from topictree.service.readers.values import as_field

_ROWS = 10
_COLUMNS = 200
_CELL_CHARACTERS = 300


@dataclass(frozen=True)
class Preview:
    """`rows` holds the start of each cell of the first rows, in the order of `columns`.

    Where the columns cannot be chosen, `choice` is None, `question` says why, and `options` names
    the fields of `ReadOptions` that answer it.
    """

    name: str
    format: str
    columns: list[str]
    rows: list[list[str]]
    choice: ColumnChoice | None
    day_first: bool | None = None
    question: str | None = None
    options: tuple[str, ...] = ()


def preview(path: Input, options: ReadOptions) -> Preview:
    """Raises as `read_documents` does if the file cannot be read as far as its first rows."""
    name = options.name or input_name(path)
    with open_table(path, options) as table:
        block, columns = first_block(name, table, options), list(table.columns[:_COLUMNS])
        cells = (map(as_field, block.column(column)[:_ROWS]) for column in columns)
        rows = [[cell[:_CELL_CHARACTERS] for cell in row] for row in zip(*cells, strict=True)]
        try:
            reader = Reader(name, table, options)
        except ReadError as error:
            return Preview(name, table.form, columns, rows, None, None, str(error), error.options)
        return Preview(name, table.form, columns, rows, reader.choice, reader.day_first)
