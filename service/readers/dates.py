"""Dates in their usual spellings. One with no time zone is taken as UTC."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

from dateutil import parser

from topictree.service.readers.errors import ReadError
from topictree.service.readers.table import Table
from topictree.service.readers.values import as_string

# Day and month as numbers, in an order that the spelling does not give: 01/02/2026.
_TWO_WAYS = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(?:\d{4}|\d\d)(?!\d)")
_NUMBER = re.compile(r"(\d+)(\.\d+)?")
_BLANKS = frozenset({"", "-", "na", "n/a", "nan", "nat", "null", "none"})
_LONGEST = 100
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
# Hours from UTC. Names with several meanings, such as IST, are left out, and so refused.
_ZONES = {
    **{"UTC": 0, "UT": 0, "GMT": 0, "Z": 0, "WET": 0, "WEST": 1, "BST": 1},
    **{"CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "JST": 9, "KST": 9},
    **{"SGT": 8, "HKT": 8, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
}


def find_day_first(table: Table, name: str, column: str, usual: bool | None) -> bool | None:
    """Whether a column writes the day before the month, by the first date that can be only one.

    Failing that it is `usual`, and where that is None and the order matters, the user is asked.
    """
    doubtful = None
    for block in table.blocks():
        for number, value in zip(block.numbers, block.column(column), strict=True):
            if isinstance(value, str) and (found := _TWO_WAYS.search(value[:_LONGEST])):
                first, second = int(found[1]), int(found[3])
                if min(first, second) <= 12 < max(first, second) <= 31:
                    return first > 12
                if doubtful is None and first != second and max(first, second) <= 12:
                    doubtful = f"{table.place(number, name)} has {found[0]} in {column!r}"
    if doubtful and usual is None:
        raise ReadError(
            f"{doubtful}, and no date there shows whether the day or the month comes first.",
            "day_first",
        )
    return usual


def read_dates(
    values: list[Any], column: str, day_first: bool, errors: dict[int, str]
) -> list[datetime | None]:
    dates: list[datetime | None] = []
    for position, text in enumerate(map(as_string, values)):
        try:
            if text is None or len(text) > _LONGEST:
                raise ValueError
            dates.append(parse_date(text, day_first))
        except (ValueError, OverflowError, OSError):
            order = "day" if day_first else "month"
            hint = f" with the {order} first" if _TWO_WAYS.search((text or "")[:_LONGEST]) else ""
            errors.setdefault(position, f"has a value in {column!r} that is not a date{hint}")
            dates.append(None)
    return dates


@lru_cache(maxsize=4096)
def parse_date(text: str, day_first: bool) -> datetime | None:
    """In UTC, or None for a blank. A year or a month stands for its first day."""
    text = text.strip()
    if text.casefold() in _BLANKS:
        return None
    moment = _from_number(text) or _from_words(text, day_first)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _from_number(text: str) -> datetime | None:
    """A number says what it counts by its length."""
    number = _NUMBER.fullmatch(text)
    digits = len(number[1]) if number else 0
    if not number or digits in (8, 14):  # 20260102, with or without a time
        return None
    if digits == 4 and not number[2]:
        return datetime(int(text), 1, 1)
    if digits == 5:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text) * 86_400))
    if digits in (9, 10, 13, 16, 19):  # Unix time, in seconds down to nanoseconds
        return datetime.fromtimestamp(float(text) / 10 ** max(digits - 10, 0), UTC)
    raise ValueError


def _from_words(text: str, day_first: bool) -> datetime:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    # dateutil reads GMT+2 as POSIX does, as two hours behind.
    text = re.sub(r"(?:GMT|UTC)(?=[+-]\d)|\(.*\)$", "", text)
    text = re.sub("[年月]", "-", text).replace("日", " ").strip("- ")
    if found := _TWO_WAYS.search(text):
        # dateutil would swap the two where the given order does not fit.
        day, month = (found[1], found[3]) if day_first else (found[3], found[1])
        year = re.split(r"\D+", found[0])[-1]
        year = str(datetime.strptime(year, "%Y" if len(year) == 4 else "%y").year)
        date = datetime(int(year), int(month), int(day)).date()
        text = f"{text[: found.start()]}{date}{text[found.end() :]}"
    moment = parser.parse(text, default=datetime(1, 1, 1), tzinfos=_offset)
    if moment.year == 1:
        raise ValueError
    return moment


def _offset(zone: str | None, seconds: int | None) -> int | None:
    if seconds is not None or zone is None:
        return seconds
    if zone not in _ZONES:
        raise ValueError
    return 3600 * _ZONES[zone]
