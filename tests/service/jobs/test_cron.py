from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from topictree.routing.errors import InvalidInput
from topictree.service.jobs.cron import next_tick


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def ticks(cron, timezone, after, count):
    found = [utc(after)]
    for _ in range(count):
        found.append(next_tick(cron, timezone, found[-1]))
    return [tick.strftime("%m-%d %H:%M") for tick in found[1:]]


@pytest.mark.parametrize(
    ("shorthand", "expected"),
    [
        ("@hourly", "2026-03-04 11:00"),
        ("@daily", "2026-03-05 00:00"),
        (" @Midnight ", "2026-03-05 00:00"),
        ("@weekly", "2026-03-08 00:00"),
        ("@monthly", "2026-04-01 00:00"),
        ("@yearly", "2027-01-01 00:00"),
        ("@annually", "2027-01-01 00:00"),
    ],
)
def test_shorthands_mean_what_they_do_in_cron(shorthand, expected):
    assert next_tick(shorthand, "UTC", utc("2026-03-04 10:20")) == utc(expected)


def test_a_time_that_spring_skips_fires_as_the_clocks_jump():
    assert ticks("30 2 * * *", "Europe/Berlin", "2026-03-27 12:00", 3) == [
        "03-28 01:30",
        "03-29 01:00",
        "03-30 00:30",
    ]


def test_a_time_that_autumn_repeats_fires_once():
    assert ticks("30 2 * * *", "Europe/Berlin", "2026-10-24 12:00", 2) == [
        "10-25 00:30",
        "10-26 01:30",
    ]


def test_a_worker_that_looks_during_the_repeated_hour_does_not_tick_again():
    second_pass = utc("2026-10-25 01:10")
    assert next_tick("30 2 * * *", "Europe/Berlin", second_pass) == utc("2026-10-26 01:30")


def test_an_hourly_schedule_keeps_its_pace_when_the_clocks_go_back():
    assert ticks("@hourly", "Europe/Berlin", "2026-10-24 23:30", 3) == [
        "10-25 00:00",
        "10-25 01:00",
        "10-25 02:00",
    ]


@given(
    st.sampled_from(["30 2 * * *", "@daily", "*/20 * * * *", "15 1-3 * * *", "*/30 0 * * *"]),
    st.sampled_from(
        [
            ("Europe/Berlin", "2026-03-29 01:00"),
            ("Europe/Berlin", "2026-10-25 01:00"),
            ("America/Santiago", "2026-09-06 04:00"),
            ("America/Santiago", "2026-04-05 03:00"),
            ("Australia/Lord_Howe", "2026-04-04 15:00"),
        ]
    ),
    st.integers(-7200, 7200),
)
def test_the_next_tick_is_ahead_and_near_round_a_change_of_clocks(cron, change, seconds):
    timezone, moment = change
    after = utc(moment) + timedelta(seconds=seconds)
    assert timedelta(0) < next_tick(cron, timezone, after) - after <= timedelta(hours=48)


@pytest.mark.parametrize(
    ("cron", "timezone", "cause"),
    [
        ("nightly", "UTC", "wrong number of fields"),
        ("@reboot", "UTC", "not a cron expression"),
        ("61 * * * *", "UTC", "bad minute"),
        ("0 0 * * \x00", "UTC", "bad day-of-week"),
        ("0 0 31 2 *", "UTC", "bad day-of-month"),
        ("0 0 */20 * 1#2", "UTC", "never fires"),
        ("1," * 400 + "1 * * * *", "UTC", "at most"),
        ("@daily", "Mars/Olympus", "not a time zone"),
        ("@daily", "Europe", "not a time zone"),
        ("@daily", "../zone.tab", "not a time zone"),
        ("@daily", "localtime", "not a time zone"),
    ],
)
def test_a_schedule_that_cannot_work_is_refused_with_the_cause(cron, timezone, cause):
    with pytest.raises(InvalidInput, match=cause):
        next_tick(cron, timezone, utc("2026-01-01 00:00"))
