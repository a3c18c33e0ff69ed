"""Admin endpoints: rebuilds and their jobs, the schedule, a tree's settings, and drift."""

from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Query, Response
from pydantic import BaseModel, Field

from topictree.service import policy
from topictree.service.api.bodies import JsonRoute
from topictree.service.api.fields import Body, Count, Label, TopicCount, TreeName, examples
from topictree.service.api.paging import Page, Paging
from topictree.service.api.runtime import Running, Store
from topictree.service.jobs import queue, schedule
from topictree.service.trees import drift

JobId = Annotated[str, Path(description="From the reply to a rebuild.")]


class Rebuild(Body):
    """With no option, a plain rebuild. A path, URL or model is never taken."""

    model_config = examples({}, {"fresh": True, "levels": [4, 20]})

    fresh: bool = Field(False, description="Start from nothing, carrying ids over by documents.")
    topics: TopicCount | None = Field(
        None, description="Exactly this many leaf topics. `auto` forgets a stored count."
    )
    levels: list[Count] | None = Field(
        None, max_length=16, fail_fast=True, description="Exact counts by level."
    )
    cut: Literal["gap", "adaptive"] | None = None
    height: float | None = Field(None, ge=0, description="Cut the dendrogram at this height.")
    linkage: Label | None = None
    metric: Label | None = None
    exact: bool | None = Field(None, description="Never summarise a large corpus.")
    names: Literal["terms", "llm", "llm-all"] | None = Field(
        None,
        description="With `llm`, the server's chat endpoint names new topics. `llm-all` names the "
        "existing ones too.",
    )
    false_alarm_rate: float | None = Field(
        None, description="The share of the corpus's own kind to call out of scope."
    )
    effort: Literal["low", "auto", "high"] | None = Field(
        None, description="Who reads a text: a token table, the table where sure, or the model."
    )
    taxonomy: list[Any] | None = Field(
        None, description="Your own topics: a list of `{name, description, examples, children}`."
    )
    discover: bool | None = Field(None, description="If false, the topics are exactly the labels.")
    precision: float | None = Field(
        None, description="How often a routed label is to be right. 0 forgets a stored target."
    )


class NewSchedule(Body):
    model_config = examples({"cron": "0 3 * * *", "timezone": "Europe/London"})

    cron: Label
    timezone: Label = "UTC"


class TreeSchedule(BaseModel):
    """All but `tree` are null where there is no schedule."""

    tree: str
    cron: str | None = None
    timezone: str | None = None
    next_run: datetime | None = None


class PolicyChanges(Body):
    """Only the fields that are given change. Null removes a window."""

    model_config = examples({"capture": True}, {"window_days": 365})

    capture: bool = Field(policy.Policy.capture, description="Keep routed texts for rebuilds.")
    capture_cap: Count = policy.Policy.capture_cap
    window_documents: Count | None = Field(None, description="Keep only this many, the newest.")
    window_days: Count | None = Field(None, description="Keep only those dated this lately.")
    gate_budget: float = Field(
        policy.Policy.gate_budget, description="The share a rebuild may disrupt and still go live."
    )


endpoints = APIRouter(prefix="/v1/admin", tags=["Retraining"], route_class=JsonRoute)


@endpoints.post("/trees/{tree}/rebuild", status_code=202)
def rebuild(
    database: Store, tree: TreeName, response: Response, body: Rebuild | None = None
) -> queue.Job:
    """Queue a build from the stored documents. `Location` is where to watch it."""
    options = body.model_dump(exclude_none=True) if body else {}
    fresh = options.pop("fresh", False)
    job = queue.queue_rebuild(database, tree, options, fresh=fresh)
    response.headers["Location"] = f"/v1/admin/jobs/{job.id}"
    return job


@endpoints.get("/trees/{tree}/jobs")
def list_jobs(database: Store, tree: TreeName, paging: Paging) -> Page[queue.Job]:
    """A tree's builds, newest first."""
    return paging.of(queue.list_jobs, database, tree)


@endpoints.get("/jobs/{id}")
def get_job(runtime: Running, id: JobId) -> queue.Job:
    """A build's state, stage and progress, then its outcome or error."""
    job = queue.get_job(runtime.database, id)
    if job.outcome == "activated":
        runtime.follow(job.tree)
    return job


@endpoints.post("/jobs/{id}/cancel")
def cancel_job(database: Store, id: JobId) -> queue.Job:
    """Cancel a queued or running build. What it has embedded is kept."""
    return queue.cancel_job(database, id)


@endpoints.get("/trees/{tree}/schedule")
def get_schedule(database: Store, tree: TreeName) -> TreeSchedule:
    """When the tree is retrained."""
    found = schedule.get_schedule(database, tree) or {"tree": tree}
    return TreeSchedule.model_validate(found, from_attributes=True)


@endpoints.put("/trees/{tree}/schedule")
def set_schedule(database: Store, tree: TreeName, body: NewSchedule) -> schedule.Schedule:
    """Retrain by a cron expression, read in an IANA time zone."""
    return schedule.set_schedule(database, tree, body.cron, body.timezone)


@endpoints.delete("/trees/{tree}/schedule", status_code=204)
def clear_schedule(database: Store, tree: TreeName) -> None:
    """Stop retraining on a schedule."""
    schedule.clear_schedule(database, tree)


@endpoints.get("/trees/{tree}/settings")
def get_settings(database: Store, tree: TreeName) -> policy.Policy:
    """Capture, the window of recent documents, and the gate's budget."""
    return policy.get_policy(database, tree)


@endpoints.patch("/trees/{tree}/settings")
def change_settings(database: Store, tree: TreeName, body: PolicyChanges) -> policy.Policy:
    """Change some of the settings, and give all of them."""
    return policy.set_policy(database, tree, **body.model_dump(exclude_unset=True))


@endpoints.get("/trees/{tree}/drift")
def show_drift(
    runtime: Running, tree: TreeName, days: Annotated[int, Query(ge=1, le=365)] = 7
) -> drift.DriftReport:
    """Recent traffic by topic and status, against the build's own shares."""
    runtime.recorder.flush()
    return drift.drift_report(runtime.database, tree, days=days)
