"""Commands that edit topics. Each edit makes a version, is logged, and survives rebuilds."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

import typer

from topictree.routing.edits.commands import (
    Create,
    Edit,
    Lock,
    Merge,
    Move,
    Pin,
    Rename,
    Split,
    Unpin,
)
from topictree.service.cli.connection import open_database
from topictree.service.cli.options import CURATE, DEFAULT_TREE, AsJson, Limit, Tree
from topictree.service.cli.show import TopicName, topic_id
from topictree.service.cli.terminal import answer, emit, progress_bar, say, table, when

commands = typer.Typer()

DocumentId = Annotated[str, typer.Argument(metavar="DOCUMENT", help="A stored document's id.")]


def _edit(tree: str, as_json: bool, make: Callable[[Callable[[str], str]], Edit]) -> None:
    """`make` is given the function that turns what the user typed into a topic's id."""
    from topictree.service.versions.edits import edit_tree

    with open_database(create=False) as database, progress_bar() as progress:
        edit = make(partial(topic_id, database, tree))
        version = edit_tree(database, tree, edit, progress=progress)
    answer(as_json, version, f"{version.description}. Version {version.version} is active.")


@commands.command(rich_help_panel=CURATE)
def create(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The new topic's name.")],
    parent: Annotated[
        str | None, typer.Option(metavar="TOPIC", help="Without it, the top level.")
    ] = None,
    example: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="A text that belongs there. Repeat it.")
    ] = None,
    description: Annotated[str, typer.Option(metavar="TEXT", help="What the topic covers.")] = "",
    tree: Tree = DEFAULT_TREE,
    as_json: AsJson = False,
) -> None:
    """Make a topic of your own, from its name and any examples."""
    texts = tuple(example or ())
    _edit(tree, as_json, lambda id_of: Create(name, parent and id_of(parent), texts, description))


@commands.command(rich_help_panel=CURATE)
def rename(
    topic: TopicName,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The new name.")],
    tree: Tree = DEFAULT_TREE,
    as_json: AsJson = False,
) -> None:
    """Give a topic a name that rebuilds keep."""
    _edit(tree, as_json, lambda id_of: Rename(id_of(topic), name))


@commands.command(rich_help_panel=CURATE)
def merge(
    topics: Annotated[list[str], typer.Argument(metavar="TOPIC", help="Ids, or names.")],
    into: Annotated[
        str | None,
        typer.Option(metavar="TOPIC", help="The one that keeps its id. By default, the first."),
    ] = None,
    tree: Tree = DEFAULT_TREE,
    as_json: AsJson = False,
) -> None:
    """Merge topics into one, which succeeds the others."""
    kept, others = (topics[0], topics[1:]) if into is None else (into, topics)
    _edit(tree, as_json, lambda id_of: Merge(tuple(map(id_of, others)), id_of(kept)))


@commands.command(rich_help_panel=CURATE)
def move(
    topic: TopicName,
    parent: Annotated[
        str | None, typer.Argument(metavar="PARENT", help="Without it, the top level.")
    ] = None,
    tree: Tree = DEFAULT_TREE,
    as_json: AsJson = False,
) -> None:
    """Move a topic under another, or to the top level."""
    _edit(tree, as_json, lambda id_of: Move(id_of(topic), parent and id_of(parent)))


@commands.command(rich_help_panel=CURATE)
def split(
    topic: TopicName,
    parts: Annotated[int, typer.Option(metavar="N", help="How many parts.")] = 2,
    tree: Tree = DEFAULT_TREE,
    as_json: AsJson = False,
) -> None:
    """Split a leaf topic by its documents."""
    _edit(tree, as_json, lambda id_of: Split(id_of(topic), parts))


@commands.command(rich_help_panel=CURATE)
def lock(topic: TopicName, tree: Tree = DEFAULT_TREE, as_json: AsJson = False) -> None:
    """Keep rebuilds from changing a topic or anything under it."""
    _edit(tree, as_json, lambda id_of: Lock(id_of(topic)))


@commands.command(rich_help_panel=CURATE)
def unlock(topic: TopicName, tree: Tree = DEFAULT_TREE, as_json: AsJson = False) -> None:
    """Let rebuilds change a topic again."""
    _edit(tree, as_json, lambda id_of: Lock(id_of(topic), locked=False))


@commands.command(rich_help_panel=CURATE)
def pin(
    document: DocumentId, topic: TopicName, tree: Tree = DEFAULT_TREE, as_json: AsJson = False
) -> None:
    """Send a document, and others like it, to a topic."""
    _edit(tree, as_json, lambda id_of: Pin(document, id_of(topic)))


@commands.command(rich_help_panel=CURATE)
def unpin(document: DocumentId, tree: Tree = DEFAULT_TREE, as_json: AsJson = False) -> None:
    """Take back a pin or a correction."""
    _edit(tree, as_json, lambda _: Unpin(document))


@commands.command(rich_help_panel=CURATE)
def edits(limit: Limit = 100, tree: Tree = DEFAULT_TREE, as_json: AsJson = False) -> None:
    """List the edits, newest first."""
    from topictree.service.versions.edits import list_edits

    with open_database(create=False) as database:
        log = list_edits(database, tree, limit=limit)
    if as_json:
        emit({"tree": tree, "edits": log})
    elif log:
        rows = ((each.version, when(each.made_at), each.description) for each in log)
        table(("Version", "Made", "Edit"), rows, right=(0,))
    else:
        say(f"The tree {tree} has never been edited.")
