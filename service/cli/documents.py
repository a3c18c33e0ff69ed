"""Commands that list, count, erase and restore a tree's documents."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from topictree.routing.errors import InvalidInput, NotFound
from topictree.service.cli.connection import open_database
from topictree.service.cli.options import (
    BUILD,
    DEFAULT_TREE,
    INSPECT,
    AsJson,
    Tree,
    Yes,
)
from topictree.service.cli.show import excerpt, topic_id
from topictree.service.cli.terminal import (
    agreed,
    count,
    emit,
    harmless,
    listing,
    note,
    progress_bar,
    say,
    table,
)

if TYPE_CHECKING:
    from topictree.service.trees.report import Report

commands = typer.Typer()

Topic = Annotated[
    str | None, typer.Option("--topic", metavar="TOPIC", help="Only this topic, by id or name.")
]
Status = Annotated[
    str | None, typer.Option("--status", metavar="S", help="routed, ambiguous or out_of_scope.")
]
Search = Annotated[str | None, typer.Option(metavar="WORDS", help="Words that must all occur.")]
Since = Annotated[str | None, typer.Option(metavar="DATE", help="The first day, as 2026-01-31.")]
Until = Annotated[str | None, typer.Option(metavar="DATE", help="The last day.")]
Where = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN=VALUE", help="A kept column. Repeatable.")
]
AsCsv = Annotated[bool, typer.Option("--csv", help="Print CSV that is safe in a spreadsheet.")]

_DOCUMENTS_SHOWN = 50
_GROUPS_SHOWN = 8
_GROWTHS_SHOWN = 20


@commands.command(rich_help_panel=INSPECT)
def documents(
    topic: Topic = None,
    status: Status = None,
    search: Search = None,
    since: Since = None,
    until: Until = None,
    where: Where = None,
    limit: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help=f"{_DOCUMENTS_SHOWN}, or all with --json or --csv."),
    ] = None,
    tree: Tree = DEFAULT_TREE,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """List and search the stored documents, newest first."""
    from topictree.service.documents.browse import documents_table, every_document, list_documents
    from topictree.service.documents.search import Filter

    with open_database(create=False) as database:
        topic = topic and topic_id(database, tree, topic)
        wanted = Filter(topic, status, search, since, until, where or ())
        if as_csv:
            _print_csv(
                documents_table(lambda: islice(every_document(database, tree, wanted), limit))
            )
            return
        if as_json:
            for document in islice(every_document(database, tree, wanted), limit):
                emit(document)
            return
        limit = limit or _DOCUMENTS_SHOWN
        found = list_documents(database, tree, wanted, limit=limit + 1)
    if not found:
        say("No document matches.")
        return
    table(
        ("Document", "Date", "Status", "Topic", "Text"),
        (
            (
                *(each.id, (each.date or each.added_at).date(), each.status),
                *(each.path[-1].name if each.path else "(not built yet)", excerpt(each.text)),
            )
            for each in found[:limit]
        ),
    )
    if len(found) > limit:
        note(f"These are the newest {limit:,}. Raise --limit for more.")


@commands.command(rich_help_panel=INSPECT)
def report(
    by: Annotated[
        str, typer.Option(metavar="GROUP", help="day, week, month, or a kept column.")
    ] = "month",
    topic: Topic = None,
    status: Status = None,
    search: Search = None,
    since: Since = None,
    until: Until = None,
    where: Where = None,
    tree: Tree = DEFAULT_TREE,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Count documents by topic, and say what grew."""
    from topictree.service.documents.search import Filter
    from topictree.service.trees.report import report_topics

    with open_database(create=False) as database:
        topic = topic and topic_id(database, tree, topic)
        wanted = Filter(topic, status, search, since, until, where or ())
        counted = report_topics(database, tree, by, wanted)
    if as_csv:
        _print_csv(counted.table())
    elif as_json:
        for each in counted.counts:
            emit(each)
    elif counted.counts:
        _print_report(counted)
    else:
        say("No document matches.")
    if counted.uncounted and wanted == Filter():
        note(f"The next build will count {count(counted.uncounted, 'more document')}.")


def _print_report(counted: "Report") -> None:
    from topictree.service.trees.report import PERIODS

    in_time, totals = counted.by in PERIODS, counted.groups
    groups = list(totals) if in_time else sorted(totals, key=totals.__getitem__)
    shown = groups[-_GROUPS_SHOWN:] if in_time else groups[::-1][:_GROUPS_SHOWN]
    cells = {(each.topic, each.group): each.documents for each in counted.counts}
    children: dict[str | None, dict[str, str]] = defaultdict(dict)
    for each in counted.counts:
        children[each.parent][each.topic] = each.name

    def rows(parent: str | None, indent: str) -> Iterator[Sequence[object]]:
        counts = {t: [cells.get((t, group), 0) for group in shown] for t in children[parent]}
        for topic in sorted(counts, key=lambda topic: -sum(counts[topic])):
            yield topic, indent + children[parent][topic], *(f"{n:,}" for n in counts[topic])
            yield from rows(topic, indent + "  ")

    table(
        ("Id", "Topic", *(group or "(blank)" for group in shown)),
        [*rows(None, ""), ("", "All", *(f"{totals[group]:,}" for group in shown))],
        right=range(2, 2 + len(shown)),
    )
    if len(shown) < len(groups):
        say(f"\nThese are {len(shown)} of {len(groups):,} groups. --csv and --json give them all.")
    grew = [each for each in reversed(counted.counts) if each.grew]
    if not grew:
        say(f"\nNo topic {'grew' if in_time else 'stands out'} beyond chance.")
        return
    say(f"\n{'Grew' if in_time else 'Stand out'} beyond chance:")
    table(
        ("Id", "Topic", "In", "Documents", "Share", "Before" if in_time else "Elsewhere"),
        (
            (
                c.topic,
                c.name,
                c.group,
                f"{c.documents:,}",
                f"{c.share:.1%}",
                f"{c.expected_share:.1%}",
            )
            for c in grew[:_GROWTHS_SHOWN]
        ),
        right=(3, 4, 5),
    )
    if len(grew) > _GROWTHS_SHOWN:
        say(f"And {len(grew) - _GROWTHS_SHOWN:,} more.")


def _print_csv(rows: Iterable[Sequence[object]]) -> None:
    from topictree.service.exports.spreadsheet import write_csv

    if sys.stdout.isatty():
        rows = ([harmless(c) if isinstance(c, str) else c for c in row] for row in rows)
    write_csv(sys.stdout, rows)


@commands.command(rich_help_panel=INSPECT)
def candidates(tree: Tree = DEFAULT_TREE, as_json: AsJson = False) -> None:
    """Group the out-of-scope documents into possible new topics."""
    from topictree.service.trees.candidates import find_candidates

    with open_database(create=False) as database, progress_bar() as progress:
        found = find_candidates(database, tree, progress=progress)
    if as_json:
        emit(found)
        return
    groups = count(len(found.candidates), "candidate")
    say(f"{count(found.out_of_scope, 'document')} out of scope, in {groups}.")
    if found.candidates:
        say()
        table(
            ("Documents", "Cohesion", "Candidate", "Example"),
            (
                (f"{c.documents:,}", f"{c.cohesion:.2f}", c.name, excerpt(c.examples[0].text))
                for c in found.candidates
            ),
            right=(0, 1),
        )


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
def restore(
    ids: Annotated[
        list[str] | None,
        typer.Argument(metavar="ID", help="Documents whose earlier text to restore."),
    ] = None,
    replaced: Annotated[
        bool, typer.Option("--replaced", help="Restore the texts that the latest import replaced.")
    ] = False,
    tree: Tree = DEFAULT_TREE,
    as_json: AsJson = False,
) -> None:
    """Bring back dropped documents, or replaced texts."""
    from topictree.service.documents.restore import restore_documents, restore_texts

    with open_database(create=False) as database:
        if replaced or ids:
            restoration = restore_texts(database, tree, ids or ())
        else:
            restoration = restore_documents(database, tree)
    if as_json:
        emit(restoration)
    else:
        say(
            f"Restored {count(restoration.restored, 'document')}. "
            f"The tree {tree} holds {restoration.documents:,}."
        )
