"""The text of a PDF."""

import logging
from collections.abc import Iterator
from typing import IO, Any

import pypdf
from pypdf.errors import LimitReachedError

from topictree.service.readers.errors import NoText, Unreadable
from topictree.service.readers.limits import MAX_DOCUMENT_BYTES, MAX_PDF_PAGES, TOO_LARGE

# pypdf logs each flaw that it mends, and may quote the document.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)


def pdf_text(file: IO[bytes]) -> str:
    try:
        reader = pypdf.PdfReader(file)
        # A PDF that only restricts printing or copying opens with the empty password.
        if reader.is_encrypted and not reader.decrypt(""):
            raise NoText("is a PDF with a password", "encrypted PDFs")
        _check_size(reader)
        text = "\n\n".join(page.extract_text() for page in reader.pages)
    except (Unreadable, MemoryError):
        raise
    except LimitReachedError:
        raise Unreadable(TOO_LARGE) from None
    except Exception:  # A damaged file can make pypdf raise an error of any type.
        raise Unreadable("is a damaged PDF") from None
    if not text.strip():
        raise NoText("is a PDF with no text, such as a scan", "scanned PDFs")
    return text


def _check_size(reader: pypdf.PdfReader) -> None:
    """Unpacking is quick and parsing is slow, so all is measured before any text is read."""
    if len(reader.pages) > MAX_PDF_PAGES:
        raise Unreadable(f"has more than the limit of {MAX_PDF_PAGES:,} pages")
    size = 0
    forms: set[int] = set()
    for page in reader.pages:
        for stream in _streams(page, forms):
            size += len(stream.get_data())
            if size > MAX_DOCUMENT_BYTES:
                raise Unreadable(TOO_LARGE)


def _streams(owner: Any, seen: set[int]) -> Iterator[Any]:
    """The drawing instructions of a page, and of each form on it that was not `seen`."""
    contents = _entry(owner, "/Contents")
    for each in contents if isinstance(contents, list) else [contents]:
        if each is not None and hasattr(stream := each.get_object(), "get_data"):
            yield stream
    drawn = _entry(_entry(owner, "/Resources"), "/XObject")
    for name in drawn if isinstance(drawn, dict) else ():
        form = drawn[name]
        if _entry(form, "/Subtype") == "/Form" and id(form) not in seen:
            seen.add(id(form))
            yield form
            yield from _streams(form, seen)


def _entry(dictionary: Any, key: str) -> Any:
    """Indexing follows a reference to another object, and `get` does not."""
    return dictionary[key] if isinstance(dictionary, dict) and key in dictionary else None
