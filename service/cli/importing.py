"""`topictree import`."""

from pathlib import Path
from typing import Annotated

import typer

from topictree.service.cli.add import describe_import
from topictree.service.cli.connection import open_database
from topictree.service.cli.options import DEFAULT_TREE, VERSIONS, AsJson, Overwrite, Tree
from topictree.service.cli.outlines import exit_held, print_version
from topictree.service.cli.terminal import emit, note, progress_bar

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
        print_version(view, report.change)
    if not report.imported and not report.change:
        note(
            "The file holds no documents. The tree routes, but reviews, reports and rebuilds need "
            "them: add them, or export it again with --with-text."
        )
    if report.outcome == "held":
        exit_held(tree, report.version, report.reason)
