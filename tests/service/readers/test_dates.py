import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.service.readers.samples import as_csv, whole
from topictree.service.readers.dates import parse_date
from topictree.service.readers.errors import ReadError


@pytest.fixture
def dates(save):
    def read(*values, **options):
        rows = [(f"request {n}", value) for n, value in enumerate(values)]
        path = save("a.csv", as_csv([("text", "when"), *rows]))
        return whole(path, date_column="when", **options).dates

    return read


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-03-04T15:30:00Z",
        "2026-03-04 17:30:00+02:00",
        "2026-03-04 15:30:00 UTC",
        "2026/03/04 10:30:00 AM EST",
        "2026/03/04 5:30:00 PM GMT+2",
        "Wed, 4 Mar 2026 07:30:00 -0800 (PST)",
        "Wed Mar 04 15:30:00 +0000 2026",
        "04/Mar/26 3:30 PM",
        "March 4th, 2026 at 3:30pm",
        "2026年3月4日 15:30",
        "20260304153000",
        "1772638200",
        "1772638200.000000",
        "1772638200000",
        "46085.645833333",
    ],
)
def test_the_usual_spellings_are_one_moment(dates, spelling):
    assert dates(spelling, "", "N/A") == [datetime(2026, 3, 4, 15, 30, tzinfo=UTC), None, None]


@pytest.mark.parametrize("spelling", ["2026", "2026-01", "Jan 2026", "20260101", "1/1/26"])
def test_a_year_or_month_is_its_first_day(dates, spelling):
    assert dates(spelling) == [datetime(2026, 1, 1, tzinfo=UTC)]


def test_one_date_however_far_down_settles_the_order_for_its_column(dates):
    assert dates(*["01/02/2026"] * 60_000, "13/02/2026")[0].month == 2
    assert dates("01/02/2026", "2/13/26 9:00")[0].month == 1


def test_where_day_and_month_cannot_be_told_apart_the_user_is_asked(dates):
    with pytest.raises(ReadError, match=r"Row 3 of .* 01/02/2026 in 'when'") as refusal:
        dates("05/05/2026", "01/02/2026")
    assert refusal.value.options == ("day_first",)
    assert [dates("01/02/2026", day_first=first)[0].month for first in (True, False)] == [2, 1]


@pytest.mark.parametrize(
    "value", ["02/13/2026", "31/02/2026", "soon", "March 4", "12:30", "7", "2026-03-04 10:00 IST"]
)
def test_a_value_that_is_no_date_breaks_its_row(dates, value):
    with pytest.raises(ReadError, match=r"Row 3 of .* 'when' that is not a date"):
        dates("13/02/2026", value)


@given(
    st.datetimes(datetime(1970, 1, 1), datetime(2060, 1, 1)),
    st.sampled_from(["%d.%m.%Y %H:%M", "%m/%d/%y %I:%M %p", "%d-%b-%Y %H:%M", "%Y/%m/%d %H:%M"]),
)
def test_a_date_that_is_written_is_read_back(moment, layout):
    expected = moment.replace(second=0, microsecond=0, tzinfo=UTC)
    assert parse_date(moment.strftime(layout), layout.startswith("%d")) == expected


def test_kept_columns_are_text_and_blanks_are_left_out(save):
    records = [{"text": "a", "tags": ["x", "y"], "n": 7.0}, {"text": "b", "n": None}]
    rows = whole(save("a.json", json.dumps(records)), keep_columns=("tags", "n"))
    assert (rows.fields, rows.dates) == ([{"tags": "x, y", "n": "7"}, {}], None)
