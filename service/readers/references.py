"""Bibliographies: RIS, Web of Science's tagged text, and BibTeX."""

import logging
import re
from collections.abc import Iterator
from typing import Any

from topictree.service.readers.errors import Unreadable
from topictree.service.readers.limits import MAX_BIBTEX_CHARACTERS, MAX_ROW_CHARACTERS, TOO_LONG
from topictree.service.readers.source import Text
from topictree.service.readers.table import Records, Table, in_blocks, record_table

Reference = dict[str, Any] | Unreadable

# Each format's own names for what the reader knows as a title, an abstract and a year.
_SAME = {
    "primary_title": "title",
    "document_title": "title",
    "notes_abstract": "abstract",
    "publication_year": "year",
}
_CUT_SHORT = "is cut short: it has no ER line"

# These log each entry that they cannot parse, and may quote it.
for _library in ("bibtexparser", "pylatexenc"):
    logging.getLogger(_library).setLevel(logging.CRITICAL)


def reference_table(text: Text, kind: str) -> Table:
    """`kind` is "ris", "wos" or "bibtex"."""
    form = {"ris": "RIS", "wos": "Web of Science text", "bibtex": "BibTeX"}[kind]
    entries = list(_entries(text)) if kind == "bibtex" else None

    def blocks() -> Iterator[Records]:
        return in_blocks(_tagged(text, kind) if entries is None else entries)

    return record_table(blocks, f"{form}, {text.encoding}", "record")


def _tagged(text: Text, kind: str) -> Iterator[Reference]:
    """rispy is given one record at a time: it holds all that it reads, and drops one cut short."""
    import rispy

    parser = (rispy.RisParser if kind == "ris" else rispy.WokParser)(skip_unknown_tags=True)
    opening = re.compile(r"TY  -" if kind == "ris" else r"PT ")
    record: list[str] = []
    size = 0
    for lines in text.lines():
        size += 0 if lines is not None else MAX_ROW_CHARACTERS + 1
        for line in lines or ():
            line = line.lstrip("\ufeff")  # Exports that were joined keep their byte order marks.
            if opening.match(line):
                if record:
                    yield Unreadable(_CUT_SHORT)
                record, size = [line], 0
            elif record and line.rstrip(" -") == "ER":
                too_long = size > MAX_ROW_CHARACTERS
                yield Unreadable(TOO_LONG) if too_long else _parse(parser, record)
                record = []
            elif record and line.strip() and (size := size + len(line)) <= MAX_ROW_CHARACTERS:
                record.append(line)
    if record:
        yield Unreadable(_CUT_SHORT)


def _parse(parser: Any, lines: list[str]) -> Reference:
    (fields,) = parser.parse_lines(iter([*lines, "ER  - "]))
    # A RIS file's ID counts its records from 1, so the next export has the same ones.
    fields.pop("id", None)
    known = {_SAME[name]: value for name, value in fields.items() if name in _SAME}
    return _in_order({**known, **{k: v for k, v in fields.items() if k not in _SAME}})


def _entries(text: Text) -> Iterator[Reference]:
    import bibtexparser
    from bibtexparser.model import Entry, ParsingFailedBlock

    content = text.head(MAX_BIBTEX_CHARACTERS + 1)
    if len(content) > MAX_BIBTEX_CHARACTERS:
        raise Unreadable(f"is longer than the limit of {MAX_BIBTEX_CHARACTERS:,} characters")
    for block in bibtexparser.parse_string(content).blocks:
        # Exports often give two papers one key, or one paper a field twice.
        entry = getattr(block, "ignore_error_block", None) or block
        if isinstance(entry, Entry):
            quote = "" if entry is block else '"'  # Such an entry's values are still enclosed.
            fields = {
                field.key.lower(): _from_latex(str(field.value).strip(quote))
                for field in entry.fields
            }
            yield _in_order({"key": entry.key, **fields})
        elif isinstance(entry, ParsingFailedBlock):
            yield Unreadable(f"is not valid BibTeX (line {(entry.start_line or 0) + 1})")


def _from_latex(value: str) -> str:
    from pylatexenc.latex2text import LatexNodes2Text

    if "\\" in value:
        # Exports leave % and & bare, which LaTeX would take for a comment and a column.
        escaped = re.sub(r"(?<!\\)([%&])", r"\\\1", value)
        try:
            value = LatexNodes2Text().latex_to_text(escaped)
        except (LookupError, ValueError, TypeError, AttributeError, RecursionError):
            value = value.replace("\\", " ")
    return " ".join(re.sub("[{}]", "", value).split())


def _in_order(fields: dict[str, Any]) -> dict[str, Any]:
    """Every record has a title and an abstract, and the DOI is the first choice of id."""
    return {"title": "", "abstract": "", "doi": "", **fields}
