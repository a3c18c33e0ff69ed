"""`topictree correct` and `topictree review`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from topictree.routing.errors import InvalidInput
from topictree.service.cli.add import Overwrite
from topictree.service.cli.build import exit_held
from topictree.service.cli.connection import open_database
from topictree.service.cli.inputs import read_corpus, with_remembered
from topictree.service.cli.options import CURATE, DEFAULT_TREE, AsJson, Limit, Tree, reads_corpus
from topictree.service.cli.show import excerpt
from topictree.service.cli.terminal import count, emit, listing, note, progress_bar, say, table
from topictree.service.readers.options import ReadOptions

if TYPE_CHECKING:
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
        before = "" if report.accuracy_before is None else f", from {report.accuracy_before:.1%}"
        held_out = count(report.held_out, "held-out label")
        say(f"Accuracy on {held_out}: {report.accuracy_after:.1%}{before}.")


@commands.command(rich_help_panel=CURATE)
def review(limit: Limit = 20, tree: Tree = DEFAULT_TREE, as_json: AsJson = False) -> None:
    """List the documents that are most worth a person's answer."""
    from topictree.service.trees.labels import review_tree

    with open_database(create=False) as database, progress_bar() as progress:
        items = review_tree(database, tree, limit, progress).items
    if as_json:
        for item in items:
            emit(item)
    elif items:
        table(
            ("Document", "Why", "Label", "Suggested", "Text"),
            (
                (
                    *(item.id, item.reason.replace("_", " "), " > ".join(item.label)),
                    "; ".join(f"{each.name} {each.confidence:.0%}" for each in item.suggested[:2]),
                    excerpt(item.text),
                )
                for item in items
            ),
        )
        note("\nAnswer in a file of ids and labels: topictree correct FILE --label-column COLUMN")
    else:
        say("There is nothing to ask: every document has a label, and none looks wrong.")
