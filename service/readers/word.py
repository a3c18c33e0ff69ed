"""The text of a Word document."""

from typing import IO

import docx
from docx.oxml.ns import qn
from lxml import etree

from topictree.service.readers.archive import DAMAGE, open_zip
from topictree.service.readers.errors import Unreadable
from topictree.service.readers.limits import (
    MAX_DOCUMENT_BYTES,
    TOO_LARGE,
)

# A second copy of a text box, for older programs.
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"


def word_text(file: IO[bytes]) -> str:
    """The paragraphs of the body, its tables and its text boxes, with tracked changes accepted."""
    try:
        _check_size(file)
        body = docx.Document(file).element.body
    except (*DAMAGE, KeyError, ValueError, AttributeError, etree.LxmlError):
        raise Unreadable("is a damaged Word document") from None
    if body is None:
        return ""
    etree.strip_elements(body, _FALLBACK, qn("w:del"), qn("w:moveFrom"))
    paragraph = qn("w:p")
    return "".join(
        "\n" if each.tag == paragraph else each.text for each in body.iter(paragraph, qn("w:r"))
    )


def _check_size(file: IO[bytes]) -> None:
    with open_zip(file) as package:
        parts = package.infolist()
    markup = (part for part in parts if not part.filename.startswith(("word/media", "word/embed")))
    if sum(part.file_size for part in markup) > MAX_DOCUMENT_BYTES:
        raise Unreadable(TOO_LARGE)
