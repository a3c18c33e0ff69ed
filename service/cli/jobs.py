"""Commands that keep a tree up to date: its schedule, the workers, their jobs, and drift."""

import signal
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from topictree.routing.errors import InvalidInput
from topictree.service.cli.connection import open_database
from topictree.service.cli.options import DEFAULT_TREE, INSPECT, OPERATE, AsJson, Tree, to_type
from topictree.service.cli.terminal import count, emit, note, say, table, when

if TYPE_CHECKING:
    from topictree.service.jobs.health import RetrainingHealth
    from topictree.service.jobs.queue import Job
    from topictree.service.trees.drift import DriftReport

commands = typer.Typer()

# A worker looks several times a second, so a tick this late has no free worker.
_OVERDUE = timedelta(minutes=1)


class Switch(StrEnum):
    on = "on"
    off = "off"


@commands.command(rich_help_panel=OPERATE)
def schedule(
    cron: Annotated[
        str | None,
        typer.Argument(metavar="CRON", help="Such as '30 2 * * *' or @daily. Without it, show."),
    ] = None,
    timezone: Annotated[
        str | None,
        typer.Option(
            metavar="ZONE", help="Such as Europe/Berlin. At first UTC, later the one already set."
        ),
    ] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Remove the schedule.")] = False,
    tree: Tree = DEFAULT_TREE,
    as_json: AsJson = False,
) -> None:
    """Set, show or clear the retraining schedule, which `serve` or `worker` carries out."""
    from topictree.service.jobs.health import retraining_health
    from topictree.service.jobs.schedule import clear_schedule, get_schedule, set_schedule

    if clear and (cron, timezone) != (None, None):
        raise InvalidInput("Give a schedule or --clear, not both.")
    with open_database(create=False) as database:
        if clear:
            clear_schedule(database, tree)
        current = get_schedule(database, tree)
        if cron is not None:
            zone = timezone or (current.timezone if current else "UTC")
            current = set_schedule(database, tree, cron, zone)
        elif timezone is not None:
            if current is None:
                raise InvalidInput("Give a cron expression to go with the time zone.")
            current = set_schedule(database, tree, current.cron, timezone)
        (health,) = retraining_health(database, tree)
    if as_json:
        emit(current or {"tree": tree, "cron": None, "timezone": None, "next_run": None})
    elif current is None:
        say(f"The tree {tree} has no schedule.")
    else:
        say(f"The tree {tree} is retrained at {current.cron} ({current.timezone}).")
        say(f"Next run: {when(current.next_run)}")
    if current and datetime.now(UTC) - current.next_run > _OVERDUE:
        note("That run is overdue. Is `topictree serve` or `topictree worker` running?")
    elif cron is not None:
        note("It is carried out while `topictree serve` or `topictree worker` is running.")
    _note_health(health)


@commands.command(rich_help_panel=OPERATE)
def worker(
    as_json: Annotated[bool, typer.Option("--json", help="The log is JSON in any case.")] = False,
) -> None:
    """Run the queued and scheduled builds of every tree, with no HTTP, until stopped."""
    from topictree.service.jobs.worker import Worker
    from topictree.service.logs import start_logging
    from topictree.service.settings import read_settings

    settings = read_settings()
    start_logging(settings.log_level)
    with open_database() as database:
        database.check()
        Worker(database, settings).run_until(signal.SIGTERM, signal.SIGINT)


@commands.command(rich_help_panel=OPERATE)
def jobs(
    cancel: Annotated[
        str | None, typer.Option(metavar="ID", help="Cancel this queued or running job.")
    ] = None,
    limit: Annotated[
        int, typer.Option(metavar="N", min=1, max=10_000, help="List this many jobs.")
    ] = 20,
    tree: Tree = DEFAULT_TREE,
    as_json: AsJson = False,
) -> None:
    """List queued and scheduled builds, newest first, and say if retraining is held or failing."""
    from topictree.service.jobs.health import retraining_health
    from topictree.service.jobs.queue import cancel_job, list_jobs

    with open_database(create=False) as database:
        if cancel is not None:
            job = cancel_job(database, cancel)
            return emit(job) if as_json else say(f"The job {job.id} is cancelled.")
        listed = list_jobs(database, tree, limit=limit)
        (health,) = retraining_health(database, tree)
    if as_json:
        return emit({**vars(health), "jobs": listed})
    if listed:
        table(
            ("Job", "Queued", "By", "State", "Detail"),
            [(job.id, when(job.queued_at), job.trigger, job.state, _detail(job)) for job in listed],
        )
    else:
        say(f"The tree {tree} has no jobs.")
    return _note_health(health)


@commands.command(rich_help_panel=INSPECT)
def drift(
    days: Annotated[int, typer.Option(metavar="N", help="Look back this many days.")] = 7,
    tree: Tree = DEFAULT_TREE,
    as_json: AsJson = False,
) -> None:
    """Say which topics grew or shrank in the server's traffic, and how much is out of scope."""
    from topictree.service.trees.drift import drift_report

    with open_database(create=False) as database:
        report = drift_report(database, tree, days=days)
    if as_json:
        emit(report)
    elif report.requests:
        _print_drift(report)
    else:
        say(f"The server has routed nothing through the tree {tree} since {report.since}.")


@commands.command(rich_help_panel=OPERATE)
def capture(
    switch: Annotated[
        Switch | None, typer.Argument(metavar="on|off", help="Without it, show.")
    ] = None,
    tree: Tree = DEFAULT_TREE,
    as_json: AsJson = False,
) -> None:
    """Store the texts that the server routes, so that they join the next rebuild."""
    from topictree.service.policy import get_policy, set_policy

    with open_database(create=False) as database:
        if switch is None:
            policy = get_policy(database, tree)
        else:
            policy = set_policy(database, tree, capture=switch is Switch.on)
    if as_json:
        emit({"tree": tree, "capture": policy.capture, "capture_cap": policy.capture_cap})
    elif policy.capture:
        say(f"Capture is on: the tree {tree} keeps up to {count(policy.capture_cap, 'text')}.")
    else:
        say(f"Capture is off: the tree {tree} stores no more of what is routed.")


def _detail(job: "Job") -> str:
    if job.state == "succeeded":
        return f"version {job.version} {job.outcome}"
    if job.state == "running":
        return f"{job.stage} {job.progress:.0%}" if job.progress else job.stage or ""
    return job.error or ""


def _note_health(health: "RetrainingHealth") -> None:
    if health.held_version is not None:
        approve = to_type(f"activate {health.held_version}", health.tree)
        note(
            f"Retraining has been held for {_duration(health.held_seconds)}. "
            f"Version {health.held_version} waits for `{approve}`."
        )
    if health.last_error is not None:
        note(
            f"Retraining has been failing for {_duration(health.failing_seconds)}. "
            f"{health.last_error}"
        )


def _duration(seconds: float) -> str:
    for unit, length in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if seconds >= 2 * length:
            return count(int(seconds // length), unit)
    return count(int(seconds), "second")


def _print_drift(report: "DriftReport") -> None:
    statuses = ", ".join(f"{n:,} {status}" for status, n in report.statuses.items() if n)
    say(f"{count(report.requests, 'document')} since {report.since} (UTC): {statuses}.")
    verdict = " That is too much to be chance." if report.out_of_scope_high else ""
    say(
        f"Out of scope: {report.out_of_scope_share:.1%}, where "
        f"{report.expected_out_of_scope_share:.1%} is expected.{verdict}"
    )
    if not (changed := report.grew + report.shrank):
        say("No topic grew or shrank by more than chance explains.")
        return
    say()
    table(
        ("Change", "Topic", "Name", "Documents", "Of those in scope", "Expected"),
        [
            (
                *(t.change, t.id, t.name, f"{'about ' * t.estimated}{t.count:,}"),
                *(f"{t.share:.1%}", f"{t.expected_share:.1%}"),
            )
            for t in changed
        ],
        right=(3, 4, 5),
    )
