"""Commands that list, compare, switch and prune versions."""

from typing import TYPE_CHECKING, Annotated

import typer

from topictree.routing.errors import InvalidInput
from topictree.service.cli.connection import open_database
from topictree.service.cli.options import DEFAULT_TREE, VERSIONS, AsJson, Limit, Tree
from topictree.service.cli.outlines import note_choices, print_change
from topictree.service.cli.terminal import (
    answer,
    count,
    emit,
    listing,
    note,
    progress_bar,
    say,
    table,
    when,
)

if TYPE_CHECKING:
    from topictree.service.store.database import Database

commands = typer.Typer()

Number = Annotated[int, typer.Argument(metavar="N", help="A version's number.")]


@commands.command(rich_help_panel=VERSIONS)
def versions(limit: Limit = 100, tree: Tree = DEFAULT_TREE, as_json: AsJson = False) -> None:
    """List the versions, newest first."""
    from topictree.service.versions.history import list_versions

    with open_database(create=False) as database:
        listed = list_versions(database, tree, limit=limit)
    if as_json:
        emit({"tree": tree, "versions": listed})
        return
    table(
        ("Version", "State", "Made", "Documents", "Leaves", "Summary"),
        (
            (
                each.version,
                ", ".join(state for state in ("active", "held", "kept") if getattr(each, state)),
                when(each.created_at),
                f"{each.documents:,}",
                f"{each.topics:,}",
                each.description,
            )
            for each in listed
        ),
        right=(0, 3, 4),
    )
    for each in listed:
        if each.held:
            say(f"\nVersion {each.version} is held. {each.hold_reason}")
            note_choices(tree, each.version)


@commands.command(rich_help_panel=VERSIONS)
def diff(
    before: Annotated[
        int | None, typer.Argument(metavar="A", help="The version to start from.")
    ] = None,
    after: Annotated[
        int | None,
        typer.Argument(metavar="B", help="The version to end at. By default, the active one."),
    ] = None,
    tree: Tree = DEFAULT_TREE,
    as_json: AsJson = False,
) -> None:
    """Say which topics differ between two versions.

    With no versions, say what the held one would change, or else what the active one changed.
    """
    from topictree.service.versions.approval import preview_switch
    from topictree.service.versions.history import get_version

    with open_database(create=False) as database, progress_bar() as progress:
        if before is None:
            before, after = _latest_change(database, tree)
        elif after is None:
            after = get_version(database, tree).version
        change, outline = preview_switch(database, tree, before, after, progress=progress)
    if as_json:
        emit(change)
        return
    print_change(change, outline)
    if change.edits_applied:
        say(f"\nApproval keeps {count(change.edits_applied, 'edit')} made since it was held.")
    if change.edits_skipped:
        say(f"\nApproval drops {count(change.edits_skipped, 'edit')} that it can no longer apply.")


def _latest_change(database: "Database", tree: str) -> tuple[int, int]:
    from topictree.service.jobs.health import retraining_health
    from topictree.service.versions.history import get_version

    active = get_version(database, tree)
    (health,) = retraining_health(database, tree)
    if health.held_version is not None:
        return active.version, health.held_version
    if active.base is None:
        raise InvalidInput(
            f"Version {active.version} is active, and has none before it. Name two versions."
        )
    return active.base, active.version


@commands.command(rich_help_panel=VERSIONS)
def activate(
    number: Number,
    base_version: Annotated[
        int | None, typer.Option(metavar="N", help="Refuse unless this version is still active.")
    ] = None,
    tree: Tree = DEFAULT_TREE,
    as_json: AsJson = False,
) -> None:
    """Switch to a version: approve a held one, or roll back."""
    from topictree.service.versions.approval import activate_version
    from topictree.service.versions.history import get_version

    with open_database(create=False) as database, progress_bar() as progress:
        before = get_version(database, tree)
        active = activate_version(
            database, tree, number, base_version=base_version, progress=progress
        )
    answer(as_json, active, f"Version {active.version} of the tree {tree} is active.")
    if active.version != number:
        note(f"{active.description}.")
    elif number < before.version:
        note("That is a rollback, so later builds are held until you activate one.")


@commands.command(rich_help_panel=VERSIONS)
def reject(number: Number, tree: Tree = DEFAULT_TREE, as_json: AsJson = False) -> None:
    """Discard a held version."""
    from topictree.service.versions.approval import reject_version

    with open_database(create=False) as database:
        active = reject_version(database, tree, number)
    answer(as_json, active, f"Version {number} is rejected. Version {active.version} stays active.")


@commands.command(rich_help_panel=VERSIONS)
def keep(
    number: Number,
    release: Annotated[bool, typer.Option("--release", help="Let it be pruned again.")] = False,
    tree: Tree = DEFAULT_TREE,
    as_json: AsJson = False,
) -> None:
    """Spare a version from pruning."""
    from topictree.service.versions.history import keep_version

    with open_database(create=False) as database:
        version = keep_version(database, tree, number, kept=not release)
    answer(as_json, version, f"Version {number} {'may be' if release else 'will never be'} pruned.")


@commands.command(rich_help_panel=VERSIONS)
def prune(tree: Tree = DEFAULT_TREE, as_json: AsJson = False) -> None:
    """Remove old versions and unused embeddings, as each build does."""
    from topictree.service.versions.prune import prune as prune_tree

    with open_database(create=False) as database:
        pruned = prune_tree(database, tree)
    which = f" ({listing(map(str, pruned.versions))})" if pruned.versions else ""
    answer(
        as_json,
        pruned,
        f"Pruned {count(len(pruned.versions), 'version')}{which}, "
        f"{count(pruned.documents, 'dropped document')} and {count(pruned.vectors, 'vector')}.",
    )
