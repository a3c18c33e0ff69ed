"""Options that several commands share. Nothing heavy is imported, so `--help` stays quick."""

import functools
import inspect
import shlex
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from topictree.service.readers.options import FORMATS, ReadOptions

DEFAULT_TREE = "default"
# The exit status of a build that waits for approval.
HELD = 3

# The sections of `topictree --help`.
BUILD = "Build"
ROUTE = "Route"
INSPECT = "Inspect"
VERSIONS = "Versions"
CURATE = "Curate"
OPERATE = "Operate"
SECTIONS = (BUILD, ROUTE, INSPECT, VERSIONS, CURATE, OPERATE)

Tree = Annotated[str, typer.Option("--tree", metavar="NAME", help="The tree's name.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for a program to read.")]
Version = Annotated[
    int | None,
    typer.Option("--version", metavar="N", help="Use this version instead of the active one."),
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Confirm a drastic change.")]
Limit = Annotated[
    int, typer.Option("--limit", metavar="N", min=1, max=1000, help="List at most this many.")
]
AsCsv = Annotated[bool, typer.Option("--csv", help="Print CSV that is safe in a spreadsheet.")]
Depth = Annotated[int | None, typer.Option(min=1, metavar="N", help="Print only this many levels.")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Go on though most matching ids get different text.")
]
_CORPUS = typer.Argument(metavar="CORPUS", help="A file, a folder, or - for standard input.")
CorpusPath = Annotated[str, _CORPUS]
OptionalCorpus = Annotated[str | None, _CORPUS]
LabelColumns = Annotated[
    list[str] | None,
    typer.Option(
        "--label-column",
        metavar="COLUMN",
        help="The true labels. For several levels, from coarse to fine, repeat it or name a "
        "column that holds lists.",
    ),
]

Command = Callable[..., None]


def to_type(command: str, tree: str) -> str:
    """A command for the user to run next, on the same tree."""
    return f"topictree {command}" + f" --tree {shlex.quote(tree)}" * (tree != DEFAULT_TREE)


def option_group(parameter: str, gather: Callable[..., object]) -> Callable[[Command], Command]:
    """Give a command the options of `gather`, and pass it the result as `parameter`."""
    shared = inspect.signature(gather).parameters

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**given: Any) -> None:
            gathered = gather(**{name: given.pop(name) for name in shared})
            command(**given, **{parameter: gathered})

        own = inspect.signature(command).parameters
        parameters = [
            each.replace(kind=inspect.Parameter.KEYWORD_ONLY)
            for each in (*own.values(), *shared.values())
            if each.name != parameter
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


def _read_options(
    text_column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN",
            help="A name, a dotted path into nested fields, or a number from 1. Repeat it to "
            "join several.",
        ),
    ] = None,
    id_column: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="The ids. With 'none', each id comes from the text."),
    ] = None,
    vectors: Annotated[
        Path | None, typer.Option(metavar="FILE.npy", help="One ready-made embedding for each row.")
    ] = None,
    skip_bad_rows: Annotated[
        bool, typer.Option("--skip-bad-rows", help="Go on past broken rows, and count them.")
    ] = False,
    input_format: Annotated[
        str | None, typer.Option(metavar="FORMAT", help=f"One of {', '.join(FORMATS)}.")
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="Such as utf-8, cp1252 or shift_jis.")
    ] = None,
    delimiter: Annotated[
        str | None, typer.Option(metavar="CHAR", help="What separates columns, or 'tab'.")
    ] = None,
    quote: Annotated[
        str | None, typer.Option(metavar="CHAR", help="What encloses fields, or 'none'.")
    ] = None,
    header: Annotated[
        bool | None, typer.Option("--header/--no-header", help="Whether a row names the columns.")
    ] = None,
    sheet: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The sheet of a workbook, or the list in a JSON object."),
    ] = None,
) -> ReadOptions:
    return ReadOptions(
        text_columns=tuple(text_column or ()),
        id_column=id_column,
        vectors=vectors,
        encoding=encoding,
        format=input_format,
        delimiter="\t" if delimiter in ("tab", "\\t") else delimiter,
        quote="" if quote == "none" else quote,
        header=header,
        sheet=sheet,
        skip_bad_rows=skip_bad_rows,
    )


def _stored_columns(
    label_column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN",
            help="Your own categories, which become topics. For several levels, repeat it from "
            "coarse to fine. Blank cells are unlabelled.",
        ),
    ] = None,
    date_column: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Each document's own date, or 'none'.")
    ] = None,
    day_first: Annotated[
        bool | None,
        typer.Option("--day-first/--month-first", help="How to read a date such as 01/02/2026."),
    ] = None,
    keep_column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN",
            help="Another column to store, to filter and report by. Repeat it, or give 'none'.",
        ),
    ] = None,
) -> dict[str, Any]:
    return {
        "label_columns": tuple(label_column or ()),
        "date_column": date_column,
        "day_first": day_first,
        "keep_columns": tuple(keep_column or ()),
    }


reads_corpus = option_group("reading", _read_options)


def stores_corpus(command: Command) -> Command:
    """`reads_corpus`, with the options for labels, dates and kept columns too."""

    @functools.wraps(command)
    def run(*, reading: ReadOptions, stored: dict[str, Any], **given: Any) -> None:
        command(reading=replace(reading, **stored), **given)

    return reads_corpus(option_group("stored", _stored_columns)(run))
