"""`topictree export`."""

from pathlib import Path
from typing import Annotated

import typer

from topictree.service.cli.connection import open_database
from topictree.service.cli.options import DEFAULT_TREE, INSPECT, AsJson, Tree, Version
from topictree.service.cli.terminal import emit, note
from topictree.service.exports.formats import SUFFIXES, choose_format

commands = typer.Typer()


@commands.command(rich_help_panel=INSPECT)
def export(
    kind: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help=f"One of {', '.join(SUFFIXES)}. By default, the one that the file's name ends in.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="By default, standard output."),
    ] = None,
    with_text: Annotated[
        bool,
        typer.Option("--with-text", help="Add all texts to tree, json or csv, or a few to html."),
    ] = False,
    tree: Tree = DEFAULT_TREE,
    version: Version = None,
    as_json: AsJson = False,
) -> None:
    """Write the tree as a file to import, or as data, a picture or a web page."""
    from topictree.service.exports.export import export_tree

    output = None if output == Path("-") else output
    kind = choose_format(kind or ("json" if as_json and not output else None), output)
    with open_database(create=False) as database:
        done = export_tree(
            database, tree, kind, output, version=version, with_text=with_text, as_json=as_json
        )
    for notice in done.notices:
        note(notice)
    if output and as_json:
        emit(done)
    elif output:
        note(f"Wrote version {done.version} of {done.tree} to {' and '.join(done.files)}.")
        if kind == "tree" and not with_text:
            note("It holds no documents. To retrain it elsewhere, export it with --with-text.")
