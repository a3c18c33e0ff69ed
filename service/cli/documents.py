"""Commands that change a tree's documents without building it."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from topictree.routing.errors import InvalidInput, NotFound
from topictree.service.cli.connection import open_database
from topictree.service.cli.inputs import read_corpus
from topictree.service.cli.options import (
    BUILD,
    DEFAULT_TREE,
    AsJson,
    CorpusPath,
    Tree,
    Yes,
    reads_corpus,
)
from topictree.service.cli.terminal import (
    agreed,
    count,
    emit,
    listing,
    note,
    progress_bar,
    say,
    when,
)
from topictree.service.readers.options import ReadOptions

if TYPE_CHECKING:
    from topictree.service.documents.ingest import ImportReport

commands = typer.Typer()

Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Go on though most matching ids get different text.")
]


@commands.command(rich_help_panel=BUILD)
@reads_corpus
def add(
    corpus: CorpusPath,
    reading: ReadOptions,
    tree: Tree = DEFAULT_TREE,
    as_json: AsJson = False,
    overwrite: Overwrite = False,
) -> None:
    """Add or update documents by id, without building."""
    from topictree.service.documents.browse import add_documents
    from topictree.service.records import to_json

    with (
        read_corpus(corpus, reading) as documents,
        open_database() as database,
        progress_bar() as progress,
    ):
        report = add_documents(database, tree, documents, overwrite=overwrite, progress=progress)
    if as_json:
        emit({**to_json(report), "rows": documents.account})
    else:
        say(describe_import(report))
        if report.added or report.changed:
            note("Routing changes with the next `topictree build`.")


def describe_import(report: "ImportReport") -> str:
    lines = [
        f"{report.added:,} added, {report.changed:,} changed, {report.unchanged:,} unchanged. "
        f"The tree {report.tree} holds {count(report.documents, 'document')}."
    ]
    if report.erased:
        ids = listing(report.erased_ids, report.erased)
        lines.append(f"Skipped {count(report.erased, 'erased document')}: {ids}.")
    if report.dropped:
        lines.append(
            f"Dropped {count(report.dropped, 'document')}, which `topictree restore` brings back "
            f"until {when(report.recoverable_until)}."
        )
    return "\n".join(lines)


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
