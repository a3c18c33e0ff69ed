"""What a user may say about a corpus. Whatever is left unsaid is found from the file."""

from dataclasses import dataclass
from pathlib import Path

from topictree.routing.errors import InvalidInput

FORMATS = ("csv", "tsv", "jsonl", "json", "parquet", "xlsx", "lines")


@dataclass(frozen=True)
class ReadOptions:
    """A column is given by name, by a dotted path into nested fields, or by number from 1."""

    text_columns: tuple[str, ...] = ()
    id_column: str | None = None
    label_columns: tuple[str, ...] = ()
    vectors: Path | None = None
    encoding: str | None = None
    format: str | None = None
    delimiter: str | None = None
    quote: str | None = None
    header: bool | None = None
    sheet: str | None = None
    skip_bad_rows: bool = False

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
