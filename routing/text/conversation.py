"""What a mail or a chat is about, without the people and the form."""

import re
from collections.abc import Callable

from topictree.routing.text.chat import spoken_lines
from topictree.routing.text.courtesy import (
    GOODBYE,
    HELLO,
    has_substance,
    is_covering_note,
    is_small_talk,
    sentences,
    without_greeting,
)
from topictree.routing.text.notices import without_notices
from topictree.routing.text.passages import SEARCHED_CHARACTERS, is_diagnostic
from topictree.routing.text.signatures import (
    SIGNATURE_CHARACTERS,
    stripped_lines,
    without_signature,
)
from topictree.routing.text.threads import split_thread

# Each line takes tens of microseconds, and this many hold more than a model reads.
SEARCHED_LINES = 600

# A single line is searched only if it has a label or opens or closes as mail does, with a name.
OPENS_AS_MAIL = re.compile(rf"{HELLO} (?:[A-Z]|team|support)[^,.!]{{0,60}}(?:,|[.!] | - )")
_CLOSES_AS_MAIL = re.compile(rf"[.!?] (?:{GOODBYE}[,.!]? (?:- )?[A-Z][a-z]|Sent )")


def substance(text: str, without_boilerplate: Callable[[str], str]) -> list[str] | None:
    """The sentences that give the subject of a mail or chat, or None for any other plain text.

    They come from the newest message that says something, and from any that it forwards.
    """
    if not (
        "\n" in text
        or ":" in text
        or " --" in text
        or OPENS_AS_MAIL.match(text)
        or _CLOSES_AS_MAIL.search(text, max(0, len(text) - SIGNATURE_CHARACTERS))
    ):
        return None
    head = "\n".join(text[:SEARCHED_CHARACTERS].split("\n")[:SEARCHED_LINES])
    messages = split_thread(head)
    is_mail = len(messages) > 1 or "\n".join(messages[0].lines) != head
    found: list[str] = []
    notes: list[str] = []
    subject, said = "", False
    for message in messages:
        if said and not message.forwarded:
            break
        body = _body(message.lines, is_mail)
        if body == message.lines and not is_mail:
            return None
        if not subject and has_substance(message.subject):
            subject = message.subject
        is_last = message is messages[-1]
        spoken = [s for line in body for s in sentences(line) if not _is_idle(s)]
        own = without_boilerplate("\n".join(spoken))
        said = has_substance(own) if is_last else not is_covering_note(own)
        if said:
            found += own.split("\n")
            if is_last and len(text) > len(head):
                found[-1] += text[len(head) :]
        elif not notes or has_substance(own):
            notes = spoken or body
    found = found or ([] if subject and not has_substance(" ".join(notes)) else notes)
    return [subject, *found] if subject and subject not in found else found


def _body(lines: list[str], is_mail: bool) -> list[str]:
    turns = spoken_lines(lines)
    text = "\n".join(lines if turns is None else turns)
    lines = stripped_lines(without_notices(text))
    if turns is not None:
        return list(filter(None, map(without_greeting, lines)))
    opening = [without_greeting(line) for line in lines[:3]]
    greeted = opening != lines[:3]
    # The signature is sought below the greeting, which may be all that stands above it.
    rest = without_signature(lines, is_mail or greeted)
    return list(filter(None, [*map(without_greeting, rest[:3]), *rest[3:]]))


def _is_idle(sentence: str) -> bool:
    """A code on a line of its own has no words either, but it is what the writer came about."""
    return is_small_talk(sentence) and not is_diagnostic(sentence)
