"""What a user may say about a corpus. Whatever is left unsaid is found from the file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from topictree.routing.errors import InvalidInput

# Formats whose file holds many documents.
TABLES = ("csv", "tsv", "jsonl", "json", "parquet", "xlsx", "mbox", "ris", "wos", "bibtex")
FORMATS = (*TABLES, "lines")
# In place of a column's name: do without.
NONE = "none"


@dataclass(frozen=True)
class ReadOptions:
    """A column is given by name, by a dotted path into nested fields, or by number from 1.

    `purpose` is what the rows are for:

    - "import": documents to store. Their labels must be fit to guide a build.
    - "correct": ids and labels. A row needs no text, and the file no text column.
    - "route": documents to route or score. Only a label that has every level counts.

    `remembered` is `Reader.remembered` of the tree's last file. It answers what the other options
    leave open, as far as this file has its columns. `name` stands for the path in messages.
    """

    text_columns: tuple[str, ...] = ()
    id_column: str | None = None
    label_columns: tuple[str, ...] = ()
    date_column: str | None = None
    day_first: bool | None = None
    keep_columns: tuple[str, ...] = ()
    vectors: Path | None = None
    encoding: str | None = None
    format: str | None = None
    delimiter: str | None = None
    quote: str | None = None
    header: bool | None = None
    sheet: str | None = None
    skip_bad_rows: bool = False
    purpose: Literal["import", "correct", "route"] = "import"
    remembered: Mapping[str, Any] = field(default_factory=dict)
    name: str | None = None

    @property
    def expected_names(self) -> list[str]:
        """The column names by which a header can be known."""
        names = (
            *(self.text_columns or self.remembered.get("text", ())),
            *self.label_columns,
            *self.keep_columns,
            self.id_column,
            self.date_column,
        )
        return [name for name in names if name and name != NONE and not name.isdecimal()]

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise InvalidInput(
                f"The format must be one of {', '.join(FORMATS)}, not {self.format!r}."
            )
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in "\r\n"):
            raise InvalidInput("The delimiter must be one character, or the word 'tab'.")
        if self.quote is not None and (
            len(self.quote) > 1 or self.quote in ("\r", "\n", self.delimiter)
        ):
            raise InvalidInput("The quote must be one character, or the word 'none'.")
        if self.encoding is not None:
            try:
                "text".encode(self.encoding)
            except (LookupError, ValueError):
                raise InvalidInput(f"There is no encoding called {self.encoding!r}.") from None
