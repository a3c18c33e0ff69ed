"""Commands that list, compare, switch and prune versions."""

from typing import Annotated

import typer

from service.cli.connection import open_database
from service.cli.options import DEFAULT_TREE, VERSIONS, AsJson, Limit, Tree
from service.cli.outlines import print_change
from service.cli.terminal import count, emit, listing, note, progress_bar, say, table, when

commands = typer.Typer()

Number = Annotated[int, typer.Argument(metavar="N", help="A version's number.")]


@commands.command(rich_help_panel=VERSIONS)
def versions(limit: Limit = 100, tree: Tree = DEFAULT_TREE, as_json: AsJson = False) -> None:
    """List the versions, newest first."""
    from service.trees.versions import list_versions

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
                each.summary,
            )
            for each in listed
        ),
        right=(0, 3, 4),
    )
    for each in listed:
        if each.held:
            say(f"\nVersion {each.version} waits for `topictree activate`. {each.hold_reason}")


@commands.command(rich_help_panel=VERSIONS)
def diff(
    before: Annotated[int, typer.Argument(metavar="A", help="The version to start from.")],
    after: Annotated[int, typer.Argument(metavar="B", help="The version to compare with it.")],
    tree: Tree = DEFAULT_TREE,
    as_json: AsJson = False,
) -> None:
    """Say which topics differ between two versions."""
    from service.trees.versions import diff_versions

    with open_database(create=False) as database:
        change = diff_versions(database, tree, before, after)
    if as_json:
        emit(change)
    else:
        print_change(change)


@commands.command(rich_help_panel=VERSIONS)
def activate(number: Number, tree: Tree = DEFAULT_TREE, as_json: AsJson = False) -> None:
    """Switch to a version: approve a held one, or roll back."""
    from service.trees.activation import activate_version
    from service.trees.versions import get_version

    with open_database(create=False) as database, progress_bar() as progress:
        before = get_version(database, tree)
        active = activate_version(database, tree, number, progress=progress)
    if as_json:
        emit(active)
    else:
        say(f"Version {active.version} of the tree {tree} is active.")
    if active.version != number:
        note(f"{active.summary}.")
    elif number < before.version:
        note("That is a rollback, so later builds are held until you activate one.")


@commands.command(rich_help_panel=VERSIONS)
def keep(
    number: Number,
    release: Annotated[bool, typer.Option("--release", help="Let it be pruned again.")] = False,
    tree: Tree = DEFAULT_TREE,
    as_json: AsJson = False,
) -> None:
    """Spare a version from pruning."""
    from service.trees.versions import keep_version

    with open_database(create=False) as database:
        version = keep_version(database, tree, number, kept=not release)
    if as_json:
        emit(version)
    else:
        say(f"Version {number} {'may be' if release else 'will never be'} pruned.")


@commands.command(rich_help_panel=VERSIONS)
def prune(tree: Tree = DEFAULT_TREE, as_json: AsJson = False) -> None:
    """Remove old versions and unused embeddings, as each build does."""
    from service.trees.pruning import prune as prune_tree

    with open_database(create=False) as database:
        pruned = prune_tree(database, tree)
    if as_json:
        emit(pruned)
        return
    which = f" ({listing(map(str, pruned.versions))})" if pruned.versions else ""
    say(
        f"Pruned {count(len(pruned.versions), 'version')}{which}, "
        f"{count(pruned.documents, 'dropped document')} and {count(pruned.vectors, 'vector')}."
    )
