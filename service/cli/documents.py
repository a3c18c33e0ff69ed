"""Commands that list, count, erase and restore a tree's documents."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from topictree.routing.errors import InvalidInput, NotFound
from topictree.service.cli.connection import open_database
from topictree.service.cli.options import (
    BUILD,
    DEFAULT_TREE,
    INSPECT,
    AsCsv,
    AsJson,
    Depth,
    Tree,
    Yes,
    option_group,
    to_type,
)
from topictree.service.cli.show import topic_id
from topictree.service.cli.terminal import (
    agreed,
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

if TYPE_CHECKING:
    from topictree.service.documents.search import Filter
    from topictree.service.store.database import Database
    from topictree.service.trees.report import Report

commands = typer.Typer()

_DOCUMENTS_SHOWN = 50
_GROUPS_SHOWN = 8
_GROWTHS_SHOWN = 20


def _filter(
    topic: Annotated[
        str | None, typer.Option("--topic", metavar="TOPIC", help="Only this topic, by id or name.")
    ] = None,
    status: Annotated[
        str | None, typer.Option(metavar="S", help="routed, ambiguous or out_of_scope.")
    ] = None,
    search: Annotated[
        str | None, typer.Option(metavar="WORDS", help="Words that must all occur.")
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="The first day or month, as 2026-01-31.")
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="DATE", help="The last day or month.")
    ] = None,
    where: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN=VALUE", help="A kept column. Repeatable.")
    ] = None,
) -> "Filter":
    from topictree.service.documents.search import Filter

    return Filter(topic, status, search, since, until, where or ())


def _by_topic_id(database: "Database", tree: str, wanted: "Filter") -> "Filter":
    return replace(wanted, topic=wanted.topic and topic_id(database, tree, wanted.topic))


@commands.command(rich_help_panel=INSPECT)
@option_group("wanted", _filter)
def documents(
    wanted: "Filter",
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

    with open_database(create=False) as database:
        wanted = _by_topic_id(database, tree, wanted)
        if as_csv:
            print_csv(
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
                " > ".join(step.name for step in each.path) or "(not built yet)",
                excerpt(each.text),
            )
            for each in found[:limit]
        ),
        excerpts=True,
    )
    if len(found) > limit:
        note(f"These are the newest {limit:,}. Raise --limit for more.")


@commands.command(rich_help_panel=INSPECT)
@option_group("wanted", _filter)
def report(
    wanted: "Filter",
    by: Annotated[
        str, typer.Option(metavar="GROUP", help="day, week, month, or a kept column.")
    ] = "month",
    depth: Depth = None,
    tree: Tree = DEFAULT_TREE,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Count documents by topic, and say what grew."""
    from topictree.service.documents.search import EVERYTHING
    from topictree.service.trees.report import report_topics

    with open_database(create=False) as database:
        wanted = _by_topic_id(database, tree, wanted)
        counted = report_topics(database, tree, by, wanted)
    if as_csv:
        print_csv(counted.table())
    elif as_json:
        for each in counted.counts:
            emit(each)
    elif counted.counts:
        _print_counts(counted, depth)
        _print_growth(counted)
    else:
        say("No document matches.")
    if counted.uncounted and wanted == EVERYTHING:
        left_out = count(counted.uncounted, "document")
        note(f"Not counted: {left_out} with no text, or added since the last build.")
    if counted.undated:
        note(
            f"With no date, {count(counted.undated, 'document')} counted on the day added. "
            f"To read dates: {to_type('add FILE --date-column COLUMN', tree)}"
        )


def _print_counts(counted: "Report", depth: int | None) -> None:
    from topictree.service.trees.report import PERIODS

    in_time, totals = counted.by in PERIODS, counted.groups
    groups = list(totals) if in_time else sorted(totals, key=totals.__getitem__)
    shown = groups[-_GROUPS_SHOWN:] if in_time else groups[::-1][:_GROUPS_SHOWN]
    cells = {(each.topic, each.group): each.documents for each in counted.counts}
    children: dict[str | None, dict[str, str]] = defaultdict(dict)
    for each in counted.counts:
        children[each.parent][each.topic] = each.name

    def rows(parent: str | None, level: int) -> Iterator[Sequence[object]]:
        counts = {t: [cells.get((t, group), 0) for group in shown] for t in children[parent]}
        for topic in sorted(counts, key=lambda topic: -sum(counts[topic])):
            yield topic, "  " * level + children[parent][topic], *(f"{n:,}" for n in counts[topic])
            if level + 1 != depth:
                yield from rows(topic, level + 1)

    table(
        ("Id", "Topic", *(group or "(blank)" for group in shown)),
        [*rows(None, 0), ("", "All", *(f"{totals[group]:,}" for group in shown))],
        right=range(2, 2 + len(shown)),
    )
    if len(shown) < len(groups):
        say(f"\nThese are {len(shown)} of {len(groups):,} groups. --csv and --json give them all.")


def _print_growth(counted: "Report") -> None:
    from topictree.service.trees.report import PERIODS

    in_time = counted.by in PERIODS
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
            excerpts=True,
        )
        note(f"\nTo make one a topic: {to_type('create NAME --example TEXT', tree)}")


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
    if topics := erasure.topics_unlabelled:
        note(f"These topics lost the names that only those documents gave them: {listing(topics)}.")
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
