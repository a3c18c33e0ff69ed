import pytest

from tests.service.jobs.traffic import record_traffic
from tests.service.samples import plant_tree
from topictree.service.jobs import leases
from topictree.service.jobs.queue import queue_rebuild
from topictree.service.policy import get_policy
from topictree.service.settings import read_settings
from topictree.service.store.database import Database


@pytest.fixture
def planted(topictree):
    with Database(read_settings().database_url) as database:
        plant_tree(database, each=60)
        yield database


def test_a_schedule_is_set_shown_moved_and_cleared(topictree, planted):
    def shown(*arguments):
        printed = topictree("schedule", *arguments, "--json").json
        return printed["cron"], printed["timezone"]

    assert "no schedule" in topictree("schedule").out
    assert shown("@daily") == shown() == ("@daily", "UTC")
    assert shown("--timezone", "Asia/Tokyo") == ("@daily", "Asia/Tokyo")
    assert shown("30 2 * * *") == ("30 2 * * *", "Asia/Tokyo")
    assert "17:30 UTC" in topictree("schedule").out
    assert shown("--clear") == shown() == (None, None)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["schedule", "nightly"], "not a cron expression"),
        (["schedule", "@daily", "--timezone", "Berlin"], "not a time zone"),
        (["schedule", "--timezone", "UTC"], "Give a cron expression"),
        (["schedule", "@daily", "--clear"], "not both"),
        (["schedule", "@daily", "--tree", "missing"], "no tree"),
        (["jobs", "--cancel", "missing"], "no job"),
        (["drift", "--days", "0"], "366"),
    ],
)
def test_a_mistake_gets_a_sentence(topictree, planted, arguments, cause):
    run = topictree(*arguments)
    assert (run.code, run.out) == (1, "")
    assert cause in run.err


def test_jobs_are_listed_and_cancelled_and_a_failure_is_pointed_out(topictree, planted):
    assert "no jobs" in topictree("jobs").out
    failed = queue_rebuild(planted, "default")
    leases.fail(planted, leases.claim_job(planted, 600), "The disk is full.")
    waiting = queue_rebuild(planted, "default")
    assert topictree("jobs", "--cancel", waiting.id, "--json").json["state"] == "cancelled"
    listed = topictree("jobs", "--json").json
    assert [job["id"] for job in listed["jobs"]] == [waiting.id, failed.id]
    assert listed["failing_seconds"] > 0
    for command in ("jobs", "schedule"):
        assert "has been failing for" in topictree(command).err


def test_drift_names_the_topic_that_grew(topictree, planted):
    assert "routed nothing" in topictree("drift").out
    record_traffic(planted, 30, 30, 30, 30)
    assert "No topic grew or shrank" in topictree("drift").out
    record_traffic(planted, 400)
    (grown, *_) = topictree("drift", "--json").json["grew"]
    assert grown["id"] in topictree("drift").out


def test_capture_is_off_until_it_is_turned_on(topictree, planted):
    assert "is off" in topictree("capture").out
    assert topictree("capture", "on", "--json").json["capture"]
    assert get_policy(planted, "default").capture
    assert "is off" in topictree("capture", "off").out
