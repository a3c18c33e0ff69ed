"""The queue of builds, as the people who ask for them see it."""

import json
import re
import secrets
from collections.abc import Mapping
from dataclasses import astuple, dataclass, fields
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Connection, Row, or_, select, update

from topictree.routing.errors import Conflict, InvalidInput, NotFound
from topictree.routing.hierarchy.methods import check_method
from topictree.routing.tree.options import BuildOptions
from topictree.routing.tree.taxonomy import categories_of
from topictree.service.policy import Policy
from topictree.service.store.catalog import page, require_tree
from topictree.service.store.database import Database, database_now
from topictree.service.store.digests import digest_text
from topictree.service.store.job_tables import QUEUED, RUNNING, jobs

State = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Trigger = Literal["request", "schedule"]

# A model's name may be a path or a download, which whoever holds a token must not choose.
_QUEUEABLE_OPTIONS = {field.name for field in fields(BuildOptions)} - {"model"} | {"taxonomy"}
_ID_BYTES = 8


@dataclass(frozen=True)
class Job:
    """`progress` runs from 0 to 1 within the stage, and is None where its length is unknown.
    `version` is the one made, or the active one when the outcome is `unchanged`.
    """

    id: str
    tree: str
    state: State
    trigger: Trigger
    options: dict[str, Any]
    fresh: bool
    stage: str | None
    progress: float | None
    attempts: int
    error: str | None
    version: int | None
    outcome: Literal["activated", "held", "unchanged"] | None
    queued_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @classmethod
    def of(cls, row: Row) -> "Job":
        return cls(*(row._mapping[field.name] for field in fields(cls)))


def queue_rebuild(
    database: Database, tree: str, options: Mapping[str, Any] | None = None, *, fresh: bool = False
) -> Job:
    """Queue a build from the stored documents. `options` holds only those that were given.

    Asking for a build that is already waiting gives that job, which will read the same documents.
    So does asking for the one that is running, if no document or setting has changed since.
    """
    options = dict(options or {})
    if refused := sorted(options.keys() - _QUEUEABLE_OPTIONS):
        raise InvalidInput(f"A queued build does not take the option {refused[0]!r}.")
    if "taxonomy" in options:
        categories_of(options["taxonomy"])
    checked = BuildOptions(**{name: v for name, v in options.items() if name != "taxonomy"})
    # A metric given alone goes with the tree's own linkage, which the build checks.
    if "linkage" in options:
        check_method(checked.linkage, checked.metric)
    with database.write() as connection:
        require_tree(connection, tree)
        return enqueue(database, connection, tree, "request", options, fresh)


def enqueue(
    database: Database,
    connection: Connection,
    tree: str,
    trigger: Trigger,
    options: dict[str, Any],
    fresh: bool,
) -> Job:
    # Other options that wait behind the running job would have the last word.
    open_jobs = connection.execute(
        select(jobs).filter_by(tree=tree).where(or_(QUEUED, RUNNING))
    ).all()
    if [job.request_digest for job in open_jobs] == [work_digest(connection, tree, options, fresh)]:
        return Job.of(open_jobs[0])
    now = database_now(connection)
    digest = digest_text(json.dumps([options, fresh], sort_keys=True))
    insert = database.insert(jobs).values(
        id=secrets.token_hex(_ID_BYTES),
        tree=tree,
        state="queued",
        trigger=trigger,
        options=options,
        fresh=fresh,
        request_digest=digest,
        attempts=0,
        queued_at=now,
    )
    # Options that are asked for again go to the back, so that the latest request has the last word.
    upsert = insert.on_conflict_do_update(
        index_elements=["tree", "request_digest"],
        index_where=QUEUED,
        set_={"queued_at": now if options else jobs.c.queued_at},
    )
    connection.execute(upsert)
    # Not RETURNING, which SQLite has only from 3.35. The upsert has locked the row.
    waiting = select(jobs).filter_by(tree=tree, request_digest=digest).where(QUEUED)
    return Job.of(connection.execute(waiting).one())


def work_digest(connection: Connection, tree: str, options: dict[str, Any], fresh: bool) -> int:
    """Of a request and all that it would build from now. A job takes it on when it is claimed."""
    row = require_tree(connection, tree)
    work = [options, fresh, row.documents_stamp, astuple(Policy.of(row))]
    return digest_text(json.dumps(work, sort_keys=True))


def get_job(database: Database, job_id: str) -> Job:
    with database.read() as connection:
        return _find(connection, job_id)


def list_jobs(
    database: Database, tree: str | None = None, *, limit: int = 50, offset: int = 0
) -> list[Job]:
    """Newest first, of one tree or of all."""
    query = page(select(jobs).order_by(jobs.c.number.desc()), limit, offset)
    with database.read() as connection:
        if tree is not None:
            require_tree(connection, tree)
            query = query.where(jobs.c.tree == tree)
        return [Job.of(row) for row in connection.execute(query)]


def cancel_job(database: Database, job_id: str) -> Job:
    """Once this returns the job cannot publish. Its worker ends the build within a second or so."""
    with database.write() as connection:
        _find(connection, job_id)
        connection.execute(
            update(jobs)
            .where(jobs.c.id == job_id, jobs.c.state.in_(("queued", "running")))
            .values(state="cancelled", finished_at=database_now(connection))
        )
        job = _find(connection, job_id)
    if job.state != "cancelled":
        raise Conflict(f"The job {job_id} has already {job.state}, so it cannot be cancelled.")
    return job


def _find(connection: Connection, job_id: str) -> Job:
    # Checked here, because PostgreSQL refuses some text that SQLite merely fails to find.
    if re.fullmatch(f"[0-9a-f]{{{2 * _ID_BYTES}}}", job_id):
        row = connection.execute(select(jobs).where(jobs.c.id == job_id)).first()
        if row is not None:
            return Job.of(row)
    raise NotFound(f"There is no job {job_id[:40]!r}.")
