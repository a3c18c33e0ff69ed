"""Where a text may pass from one subject to another."""

import re
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise

from topictree.routing.text.courtesy import sentences

Span = tuple[int, int]

# Each cut that is tried costs one more reading of the text, so a long one gets fewer.
MOST_CUTS = 6
MOST_CUTS_IN_LONG_TEXT = 3
# People run two requests together in a short message. A long one has its full stops.
SHORT_CHARACTERS = 400
LEAST_WORDS = 2


class Sign(IntEnum):
    """What shows that a new subject may begin."""

    NOTHING = 0  # a space
    CLAUSE = 1  # a comma, "and", or a word that opens questions and requests
    SENTENCE = 2
    ANNOUNCED = 3  # "Also, ...", "by the way"


@dataclass(frozen=True)
class Cut:
    """The text before `end`, and that from `start`. Words such as "also" lie between."""

    end: int
    start: int
    sign: Sign


_ANNOUNCEMENT = re.compile(
    r"(?:oh,? )?(?:and |but )?(?:also|by the way|btw|separately|unrelated(?:ly)?|secondly|thirdly"
    r"|additionally|in addition|on (?:another|a different|a separate|an unrelated) (?:note|topic)"
    r"|(?:another|one more|one other|second|separate|unrelated) (?:thing|question|issue)|p\.?s\.?"
    r"|außerdem|übrigens|par ailleurs|au fait|además|por cierto|inoltre|além disso|daarnaast"
    r"|кроме того|кстати)(?:[,:]? |, ?)|(?:另外|还有|顺便问一下|それと|ところで)[，、,]?",
    re.IGNORECASE,
)
_QUESTION = "(?:what|how|why|when|where|which|who)"
_AUXILIARY = "(?:can|could|would|will|should|may|do|does|did|is|are|am|was|has|have)"
_OPENER = re.compile(
    rf"(?:{_QUESTION}|i|please|tell|give|show|let|help"
    rf"|{_AUXILIARY} (?:i|you|we|it|my|there|the|this))\b",
    re.IGNORECASE,
)
# A question up to its verb is not yet a request: "what exchange rate | do you use".
_QUESTION_HEAD = re.compile(
    rf"\b{_QUESTION}(?: (?!{_AUXILIARY}\b)[\w-]+){{1,4}}(?= (?-i:{_AUXILIARY})\b)", re.IGNORECASE
)
_WORD = re.compile(r"\S+")


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_IMPERATIVE = _words(
    """set add remove delete play turn make get find book pay send change call order cancel remind
    check put read stop start open create update speak"""
)
# No request ends with one of these, or begins with one of `_CONTINUING`.
_UNFINISHED = _words(
    """a an the my your our his her its their some any is are was were be been being has still
    i i'm i've i'd we what what's how why when where which who if or but because can could would
    will should does did am have had not don't didn't of to and & also"""
)
# A question may end with one of these, so a cut after it needs some other sign.
_PREPOSITIONS = _words("for in on at by from with about into as than")
_CONTINUING = _PREPOSITIONS | _words(
    "to of that or but because so if up out off it me a an be been not"
)


def sentence_spans(text: str) -> list[Span]:
    spans, position = [], 0
    for line in text.split("\n"):
        for sentence in sentences(line):
            start = text.index(sentence, position)
            spans.append((start, position := start + len(sentence)))
    return spans


def likely_cuts(text: str) -> list[Cut]:
    """A few: those with the clearest sign, and among equals an even spread."""
    is_short = len(text) <= SHORT_CHARACTERS
    cuts = _cuts_between_words(text) if is_short else {}
    for (_, end), (start, _) in pairwise(sentence_spans(text)):
        # In a long text, a sentence is to its paragraph as a clause is to a sentence.
        is_break = is_short or "\n" in text[end:start]
        cuts[start] = _cut(text, end, start, Sign.SENTENCE if is_break else Sign.CLAUSE)
    most = MOST_CUTS if is_short else MOST_CUTS_IN_LONG_TEXT
    chosen: list[Cut] = []
    for sign in reversed(Sign):
        taken = {place for cut in chosen for place in (cut.end, cut.start)}
        equals = {
            cut.start: cut
            for _, cut in sorted(cuts.items(), reverse=True)
            if cut.sign == sign and cut.start < len(text) and taken.isdisjoint((cut.end, cut.start))
        }
        room = min(most - len(chosen), len(equals))
        for step in range(1, room + 1):
            aim = len(text) * step / (room + 1)
            chosen.append(equals.pop(min(equals, key=lambda start: abs(start - aim))))
    return chosen


def _cuts_between_words(text: str) -> dict[int, Cut]:
    words = list(_WORD.finditer(text))
    heads = {head.end() for head in _QUESTION_HEAD.finditer(text)}
    cuts = {}
    for before, word in pairwise(words[LEAST_WORDS - 1 : len(words) - LEAST_WORDS + 1]):
        last, first = before[0].lower(), word[0].lower()
        if last in _UNFINISHED or first in _CONTINUING or before.end() in heads:
            continue
        start, opens = word.start(), _OPENER.match(text, word.start())
        if first in ("and", "&"):
            start, sign = word.end() + 1, Sign.CLAUSE
        elif opens and word[0].istitle() and first.partition("'")[0] != "i":
            sign = Sign.SENTENCE
        elif opens or last[-1] in ",;" or first in _IMPERATIVE:
            sign = Sign.CLAUSE
        elif last in _PREPOSITIONS:
            continue
        elif word[0].istitle():
            sign = Sign.CLAUSE
        else:
            sign = Sign.NOTHING
        cuts[word.start()] = _cut(text, before.end() - (last[-1] in ",;"), start, sign)
    return cuts


def _cut(text: str, end: int, start: int, sign: Sign) -> Cut:
    if not (announcement := _ANNOUNCEMENT.match(text, start)):
        return Cut(end, start, sign)
    # Within a clause, as in "my card also expired", the word announces nothing.
    start = announcement.end()
    marked = sign > Sign.NOTHING or "," in announcement[0] or _OPENER.match(text, start)
    return Cut(end, start, Sign.ANNOUNCED if marked else Sign.CLAUSE)
