"""Routing results and their scores, as a person reads them."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from topictree.routing.router.results import RouteResult, Step
from topictree.service.cli.terminal import count, one_line, say, table

if TYPE_CHECKING:
    from topictree.routing.evaluation import Evaluation
    from topictree.routing.router.label_scores import LabelScores

_MEANINGS = {
    "routed": "",
    "ambiguous": "no one leaf topic is likely enough",
    "out_of_scope": "it is unlike the documents that the tree was built from",
    "empty": "there is no text to read",
}
_ALTERNATIVES = {"ambiguous": "Likeliest topics", "out_of_scope": "Nearest topics"}


def print_result(result: RouteResult) -> None:
    meaning = _MEANINGS[result.status]
    say(f"{result.status}: {meaning or _names(result.path)}")
    if result.label:
        say(f"Label: {_label(result.label)}")
    if result.path:
        say()
        table(
            ("Id", "Confidence", "Topic"),
            (
                (step.id, f"{step.confidence:.0%}", ("   " * depth + "└─ ")[3:] + step.name)
                for depth, step in enumerate(result.path)
            ),
            right=(1,),
        )
        say()
    if result.alternatives:
        heading = _ALTERNATIVES.get(result.status, "Alternatives")
        say(f"{heading}: {_chances(result.alternatives)}")
    if result.typicality is not None:
        say(f"Typicality {result.typicality:.2f}. Tree {result.tree}, version {result.version}.")
    if result.truncated:
        say("The text is long, and only part of it was read.")
    _print_explanation(result)


def print_row(id: str, result: RouteResult) -> None:
    confidence = f"{result.path[-1].confidence:.0%}" if result.path else ""
    detail = result.error or _names(result.path)
    say(f"{one_line(id):<10}  {result.status:<12}  {confidence:>4}  {detail}".rstrip())
    print_parts(result)
    _print_explanation(result)


def print_parts(result: RouteResult, text: str | None = None) -> None:
    """With the `text`, each part quotes it. A row of a file lists its parts if it has several."""
    parts = result.parts or ()
    for number, part in enumerate(parts if text or len(parts) > 1 else (), 1):
        say(f"  Part {number}, {part.status}: {_names(part.path)}".rstrip(": "))
        if text:
            say("    " + one_line(" … ".join(text[start:end] for start, end in part.spans)))


def _print_explanation(result: RouteResult) -> None:
    for level, choice in enumerate(result.explanation or (), 1):
        say(f"  Level {level}: {_chances(choice.candidates)}")
        if choice.matched_keywords:
            say(f"    Keywords in the text: {one_line(', '.join(choice.matched_keywords))}")


def _names(path: Iterable[Step]) -> str:
    return one_line(" > ".join(step.name for step in path))


def _label(names: Iterable[str]) -> str:
    return one_line(" > ".join(names)) or "(no label)"


def _chances(steps: Iterable[Step]) -> str:
    return one_line("; ".join(f"{step.name} ({step.id}) {step.confidence:.0%}" for step in steps))


def describe_statuses(statuses: Mapping[str, int]) -> str:
    commonest = sorted(statuses, key=statuses.__getitem__, reverse=True)
    return ", ".join(f"{statuses[status]:,} {status}" for status in commonest) or "nothing to route"


def print_label_scores(scores: "LabelScores | Evaluation", noun: str = "document") -> None:
    say(
        f"{count(scores.documents, noun)}: accuracy {scores.accuracy:.1%}, "
        f"macro F1 {scores.macro_f1:.3f}"
    )
    if scores.routed_precision is not None:
        say(f"{scores.routed:.1%} were routed to a label, {scores.routed_precision:.1%} rightly.")
    say()
    table(
        ("Label", "Documents", "Precision", "Recall", "F1"),
        (
            (
                *(_label(each.label), f"{each.documents:,}"),
                "-" if each.precision is None else f"{each.precision:.1%}",
                *(f"{each.recall:.1%}", f"{each.f1:.3f}"),
            )
            for each in scores.labels
        ),
        right=range(1, 5),
    )
    if scores.confusions:
        say("\nThe commonest confusions:\n")
        rows = ((_label(c.label), _label(c.answer), f"{c.documents:,}") for c in scores.confusions)
        table(("Label", "Answer", "Documents"), rows, right=(2,))
    say("\nThe most confident documents, and how many get their own label:\n")
    table(
        ("Coverage", "Least confidence", "Precision"),
        (
            (f"{point.coverage:.0%}", f"{point.confidence:.2f}", f"{point.precision:.1%}")
            for point in scores.precision_by_coverage
        ),
        right=range(3),
    )


def print_evaluation(scores: "Evaluation") -> None:
    if scores.accuracy is not None:
        print_label_scores(scores)
        say()
    say(
        f"{count(scores.documents, 'document')}, leaf topics against labels: "
        f"ARI {scores.ari:.3f}, NMI {scores.nmi:.3f}, purity {scores.purity:.1%}"
    )
    say(f"Statuses: {describe_statuses(scores.statuses)}\n")
    table(
        ("Level", "Topics", "Label level", "Labels", "ARI", "NMI", "Purity"),
        (
            (
                *(each.level, f"{each.topics:,}", each.label_level, f"{each.labels:,}"),
                *(f"{each.ari:.3f}", f"{each.nmi:.3f}", f"{each.purity:.1%}"),
            )
            for each in scores.levels
        ),
        right=range(7),
    )
    if scores.accuracy is not None:
        return
    say("\nThe most confident documents, and how many lack their leaf's commonest label:\n")
    table(
        ("Coverage", "Least confidence", "Error"),
        ((f"{p.coverage:.0%}", f"{p.confidence:.2f}", f"{p.error:.1%}") for p in scores.coverage),
        right=range(3),
    )
