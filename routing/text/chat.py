"""Chat transcripts, reduced to what was said."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import chain

from topictree.routing.text.courtesy import HELLO, NAME, has_substance
from topictree.routing.text.passages import is_diagnostic
from topictree.routing.text.patterns import pattern

PARTICULARS_WORDS = 5

_CLOCK = (
    r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d{1,6})?)?"
    r"(?: ?[AaPp]\.?[Mm]\b\.?)?(?:Z| ?[+-]\d\d:?\d\d| (?:UTC|GMT|BST|[A-Z]{1,2}[SDE]T)\b)?"
)
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?"
_DAY = r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6}|Today|Yesterday)"
_DATE = (
    rf"(?:\d{{1,4}}[-/.]\d\d?(?:[-/.]\d{{1,4}})?"
    rf"|(?:\d\d? {_MONTH}|{_MONTH} \d\d?(?:st|nd|rd|th)?)(?:,? \d{{4}})?)"
)
_TIME = rf"(?:{_DAY},? )?(?:{_DATE}(?:,? |T))?(?:at )?{_CLOCK}(?:,? {_DATE})?"
_STAMP = rf"[\[(<{{]?{_TIME}(?: --> {_CLOCK})?[\])>}}]?"
_LEADING_STAMP = pattern(rf"{_STAMP}(?: ?[-–—|:·])?(?: |$)")
_TRAILING_STAMP = pattern(rf" (?:[\[(]{_TIME}[\])]|[-–—|·] {_TIME})$")

_STAFF = (
    r"(?:agent|operator|support|advis[eo]r|rep|representative|assistant|(?!robot)\w{0,12}bot|staff"
    r"|help ?desk|system|csr|associate|technician|service|mitarbeiter|berater)"
)
_CLIENT = r"(?:customer|visitor|user|client|guest|caller|member|cust|me|you|kunde|kundin)"
_ROLE = rf"(?i:(?:(?:live|virtual|chat|web|end|customer|support) )?(?:{_STAFF}|{_CLIENT}))"
_SPEAKER = rf"(?:{_ROLE}(?: {NAME}|[ _#-]{{0,2}}\d{{1,12}})?|{NAME}(?: \d\d?| from {NAME})?)"
_HANDLE = r"(?:@?[^\W\d][\w.@-]{0,40}|\+\d[\d ()-]{6,18})"
_ASIDE = r"(?: ?[(\[][^\d()\[\]]{1,40}[)\]])?"
_LABEL = pattern(
    rf"\*{{0,2}}(?P<who>(?:{_SPEAKER}|{_HANDLE}){_ASIDE})\*{{0,2}}"
    rf"(?:(?:,| [-–—|·•@]| said| says| on)? ?(?P<time>{_STAMP})(?: ?:|(?<=[\])])|$)"
    r"|(?: said| says)? ?:| [>»|]+)"
    r"\*{0,2}(?: |$)"
)
_BRACKETED_LABEL = pattern(rf"[<\[](?P<who>{_SPEAKER}|{_HANDLE})[>\]](?P<time>):?(?: |$)")
_DASHED_LABEL = pattern(rf"(?P<who>{_SPEAKER}{_ASIDE})(?P<time>)(?: [-–—] |$)")
# Columns of time, speaker and text, whose tabs have become spaces.
_COLUMNS = pattern(rf"{_STAMP} (?:{_ROLE}|[A-Z][\w'-]+ [A-Z][\w'-]+)(?= [^:|(\[>-])")
_IS_ROLE = pattern(rf"{_ROLE}[ _#\d-]*{_ASIDE}|.*[(\[]{_ROLE}[)\]]")
_IS_STAFF = pattern(rf"\b{_STAFF}(?![a-z])")
# What stands before a colon in logs and forms.
_FIELD = pattern(
    r"(?i:\b(?:\w*error|\w*exception|warn(?:ing)?|info|debug|trace|fatal|critical|notice|note"
    r"|subject|title|summary|description|issue|problem|steps?|expected|actual|result|status"
    r"|version|product|example|update|edit|kernel|q|a|question|answer)\b)"
)
# Where an export has lost its line breaks.
_TURN_RUN_IN = pattern(
    rf" (?<![\])\d:-] )(?:\| )?(?:(?=[\[(]{_TIME}[\])] {_SPEAKER}{_ASIDE}:"
    r"|(?<!Live )(?<!Support )(?<!Virtual )(?:Agent|Visitor|Operator): )"
    r"|(?<![a-z] )(?=(?:Customer|User|Bot): ))"
)

_PLACE = r"(?:the |this )?(?:chat|conversation|room|channel|session|call|meeting|queue|#\S+)"
_EVENT = pattern(
    rf"(?:The )?(?:{_SPEAKER}|{_HANDLE}){_ASIDE}(?<!\bI)(?<!\b[Ww]e) (?:has |have |is |was )?"
    rf"(?:(?:joined|left|entered|ended|closed|started|rated|quit) {_PLACE}.{{0,30}}"
    r"|joined|left|connected|disconnected|typing|now (?:online|offline))"
    r"|(?i:(?:this |the |live )?(?:chat|conversation|session|transcript)(?: session)?"
    r" (?:has |was |has been |is )?(?:started|ended|closed|transferred|assigned|transcript|id"
    r"|duration|rating|rated|log)(?:(?::| (?:at|on|by|to|with|for|from|due|after)\b| [-#(\d]).*)?"
    r"|(?:end|start) of (?:the )?(?:chat|conversation|transcript)|transcript|webvtt"
    r"|you(?: are|'re| have been) (?:now )?(?:connected|chatting|being transferred|number \d).*"
    r"|(?:connecting|transferring) you.*|an agent will be with you.*)"
)
_DECORATION = " *-=_~#[]()<>.…—–!"
_SERVING = pattern(
    r"(?i:(?:how|what) (?:can|may) (?:i|we) (?:help|assist|do for)|anything else (?:i|we) can"
    r"|(?:thanks|thank you) for (?:contacting(?! me)|reaching out|chatting|waiting|holding)"
    r"|^welcome to|and welcome|(?:please|can you|could you) (?:confirm|verify) your|"
    r"sorry to hear|(?:happy|glad|here) to (?:help|assist)|i can help (?:you|with)"
    r"|(?:let me|i'll|i will) (?:look into|check (?:that|this) for you|pull up))"
)
_OPENS_POLITELY = pattern(rf"(?:{HELLO}|(?i:thanks|thank you))\b")


@dataclass(frozen=True)
class _Turn:
    """`speaker` is "" for a line that is nobody's."""

    speaker: str
    text: str
    timed: bool


def spoken_lines(lines: list[str]) -> list[str] | None:
    """What was said, or None if the lines are no transcript.

    Staff say much the same in every chat, so their turns go if the other side has said something.
    """
    columns = [(line, _COLUMNS.match(line)) for line in lines]
    if any(found and _converses(line[found.end() + 1 :]) for line, found in columns):
        lines = [f"{found[0]}:{line[found.end() :]}" if found else line for line, found in columns]
    parts = (_TURN_RUN_IN.split(line) if ": " in line else [line] for line in lines)
    turns, events = _turns(list(chain.from_iterable(parts)))
    if not _is_transcript(turns, events):
        return None
    staff = _staff([turn for turn in turns if turn.speaker])
    counts = Counter(turn.speaker for turn in turns if turn.speaker and turn.text)
    asked = [turn for turn in turns if turn.text and turn.speaker not in staff]
    chosen = [t for t in asked if counts[t.speaker] < 2 or not _is_particulars(t.text)]
    if not any(has_substance(turn.text) for turn in chosen):
        chosen = asked if any(has_substance(turn.text) for turn in asked) else turns
    return [turn.text for turn in chosen if turn.text]


def _is_particulars(text: str) -> bool:
    """Whether a turn only gives a name, a postcode or a number, as staff ask for."""
    words = text.split()
    is_bare = all(word[0].isupper() or word[0].isdigit() for word in words)
    return is_bare and len(words) <= PARTICULARS_WORDS and not is_diagnostic(text)


def _staff(turns: list[_Turn]) -> set[str]:
    """Those whose label or words say so, and whoever converses with a labelled customer."""
    counts = Counter(turn.speaker for turn in turns if turn.text)
    staff = set(filter(_IS_STAFF.search, counts))
    clients = set(filter(_IS_ROLE.fullmatch, counts)) - staff
    for turn in turns:
        converses = counts[turn.speaker] > 1 or _OPENS_POLITELY.match(turn.text)
        if (clients and converses) or _SERVING.search(turn.text):
            staff.add(turn.speaker)
    return staff - clients


def _turns(lines: list[str]) -> tuple[list[_Turn], int]:
    """The turns, and the number of lines such as "Ann joined the chat"."""
    turns, events, floor = [], 0, ""
    repeated = Counter(lines)
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        stamp = _LEADING_STAMP.match(line)
        text = line[stamp.end() :] if stamp else line
        if ":" in text[-30:]:
            text = _TRAILING_STAMP.sub("", text)
        timed = text != line
        label = _LABEL.match(line) or (timed and _LABEL.match(text)) or _BRACKETED_LABEL.match(text)
        if not label and (bare := _DASHED_LABEL.match(text)):
            known = timed or repeated[line] > 1 or _LEADING_STAMP.fullmatch(following)
            is_word = text.endswith(".") or _OPENS_POLITELY.match(text)
            label = bare if not is_word and (known or re.fullmatch(_ROLE, bare["who"])) else None
        if label and _FIELD.search(label["who"]):
            label = None
        said = _TRAILING_STAMP.sub("", label.string[label.end() :]) if label else text
        if _is_event(text) or (label and _is_event(said)):
            events += 1
        elif label:
            speaker = label["who"].lower()
            turns.append(_Turn(speaker, said, timed or bool(label["time"])))
            # A label on a line of its own holds for the lines below it.
            floor = "" if said else speaker
        elif text:
            turns.append(_Turn(floor, text, timed))
    return turns, events


def _converses(text: str) -> bool:
    return bool(_OPENS_POLITELY.match(text) or _SERVING.search(text))


def _is_event(text: str) -> bool:
    return len(text) < 160 and bool(_EVENT.fullmatch(text.strip(_DECORATION)))


def _is_transcript(turns: list[_Turn], events: int) -> bool:
    """Forms and logs have labels and times too, so it takes a second sign."""
    labelled = [turn for turn in turns if turn.speaker]
    speakers = Counter(turn.speaker for turn in labelled)
    if not labelled or 4 * len(labelled) < len(turns):
        return events > 0 and (len(turns) > 0 if labelled else events > 1)
    return (
        events > 0
        or any(map(_IS_ROLE.fullmatch, speakers))
        or (len(speakers) > 1 and any(map(_IS_STAFF.search, speakers)))
        or any(turn.timed for turn in labelled)
        or (len(speakers) > 1 and len(labelled) > len(speakers))
        or any(_converses(turn.text) for turn in labelled)
    )
