"""Files that are one document each: text, Markdown, HTML, mail, PDF and Word."""

from typing import Any

from topictree.routing.errors import InvalidInput
from topictree.routing.text.markup import html_to_text
from topictree.service.readers.errors import Unreadable
from topictree.service.readers.format_detection import FileKind
from topictree.service.readers.limits import MAX_MAIL_BYTES, MAX_ROW_CHARACTERS, TOO_LONG
from topictree.service.readers.mail import MAIL_COLUMNS, read_message
from topictree.service.readers.source import Source, Text


def file_columns(has_mail: bool) -> tuple[str, ...]:
    return ("id", "text", "folder", *(MAIL_COLUMNS if has_mail else ()))


def read_file(source: Source, kind: FileKind, path: str) -> dict[str, Any]:
    """A row whose id is `path`. Raises `Unreadable`."""
    place = {"id": path, "text": "", "folder": path.split("/")[:-1]}
    if kind.format == "eml":
        message = read_message(source.head(MAX_MAIL_BYTES + 1))
        return place | {name: message[name] for name in ("text", *MAIL_COLUMNS)}
    return place | {"text": _text(source, kind)}


def _text(source: Source, kind: FileKind) -> str:
    if kind.format == "pdf":
        from topictree.service.readers.pdf import pdf_text

        return pdf_text(source.file)
    if kind.format == "docx":
        from topictree.service.readers.word import word_text

        return word_text(source.file)
    try:
        content = Text(source, kind.encoding).head(MAX_ROW_CHARACTERS + 1)
    except InvalidInput:
        raise Unreadable(f"is not {kind.encoding} text") from None
    if len(content) > MAX_ROW_CHARACTERS:
        raise Unreadable(TOO_LONG)
    return html_to_text(content) if kind.format == "html" else content
