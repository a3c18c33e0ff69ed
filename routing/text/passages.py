"""Recognising a passage again, however it was wrapped, quoted, capitalised or numbered."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from zlib import crc32

from topictree.routing.text.patterns import pattern

# Words in a shingle: enough that unrelated documents hardly ever share one.
SHINGLE = 8
# A shorter run within a line is a turn of phrase. The characters count for scripts without spaces.
PASSAGE_WORDS = 10
PASSAGE_CHARACTERS = 40
# Boilerplate is sought this far into a document, several times as far as a model reads.
SEARCHED_CHARACTERS = 24_000

# Thai, Lao, Burmese, Khmer, kana and Han have no spaces, so each character counts as a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = pattern(rf"[^\W{_UNSPACED}]+|[{_UNSPACED}]")
_UP_TO_SPACE = pattern(r"\S*")
_THROUGH_LAST_SPACE = pattern(r".*\s", re.DOTALL)
NUMBER = "0"
CODE = "1"
# A line that is only a number this long is a reference. A shorter one may be a status, like 404.
REFERENCE_DIGITS = 5
_ADDRESS = pattern(r"(?<!\S)[^\s@]{1,64}@\S+")
_LONE_CODE = pattern(r"[A-Z]{1,8}-\d{1,8}|-\d+|\d{3,4}")
_DIAGNOSTIC = pattern(
    r"\b0x[0-9A-Fa-f]|[A-Z0-9]{2}_[A-Z]{2}|[a-z](?:Error|Exception)\b|Traceback"
    r"|\b(?i:err(?:or|no)?|exception|fatal)(?:: |(?: code)?[ :#]{1,3}[A-Z-]{0,6}\d)"
    r"|\b(?:HTTP|[Ss]tatus|[Ee]xit code):? \d"
)

Span = range


def is_diagnostic(line: str) -> bool:
    """Whether the line holds an error's code or name."""
    return bool(_LONE_CODE.fullmatch(line) or _DIAGNOSTIC.search(line))


class Wording:
    """A text as a list of words. A span is a range of word positions.

    Without `tells_codes`, a word such as `0x80070005` counts as a number like any other.
    """

    def __init__(self, text: str, tells_codes: bool = True) -> None:
        self._tells_codes = tells_codes
        self._head = text[:SEARCHED_CHARACTERS]
        self._lines = [_WORD.findall(line) for line in self._head.split("\n")]
        # Dates and reference numbers differ between copies of one notice.
        code = CODE if tells_codes else NUMBER
        self.words = [
            word.lower() if word.isalpha() else NUMBER if word.isdigit() else code
            for line in self._lines
            for word in line
        ]

    @cached_property
    def shingles(self) -> list[int]:
        """The hash of the shingle that starts at each word."""
        return list(_hashes(zip(*(self.words[at:] for at in range(SHINGLE)), strict=False)))

    def passages(self, recurs: Sequence[bool]) -> list[Span]:
        """The runs of flagged shingles that are long enough to be passages."""
        spans, start = [], 0
        for flagged, run in groupby(recurs):
            stop = start + len(list(run))
            if flagged and self._is_passage(span := Span(start, stop + SHINGLE - 1)):
                spans.append(span)
            start = stop
        return spans

    def short_lines(self) -> list[tuple[int, Span]]:
        """The hash and span of each line too short to be a passage, if there are several lines."""
        found, start = [], 0
        lines = zip(self._head.split("\n"), self._lines, strict=True)
        for line, spelling in lines if len(self._lines) > 1 else ():
            span = Span(start, start + len(spelling))
            # A line with an address in it is never the same passage twice.
            if span and (not self._is_passage(span) or (self._tells_codes and "@" in line)):
                words = self.words[span.start : span.stop]
                if key := _line_key(line, spelling, words) if self._tells_codes else words:
                    found.append((next(_hashes([key])), span))
            start = span.stop
        return found

    def extents(self, spans: Iterable[Span]) -> Iterator[tuple[int, int]]:
        """The characters that each span takes, with the punctuation that belongs to it."""
        places = [match.span() for match in _WORD.finditer(self._head)]
        for span in spans:
            start, stop = 0, len(self._head)
            if span.start > 0:
                before = _UP_TO_SPACE.match(
                    self._head, places[span.start - 1][1], places[span.start][0]
                )
                start = before.end() if before else places[span.start][0]
            if span.stop < len(places):
                after = _THROUGH_LAST_SPACE.match(
                    self._head, places[span.stop - 1][1], places[span.stop][0]
                )
                stop = after.end() if after else places[span.stop][0]
            yield start, stop

    def _is_passage(self, span: Span) -> bool:
        letters = sum(map(len, self.words[span.start : span.stop]))
        return len(span) >= PASSAGE_WORDS and letters >= PASSAGE_CHARACTERS


def _line_key(line: str, spelling: list[str], words: list[str]) -> list[str]:
    """What a short line is known by; nothing if it must never be taken for boilerplate."""
    if is_diagnostic(line):
        return []
    if "@" in line:
        return [word.lower() for word in _WORD.findall(_ADDRESS.sub(CODE, line))]
    if any(map(str.isalpha, words)):
        return words
    digits = "".join(spelling)
    return [NUMBER * len(digits)] if digits.isdigit() and len(digits) >= REFERENCE_DIGITS else []


def _hashes(runs: Iterable[Sequence[str]]) -> Iterator[int]:
    return map(crc32, map(str.encode, map(" ".join, runs)))
