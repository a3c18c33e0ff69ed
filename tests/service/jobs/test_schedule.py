from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import update

from tests.service.jobs.workers import all_at_once
from topictree.routing.errors import InvalidInput, NotFound
from topictree.service.jobs.queue import cancel_job, list_jobs, queue_rebuild
from topictree.service.jobs.schedule import (
    clear_schedule,
    get_schedule,
    queue_due_builds,
    set_schedule,
)
from topictree.service.store.job_tables import schedules


def fall_behind(database, tree="default", **values):
    with database.write() as connection:
        long_ago = datetime.now(UTC) - timedelta(days=1000)
        connection.execute(
            update(schedules).filter_by(tree=tree).values(next_run=long_ago, **values)
        )


def test_a_schedule_is_stored_replaced_and_cleared(unbuilt):
    assert get_schedule(unbuilt, "default") is None
    set_schedule(unbuilt, "default", "@weekly")
    made = set_schedule(unbuilt, "default", " 30  2 * * * ", "Asia/Kolkata")
    assert get_schedule(unbuilt, "default") == made
    assert (made.cron, made.next_run.hour, made.next_run.minute) == ("30 2 * * *", 21, 0)
    assert get_schedule(unbuilt, "other") is None
    clear_schedule(unbuilt, "default")
    assert get_schedule(unbuilt, "default") is None


def test_a_bad_schedule_leaves_the_good_one(unbuilt):
    good = set_schedule(unbuilt, "default", "@yearly")
    with pytest.raises(InvalidInput):
        set_schedule(unbuilt, "default", "often")
    with pytest.raises(NotFound):
        set_schedule(unbuilt, "missing", "@yearly")
    assert get_schedule(unbuilt, "default") == good
    assert queue_due_builds(unbuilt) == []


def test_missed_ticks_are_one_build_however_many_replicas_look(unbuilt):
    upcoming = set_schedule(unbuilt, "default", "@yearly")
    fall_behind(unbuilt)

    def tick_and_empty_the_queue():
        return [cancel_job(unbuilt, job.id) for job in queue_due_builds(unbuilt)]

    assert sum(map(len, all_at_once(*[tick_and_empty_the_queue] * 6))) == 1
    assert [job.trigger for job in list_jobs(unbuilt)] == ["schedule"]
    assert get_schedule(unbuilt, "default") == upcoming


def test_a_tick_joins_a_rebuild_that_is_already_waiting(unbuilt):
    waiting = queue_rebuild(unbuilt, "default")
    set_schedule(unbuilt, "default", "@yearly")
    fall_behind(unbuilt)
    assert queue_due_builds(unbuilt) == list_jobs(unbuilt) == [waiting]


def test_a_schedule_that_this_machine_cannot_read_is_logged_and_stops_nothing(unbuilt, caplog):
    for tree, zone in (("default", "Mars/Olympus"), ("other", "UTC")):
        set_schedule(unbuilt, tree, "@yearly")
        fall_behind(unbuilt, tree, timezone=zone)
    assert {job.tree for job in queue_due_builds(unbuilt)} == {"default", "other"}
    assert "Mars/Olympus" in caplog.text
    assert queue_due_builds(unbuilt) == []


@pytest.mark.parametrize(("days_ahead", "is_mended"), [(30, True), (2 / 1440, False)])
def test_a_clock_that_is_set_back_neither_stalls_a_schedule_nor_repeats_a_tick(
    unbuilt, monkeypatch, days_ahead, is_mended
):
    def set_clock(now):
        monkeypatch.setattr("topictree.service.jobs.schedule.database_now", lambda _: now)

    right = datetime(2027, 1, 1, 2, 59, tzinfo=UTC)
    set_clock(right)
    due = set_schedule(unbuilt, "default", "0 3 * * *").next_run
    set_clock(right + timedelta(days=days_ahead))
    assert len(queue_due_builds(unbuilt)) == 1
    set_clock(right)
    assert queue_due_builds(unbuilt) == []
    expected = due if is_mended else due + timedelta(days=1)
    assert get_schedule(unbuilt, "default").next_run == expected
