"""`topictree import`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from topictree.service.cli.add import Overwrite, describe_import
from topictree.service.cli.connection import open_database
from topictree.service.cli.options import DEFAULT_TREE, HELD, VERSIONS, AsJson, Tree
from topictree.service.cli.outlines import print_change, print_tree
from topictree.service.cli.terminal import emit, note, progress_bar, say

commands = typer.Typer()


@commands.command("import", rich_help_panel=VERSIONS)
def import_file(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="From `export --format tree` or TopicTree.save.")
    ],
    tree: Tree = DEFAULT_TREE,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Publish a tree file as the next version, with its ids and lineage.

    The tree is made if it is new. An import that is held for approval exits with 3.
    """
    from topictree.routing.library.snapshot import load_snapshot
    from topictree.service.records import to_json
    from topictree.service.trees.catalog import show_tree
    from topictree.service.versions.importing import import_tree

    snapshot = load_snapshot(file)
    with open_database() as database:
        with progress_bar() as progress:
            report = import_tree(database, tree, snapshot, overwrite=overwrite, progress=progress)
        view = show_tree(database, tree, report.version)

    if report.imported:
        note(describe_import(report.imported))
    if as_json:
        emit({**to_json(view), **to_json(report)})
    else:
        print_tree(view)
        if report.change:
            say()
            print_change(report.change, view)
    if report.outcome == "held":
        flag = "" if tree == DEFAULT_TREE else f" --tree {shlex.quote(tree)}"
        note(f"\nVersion {report.version} is held, and is not routing yet. {report.reason}")
        note(f"To approve it: topictree activate {report.version}{flag}")
        raise typer.Exit(HELD)
