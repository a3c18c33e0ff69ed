"""Recognising a passage again, however it was wrapped, quoted, capitalised or numbered."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import groupby
from zlib import crc32

# Words in a shingle: enough that unrelated documents hardly ever share one.
SHINGLE = 8
# A shorter run within a line is a turn of phrase. The characters count for scripts without spaces.
PASSAGE_WORDS = 10
PASSAGE_CHARACTERS = 40
# Boilerplate is sought this far into a document, several times as far as a model reads.
SEARCHED_CHARACTERS = 24_000

# Thai, Lao, Burmese, Khmer, kana and Han have no spaces, so each character counts as a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\W{_UNSPACED}]+|[{_UNSPACED}]")
_UP_TO_SPACE = re.compile(r"\S*")
_THROUGH_LAST_SPACE = re.compile(r".*\s", re.DOTALL)
NUMBER = "0"

Span = range


class Wording:
    """A text as a list of words. A span is a range of word positions."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._head = text[:SEARCHED_CHARACTERS]
        self._lines = [_WORD.findall(line) for line in self._head.split("\n")]
        # Dates and reference numbers differ between copies of one notice.
        self.words = [
            word.lower() if word.isalpha() else NUMBER for line in self._lines for word in line
        ]

    @cached_property
    def shingles(self) -> list[int]:
        """The hash of the shingle that starts at each word."""
        words = self.words
        return [_hash(words[at : at + SHINGLE]) for at in range(len(words) - SHINGLE + 1)]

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
        for line in self._lines if len(self._lines) > 1 else ():
            span = Span(start, start + len(line))
            if span and not self._is_passage(span):
                found.append((_hash(self.words[span.start : span.stop]), span))
            start = span.stop
        return found

    def without(self, spans: Iterable[Span]) -> str:
        """The text less the spans and the punctuation that belongs to them."""
        places = [match.span() for match in _WORD.finditer(self._head)]
        kept, position = [], 0
        for span in sorted(spans, key=lambda span: span.start):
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
            kept.append(self._text[position:start])
            position = max(position, stop)
        return "\n".join([*kept, self._text[position:]])

    def _is_passage(self, span: Span) -> bool:
        letters = sum(map(len, self.words[span.start : span.stop]))
        return len(span) >= PASSAGE_WORDS and letters >= PASSAGE_CHARACTERS


def _hash(words: list[str]) -> int:
    return crc32(" ".join(words).encode())
