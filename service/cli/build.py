"""`topictree build`."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from topictree.routing.errors import InvalidInput
from topictree.routing.hierarchy.methods import METHODS, METRICS, check_method
from topictree.routing.tree.options import AUTO, BuildOptions
from topictree.service.cli.add import describe_import
from topictree.service.cli.connection import open_database, open_executor
from topictree.service.cli.inputs import note_categories, note_dates, read_corpus, with_remembered
from topictree.service.cli.options import (
    BUILD,
    DEFAULT_TREE,
    AsJson,
    OptionalCorpus,
    Overwrite,
    Tree,
    Yes,
    option_group,
    stores_corpus,
    to_type,
)
from topictree.service.cli.outlines import exit_held, print_version
from topictree.service.cli.terminal import agreed, count, emit, note, progress_bar
from topictree.service.readers.options import ReadOptions

if TYPE_CHECKING:
    from topictree.service.builds.run import BuildReport

commands = typer.Typer()


def _build_options(
    topics: Annotated[
        str | None,
        typer.Option(
            metavar="N|auto",
            help="Make exactly this many leaf topics. 'auto' forgets a stored count.",
        ),
    ] = None,
    levels: Annotated[
        str | None, typer.Option(metavar="N,N", help="Exact counts by level, such as 10,150.")
    ] = None,
    cut: Annotated[
        str | None,
        typer.Option(metavar="gap|adaptive", help="Take the leaves from a cut of the dendrogram."),
    ] = None,
    height: Annotated[
        float | None, typer.Option(metavar="H", help="Cut the dendrogram at this height.")
    ] = None,
    linkage: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"One of {', '.join(METHODS)}.")
    ] = None,
    metric: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"One of {', '.join(METRICS)}.")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME_OR_FOLDER", help="Any sentence-transformers model."),
    ] = None,
    exact: Annotated[
        bool | None,
        typer.Option("--exact/--no-exact", help="Link every document, however many there are."),
    ] = None,
    false_alarm_rate: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE",
            help="How many of the corpus's own kind may be called out of scope. At first "
            f"{BuildOptions.false_alarm_rate}.",
        ),
    ] = None,
    names: Annotated[
        str | None,
        typer.Option(
            metavar="terms|llm|llm-all",
            help="With llm, the chat endpoint at TOPICTREE_LLM_URL names new topics from a few of "
            "their documents. llm-all names the existing ones too.",
        ),
    ] = None,
    effort: Annotated[
        str | None,
        typer.Option(
            metavar="low|auto|high",
            help="Who reads a text: a token table, the table where it is sure (at first), or the "
            "model.",
        ),
    ] = None,
    taxonomy: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Your own topics, in YAML or JSON: a list of name, description, examples and "
            "children.",
        ),
    ] = None,
    discover: Annotated[
        bool | None,
        typer.Option(
            "--discover/--no-discover",
            help="With labels, whether to find subtopics and subjects that no label covers.",
        ),
    ] = None,
    precision: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE",
            help="How often a routed label is to be right, such as 0.95. 0 forgets it.",
        ),
    ] = None,
) -> dict[str, Any]:
    """The options that were given. They are checked here, before a long corpus is read."""
    options: dict[str, Any] = {
        "topics": topics if topics in (None, AUTO) else _count(topics),
        "levels": None if levels is None else _counts(levels),
        "cut": cut,
        "height": height,
        "linkage": linkage,
        "metric": metric,
        "model": model,
        "names": names,
        "exact": exact,
        "false_alarm_rate": false_alarm_rate,
        "effort": effort,
        "discover": discover,
        "precision": precision,
    }
    given = {name: value for name, value in options.items() if value is not None}
    BuildOptions(**given)
    if linkage is not None:
        check_method(linkage, metric or "euclidean")
    if taxonomy is not None:
        from topictree.routing.tree.taxonomy_file import read_taxonomy

        given["taxonomy"] = read_taxonomy(taxonomy)
    return given


def _count(topics: str | None) -> int:
    try:
        return int(topics or "")
    except ValueError:
        raise InvalidInput(f"--topics takes a number or 'auto', not {topics!r}.") from None


def _counts(levels: str) -> tuple[int, ...]:
    try:
        return tuple(map(int, levels.split(",")))
    except ValueError:
        raise InvalidInput(f"--levels takes counts such as 10,150, not {levels!r}.") from None


@commands.command(rich_help_panel=BUILD)
@stores_corpus
@option_group("options", _build_options)
def build(
    *,
    corpus: OptionalCorpus = None,
    tree: Tree = DEFAULT_TREE,
    as_json: AsJson = False,
    add: Annotated[
        bool, typer.Option("--add", help="Keep the stored documents that CORPUS lacks.")
    ] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Drop the stored documents that CORPUS lacks.")
    ] = False,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Cluster anew instead of updating the active tree.")
    ] = False,
    overwrite: Overwrite = False,
    yes: Yes = False,
    options: dict[str, Any],
    reading: ReadOptions,
) -> None:
    """Store a corpus, build its tree and publish it.

    Without CORPUS, rebuild from the stored documents with the stored options. A build that is held
    for approval exits with 3.
    """
    from topictree.routing.errors import ConfirmationNeeded
    from topictree.service.builds.run import build_tree
    from topictree.service.policy import set_columns
    from topictree.service.records import to_json
    from topictree.service.trees.catalog import show_tree

    if add and replace:
        raise InvalidInput("Give --add or --replace, not both.")
    if corpus is None and (add or replace or reading != ReadOptions()):
        raise InvalidInput("--add, --replace, --vectors and the reading options need a CORPUS.")
    with (
        nullcontext()
        if corpus is None
        else read_corpus(corpus, with_remembered(reading, tree)) as documents,
        open_database(create=corpus is not None) as database,
        open_executor() as executor,
    ):

        def attempt(confirm: bool) -> "BuildReport":
            with progress_bar() as progress:
                return build_tree(
                    database,
                    tree,
                    documents,
                    options=options,
                    fresh=fresh,
                    mode="add" if add else "replace" if replace else None,
                    confirm=confirm,
                    overwrite=overwrite,
                    progress=progress,
                    executor=executor,
                )

        try:
            report = attempt(yes)
        except ConfirmationNeeded as doubt:
            if not agreed(f"{doubt} Go on now?"):
                raise
            report = attempt(True)
        if documents:
            set_columns(database, tree, documents.reader.remembered)
        view = show_tree(database, tree, report.version)

    _note_work(report)
    if as_json:
        emit({**to_json(view), **to_json(report), "rows": documents and documents.account})
    else:
        print_version(view, report.change)
    if view.labels and view.labels.warning:
        note(view.labels.warning)
    if documents:
        note_categories(documents.reader)
        note_dates(documents.reader)
    if view.labels and report.change is None and report.outcome == "activated":
        note(f"To see what is most worth labelling or checking: {to_type('review', tree)}")
    held = report.version if report.outcome == "held" else report.held_version
    if held is not None:
        exit_held(tree, held, report.reason)


def _note_work(report: "BuildReport") -> None:
    if report.imported:
        note(describe_import(report.imported))
    if report.embedded:
        note(f"Embedded {count(report.embedded, 'text')}.")
    for notice in report.notices:
        note(notice)
    if report.outcome == "unchanged":
        note(f"Nothing has changed, so version {report.version} stays active.")
