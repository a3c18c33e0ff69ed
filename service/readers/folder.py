"""Files that are one document each: text, Markdown, HTML and mail."""

import email
import email.policy
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from email.message import MIMEPart
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import Any

import webencodings

from topictree.routing.errors import InvalidInput
from topictree.routing.text.markup import html_to_text
from topictree.service.readers.limits import MAX_ROW_CHARACTERS, TOO_LONG
from topictree.service.readers.source import CHUNK, Source, Text, encoding_of
from topictree.service.readers.table import Records, Table

DOCUMENT_SUFFIXES = (".md", ".markdown", ".html", ".htm", ".xhtml", ".eml")
_TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".xls", ".gz")
# Attachments make mail large. Few servers carry more than this.
_MAX_MAIL_BYTES = 64 * 2**20
_COLUMNS = ("id", "text", "folder")


def folder_table(root: Path, encoding: str | None) -> Table:
    """A row for each file, in the order of their paths, which are the ids."""
    left_out: dict[str, list[str]] = defaultdict(list)
    encodings = {}
    for path in _entries(root, left_out):
        name = path.relative_to(root).as_posix()
        try:
            with path.open("rb") as file:
                found = encoding_of(file)
        except OSError:
            found = "utf-8"  # Reading it will fail too, and make it a broken row.
        if found or path.suffix.lower() == ".eml":
            encodings[name] = encoding or found or "utf-8"
        else:
            left_out["binary files"].append(name)
    if not encodings and (tables := left_out.get("tables")):
        raise InvalidInput(
            f"{root} holds tables, such as {tables[0]}, and no files that are one document each. "
            "Name one table at a time."
        )

    def blocks() -> Iterator[Records]:
        start, size = 1, 0
        objects: list[dict[str, Any]] = []
        errors = {}
        for name in sorted(encodings):
            try:
                with (root / name).open("rb") as file:
                    source = Source(name, PurePosixPath(name).suffix.lower(), file)
                    text = _document(Text(source, encodings[name]))
            except (OSError, _Unreadable) as error:
                text, errors[len(objects)] = "", f"({name}) {_reason(error)}"
            objects.append(_record(name, text))
            size += len(text) + len(name)
            if size >= CHUNK:
                yield Records(range(start, start + len(objects)), objects, errors)
                start, size, objects, errors = start + len(objects), 0, [], {}
        yield Records(range(start, start + len(objects)), objects, errors)

    return Table(_COLUMNS, blocks, "a folder", "file", dict(left_out))


def document_table(text: Text) -> Table:
    """One file, read as it would be in a folder."""
    try:
        record = _record(Path(text.source.name).name, _document(text))
    except _Unreadable as error:
        raise InvalidInput(f"{text.source.name} {error}.") from None
    return Table(_COLUMNS, lambda: iter([Records([1], [record])]), "one document", "file")


def _record(name: str, text: str) -> dict[str, str | Sequence[str]]:
    return {"id": name, "text": text, "folder": name.split("/")[:-1]}


def _entries(root: Path, left_out: dict[str, list[str]]) -> Iterator[Path]:
    inside, waiting = root.resolve(), [root]
    while waiting:
        folder = waiting.pop()
        try:
            paths = sorted(folder.iterdir())
        except OSError as error:
            raise InvalidInput(f"Cannot read {folder}: {error.strerror}.") from None
        for path in paths:
            if kind := _why_left_out(path, inside):
                left_out[kind].append(path.relative_to(root).as_posix())
            elif path.is_dir():
                waiting.append(path)
            else:
                yield path


def _why_left_out(path: Path, inside: Path) -> str | None:
    if path.name.startswith((".", "~$")) or path.name.lower() in ("desktop.ini", "__macosx"):
        return "hidden files and folders"
    if path.is_symlink() and not (
        Path(os.path.realpath(path)).is_relative_to(inside) and path.is_file()
    ):
        return "links"
    if path.is_dir():
        return None
    if not path.is_file():
        return "binary files"
    return "tables" if path.suffix.lower() in _TABLE_SUFFIXES else None


class _Unreadable(Exception):
    """Says what is wrong with a file, as in "is too long"."""


def _reason(error: Exception) -> str:
    return f"cannot be read ({error.strerror})" if isinstance(error, OSError) else str(error)


def _document(text: Text) -> str:
    if text.source.suffix == ".eml":
        return _mail(text.source)
    try:
        content = text.head(MAX_ROW_CHARACTERS + 1)
    except InvalidInput:
        raise _Unreadable(f"is not {text.encoding} text") from None
    if len(content) > MAX_ROW_CHARACTERS:
        raise _Unreadable(TOO_LONG)
    return html_to_text(content) if text.source.suffix in (".html", ".htm", ".xhtml") else content


def _mail(source: Source) -> str:
    """The subject and the body, without addresses or attachments."""
    content = source.head(_MAX_MAIL_BYTES + 1)
    if len(content) > _MAX_MAIL_BYTES:
        raise _Unreadable(f"is larger than the limit of {_MAX_MAIL_BYTES // 2**20} MB for mail")
    try:
        message = email.message_from_bytes(content, policy=email.policy.default)
        parts = (message.get_body([kind]) for kind in ("plain", "html"))
        bodies = (_body(part) for part in parts if part is not None)
        body = next((each for each in bodies if each.strip()), "")
        return f"{message.get('subject', '')}\n\n{body}"
    except (LookupError, ValueError, RecursionError):
        raise _Unreadable("is mail that cannot be decoded") from None


def _body(part: MIMEPart) -> str:
    content: Any = part.get_payload(decode=True)
    declared = part.get_content_charset()
    if declared in (None, "us-ascii", "unknown-8bit"):
        declared = encoding_of(BytesIO(content))
    elif meant := webencodings.lookup(declared):
        # As browsers read labels: iso-8859-1, for one, stands for Windows-1252.
        declared = meant.codec_info.name
    text = content.decode(declared or "utf-8", errors="replace")
    return html_to_text(text) if part.get_content_subtype() == "html" else text
