"""Reading a JSON document of any size, one item of its lists at a time."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from topictree.routing.errors import InvalidInput
from topictree.service.readers.limits import MAX_NESTING, MAX_ROW_CHARACTERS, TOO_DEEP, TOO_LONG
from topictree.service.readers.source import CHUNK

Place = tuple[str, ...]

_DECODER = json.JSONDecoder(strict=False)
_MARK = re.compile(r"\S")


class Item(NamedTuple):
    """`place` holds the keys that lead to the value, or to its list if it is `listed`."""

    place: Place
    listed: bool
    value: Any
    source: str


def items_of(stream: IO[str], name: str, *, inside: bool) -> Iterator[Item]:
    """Each top-level value, with lists opened up. `inside` opens the first object up too."""
    scanner = _Scanner(stream, name)
    while scanner.peek():
        yield from _items(scanner, (), inside)
        inside = False


def _items(scanner: "_Scanner", place: Place, inside: bool) -> Iterator[Item]:
    if len(place) > MAX_NESTING:
        raise scanner.fault(TOO_DEEP)
    if scanner.peek() == "[":
        for _ in scanner.members("]"):
            yield Item(place, True, *scanner.value())
    elif scanner.peek() == "{" and inside:
        for _ in scanner.members("}"):
            key, _source = scanner.value()
            scanner.expect(":")
            yield from _items(scanner, (*place, str(key)), inside)
    else:
        yield Item(place, False, *scanner.value())


class _Scanner:
    """A window on the text, which the standard decoder reads values from."""

    def __init__(self, stream: IO[str], name: str) -> None:
        self._stream, self._name = stream, name
        self._window, self._at, self._lines_before = "", 0, 0

    def peek(self) -> str:
        """The next mark after any white space, or "" at the end."""
        while (mark := _MARK.search(self._window, self._at)) is None:
            self._at = len(self._window)
            if not self._slide():
                return ""
        self._at = mark.start()
        return mark[0]

    def expect(self, mark: str) -> None:
        if self.peek() != mark:
            raise self.fault(f"is not valid JSON (Expecting {mark!r})")
        self._at += 1

    def members(self, closing: str) -> Iterator[None]:
        """Stop before each member of the list or object that opens here."""
        self._at += 1
        while self.peek() != closing:
            yield
            if self.peek() != closing:
                self.expect(",")
        self._at += 1

    def value(self) -> tuple[Any, str]:
        self.peek()
        # A number cut short by the window's edge would parse, so the edge is kept well ahead.
        if len(self._window) - self._at < 10_000:
            self._slide()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._window, self._at)
            except RecursionError:
                raise self.fault(TOO_DEEP) from None
            except json.JSONDecodeError as error:
                at_edge = "Unterminated" in error.msg or len(self._window) - error.pos < 20
                if at_edge and len(self._window) - self._at > MAX_ROW_CHARACTERS:
                    raise self.fault(f"starts a record that {TOO_LONG}") from None
                if not at_edge or not self._slide():
                    self._at = error.pos
                    reason = error.msg.removesuffix(" at")
                    raise self.fault(f"is not valid JSON ({reason})") from None
            except ValueError:
                raise self.fault("holds a number that is too long to read") from None
            else:
                source, self._at = self._window[self._at : end], end
                return value, source

    def fault(self, problem: str) -> InvalidInput:
        line = self._lines_before + self._window.count("\n", 0, self._at) + 1
        return InvalidInput(f"Line {line} of {self._name} {problem}.")

    def _slide(self) -> bool:
        """Drop what was read and take in more, doubling so that a long value costs linear time."""
        more = self._stream.read(max(CHUNK, len(self._window) - self._at))
        if more:
            self._lines_before += self._window.count("\n", 0, self._at)
            self._window, self._at = self._window[self._at :] + more, 0
        return bool(more)
