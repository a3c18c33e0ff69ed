from datetime import UTC, datetime, timedelta

from sqlalchemy import update

from tests.service.jobs.workers import add_more, plant_stale_tree
from tests.service.samples import plant_tree
from topictree.service.builds.run import build_tree
from topictree.service.jobs import leases
from topictree.service.jobs.health import KEPT_JOB_DAYS, prune_jobs, retraining_health
from topictree.service.jobs.queue import list_jobs, queue_rebuild
from topictree.service.store.job_tables import jobs
from topictree.service.versions.approval import activate_version

DAY = 86_400


def end_job(database, days_ago, error=None):
    job = queue_rebuild(database, "default")
    lease = leases.claim_job(database, 600)
    if error:
        leases.fail(database, lease, error)
    with database.write() as connection:
        if not error:
            leases.succeed(lease, connection, "unchanged", 1)
        ended = datetime.now(UTC) - timedelta(days=days_ago)
        connection.execute(update(jobs).filter_by(id=job.id).values(finished_at=ended))
    return job.id


def test_failing_is_counted_from_the_first_failure_since_a_success(unbuilt):
    for days_ago, error in ((9, "Old."), (5, None), (3, "First."), (1, "Latest.")):
        end_job(unbuilt, days_ago, error)
    failing, other = retraining_health(unbuilt)
    assert (round(failing.failing_seconds / DAY), failing.last_error) == (3, "Latest.")
    assert (failing.jobs["failed"], failing.jobs["unchanged"], failing.jobs["held"]) == (3, 1, 0)
    assert (other.failing_seconds, other.last_error, sum(other.jobs.values())) == (0, None, 0)
    end_job(unbuilt, 0)
    assert retraining_health(unbuilt, "default")[0].failing_seconds == 0


def test_a_build_with_no_job_ends_a_run_of_failures(unbuilt):
    end_job(unbuilt, 1, "Broken.")
    plant_tree(unbuilt)
    assert retraining_health(unbuilt, "default")[0].last_error is None


def test_pruning_drops_old_jobs_but_not_the_start_of_a_run_of_failures(unbuilt):
    end_job(unbuilt, KEPT_JOB_DAYS + 30)
    first, _, last = (end_job(unbuilt, KEPT_JOB_DAYS + days, "Broken.") for days in (20, 10, -1))
    waiting = queue_rebuild(unbuilt, "default")
    prune_jobs(unbuilt, "default")
    assert [job.id for job in list_jobs(unbuilt)] == [waiting.id, last, first]
    assert round(retraining_health(unbuilt)[0].failing_seconds / DAY) == KEPT_JOB_DAYS + 20


def test_a_hold_is_timed_until_a_version_is_activated(database):
    plant_stale_tree(database)
    build_tree(database, "default")
    activate_version(database, "default", 1)
    add_more(database, seed=2)
    held = build_tree(database, "default")
    (health,) = retraining_health(database)
    assert (health.held_version, health.held_seconds > 0) == (held.version, True)
    activate_version(database, "default", held.version)
    (health,) = retraining_health(database)
    assert (health.held_version, health.held_seconds) == (None, 0)
