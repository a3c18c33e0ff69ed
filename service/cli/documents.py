"""Commands that change a tree's documents without building it."""

import sys
from typing import Annotated

import typer

from topictree.routing.errors import InvalidInput, NotFound
from topictree.service.cli.connection import open_database
from topictree.service.cli.options import (
    BUILD,
    DEFAULT_TREE,
    AsJson,
    Tree,
    Yes,
)
from topictree.service.cli.terminal import (
    agreed,
    count,
    emit,
    listing,
    say,
)

commands = typer.Typer()


@commands.command(rich_help_panel=BUILD)
def erase(
    ids: Annotated[list[str] | None, typer.Argument(metavar="ID", help="Document ids.")] = None,
    file: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="A file of ids, one a line, or - for standard input."),
    ] = None,
    tree: Tree = DEFAULT_TREE,
    as_json: AsJson = False,
    yes: Yes = False,
) -> None:
    """Erase documents for good, from every version.

    It asks first at a terminal. If an id is unknown, it erases the others and exits with 1.
    """
    from topictree.service.documents.erase import erase_documents
    from topictree.service.readers.source import read_lines

    wanted = [*(ids or ()), *(read_lines(file) if file is not None else ())]
    if not wanted:
        raise InvalidInput("Give the ids to erase, or a --file of them.")
    question = f"Erase {count(len(wanted), 'document')}? This cannot be undone."
    if not yes and sys.stdin.isatty() and not agreed(question):
        raise typer.Abort
    with open_database(create=False) as database:
        erasure = erase_documents(database, tree, wanted)
    if as_json:
        emit(erasure)
    elif erasure.erased or erasure.already_erased:
        before = f", and {erasure.already_erased:,} before" if erasure.already_erased else ""
        say(f"Erased {count(erasure.erased, 'document')}{before}. {erasure.remains}")
    if erasure.unknown:
        raise NotFound(f"The tree {tree!r} has no document {listing(map(repr, erasure.unknown))}.")


@commands.command(rich_help_panel=BUILD)
def restore(tree: Tree = DEFAULT_TREE, as_json: AsJson = False) -> None:
    """Bring back documents that --replace or the window dropped."""
    from topictree.service.documents.browse import restore_documents

    with open_database(create=False) as database:
        restoration = restore_documents(database, tree)
    if as_json:
        emit(restoration)
    else:
        say(
            f"Restored {count(restoration.restored, 'document')}. "
            f"The tree {tree} holds {restoration.documents:,}."
        )
