"""`topictree add`."""

from typing import TYPE_CHECKING

import typer

from topictree.service.cli.connection import open_database
from topictree.service.cli.inputs import note_categories, note_dates, read_corpus, with_remembered
from topictree.service.cli.options import (
    BUILD,
    DEFAULT_TREE,
    AsJson,
    CorpusPath,
    Overwrite,
    Tree,
    stores_corpus,
    to_type,
)
from topictree.service.cli.terminal import (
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


@commands.command(rich_help_panel=BUILD)
@stores_corpus
def add(
    corpus: CorpusPath,
    reading: ReadOptions,
    tree: Tree = DEFAULT_TREE,
    as_json: AsJson = False,
    overwrite: Overwrite = False,
) -> None:
    """Add or update documents by id, without building."""
    from topictree.service.documents.ingest import add_documents
    from topictree.service.policy import set_columns
    from topictree.service.records import to_json

    with (
        read_corpus(corpus, with_remembered(reading, tree)) as documents,
        open_database() as database,
        progress_bar() as progress,
    ):
        report = add_documents(database, tree, documents, overwrite=overwrite, progress=progress)
        set_columns(database, tree, documents.reader.remembered)
    if documents.reader.options.remembered.get("labels"):
        note_categories(documents.reader)
    note_dates(documents.reader)
    if as_json:
        emit({**to_json(report), "rows": documents.account})
    else:
        say(describe_import(report))
        if report.added or report.changed:
            note(f"Routing changes with the next build: {to_type('build', tree)}")


def describe_import(report: "ImportReport") -> str:
    lines = [
        f"{report.added:,} added, {report.changed:,} changed, {report.unchanged:,} unchanged. "
        f"The tree {report.tree} holds {count(report.documents, 'document')}."
    ]
    if report.erased:
        ids = listing(report.erased_ids, report.erased)
        lines.append(f"Skipped {count(report.erased, 'erased document')}: {ids}.")
    if report.dropped:
        restore = to_type("restore", report.tree)
        lines.append(
            f"Dropped {count(report.dropped, 'document')}, which `{restore}` brings back "
            f"until {when(report.recoverable_until)}."
        )
    return "\n".join(lines)
