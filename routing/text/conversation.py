"""What a mail or a chat is about, without the people and the form."""

from collections.abc import Callable

from topictree.routing.text.chat import spoken_lines
from topictree.routing.text.courtesy import (
    CLOCK,
    COURTESY,
    GOODBYE,
    HELLO,
    has_substance,
    is_covering_note,
    is_small_talk,
    is_terse,
    sentences,
    sounds_like_staff,
    without_greeting,
)
from topictree.routing.text.notices import without_notices
from topictree.routing.text.passages import SEARCHED_CHARACTERS, is_diagnostic
from topictree.routing.text.patterns import pattern
from topictree.routing.text.signatures import (
    SIGNATURE_CHARACTERS,
    stripped_lines,
    without_signature,
)
from topictree.routing.text.threads import split_thread

# Each line takes tens of microseconds, and this many hold more than a model reads.
SEARCHED_LINES = 600
# A greeting may stand below a title or a banner.
GREETING_LINES = 3
# A long line that runs on into the next was wrapped by a mail program.
WRAPPED_CHARACTERS = 50
_WRAP = pattern(rf"\n(?<=[^\n]{{{WRAPPED_CHARACTERS}}}[\w,]\n)(?=[a-z])")

# Shorter texts are quick to search. Prose has fewer colons than one in this many characters.
PROSE_CHARACTERS = 500
# A line this short with no full stop may be a closing, a signature or a speaker.
NAME_CHARACTERS = 25
_LABELLED = pattern(r"[>\[<]|[^:\n]{1,30}:")

# A single line is searched only if it has a label or opens or closes as mail does, with a name.
OPENS_AS_MAIL = pattern(rf"{HELLO} (?:[A-Z]|team|support)[^,.!]{{0,60}}(?:,|[.!] | - )")
_CLOSES_AS_MAIL = pattern(rf"[.!?] (?:{GOODBYE}[,.!]? (?:- )?[A-Z][a-z]|Sent )")


def substance(text: str, without_boilerplate: Callable[[str], str]) -> list[str] | None:
    """The sentences that give the subject of a mail or chat, or None for any other plain text.

    They come from the newest message, and from an older one if that is forwarded or pointed to.
    """
    if not _may_be_conversation(text):
        return None
    head = "\n".join(text[:SEARCHED_CHARACTERS].split("\n")[:SEARCHED_LINES])
    newest, *older = split_thread(head)
    is_mail = bool(older) or "\n".join(newest.lines) != head
    body = _body(newest.lines, is_mail)
    if body == newest.lines and not is_mail:
        return None

    own = _statements(body, without_boilerplate)
    subject, quoted, unread = newest.subject, "", "" if older else text[len(head) :]
    # The words that point may have gone as boilerplate.
    points = bool(older) and any(map(is_covering_note, (own, _statements(body, str))))
    if older and (points or older[0].forwarded or is_terse(own)):
        read = [(_statements(_body(m.lines, True), without_boilerplate), m) for m in older]
        # Between a reminder and the request that it is about there is often an acknowledgement.
        quoted, source = min(
            read, key=lambda pair: (is_covering_note(pair[0]), sounds_like_staff(pair[0]))
        )
        if sounds_like_staff(quoted) and has_substance(own) and not older[0].forwarded:
            quoted = ""
        elif points and not is_covering_note(quoted) and not is_diagnostic(own):
            own = own if " my " in own else ""
        subject = subject if has_substance(subject) else source.subject
        unread = text[len(head) :] if source is older[-1] else ""
    parts = dict.fromkeys(filter(_is_substantial, (without_boilerplate(subject), own, quoted)))
    return stripped_lines("\n".join(parts or [own or "\n".join(body)]) + unread)


def is_prose(text: str) -> bool:
    """A quick test for an article: long, in whole sentences, and with no sign of mail or chat."""
    if len(text) < PROSE_CHARACTERS or "@" in text or " --" in text or CLOCK.search(text):
        return False
    lines = text.split("\n", SEARCHED_LINES)
    short = [line for line in lines[1:] if len(line) < NAME_CHARACTERS]
    return not (
        sum(line[-1] not in '."' for line in short) > 1
        or any(COURTESY.match(line) or line.startswith("Sent ") for line in short[-3:])
        or any(map(_LABELLED.match, lines))
        or text.count(": ") * PROSE_CHARACTERS > len(text) + PROSE_CHARACTERS
        or any(without_greeting(line) != line for line in lines[:GREETING_LINES])
        or _closes_as_mail(text)
    )


def unwrapped(text: str) -> str:
    return _WRAP.sub(" ", text)


def _closes_as_mail(text: str) -> bool:
    return bool(_CLOSES_AS_MAIL.search(text, max(0, len(text) - SIGNATURE_CHARACTERS)))


def _may_be_conversation(text: str) -> bool:
    return bool(
        "\n" in text
        or ":" in text
        or " --" in text
        or OPENS_AS_MAIL.match(text)
        or _closes_as_mail(text)
    )


def _body(lines: list[str], is_mail: bool) -> list[str]:
    turns = spoken_lines(lines)
    lines = stripped_lines(without_notices("\n".join(lines if turns is None else turns)))
    if turns is not None:
        return list(filter(None, map(without_greeting, lines)))
    opening = enumerate(lines[:GREETING_LINES])
    greeting = next((at for at, line in opening if without_greeting(line) != line), None)
    lines = without_signature(lines, is_mail or greeting is not None)
    rest = (without_greeting(line) if at == greeting else line for at, line in enumerate(lines))
    return list(filter(None, rest))


def _statements(body: list[str], without_boilerplate: Callable[[str], str]) -> str:
    """A line for each sentence that is neither small talk nor learned boilerplate."""
    kept = [line for line in body if len(line) >= WRAPPED_CHARACTERS or not _is_idle(line)]
    lines = unwrapped("\n".join(kept)).split("\n")
    said = "\n".join(each for line in lines for each in sentences(line) if not _is_idle(each))
    rest = without_boilerplate(said)
    # A learned footer may have hidden the signature above it.
    return said if rest == said else "\n".join(without_signature(stripped_lines(rest), True))


def _is_substantial(text: str) -> bool:
    return has_substance(text) or is_diagnostic(text)


def _is_idle(sentence: str) -> bool:
    """A code on a line of its own has no words either, but it is what the writer came about."""
    return is_small_talk(sentence) and not is_diagnostic(sentence)
