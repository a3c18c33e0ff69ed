from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import event, update

from tests.service.jobs.workers import all_at_once
from tests.service.samples import subject_batch
from topictree.routing.errors import Conflict, InvalidInput, NotFound
from topictree.service.documents.ingest import add_documents
from topictree.service.jobs import leases
from topictree.service.jobs.queue import cancel_job, get_job, list_jobs, queue_rebuild
from topictree.service.policy import set_policy
from topictree.service.store.job_tables import jobs
from topictree.service.trees.catalog import delete_tree

LONG = 600
EXPIRED = 0


def succeed(database, lease):
    with database.write() as connection:
        leases.succeed(lease, connection, "activated", 2)


def test_the_same_request_from_many_clients_is_one_job(unbuilt):
    asked = all_at_once(*[lambda: queue_rebuild(unbuilt, "default")] * 6)
    assert {job.id for job in asked} == {job.id for job in list_jobs(unbuilt)}
    assert [job.state for job in list_jobs(unbuilt)] == ["queued"]


def test_a_repeated_request_joins_the_running_build_unless_others_wait(unbuilt):
    first = queue_rebuild(unbuilt, "default", {"topics": 5})
    leases.claim_job(unbuilt, LONG)
    assert queue_rebuild(unbuilt, "default", {"topics": 5}).id == first.id
    assert queue_rebuild(unbuilt, "default", {"topics": 8}).id != first.id
    assert queue_rebuild(unbuilt, "default", {"topics": 5}).id != first.id


@pytest.mark.parametrize(
    "change",
    [
        lambda database: add_documents(database, "default", [subject_batch(seed=1, prefix="e")]),
        lambda database: set_policy(database, "default", window_documents=50),
    ],
    ids=["documents", "settings"],
)
def test_a_request_after_a_change_queues_a_build_that_waits_for_the_running_one(unbuilt, change):
    first = queue_rebuild(unbuilt, "default")
    lease = leases.claim_job(unbuilt, LONG)
    change(unbuilt)
    second = queue_rebuild(unbuilt, "default")
    assert second.id != first.id
    assert leases.claim_job(unbuilt, LONG) is None
    succeed(unbuilt, lease)
    assert leases.claim_job(unbuilt, LONG).job.id == second.id


def test_the_options_asked_for_last_are_built_last(unbuilt):
    for topics in (5, 8, 5):
        queue_rebuild(unbuilt, "default", {"topics": topics})
    built = []
    while lease := leases.claim_job(unbuilt, LONG):
        built.append(lease.job.options["topics"])
        succeed(unbuilt, lease)
    assert built == [8, 5]


def test_racing_workers_run_one_job_of_each_tree(unbuilt):
    for tree in ("default", "other"):
        for fresh in (False, True):
            queue_rebuild(unbuilt, tree, fresh=fresh)
    claims = [
        lease
        for _ in range(3)
        for lease in all_at_once(*[lambda: leases.claim_job(unbuilt, LONG)] * 6)
        if lease
    ]
    assert sorted(lease.job.tree for lease in claims) == ["default", "other"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": "/models/x"}, "'model'"),
        ({"corpus": "a.csv"}, "'corpus'"),
        ({"topics": 0}, "at least 1"),
        ({"linkage": "fast"}, "no linkage"),
        ({"metric": "near"}, "no metric"),
    ],
)
def test_a_model_a_path_or_a_bad_option_is_refused(unbuilt, options, cause):
    with pytest.raises(InvalidInput, match=cause):
        queue_rebuild(unbuilt, "default", options)
    assert list_jobs(unbuilt) == []


def test_unknown_trees_and_jobs_are_not_found(unbuilt):
    with pytest.raises(NotFound, match="no tree"):
        queue_rebuild(unbuilt, "missing")
    for job_id in ("0" * 16, "\x00", "\ud800", ""):
        for action in (get_job, cancel_job):
            with pytest.raises(NotFound, match="no job"):
                action(unbuilt, job_id)


def test_jobs_are_listed_newest_first_and_go_with_their_tree(unbuilt):
    ids = [queue_rebuild(unbuilt, "default", {"topics": count}).id for count in (1, 2, 3)]
    other = queue_rebuild(unbuilt, "other")
    assert [job.id for job in list_jobs(unbuilt, "default", limit=2, offset=1)] == ids[1::-1]
    delete_tree(unbuilt, "default")
    assert list_jobs(unbuilt) == [other]


def test_a_cancelled_job_is_never_started_and_can_be_asked_for_again(unbuilt):
    job = queue_rebuild(unbuilt, "default")
    assert cancel_job(unbuilt, job.id) == cancel_job(unbuilt, job.id)
    assert leases.claim_job(unbuilt, LONG) is None
    assert queue_rebuild(unbuilt, "default").id != job.id


def test_a_cancelled_job_can_neither_go_on_nor_succeed_nor_fail(unbuilt):
    job = queue_rebuild(unbuilt, "default")
    lease = leases.claim_job(unbuilt, LONG)
    cancel_job(unbuilt, job.id)
    assert not leases.renew(unbuilt, lease, "linking", None)
    with pytest.raises(Conflict, match="cancelled"):
        succeed(unbuilt, lease)
    leases.fail(unbuilt, lease, "Too late.")
    assert get_job(unbuilt, job.id).state == "cancelled"


def test_a_job_that_has_published_cannot_be_cancelled_and_may_tidy_up(unbuilt):
    job = queue_rebuild(unbuilt, "default")
    lease = leases.claim_job(unbuilt, LONG)
    succeed(unbuilt, lease)
    with pytest.raises(Conflict, match="already succeeded"):
        cancel_job(unbuilt, job.id)
    assert leases.renew(unbuilt, lease, "pruning", None)
    assert get_job(unbuilt, job.id).stage == "done"


def test_renewing_shows_progress_and_keeps_other_workers_off(unbuilt):
    job = queue_rebuild(unbuilt, "default")
    lease = leases.claim_job(unbuilt, EXPIRED)
    assert leases.renew(unbuilt, leases.Lease(lease.job, lease.token, LONG), "embedding", 0.25)
    assert leases.claim_job(unbuilt, LONG) is None
    shown = get_job(unbuilt, job.id)
    assert (shown.state, shown.stage, shown.progress) == ("running", "embedding", 0.25)


def test_an_expired_job_goes_to_one_worker_and_shuts_out_the_last(unbuilt):
    queue_rebuild(unbuilt, "default")
    stale = leases.claim_job(unbuilt, EXPIRED)
    (current,) = filter(None, all_at_once(*[lambda: leases.claim_job(unbuilt, LONG)] * 6))
    assert (current.job.id, current.job.attempts) == (stale.job.id, 2)
    assert not leases.renew(unbuilt, stale, "linking", None)
    leases.hand_back(unbuilt, stale)
    with pytest.raises(Conflict, match="another worker"):
        succeed(unbuilt, stale)
    succeed(unbuilt, current)


def test_a_job_whose_workers_keep_dying_is_given_up(unbuilt):
    job = queue_rebuild(unbuilt, "default")
    attempts = [leases.claim_job(unbuilt, EXPIRED) for _ in range(leases.MAX_ATTEMPTS + 1)]
    assert all(attempts[:-1]) and attempts[-1] is None
    failed = get_job(unbuilt, job.id)
    assert failed.state == "failed"
    assert "interrupted 3 times" in failed.error


def test_shutdowns_do_not_use_up_a_jobs_attempts(unbuilt):
    queue_rebuild(unbuilt, "default")
    for _ in range(leases.MAX_ATTEMPTS + 1):
        leases.hand_back(unbuilt, leases.claim_job(unbuilt, LONG))
    assert leases.claim_job(unbuilt, LONG).job.attempts == 1


def test_a_lease_taken_while_the_clock_was_ahead_does_not_block_the_tree(unbuilt):
    job = queue_rebuild(unbuilt, "default")
    leases.claim_job(unbuilt, LONG)
    with unbuilt.write() as connection:
        next_month = datetime.now(UTC) + timedelta(days=30)
        connection.execute(update(jobs).values(lease_expires_at=next_month))
    assert leases.claim_job(unbuilt, LONG).job.id == job.id


def test_jobs_need_no_returning_clause_which_sqlite_lacks_before_3_35(unbuilt):
    statements = []
    event.listen(unbuilt.engine, "before_cursor_execute", lambda *a: statements.append(a[2]))
    job = queue_rebuild(unbuilt, "default", {"topics": "auto"})
    assert leases.claim_job(unbuilt, LONG).job.options == job.options == {"topics": "auto"}
    assert not unbuilt.is_sqlite or "RETURNING" not in " ".join(statements)
