"""`topictree compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from topictree.routing.files import written
from topictree.routing.hierarchy.methods import METHODS, METRICS, check_method, check_metric
from topictree.service.cli.inputs import read_corpus
from topictree.service.cli.options import (
    INSPECT,
    AsJson,
    CorpusPath,
    LabelColumns,
    reads_corpus,
)
from topictree.service.cli.terminal import count, emit, note, progress_bar, say, table
from topictree.service.exports.formats import picture_format
from topictree.service.readers.options import ReadOptions

if TYPE_CHECKING:
    from topictree.routing.hierarchy.comparison import Comparison

commands = typer.Typer()

# The quadratic linkages take 400 MB and a few seconds each at this size.
COMPARED_DOCUMENTS = 10_000
# A heading, a field of `LinkageScores` and its format.
_COLUMNS = (
    ("Balancedness", "balancedness", ".3f"),
    ("Tree balance", "tree_balance", ".3f"),
    ("Height", "height", ","),
    ("Inversions", "inversions", ","),
    ("Largest", "largest_share", ".1%"),
    ("Silhouette", "silhouette", ".3f"),
    ("Seconds", "seconds", ".2f"),
)
_LABEL_COLUMNS = (("ARI", "ari", ".3f"), ("NMI", "nmi", ".3f"), ("Purity", "purity", ".3f"))


@commands.command(rich_help_panel=INSPECT)
@reads_corpus
def compare(
    corpus: CorpusPath,
    reading: ReadOptions,
    linkages: Annotated[
        list[str] | None,
        typer.Option(
            "--linkage",
            metavar="NAME",
            help="Repeat it, or use commas. By default, all that the metric allows.",
        ),
    ] = None,
    metric: Annotated[
        str, typer.Option(metavar="NAME", help=f"One of {', '.join(METRICS)}.")
    ] = "euclidean",
    topics: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="Cut each tree into N. By default, the number of labels, or else the number "
            "that the adaptive cut finds in Ward's tree.",
        ),
    ] = None,
    label_columns: LabelColumns = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME_OR_FOLDER", help="The embedding model.")
    ] = None,
    sample: Annotated[
        int, typer.Option(min=2, metavar="N", help="Sample a corpus that is larger than this.")
    ] = COMPARED_DOCUMENTS,
    picture: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw the trees side by side, as .svg or .png."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Link a corpus in several ways, and measure each. Nothing is stored."""
    from topictree.routing.hierarchy.comparison import compare_linkages
    from topictree.service.readers.sampling import sample_corpus

    methods = _chosen_methods(linkages, metric)
    kind = picture_format(picture) if picture else None
    with read_corpus(corpus, reading, label_columns) as documents, progress_bar() as progress:
        total = len(documents)
        rows = sample_corpus(documents, total, sample, model, progress)
        comparison = compare_linkages(
            rows.vectors, methods, metric, clusters=topics, truth=rows.truth, progress=progress
        )
    if total > sample:
        note(f"Compared a sample of {sample:,} of the {total:,} documents; --sample changes that.")
    if as_json:
        facts = {"documents": len(rows.vectors), "topics": comparison.clusters, "metric": metric}
        emit(facts | {"linkages": comparison.scores})
    else:
        say(f"{count(len(rows.vectors), 'document')} in {count(comparison.clusters, 'topic')}\n")
        _print_scores(comparison, labelled=bool(label_columns))
    if kind:
        from topictree.routing.pictures.linkages import linkages_picture

        with written(picture) as stream:
            stream.write(linkages_picture(comparison, kind).content)
        note(f"Drew the trees in {picture}.")


def _chosen_methods(given: list[str] | None, metric: str) -> list[str]:
    check_metric(metric)
    methods = [name.strip() for names in given or () for name in names.split(",")]
    for method in methods:
        check_method(method, metric)
    return list(dict.fromkeys(methods)) or [name for name in METHODS if metric in METHODS[name]]


def _print_scores(comparison: "Comparison", labelled: bool) -> None:
    columns = _COLUMNS + (_LABEL_COLUMNS if labelled else ())
    rows = []
    for scores in comparison.scores:
        values = [(getattr(scores, field), style) for _, field, style in columns]
        cells = ["-" if value is None else format(value, style) for value, style in values]
        rows.append([scores.linkage, *cells])
    headings = [heading for heading, _, _ in columns]
    table(["Linkage", *headings], rows, right=range(1, len(columns) + 1))
