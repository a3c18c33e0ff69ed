"""Mail: one message, or an mbox file of them."""

import email
import email.utils
import re
from collections.abc import Iterator
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from io import BytesIO

from topictree.routing.text.markup import html_to_text
from topictree.service.readers.errors import Unreadable
from topictree.service.readers.limits import MAX_MAIL_BYTES
from topictree.service.readers.source import CHUNK, Source, codec_called, encoding_of
from topictree.service.readers.table import Table, in_blocks

MAIL_COLUMNS = ("subject", "from", "to", "date")
# Cleaning knows a forward by this line, and tells it from the note that covers it.
_FORWARDED = "---------- Forwarded message ----------"
# A sentence may begin with "From" too, but not with a sender, a weekday and a time.
_SEPARATOR = re.compile(rb"From \S* +\w{3},? .{0,20}\d\d?:\d\d")
_HEADER = re.compile(rb"([\w-]+):.*\n(?:[ \t].*\n)*")
_ENCODED_WORD = r"=\?[^?\s]+\?[bBqQ]\?[^?]*\?="
_ENCODED_WORDS = re.compile(rf"{_ENCODED_WORD}(?:\s*{_ENCODED_WORD})*")
_LONGEST_HEADER = 10_000


def is_mbox(head: bytes) -> bool:
    return bool(_SEPARATOR.match(head) and _HEADER.match(head.partition(b"\n")[2]))


def is_message(head: bytes) -> bool:
    """Whether a file opens with the headers of mail, as those of a Maildir do."""
    names, at = set(), 0
    while header := _HEADER.match(head, at):
        names.add(header[1].lower())
        at = header.end()
    return b"from" in names and bool(names & {b"subject", b"date", b"message-id"})


def mbox_table(source: Source) -> Table:
    def records() -> Iterator[dict[str, str] | Unreadable]:
        for content in _messages(source):
            try:
                yield read_message(content)
            except Unreadable as error:
                yield error

    columns = ("message_id", "text", *MAIL_COLUMNS)
    return Table(columns, lambda: in_blocks(records()), "a mailbox", "message")


def _messages(source: Source) -> Iterator[bytes]:
    """The `mailbox` module needs a path, and holds a message of any size."""
    source.file.seek(0)
    message = bytearray()
    while line := source.file.readline(CHUNK):
        if _SEPARATOR.match(line):
            if message:
                yield bytes(message)
            message.clear()
        elif len(message) <= MAX_MAIL_BYTES:
            message += line[1:] if line.startswith(b">From ") else line
    if message:
        yield bytes(message)


def read_message(content: bytes) -> dict[str, str]:
    """The text is the subject and every part that a mail program shows, without attachments."""
    if len(content) > MAX_MAIL_BYTES:
        raise Unreadable(f"is larger than the limit of {MAX_MAIL_BYTES // 2**20} MB for mail")
    try:
        message = email.message_from_bytes(content.removeprefix(b"\xef\xbb\xbf"))
        record = {name: _header(message, name) for name in ("message-id", *MAIL_COLUMNS)}
        record["text"] = f"{record['subject']}\n\n{_body(message)}"
    except (LookupError, ValueError, RecursionError, HeaderParseError):
        raise Unreadable("is mail that cannot be decoded") from None
    record["message_id"] = record.pop("message-id").strip("<>")
    sent, record["date"] = record["date"], ""
    with suppress(ValueError, OverflowError):
        record["date"] = email.utils.parsedate_to_datetime(sent).isoformat()
    return record


def _header(message: Message, name: str) -> str:
    raw = next((value for key, value in message.raw_items() if key.lower() == name), "")
    content = raw[:_LONGEST_HEADER].encode("ascii", "surrogateescape")
    try:
        text = content.decode()
    except UnicodeDecodeError:  # Older programs write a header in the charset of the body.
        text = _decode(content, next(filter(None, message.get_charsets()), None))
    return " ".join(_ENCODED_WORDS.sub(_decode_words, text).split())


def _decode_words(words: re.Match[str]) -> str:
    return "".join(
        part if isinstance(part, str) else _decode(part, charset)
        for part, charset in decode_header(" ".join(words[0].split()))
    )


def _body(part: Message) -> str:
    kind = part.get_content_type()
    if part.is_multipart():
        inner = [each for each in part.get_payload() if isinstance(each, Message)]
        if kind == "message/rfc822":
            return "".join(
                f"{_FORWARDED}\nSubject: {_header(each, 'subject')}\n\n{_body(each)}"
                for each in inner
            )
        if kind == "multipart/alternative":
            inner.sort(key=lambda each: each.get_content_type() != "text/plain")
            return next(filter(str.strip, map(_body, inner)), "")
        return "\n\n".join(filter(None, (_body(each).strip() for each in inner)))
    # A multipart whose boundary is lost is still text.
    shown = kind in ("text/plain", "text/html") or part.get_content_maintype() == "multipart"
    content = part.get_payload(decode=True) if shown else None
    if not isinstance(content, bytes) or part.get_content_disposition() == "attachment":
        return ""
    text = _decode(content, part.get_content_charset())
    return html_to_text(text) if kind == "text/html" else text


def _decode(content: bytes, charset: str | None) -> str:
    # Programs that know no better call anything US-ASCII.
    declared = None if charset in (None, "us-ascii") else codec_called(charset or "")
    return content.decode(declared or encoding_of(BytesIO(content)) or "utf-8", errors="replace")
