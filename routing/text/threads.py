"""A mail thread, split into its messages."""

import re
from dataclasses import dataclass, field
from itertools import groupby

from topictree.routing.text.courtesy import NAME, without_greeting
from topictree.routing.text.passages import is_diagnostic
from topictree.routing.text.patterns import pattern

_FORWARD = (
    r"(?i:(?:begin )?forwarded (?:message|by [^\n]{1,80}?)|weitergeleitete nachricht"
    r"|message transféré|mensaje reenviado|messaggio inoltrato|doorgestuurd bericht)"
)
_ORIGINAL = (
    r"(?i:(?:original|previous|reply|quoted) (?:message|e-?mail)|ursprüngliche nachricht"
    r"|message d'origine|mensaje original|messaggio originale|oorspronkelijk bericht"
    r"|(?:please )?(?:type your )?reply above this line)"
)
_VERBS = "wrote|writes|schrieb|a écrit|escribió|ha scritto|escreveu|schreef|skrev|napisał|пишет"
_WROTE = f"(?:{_VERBS})"
_DATED = r"(?:On|Am|Le|El|Il|Em|Op|Den) (?=[^\n]{0,24}\d)[^\n?]{4,140}?(?:\n[^\n?]{0,80}?)??"
# Mail programs wrap these marks over two lines, and exports run them into the text around them.
_MARK = pattern(
    rf"(?<![-_])[-_]{{2,40}} ?(?:{_FORWARD}|{_ORIGINAL}) ?[-_]{{2,40}}"
    rf"|^-{{2,9}} {_DATED}{_WROTE}\s-{{2,9}}$"
    rf"|(?:^|(?<=[^>] )){_DATED}{_WROTE}(?: [^\n:]{{1,80}})? ?:"
    r"(?:$|(?= >| (?:Hi|Hello|Dear)\b))",
    re.MULTILINE,
)
_FORWARD_LINE = pattern(rf"\W{{0,40}}{_FORWARD}\W{{0,40}}")
_REPLY_LINE = pattern(
    rf"\W{{0,40}}{_ORIGINAL}\W{{0,40}}|[- ]{{0,9}}{_DATED}{_WROTE}.{{0,80}}[:-]"
    rf"|(?:{NAME}|.{{0,120}}[@\d].{{0,80}}) {_WROTE}(?: (?:on|am) .{{1,60}})? ?:"
    r"|.{0,12}\d.{0,100}<\S{1,64}@\S{1,64}> ?:"
)

_SUBJECT = "subject|betreff|objet|asunto|oggetto|assunto|onderwerp|件名|主题"
_SENT = "sent|gesendet|envoyé|enviado(?: el)?|inviato|verzonden"
_HEADER = pattern(
    rf"\*{{0,2}}(?:(?P<subject>{_SUBJECT})|(?P<sent>{_SENT})|from|to|b?cc|date|reply-to|importance"
    r"|priority|attachments?|received|return-path|message-id|in-reply-to|references|mime-version"
    r"|delivered-to|content-[\w-]{1,30}|x-[\w-]{1,40}|von|an|datum|de|à|para|fecha|da|a|data|van"
    r"|aan|差出人|宛先|发件人|收件人) ?[:：]\*{0,2} ?",
    re.IGNORECASE,
)
_HEADER_RUN_IN = pattern(r" (?=(?:From|Sent|Date|To|Cc|Subject): )")
_LAST_HEADER = pattern(
    r"(?:From|Sent|Date|To|Cc): .{0,120}?(?:\d:\d\d\S*+(?: [AP]M)?+|@\S++)"
    r"(?= .{0,200}?\b[a-z]{1,20} [a-z]{1,20} )"
)
_PREFIXES = pattern(r"(?:(?:re|aw|sv|(?P<forward>fwd?|wg|tr|rv)) ?: ?|\[[^\]]{1,40}\] ?)+", re.I)
_NO_TITLE = pattern(r"[.?!,:]$|[a-z][.?!] |\d:\d\d|^.{120}")
_QUOTING = pattern(r"[> ]*")


@dataclass
class Message:
    """A `forwarded` message is what the one before it is about."""

    subject: str = ""
    lines: list[str] = field(default_factory=list)
    forwarded: bool = False


def split_thread(text: str) -> list[Message]:
    """The messages without their headers and quoting, the newest first. The first may be empty."""
    own = current = Message()
    messages, depth, forwards = [own], 0, False

    def begin(forwarded: bool = False) -> Message:
        """One message may be announced by a rule, by headers and by quoting."""
        if len(messages) == 1 or messages[-1].lines or current is not messages[-1]:
            messages.append(Message(forwarded=forwards and len(messages) == 1))
        messages[-1].forwarded |= forwarded
        return messages[-1]

    for (level, is_header), group in groupby(_lines(text), _kind):
        lines = [line for _, line in group]
        if level > depth:
            current = begin()
        elif level < depth:
            # An answer below or between quotations is its writer's own.
            current = own if level == 0 else begin()
        depth = level
        if is_header and _are_headers(lines):
            if current is not own or (own.lines and not _take_title(own)):
                current = begin()
            for line in lines:
                if (header := _HEADER.match(line)) and header["subject"]:
                    forwards |= _set_subject(current, line[header.end() :])
            continue
        for line in lines:
            if len(line) < 300 and _FORWARD_LINE.fullmatch(line):
                current = begin(forwarded=True)
            elif len(line) < 300 and line[-1] in ":-_#*=" and _REPLY_LINE.fullmatch(line):
                current = begin()
            elif current is own and not (own.lines or own.subject) and _is_subject(line):
                forwards |= _set_subject(own, line)
            else:
                if current is own and len(own.lines) == 1 and not without_greeting(line):
                    _take_title(own)
                current.lines.append(line)
    return messages


def _lines(text: str) -> list[tuple[int, str]]:
    """Each line with its depth of quoting. Quoted errors and commands are the writer's own."""
    if any(map(text.__contains__, ["--", "__", *_VERBS.split("|")])):
        text = _MARK.sub(_on_own_line, text)
    found: list[tuple[int, str]] = []
    for quoted, group in groupby(text.split("\n"), lambda line: line.lstrip().startswith(">")):
        lines = [line.strip() for line in group]
        is_message = quoted and _quotes_a_message(found[-1][1] if found else "", lines[0])
        for line in lines:
            marks = _QUOTING.match(line) if is_message else None
            depth, line = (marks[0].count(">"), line[marks.end() :]) if marks else (0, line)
            parts = _headers_apart(line) if "From: " in line and "@" in line else [line]
            found += [(depth, part) for part in parts if part]
    return found


def _quotes_a_message(before: str, first: str) -> bool:
    if len(before) < 300 and (_REPLY_LINE.fullmatch(before) or _FORWARD_LINE.fullmatch(before)):
        return True
    return not (before.endswith(":") or first.startswith(">>> ") or is_diagnostic(first))


def _headers_apart(line: str) -> list[str]:
    """Where line breaks were lost, the message follows the last header's time or address."""
    *parts, last = _HEADER_RUN_IN.split(line)
    header = _LAST_HEADER.match(last)
    return [*parts, header[0], last[header.end() + 1 :]] if header else [*parts, last]


def _on_own_line(mark: re.Match[str]) -> str:
    return "\n{}\n".format(mark[0].replace("\n", " ").replace(" > ", " "))


def _kind(line: tuple[int, str]) -> tuple[int, bool]:
    return line[0], bool(_HEADER.match(line[1]))


def _are_headers(lines: list[str]) -> bool:
    """A booking has a From, a To and a Date too."""
    headers = filter(None, map(_HEADER.match, lines))
    if any(header["subject"] or (header["sent"] and len(lines) > 1) for header in headers):
        return True
    return any("@" in line for line in lines) and (len(lines) > 1 or lines[0].startswith("From"))


def _is_subject(line: str) -> bool:
    prefixes = _PREFIXES.match(line)
    return bool(prefixes and ":" in prefixes[0] and not re.search(r"\d:\d", prefixes[0]))


def _take_title(message: Message) -> bool:
    """Exports put a ticket's title above its mail. Take the only line for one, if it can be."""
    first = message.lines[0]
    is_title = len(message.lines) == 1 and not message.subject and not _NO_TITLE.search(first)
    if is_title := is_title and without_greeting(first) == first:
        message.subject = message.lines.pop()
    return is_title


def _set_subject(message: Message, subject: str) -> bool:
    """Returns whether the subject marks a forward."""
    prefixes = _PREFIXES.match(subject)
    message.subject = subject[prefixes.end() :] if prefixes else subject
    return bool(prefixes and prefixes["forward"])
