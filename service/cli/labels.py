"""`topictree correct` and `topictree review`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from topictree.routing.errors import InvalidInput
from topictree.service.cli.connection import open_database
from topictree.service.cli.inputs import read_corpus, with_remembered
from topictree.service.cli.options import (
    CURATE,
    DEFAULT_TREE,
    AsCsv,
    AsJson,
    Limit,
    Overwrite,
    Tree,
    reads_corpus,
    to_type,
)
from topictree.service.cli.outlines import exit_held
from topictree.service.cli.terminal import (
    count,
    emit,
    excerpt,
    listing,
    note,
    print_csv,
    progress_bar,
    say,
    table,
)
from topictree.service.readers.options import ReadOptions

if TYPE_CHECKING:
    from topictree.routing.tree.review_item import ReviewItem
    from topictree.service.versions.corrections import CorrectionReport

commands = typer.Typer()


@commands.command(rich_help_panel=CURATE)
@reads_corpus
def correct(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="Ids or texts, with labels. - is standard input.")
    ],
    reading: ReadOptions,
    label_column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN",
            help="The right labels, or topic ids. For several levels, repeat it from coarse to "
            "fine. Rows with a blank are passed over.",
        ),
    ] = None,
    overwrite: Overwrite = False,
    tree: Tree = DEFAULT_TREE,
    as_json: AsJson = False,
) -> None:
    """Label stored or new documents and refit, as one version.

    A new name makes a topic. Corrections that are held for approval exit with 3.
    """
    from topictree.service.versions.corrections import correct_tree, corrections_in

    if not label_column:
        raise InvalidInput("Name the column of right labels with --label-column.")
    reading = replace(reading, label_columns=tuple(label_column), purpose="correct")
    with (
        open_database(create=False) as database,
        read_corpus(file, with_remembered(reading, tree)) as documents,
        progress_bar() as progress,
    ):
        given = corrections_in(documents)
        report = correct_tree(database, tree, given, overwrite=overwrite, progress=progress)
    if blank := len(documents) - len(given):
        note(f"Passed over {count(blank, 'document')} with no label.")
    if report.erased:
        note(f"Skipped {count(report.erased, 'erased document')}.")
    for notice in report.notices:
        note(notice)
    if as_json:
        emit(report)
    else:
        _print_report(report)
    if report.outcome == "held":
        exit_held(tree, report.version, report.reason)


def _print_report(report: "CorrectionReport") -> None:
    if report.outcome == "unchanged":
        say(f"Version {report.version} has all these corrections already, and stays active.")
        return
    new = f", {report.added:,} of them new" if report.added else ""
    active = f" Version {report.version} is active." * (report.outcome == "activated")
    say(f"Corrected {count(report.corrected, 'document')}{new}.{active}")
    if made := report.topics_made:
        say(f"Made {count(len(made), 'topic')}: {listing(f'{t.name} ({t.id})' for t in made)}.")
    if report.accuracy_after is not None:
        was = report.accuracy_before
        before = "" if was is None else f" The version before gets about {was:.1%} of them."
        held_out = count(report.held_out, "held-out label")
        say(f"Accuracy on {held_out}: {report.accuracy_after:.1%}.{before}")


@commands.command(rich_help_panel=CURATE)
def review(
    limit: Limit = 20, tree: Tree = DEFAULT_TREE, as_json: AsJson = False, as_csv: AsCsv = False
) -> None:
    """List the documents that are most worth a person's answer.

    With --csv, the list has a blank column, `answer`, to fill in and give to `correct`.
    """
    from topictree.service.readers.column_names import REVIEW_SHEET
    from topictree.service.trees.labels import review_tree

    with open_database(create=False) as database, progress_bar() as progress:
        items = review_tree(database, tree, limit, progress).items
    apply = to_type("correct review.csv --label-column answer", tree)
    if as_csv:
        print_csv([REVIEW_SHEET, *((*_review_cells(item), item.text, "") for item in items)])
        note(f"Fill in the answers that you know, then: {apply}")
    elif as_json:
        for item in items:
            emit(item)
    elif items:
        rows = ((*_review_cells(item), excerpt(item.text)) for item in items)
        table(("Document", "Why", "Label", "Suggested", "Text"), rows, excerpts=True)
        note(f"\nTo answer in a spreadsheet: {to_type('review --csv', tree)} > review.csv")
        note(f"To apply the answers: {apply}")
    else:
        say("There is nothing to ask: every document has a label, and none looks wrong.")


def _review_cells(item: "ReviewItem") -> tuple[str, ...]:
    """Topics go by their own names, without their parents', which is how they are answered."""
    suggested = "; ".join(f"{each.name} {each.confidence:.0%}" for each in item.suggested[:2])
    return item.id, item.reason.replace("_", " "), "".join(item.label[-1:]), suggested
