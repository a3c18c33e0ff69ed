"""The `topictree` command."""

import gc
import os
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from topictree.routing.errors import Conflict, TopicTreeError, explained
from topictree.service.cli import (
    add,
    build,
    compare,
    curate,
    documents,
    export,
    importing,
    jobs,
    labels,
    route,
    serve,
    show,
    trees,
    versions,
)
from topictree.service.cli.options import SECTIONS
from topictree.service.cli.terminal import note, say
from topictree.service.readers.errors import ReadError

# At its default of 700, the collector searches everything that was imported, over and over.
# A short command ends before it has made this many.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000
# The fields of `ReadOptions` whose flags are not their names with dashes.
_READING_FLAGS = {
    "text_columns": "--text-column",
    "label_columns": "--label-column",
    "keep_columns": "--keep-column",
    "day_first": "--day-first or --month-first",
    "format": "--input-format",
}


class _Sections(TyperGroup):
    """Lists commands by section without loading rich, which would triple the time of `--help`."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for section in SECTIONS:
            with formatter.section(section):
                formatter.write_dl(
                    [
                        (name.ljust(width), (command.help or "").split("\n\n")[0])
                        for name, command in self.commands.items()
                        if getattr(command, "rich_help_panel", None) == section
                    ]
                )


app = typer.Typer(
    name="topictree",
    cls=_Sections,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
)
for module in (
    build,
    add,
    documents,
    route,
    show,
    export,
    compare,
    importing,
    versions,
    labels,
    curate,
    serve,
    jobs,
    trees,
):
    app.add_typer(module.commands)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"topictree {version('topictree')}")
        raise typer.Exit


@app.callback()
def _start(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the release and exit."
        ),
    ] = False,
    debug: Annotated[bool, typer.Option("--debug", help="Show where a failure arose.")] = False,
) -> None:
    """Cluster a corpus into a balanced topic tree, and route new documents through it."""


def run(arguments: Sequence[str]) -> None:
    """Run a command, and exit. Whatever fails becomes a sentence."""
    try:
        app(args=arguments, prog_name="topictree")
    except Exception as error:
        if list(arguments[:1]) == ["--debug"]:
            raise
        note(f"Error: {_sentence(explained(error))}")
        sys.exit(1)


def _sentence(error: Exception) -> str:
    if isinstance(error, TopicTreeError):
        renamed = _READING_FLAGS if isinstance(error, ReadError) else {}
        flags = " or ".join(renamed.get(n, f"--{n.replace('_', '-')}") for n in error.options)
        verb = "Pass" if isinstance(error, Conflict) else "Use"
        return f"{error} {verb} {flags}." if flags else str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory for this."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}{f': {error.filename}' if error.filename else ''}."
    # The message of an unforeseen error may quote a document, so only its place is given.
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"Something unforeseen went wrong ({type(error).__name__} at {Path(frame.filename).name}:"
        f"{frame.lineno}). To see more, run the command as `topictree --debug ...`."
    )


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    try:
        run(sys.argv[1:])
    finally:
        # Spares the last search, as the interpreter exits.
        gc.freeze()
        try:
            sys.stdout.flush()
        except BrokenPipeError:
            # The reader has gone, as `head` does. Python would flush again, aloud, as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
