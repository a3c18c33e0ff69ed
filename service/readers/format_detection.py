"""Telling a file's format from its first bytes and its name."""

import re
from dataclasses import dataclass

from topictree.service.readers.archive import open_zip
from topictree.service.readers.column_names import is_text_name
from topictree.service.readers.mail import is_mbox, is_message
from topictree.service.readers.options import TABLES
from topictree.service.readers.source import Source, Text, declared_encoding, encoding_of

# Formats whose file is one document.
DOCUMENTS = ("markdown", "html", "eml", "pdf", "docx")

_HEAD = 8192
_BY_SUFFIX = {
    **dict.fromkeys((".md", ".markdown"), "markdown"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv"), "csv"),
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    **{".json": "json", ".ris": "ris", ".bib": "bibtex", ".bibtex": "bibtex"},
}
_BY_OPENING = {
    "wos": re.compile(r"\s*(?:FN .*\nVR .*\n\s*)?PT [A-Z]\s*\n[A-Z][A-Z0-9] "),
    "ris": re.compile(r"(?:.*\n){0,10}TY  - \w+\s*\n[A-Z][A-Z0-9]  -"),
    "bibtex": re.compile(r"(?:.*\n){0,10} *@[a-zA-Z]+ *\{[^\n,]*,\s*\w+\s*="),
    "json": re.compile(r'\s*(?:\{\s*"|\[\s*(?:\{\s*"|"|\[\s*"))'),
    "html": re.compile(r"\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype\s+html|html)", re.IGNORECASE),
}
# Structured text that is not read. Its lines are no documents.
_UNREAD_OPENINGS = {
    "XML": re.compile(r"\s*<(?:\?xml|!DOCTYPE|[\w:]+(?: [^<>]*)?>\s*\n\s*<\w)"),
    "RTF": re.compile(r"\{\\rtf"),
    "PostScript": re.compile("%!PS"),
    "a calendar or address book": re.compile("BEGIN:V[A-Z]+\n"),
    "subtitles": re.compile(r"WEBVTT|1\n[\d:,]+ --> "),
    "tagged records": re.compile(r"\s*(?:PMID- |(?:(?:[A-Z][A-Z0-9]  -|%[A-Z0-9]) .*\n){3})"),
    "YAML": re.compile(r"%YAML|(?:---\n)?(?:\w+:\n)?( *)- \w+:.*\n\1  \w+:"),
    "SQL": re.compile(
        r"(?:(?:--.*|/\*.*|SET .*|)\n){0,50}(?:CREATE TABLE|INSERT INTO|DROP TABLE) "
    ),
}
_UNREAD_SUFFIXES = (
    *(".xml", ".yaml", ".yml", ".toml", ".ini", ".sql", ".tex", ".arff", ".ipynb"),
    *(".mht", ".mhtml", ".srt", ".vtt", ".ics", ".vcf", ".nbib", ".enw"),
    *(".rdf", ".ttl", ".po", ".conllu", ".geojson"),
)
_OLD_OFFICE = {".doc": "an old Word file", ".ppt": "a presentation", ".msg": "an Outlook message"}


@dataclass(frozen=True)
class FileKind:
    """`format` is one of DOCUMENTS or TABLES, or "zip", "text", "binary" or "other".

    For "other", `description` says what the file is. Text formats have an `encoding`.
    """

    format: str
    encoding: str = ""
    description: str = ""


def kind_of(source: Source, encoding: str | None = None) -> FileKind:
    head = source.head(_HEAD)
    if binary := _binary_format(source, head):
        return (
            FileKind(binary)
            if binary in (*DOCUMENTS, *TABLES, "zip")
            else FileKind("other", "", binary)
        )
    named = _BY_SUFFIX.get(source.suffix)
    if source.suffix == ".eml":
        return FileKind("eml")
    if not named and is_mbox(head):
        return FileKind("mbox")
    if not named and source.suffix != ".txt" and is_message(head):
        return FileKind("eml")
    encoding = encoding or (named == "html" and declared_encoding(head)) or encoding_of(source.file)
    if not encoding:
        return FileKind("binary")
    if named:
        return FileKind(named, encoding)
    opening = Text(source, encoding).head(_HEAD)
    for format, pattern in _BY_OPENING.items():
        if pattern.match(opening):
            return FileKind(format, encoding)
    top = opening.partition("\n")[0].split("\t")
    if len(top) > 2 and any(map(is_text_name, top)):
        return FileKind("csv", encoding)
    if is_message(head):
        return FileKind("other", encoding, "mail saved as text")
    for description, pattern in _UNREAD_OPENINGS.items():
        if pattern.match(opening):
            return FileKind("other", encoding, description)
    if source.suffix in (*_UNREAD_SUFFIXES, ".mbox"):
        return FileKind("other", encoding, f"a {source.suffix} file")
    return FileKind("text", encoding)


def _binary_format(source: Source, head: bytes) -> str | None:
    """A format that is read, or else what the file is."""
    if head.startswith(b"PAR1\x15"):
        return "parquet"
    if head.lstrip().startswith(b"%PDF-") or (source.suffix == ".pdf" and b"%PDF-" in head):
        return "pdf"
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        locked = source.suffix == ".docx"
        return "a Word file with a password" if locked else _OLD_OFFICE.get(source.suffix, "xlsx")
    if not head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return None
    with open_zip(source.file) as archive:
        names = archive.namelist()
    if "[Content_Types].xml" not in names and "mimetype" not in names:
        return "zip"
    folders = {name.partition("/")[0] for name in names}
    if "xl" in folders or "word" in folders:
        return "xlsx" if "xl" in folders else "docx"
    return "a presentation, e-book or OpenDocument file"
