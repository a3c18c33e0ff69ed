"""What kind of values a column holds, judged from its first rows."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from statistics import fmean
from typing import Any

from topictree.service.readers.column_names import (
    is_category_name,
    is_detail_name,
    is_key_name,
    is_people_name,
    is_text_name,
)
from topictree.service.readers.dates import parse_date
from topictree.service.readers.values import PROSE_WORDS, as_text, without_placeholders, word_count

_SAMPLE_ROWS = 1000
_COUNTED_ROWS = 200
# With fewer values than this, repeats say little.
ENOUGH_ROWS = 20
_CODE = re.compile(r"[A-Z][A-Z0-9]{0,9}-\d+|[A-Z]{2,6}\d{5,}")
_DATE = re.compile(r"(?=.*\d{4}|.*/.*/)(?:\w+[^\w\n]{1,2}){2}.{1,40}")
_DATE_OR_NUMBER = re.compile(rf"{_DATE.pattern}|[\d.]{{4,20}}")
_NAME_PARTICLES = frozenset({"and", "van", "von", "der", "de", "da", "di", "la", "bin", "al"})


class Profile:
    def __init__(self, name: str, cells: Sequence[Any]) -> None:
        self.name = name
        texts = ((as_text(cell) or "").strip() for cell in cells[:_SAMPLE_ROWS])
        self.cells = without_placeholders(texts)
        self.values = list(filter(None, self.cells))
        self.distinct = len(set(self.values))

    @cached_property
    def words(self) -> float:
        return fmean(map(word_count, self.values[:_COUNTED_ROWS] or [""]))

    @property
    def is_sparse(self) -> bool:
        return 2 * len(self.values) < len(self.cells)

    def repeats(self, times: int) -> bool:
        """Whether the average value comes this many times or more."""
        return len(self.values) >= ENOUGH_ROWS and times * self.distinct <= len(self.values)

    @property
    def is_prose(self) -> bool:
        return self.words >= PROSE_WORDS and not self.repeats(5) and not self.is_people

    @cached_property
    def is_people(self) -> bool:
        if is_text_name(self.name):
            return False
        values = self.values[:_COUNTED_ROWS]
        if not is_people_name(self.name):
            return sum(map(_is_names, values)) > 0.8 * len(values)
        # A column called "customer" may hold what the customer said.
        words = " ".join(value[:200] for value in values).split()
        return self.words <= 4 or 2 * sum(word[0].isupper() for word in words) > len(words)

    @property
    def is_codes(self) -> bool:
        """Such as HELP-12 or INC0010023."""
        return bool(self.values) and all(map(_CODE.fullmatch, self.values))

    @property
    def is_dates(self) -> bool:
        """A bare number could be anything, so it counts only under a name such as "created"."""
        values = self.values[:ENOUGH_ROWS]
        pattern = _DATE_OR_NUMBER if is_detail_name(self.name) else _DATE
        return bool(values) and all(pattern.fullmatch(each) and _is_date(each) for each in values)

    @property
    def is_categories(self) -> bool:
        """A few short values, over and over, under a name that does not say otherwise."""
        return (
            self.distinct > 1
            and self.repeats(3)
            and self.words <= 2 * PROSE_WORDS
            and (
                is_category_name(self.name)
                or (
                    self.words >= 1
                    and self.distinct > 2
                    and not any(map(str.isdigit, self.values[0]))
                    and not any(
                        is_kind(self.name)
                        for is_kind in (is_people_name, is_key_name, is_detail_name)
                    )
                )
            )
        )


def _is_date(value: str) -> bool:
    for day_first in (True, False):
        with suppress(ValueError, OverflowError, OSError):
            return parse_date(value, day_first) is not None
    return False


def _is_names(value: str) -> bool:
    """Whether a value is one short run of capitalised words, or a list of them."""
    parts = [part.split() for part in re.split(r"[;,]| and ", value[:200])]
    return not value.isupper() and all(
        len(words) <= 4
        and all(word[0].isupper() or word.isdecimal() or word in _NAME_PARTICLES for word in words)
        for words in parts
    )
