"""Finding the sentences of a cleaned text in the text as it was given."""

import html
import re
import unicodedata
from collections.abc import Iterable
from itertools import product, takewhile

from topictree.routing.router.part_boundaries import Span
from topictree.routing.text.markup import is_html

# Where cleaning took something out of a sentence, it is found by this many letters at each end.
END_LETTERS = 12

_LETTERS = re.compile(r"[^\W_]+")
_MARKUP = re.compile(r"<[^<>]*>|(&#?\w{1,32};)")


class Locator:
    """Compares letters and digits only, since cleaning changes spaces, accents and markup."""

    def __init__(self, given: str) -> None:
        self._text = _MARKUP.sub(_blanked, given) if is_html(given) else given
        self._letters, self._offsets = _letters(self._text)
        self._cursor = 0

    def spans(self, sentences: Iterable[str]) -> list[Span]:
        """Those that adjoin become one. Call it for sentences in the order of the text."""
        spans: list[Span] = []
        for start, end in sorted(filter(None, map(self._find, sentences))):
            if spans and not self._text[spans[-1][1] : start].strip():
                start, earlier_end = spans.pop()
                end = max(end, earlier_end)
            spans.append((start, end))
        return spans

    def _find(self, sentence: str) -> Span | None:
        wanted = _letters(sentence)[0]
        if not wanted:
            return None
        # Cleaning may put a later passage first.
        for head, since in product((wanted, wanted[:END_LETTERS]), (self._cursor, 0)):
            if (first := self._letters.find(head, since)) >= 0:
                break
        else:
            return None
        tail = wanted[-END_LETTERS:]
        found = self._letters.find(tail, first + len(wanted) - len(tail))
        self._cursor = found + len(tail) if found >= 0 else first + len(head)
        start, end = self._offsets[first], self._offsets[self._cursor - 1] + 1
        opening, closing = _marks(sentence), _marks(sentence[::-1])[::-1]
        start -= len(opening) * self._text.endswith(opening, 0, start)
        # With any accent that is written apart from its letter.
        while end < len(self._text) and unicodedata.category(self._text[end]).startswith("M"):
            end += 1
        return start, end + len(closing) * self._text.startswith(closing, end)


def _marks(text: str) -> str:
    """The punctuation that it opens with."""
    return "".join(takewhile(lambda c: unicodedata.category(c)[0] in "PSZ", text))


def _blanked(markup: re.Match[str]) -> str:
    """As long as the tag or entity, so that offsets hold."""
    return (html.unescape(markup[1]) if markup[1] else "").ljust(len(markup[0]))


def _letters(text: str) -> tuple[str, list[int]]:
    """The letters and digits without their accents, and the offset of each."""
    letters, offsets = [], list[int]()
    for word in _LETTERS.finditer(text):
        if word[0].isascii():
            letters.append(word[0])
            offsets += range(*word.span())
            continue
        for offset, letter in enumerate(word[0], word.start()):
            letters.append("".join(filter(str.isalnum, unicodedata.normalize("NFD", letter))))
            offsets += [offset] * len(letters[-1])
    return "".join(letters), offsets
