"""The closing of a message, and the name, title and contact details below it."""

import re

from topictree.routing.text.courtesy import (
    CLOCK,
    GOODBYE,
    NAME,
    has_substance,
    is_small_talk,
    without_greeting,
)
from topictree.routing.text.passages import is_diagnostic
from topictree.routing.text.patterns import pattern

_CLOSING = pattern(rf"{GOODBYE}(?:[ ,.!]{{1,3}}{GOODBYE})?(?:[ ,.!。]*$|[,.!]? (?:[-–—/] ?)?)")
_CLOSING_RUN_IN = pattern(
    rf" (?:(?<=[.!?] )(?={GOODBYE}[,.!]? (?:- )?{NAME})|(?=(?:Kind|Best|Warm) [Rr]egards|Sincerely,"
    rf"|(?<!Kind )(?<!Best )(?<!Warm )(?<!Many )(?:Regards|Thanks|Cheers), {NAME}))"
)
_RULE = pattern(r"--|[-_=*~—–]{3,}|—")
_SIGNED = pattern(
    rf"(?P<dash>[-–—~/]{{1,2}} ?)?[*_]{{0,2}}{NAME}[*_]{{0,2}}"
    r"(?: \([^()]{1,20}\))?(?: ?[,|·•–—-] |$)"
)
_NAME = pattern(NAME)
_DEVICE = pattern(
    r"(?:^|(?<=[.!?] ))(?:Sent (?:from|via|with|using) (?:my |a |the )?(?:[\w-]{1,20} ){0,3}?"
    r"(?i:i?phone|ipad|android|mobile|smartphone|tablet|device|galaxy|blackberry|\w{0,8} ?mail"
    r"|outlook)\b[^\n?]{0,50}|Get Outlook for \w+|Von meinem [\w -]{1,30} gesendet\.?"
    r"|Envoyé de mon \w+|Enviado desde mi \w+|\[(?:cid|image):[^\n]{1,80}\])$",
    re.MULTILINE,
)
_CONTACT = pattern(
    r"\w@[\w-]{1,63}\.\w|\bwww\.|\+\d[\d ().-]{7}|\(\d{3}\) ?\d{3}"
    r"|\b0?\d{3,4}[ .-]\d{3,4}[ .-]\d{4}"
    r"|(?i:\b(?:tel|phone|mobile?|cell|fax|ext|[tmp])\b[.:] ?[+(\d])| \| "
    r"|\b(?:Ltd|Inc|LLC|LLP|GmbH|Manager|Director|Engineer|Officer|Head of|Assistant|Analyst)\b"
)
_POSTSCRIPT = pattern(r"(?i:p\.? ?p?\.?s\b|btw\b|also\b|edit:|update:)")
_LOWER_CASE_WORD = pattern(r"(?<!\S)[a-zß-ÿ']{2,}(?![\w@:]|\.\w)")

# A line with more words in lower case than this is a sentence, and no name, title or address.
DETAIL_WORDS = 3
# More text than this below a closing is no signature.
SIGNATURE_CHARACTERS = 700


def stripped_lines(text: str) -> list[str]:
    return list(filter(None, map(str.strip, text.split("\n"))))


def without_signature(lines: list[str], is_mail: bool) -> list[str]:
    """`is_mail` says that there are other signs of mail, so a bare name can be a signature."""
    text = "\n".join(lines)
    above, end = text[:-SIGNATURE_CHARACTERS], text[-SIGNATURE_CHARACTERS:]
    end, devices = _DEVICE.subn("", end)
    parts = stripped_lines(above + _CLOSING_RUN_IN.sub("\n", end))
    start = _signature_start(parts, is_mail or devices > 0)
    if start is None:
        return stripped_lines(above + end)
    below = parts[start:]
    postscript = next((at for at, line in enumerate(below) if _POSTSCRIPT.match(line)), len(below))
    errors = [line for line in below[:postscript] if is_diagnostic(line)]
    return parts[:start] + errors + below[postscript:]


def _signature_start(lines: list[str], is_mail: bool) -> int | None:
    first, size = len(lines), 0
    while first > 1 and (size := size + len(lines[first - 1])) <= SIGNATURE_CHARACTERS:
        first -= 1
    if first >= len(lines):
        return None
    details = len(lines)
    while details > first and _is_detail(lines[details - 1]):
        details -= 1
    said = any(has_substance(without_greeting(line[:200])) for line in lines[:first])
    for at in range(first, len(lines)):
        line, below = lines[at], lines[at + 1 :]
        signed = bool(below and _SIGNED.match(below[0]) and _is_detail(below[0]))
        contact = any(map(_CONTACT.search, lines[at : at + 4]))
        closing = _CLOSING.match(line)
        rest = line[closing.end() :] if closing else ""
        if closing and rest:
            # "Best Buy" and "Thanks, Outlook works now" are no closings.
            named = bool(_NAME.match(rest)) and _is_detail(rest) and closing[0].lower() != "best "
            found = named and (at >= details or (said and bool(_SIGNED.match(rest))))
        elif closing or line == "--":
            found = at + 1 >= details or (said and (signed or line == "--" or _is_word(below[0])))
        elif _RULE.fullmatch(line):
            # A name with a time heads a comment.
            signed = signed and not CLOCK.search(below[0])
            found = not below or (contact and (at + 1 >= details or (said and signed)))
        elif line.endswith(",") and (line.count(" ") < DETAIL_WORDS or is_small_talk(line)):
            found = signed and (said or (at + 1 >= details and bool(without_greeting(line))))
        elif (name := _SIGNED.match(line)) and _is_detail(line) and _ends_body(lines[at - 1], line):
            if at >= details:
                alone = name.end() == len(line)
                found = contact or (alone and (is_mail or (bool(name["dash"]) and not below)))
            else:
                found = said and is_mail and contact
        else:
            found = False
        if found:
            return at
        said = said or has_substance(without_greeting(line))
    return None


def _ends_body(above: str, name: str) -> bool:
    """A name below a greeting, a colon or a list item is part of the message."""
    is_item = above.endswith(":") or (name[0] in "-–—" and above[0] == name[0])
    return bool(without_greeting(above)) and not is_item


def _is_word(line: str) -> bool:
    return line.isalpha() and line.isascii()


def _is_detail(line: str) -> bool:
    words = len(_LOWER_CASE_WORD.findall(line))
    if _CONTACT.search(line):
        return words <= 2 * DETAIL_WORDS and "?" not in line
    return words <= DETAIL_WORDS and "?" not in line and not (words and line[-1] in ".!")
