"""Removing the names and set phrases of a corpus's mail and chat, wherever they stand.

A text is cut into clauses at punctuation, times, addresses and names. That takes no knowledge of
its layout, so it works on transcripts and signatures that no rule describes.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import groupby
from typing import NamedTuple
from zlib import crc32

from topictree.routing.text.courtesy import COMMON_WORDS, COURTESY, people
from topictree.routing.text.passages import is_diagnostic
from topictree.routing.text.patterns import pattern

# Formulas are sought this far into a text, which is further than a model reads.
FORMULA_CHARACTERS = 6000
# A formula that runs into other text with no punctuation is sought up to this length.
RUN_IN_WORDS = 16
# A clause this short, such as "Hi there", is a greeting as a whole or not at all.
GREETING_WORDS = 3

_SENTENCE = pattern(r"(?:[^.!?\n]|[.!?](?![.!?\"”')]{0,3}(?:\s|$)))+[.!?\"”')]*|\S")
_BETWEEN_CLAUSES = pattern(
    r"(?P<filler>(?<!\S)(?=\S*?(?:\d:\d\d|@|www\.|://))\S+(?: [AaPp]\.?[Mm]\b)?|<[\w.-]{1,40}>)"
    r"|[,;:](?!\S)|[\[\]()<>{}|•·*~]|(?<!\S)[^\w\s$£€&]+(?!\S)"
)
_TOKEN = pattern(r"\S+")
_WORD = pattern(r"\b(?:[^\W\d_]+|[^\W\d_]{1,4}\d{2,5})\b")


class Kind(Enum):
    OWN = auto()
    FORMULA = auto()
    # Times, addresses and numbers: they go with a formula, and stay with the writer's own words.
    FILLER = auto()


class Clause(NamedTuple):
    start: int
    stop: int
    kind: Kind


def words_of(text: str) -> list[str]:
    """Less numbers and references, which differ between copies of one formula. E1234 is a word."""
    return _WORD.findall(text)


def key_of(text: str) -> int:
    return crc32(" ".join(words_of(text.lower())).encode())


@dataclass(frozen=True)
class Formulas:
    """The hashes of the words that name people and firms, and of clauses that have no subject."""

    names: frozenset[int] = frozenset()
    clauses: frozenset[int] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.names or self.clauses)

    def with_people_of(self, text: str) -> "Formulas":
        """Most names are too rare to be learned, so each text adds those of its own people."""
        words = words_of(" ".join(people(text[:FORMULA_CHARACTERS])).lower())
        return Formulas(self.names.union(map(key_of, set(words) - COMMON_WORDS)), self.clauses)

    def extents(self, text: str) -> Iterator[tuple[int, int]]:
        """The characters that each run of names and formulas takes."""
        for found in _SENTENCE.finditer(text, 0, FORMULA_CHARACTERS):
            for start, stop in self._idle_spans(found[0]):
                yield found.start() + start, found.start() + stop

    def unknown_clauses(self, text: str) -> list[str]:
        """The clauses that are no formula, less those of error messages."""
        return [
            sentence[start:stop]
            for sentence in _SENTENCE.findall(text, 0, FORMULA_CHARACTERS)
            if not is_diagnostic(sentence.strip())
            for start, stop, kind in self._split(sentence)
            if kind is Kind.OWN
        ]

    def _idle_spans(self, sentence: str) -> Iterator[tuple[int, int]]:
        if is_diagnostic(sentence.strip()):
            return
        clauses = list(self._split(sentence))
        runs = [list(run) for _, run in groupby(clauses, lambda each: each.kind is Kind.OWN)]
        for at, run in enumerate(runs):
            first, last = at == 0, at == len(runs) - 1
            if run[0].kind is Kind.OWN:
                continue
            start = 0 if first else runs[at - 1][-1].stop
            stop = len(sentence) if last else runs[at + 1][0].start
            has_formula = any(each.kind is Kind.FORMULA for each in run)
            is_label = first and ":" in sentence[:stop]
            # A name or one clause between two of the writer's is part of what they say.
            is_apart = len(run) > 1 and _BETWEEN_CLAUSES.search(sentence, start, stop)
            if is_label or (first and last) or (has_formula and (first or last or is_apart)):
                yield start, stop

    def _split(self, sentence: str) -> Iterator[Clause]:
        position = 0
        for gap in _BETWEEN_CLAUSES.finditer(sentence):
            yield from self._split_at_names(sentence, position, gap.start())
            if gap["filler"]:
                yield Clause(*gap.span(), Kind.FILLER)
            position = gap.end()
        yield from self._split_at_names(sentence, position, len(sentence))

    def _split_at_names(self, sentence: str, start: int, stop: int) -> Iterator[Clause]:
        tokens = _TOKEN.finditer(sentence, start, stop)
        runs = [(is_name, list(run)) for is_name, run in groupby(tokens, self._is_name)]
        parts = [
            [Clause(each.start(), each.end(), Kind.FORMULA) for each in run]
            if is_name
            else self._split_at_capitals(sentence, run)
            for is_name, run in runs
        ]
        for at, (is_name, run) in enumerate(runs):
            # What a sentence begins with or ends in may be its subject: "Outlook is down".
            if is_name and len(run) == 1:
                ends = at > 0 and run[0][0][-1] in ".!?" and parts[at - 1][-1].kind is Kind.OWN
                after = parts[at + 1][0] if at + 1 < len(parts) else None
                if ends or (after and after.kind is Kind.OWN and sentence[after.start].islower()):
                    parts[at] = [parts[at][0]._replace(kind=Kind.OWN)]
            yield from parts[at]

    def _is_name(self, token: re.Match[str]) -> bool:
        return bool(self.names) and key_of(token[0]) in self.names

    def _split_at_capitals(self, sentence: str, tokens: list[re.Match[str]]) -> list[Clause]:
        """Where line breaks were lost, only a capital, a "hi" or a "thanks" marks a formula."""

        def clause(first: int, last: int) -> Clause:
            start, stop = tokens[first].start(), tokens[last - 1].end()
            key = key_of(sentence[start:stop])
            kind = Kind.FORMULA if key in self.clauses else Kind.OWN if key else Kind.FILLER
            return Clause(start, stop, kind)

        whole = clause(0, len(tokens))
        if whole.kind is not Kind.OWN or not self.clauses:
            return [whole]
        ends = (0, len(tokens) - 1) if len(tokens) > GREETING_WORDS else ()
        polite = {at for at in ends if COURTESY.fullmatch(tokens[at][0])}
        cuts = [
            at
            for at, token in enumerate(tokens)
            if at and (token[0][0].isupper() or at in polite or at - 1 in polite)
        ]
        first, last = 0, len(tokens)
        for at in cuts:
            if at > first + RUN_IN_WORDS:
                break
            if clause(first, at).kind is Kind.FORMULA:
                first = at
        for at in reversed(cuts):
            if at < max(first, last - RUN_IN_WORDS):
                break
            if clause(at, last).kind is Kind.FORMULA:
                last = at
        parts = [
            (0, first, Kind.FORMULA),
            (first, last, Kind.OWN),
            (last, len(tokens), Kind.FORMULA),
        ]
        return [
            Clause(tokens[a].start(), tokens[b - 1].end(), kind) for a, b, kind in parts if a < b
        ]
