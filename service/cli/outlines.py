"""A topic tree, a change to one, and a hold on that change, as a person reads them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NoReturn

import typer

from topictree.service.cli.options import HELD, to_type
from topictree.service.cli.terminal import count, listing, note, say, table

if TYPE_CHECKING:
    from topictree.routing.tree.outline import Outline, Topic
    from topictree.service.trees.catalog import TreeView
    from topictree.service.versions.history import VersionDiff


def print_tree(view: "TreeView", *, depth: int | None = None, keywords: bool = False) -> None:
    outline, balance = view.outline, view.balance
    guided = any(topic.labelled for topic in view.topics)
    say(
        f"Tree {view.tree}, version {view.version}: {count(view.documents, 'document')} in "
        f"{count(len(outline.leaves), 'leaf topic')} on {count(outline.depth, 'level')}\n"
    )
    table(
        ("Id", "Documents", "Share", "Topic", "Keywords" if keywords else ""),
        (
            (
                topic.id,
                f"{topic.size:,}",
                f"{topic.size / max(view.documents, 1):.1%}",
                branch
                + topic.name
                + " (locked)" * topic.locked
                + " (discovered)" * (guided and not topic.labelled),
                ", ".join(topic.keywords) if keywords else "",
            )
            for topic, branch in _branches(outline)
            if depth is None or len(outline.paths[topic.id]) <= depth
        ),
        right=(1, 2),
    )
    say(
        f"\nBalance {balance.balance:.2f}, where 1 is even. "
        f"The largest top-level topic holds {balance.largest_share:.0%}."
    )
    model = f"Model {view.model}" if view.model else "No model, so it routes vectors only"
    linked = "summarised before linking" if view.summarised else "exact"
    say(f"{model}. Linkage {view.options['linkage']}, {linked}.")
    if view.labels and view.labels.accuracy is not None:
        held_out = count(view.labels.held_out, "held-out label")
        target = f" Precision target {view.labels.precision}." * bool(view.labels.precision)
        say(f"Accuracy on {held_out}: {view.labels.accuracy:.1%}.{target}")


def _branches(outline: "Outline") -> Iterator[tuple["Topic", str]]:
    """Each topic, and the lines that join it to its parent."""
    indents: dict[str, str] = {}
    for topic in outline.topics:
        if topic.parent is None:
            branch = indents[topic.id] = ""
        else:
            last = outline.children[topic.parent][-1] is topic
            branch = indents[topic.parent] + ("└─ " if last else "├─ ")
            indents[topic.id] = indents[topic.parent] + ("   " if last else "│  ")
        yield topic, branch


def print_version(view: "TreeView", change: "VersionDiff | None") -> None:
    print_tree(view)
    if change:
        say()
        print_change(change, view)


def exit_held(tree: str, version: int, reason: str | None) -> NoReturn:
    note(f"\nVersion {version} is held, and is not routing yet. {reason or ''}".rstrip())
    note_choices(tree, version)
    raise typer.Exit(HELD)


def note_choices(tree: str, held: int) -> None:
    note(f"To read the change: {to_type('diff', tree)}")
    note(f"To approve it: {to_type(f'activate {held}', tree)}")
    note(f"To discard it: {to_type(f'reject {held}', tree)}")


def print_change(change: "VersionDiff", after: "TreeView | Outline") -> None:
    topics = {topic.id: topic for topic in after.topics}
    names = {t.id: t.name for t in change.removed} | {t.id: t.name for t in after.topics}

    def place(id: str) -> str:
        parent = topics[id].parent
        return "at the top" if parent is None else f"under {topics[parent].name}"

    def former(parent: object) -> str:
        return "the top" if parent is None else names[str(parent)]

    def named(ids: tuple[str, ...]) -> str:
        return listing(f"{names[id]} ({id})" for id in ids)

    # New subjects go to the top level, and matter more than the parts of a divided topic.
    added = sorted(change.added, key=lambda t: topics[t.id].parent is not None)
    rows = [
        *(("added", t, f"size {t.after:,}, {place(t.id)}") for t in added),
        *(
            ("retired", t, f"now {named(t.successors)}" if t.successors else "no successor")
            for t in change.removed
        ),
        *(("split", t, f"gives documents to {named(t.successors)}") for t in change.split),
        *(("renamed", t, f"was {t.before}") for t in change.renamed),
        *(("moved", t, f"now {place(t.id)}, from {former(t.before)}") for t in change.moved),
        *(("resized", t, f"from {t.before:,} to {t.after:,}") for t in change.resized),
        *(("locked" if t.after else "unlocked", t, "") for t in change.locked),
    ]
    say(
        f"From version {change.before} to {change.after}: {count(change.kept, 'topic id')} kept, "
        f"{len(change.added):,} added, {len(change.removed):,} retired."
    )
    if rows:
        say()
        table(("Change", "Id", "Topic", ""), ((kind, t.id, t.name, more) for kind, t, more in rows))
