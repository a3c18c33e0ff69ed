import json
from dataclasses import dataclass
from datetime import UTC, date, datetime
from types import MappingProxyType

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from topictree.routing.router.results import RouteResult
from topictree.service.records import dumps, json_line, to_json


@dataclass(frozen=True)
class Box:
    content: object


def test_records_dates_and_arrays_become_plain_values():
    moment = datetime(2027, 1, 2, 3, 4, tzinfo=UTC)
    content = (moment, date(2027, 1, 2), np.arange(2), np.float32(0.5), MappingProxyType({1: 2}))
    expected = ["2027-01-02T03:04:00+00:00", "2027-01-02", [0, 1], 0.5, {"1": 2}]
    assert to_json(Box(content)) == {"content": expected}
    assert to_json(Box((*content, "\udc80"))) == {"content": [*expected, "\udc80"]}


def test_a_records_own_json_is_used():
    assert b"explanation" not in dumps(Box(RouteResult("default", 1, "empty")))


@given(st.text() | st.integers() | st.just("caf\udce9"))
def test_a_line_is_printable_ascii_and_loses_nothing(content):
    line = json_line(Box(content))
    assert line.isascii() and line.isprintable()
    assert json.loads(line) == {"content": content}
