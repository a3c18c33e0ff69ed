"""`topictree route` and `topictree evaluate`."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from topictree.routing.errors import InvalidInput, Unavailable
from topictree.routing.progress import silent
from topictree.service.cli.connection import open_database, open_executor
from topictree.service.cli.inputs import note_choice, note_left_out, read_corpus, with_remembered
from topictree.service.cli.options import (
    DEFAULT_TREE,
    ROUTE,
    AsJson,
    LabelColumns,
    OptionalCorpus,
    Tree,
    Version,
    reads_corpus,
)
from topictree.service.cli.results import (
    describe_statuses,
    print_evaluation,
    print_label_scores,
    print_parts,
    print_result,
    print_row,
)
from topictree.service.cli.terminal import count, emit, note, progress_bar
from topictree.service.readers.options import ReadOptions

if TYPE_CHECKING:
    from topictree.routing.router.results import RouteResult
    from topictree.routing.router.router import Router
    from topictree.service.exports.routed_rows import Routing
    from topictree.service.readers.rows import Rows

commands = typer.Typer()

Greedy = Annotated[
    bool, typer.Option("--greedy", help="Descend to the nearest child centroid: a weak baseline.")
]


@commands.command(rich_help_panel=ROUTE)
@reads_corpus
def route(
    *,
    text: Annotated[str | None, typer.Argument(metavar="TEXT", help="One document.")] = None,
    file: Annotated[
        str | None,
        typer.Option(metavar="CORPUS", help="Route each row of this, or of standard input for -."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write the rows with their results, as .csv, .jsonl or .parquet.",
        ),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Always walk to a leaf.")] = False,
    explain: Annotated[
        bool, typer.Option("--explain", help="Give each fork's scores and matched keywords.")
    ] = False,
    multi: Annotated[
        bool, typer.Option("--multi", help="Give each subject of a text its own part.")
    ] = False,
    greedy: Greedy = False,
    tree: Tree = DEFAULT_TREE,
    version: Version = None,
    as_json: AsJson = False,
    reading: ReadOptions,
) -> None:
    """Find the topic of a text, or of each row of a file."""
    if (text is None) == (file is None):
        raise InvalidInput("Give either a text to route, or --file.")
    if file is None and (output is not None or reading != ReadOptions()):
        raise InvalidInput("--output, --vectors and the reading options need --file.")
    router = _load_router(tree, version)
    if file is not None:
        from topictree.service.exports.routed_rows import Routing

        reading = replace(with_remembered(reading, tree), purpose="route")
        _route_file(Routing(router, force, explain, greedy, multi), file, reading, output, as_json)
        return
    (result,) = router.route([text], force=force, explain=explain, greedy=greedy, multi=multi)
    if result.error is not None:
        # A text fails only where the tree has no model to read it with.
        raise InvalidInput(result.error, "model")
    if as_json:
        emit(result)
    else:
        print_result(result)
        print_parts(result, text)


def _load_router(tree: str, version: int | None) -> "Router":
    from topictree.routing.router.router import Router
    from topictree.service.versions.loading import load_version, note_requested

    with open_database(create=False) as database:
        loaded = load_version(database, tree, version)
        if version is not None:
            # This spares the version from pruning. Someone who may only read can still route.
            with suppress(Unavailable):
                note_requested(database, tree, version)
    return Router(loaded.fitted, loaded.tree, loaded.number)


def _route_file(
    routing: "Routing", file: str, reading: ReadOptions, output: Path | None, as_json: bool
) -> None:
    from topictree.service.exports.routed_file import check_output, write_routes
    from topictree.service.exports.routed_rows import route_rows
    from topictree.service.readers.reader import open_corpus

    if output is not None:
        check_output(output, file)
    statuses: Counter[str] = Counter()
    with open_corpus(file, reading) as reader, open_executor() as executor:
        note_choice(reader)
        routing.check(reader)
        total = reader.count_rows() if reader.vectors else 0
        if reader.vectors:
            reader.vectors.check_count(total, reader.name)
        # Results that scroll down the terminal are progress enough.
        shown = output is None and sys.stdout.isatty()
        with nullcontext(silent) if shown else progress_bar() as progress:

            def routed() -> Iterator[tuple["Rows", list["RouteResult"]]]:
                batches = reader.batches(keep_cells=output is not None or routing.multi)
                for rows, results in route_rows(routing, reader, batches, executor):
                    statuses.update(result.status for result in results)
                    progress("routing", statuses.total(), total)
                    yield rows, results

            if output is not None:
                write_routes(output, routed(), reader.table.columns)
            else:
                for rows, results in routed():
                    _print_rows(rows, results, as_json)
    note_left_out(reader)
    written = f" Wrote them to {output}." if output else ""
    note(f"{count(statuses.total(), reader.table.unit)}: {describe_statuses(statuses)}.{written}")
    if output is not None and as_json:
        emit({"output": str(output), "rows": statuses.total(), "statuses": statuses})


def _print_rows(rows: "Rows", results: list["RouteResult"], as_json: bool) -> None:
    for number, id, result in zip(rows.numbers, rows.ids, results, strict=True):
        if as_json:
            emit({"id": id or None, "row": number, **result.to_json()})
        else:
            print_row(id or f"({number})", result)
    sys.stdout.flush()


@commands.command(rich_help_panel=ROUTE)
@reads_corpus
def evaluate(
    *,
    corpus: OptionalCorpus = None,
    reading: ReadOptions,
    label_columns: LabelColumns = None,
    greedy: Greedy = False,
    tree: Tree = DEFAULT_TREE,
    version: Version = None,
    as_json: AsJson = False,
) -> None:
    """Route labelled documents and score the result.

    Without CORPUS, score the tree on its own labels, leaving each out in turn.
    """
    from topictree.routing.evaluation import evaluate as score
    from topictree.service.exports.routed_rows import Routing, route_rows

    if corpus is None:
        if label_columns or greedy or reading != ReadOptions():
            raise InvalidInput("--label-column, --greedy and the reading options need a CORPUS.")
        _cross_validate(tree, version, as_json)
        return
    if not label_columns:
        raise InvalidInput("Name the column of true labels with --label-column.")
    routing = Routing(_load_router(tree, version), force=True, greedy=greedy)
    results: list[RouteResult] = []
    labels: list[tuple[str, ...]] = []
    with (
        read_corpus(corpus, with_remembered(reading, tree), label_columns) as documents,
        open_executor() as executor,
        progress_bar() as progress,
    ):
        routing.check(documents.reader)
        for rows, routed in route_rows(routing, documents.reader, documents, executor):
            results += routed
            labels += rows.labels or ()
            progress("routing", len(results), len(documents))
    evaluation = score(results, labels, routing.router.fitted)
    if unscored := len(results) - evaluation.documents:
        note(f"Left out {count(unscored, 'document')} with no label or nothing to read.")
    if as_json:
        emit({"tree": tree, "version": routing.router.version, **evaluation.to_json()})
    else:
        print_evaluation(evaluation)


def _cross_validate(tree: str, version: int | None, as_json: bool) -> None:
    from topictree.service.trees.labels import measure_accuracy

    with open_database(create=False) as database, progress_bar() as progress:
        scores = measure_accuracy(database, tree, version, progress)
    if as_json:
        emit(scores)
    else:
        print_label_scores(scores, "held-out label")
