"""Commands about whole trees and the database that holds them."""

import sys
from typing import Annotated, Any

import typer

from topictree.routing.errors import Conflict
from topictree.service.cli.connection import open_database
from topictree.service.cli.options import DEFAULT_TREE, INSPECT, OPERATE, AsJson, Tree, Yes
from topictree.service.cli.terminal import agreed, answer, emit, note, say, table, when

commands = typer.Typer()


@commands.command(rich_help_panel=INSPECT)
def trees(as_json: AsJson = False) -> None:
    """List the trees in the database."""
    from topictree.service.trees.catalog import list_trees

    with open_database(create=False) as database:
        listed = list_trees(database, limit=sys.maxsize)
    if as_json:
        emit({"trees": listed})
    elif listed:
        table(
            ("Tree", "Version", "Documents", "Leaves", ""),
            (
                (
                    *(each.tree, each.version or "none", f"{each.documents:,}", f"{each.topics:,}"),
                    each.held_version
                    and f"held since {when(each.held_since)}: version {each.held_version} waits",
                )
                for each in listed
            ),
            right=(1, 2, 3),
        )
    else:
        say("There are no trees yet. Make one with `topictree build CORPUS`.")


@commands.command(rich_help_panel=OPERATE)
def settings(
    window_documents: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Keep the newest N documents; 0 for all.")
    ] = None,
    window_days: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Keep N days of documents; 0 for all.")
    ] = None,
    capture_cap: Annotated[
        int | None, typer.Option(metavar="N", help="The most captured documents to keep.")
    ] = None,
    gate_budget: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="Hold a rebuild that disrupts more routes than this."),
    ] = None,
    tree: Tree = DEFAULT_TREE,
    as_json: AsJson = False,
) -> None:
    """Show or change a tree's window of documents and its gate."""
    from topictree.service.policy import get_policy, set_policy

    windows = {"window_documents": window_documents, "window_days": window_days}
    others = {"capture_cap": capture_cap, "gate_budget": gate_budget}
    changes: dict[str, Any] = {
        **{name: value or None for name, value in windows.items() if value is not None},
        **{name: value for name, value in others.items() if value is not None},
    }
    with open_database(create=False) as database:
        policy = set_policy(database, tree, **changes) if changes else get_policy(database, tree)
    if as_json:
        emit({"tree": tree, **vars(policy)})
        return
    table(
        ("Setting", "Value"),
        (
            ("window-documents", policy.window_documents or "all"),
            ("window-days", policy.window_days or "all"),
            ("capture", "on" if policy.capture else "off"),
            ("capture-cap", policy.capture_cap),
            ("gate-budget", policy.gate_budget),
        ),
    )


@commands.command(rich_help_panel=OPERATE)
def delete(
    tree: Annotated[str, typer.Option("--tree", metavar="NAME", help="The tree's name.")],
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Delete a tree for good, with its documents and versions."""
    from topictree.service.policy import get_policy
    from topictree.service.trees.catalog import delete_tree

    warning = f"This deletes the tree {tree!r} and all its documents, and cannot be undone."
    with open_database(create=False) as database:
        get_policy(database, tree)  # An unknown tree is reported before any question is asked.
        if not yes and not agreed(f"{warning} Go on?"):
            raise Conflict(f"{warning} Pass --yes to go on.")
        deletion = delete_tree(database, tree)
    answer(as_json, deletion, f"Deleted the tree {tree}.")
    if deletion.remains:
        note(deletion.remains)


@commands.command(rich_help_panel=OPERATE)
def migrate(as_json: AsJson = False) -> None:
    """Upgrade the database's schema to this release."""
    from topictree.service.settings import read_settings
    from topictree.service.store.upgrade import migrate as upgrade

    migration = upgrade(read_settings().database_url)
    if as_json:
        emit(migration)
    elif migration.before == migration.after:
        say(f"The database is up to date, at schema {migration.after}.")
    elif migration.before is None:
        say(f"Set up a new database, at schema {migration.after}.")
    else:
        say(f"Upgraded the database from schema {migration.before} to {migration.after}.")
