"""Commands that show a tree, or one topic of it."""

from difflib import get_close_matches
from functools import cache
from typing import TYPE_CHECKING, Annotated

import typer

from topictree.routing.errors import InvalidInput, NotFound
from topictree.service.cli.connection import open_database
from topictree.service.cli.options import DEFAULT_TREE, INSPECT, AsJson, Depth, Limit, Tree, Version
from topictree.service.cli.outlines import print_tree
from topictree.service.cli.terminal import count, emit, excerpt, listing, one_line, say, table

if TYPE_CHECKING:
    from topictree.service.store.database import Database
    from topictree.service.versions.topics import TopicView

commands = typer.Typer()

TopicName = Annotated[str, typer.Argument(metavar="TOPIC", help="A topic's id, or its name.")]


@commands.command(rich_help_panel=INSPECT)
def show(
    depth: Depth = None,
    keywords: Annotated[bool, typer.Option("--keywords", help="Print keywords too.")] = False,
    tree: Tree = DEFAULT_TREE,
    version: Version = None,
    as_json: AsJson = False,
) -> None:
    """Print the topic tree, with names, sizes and balance."""
    from topictree.service.trees.catalog import show_tree

    with open_database(create=False) as database:
        view = show_tree(database, tree, version)
    if as_json:
        emit(view)
    else:
        print_tree(view, depth=depth, keywords=keywords)


@commands.command(rich_help_panel=INSPECT)
def topic(
    topic: TopicName, tree: Tree = DEFAULT_TREE, version: Version = None, as_json: AsJson = False
) -> None:
    """Print one topic and its history. A retired id gives its successors."""
    from topictree.service.versions.topics import show_topic

    with open_database(create=False) as database:
        view = show_topic(database, tree, topic_id(database, tree, topic, version), version)
        if as_json:
            emit(view)
        else:
            _print_topic(view)
            _print_lineage(database, view)


def _print_topic(view: "TopicView") -> None:
    if view.state in ("absent", "withdrawn"):
        where = f"made in version {view.made_in}, and not in version {view.version}"
        say(f"{view.id}  {one_line(view.name)}: {where}")
    elif view.retired:
        say(f"{view.id}  {one_line(view.name)}: retired by version {view.version}")
    else:
        path = one_line(" > ".join(step.name for step in view.path))
        say(f"{view.id}  {path}: {count(view.size, 'document')}{', locked' * view.locked}")
        if view.description:
            say(one_line(view.description))
        say(f"Keywords: {one_line(', '.join(view.keywords))}")
    for heading, others in (("Child", view.children), ("Successor", view.successors)):
        if others:
            say()
            table((heading, "Name"), ((other.id, other.name) for other in others))


def _print_lineage(database: "Database", view: "TopicView") -> None:
    from topictree.service.trees.catalog import show_tree
    from topictree.service.versions.topics import show_topic

    if not view.lineage:
        return
    live = show_tree(database, view.tree, view.version).outline.by_id

    @cache
    def named(id: str) -> str:
        return f"{(live.get(id) or show_topic(database, view.tree, id, view.version)).name} ({id})"

    say()
    table(
        ("Version", "Event", "Topic", "Successors"),
        (
            (e.version, e.kind, named(e.topic), listing(map(named, e.successors)))
            for e in view.lineage
        ),
        right=(0,),
    )


@commands.command(rich_help_panel=INSPECT)
def examples(
    topic: TopicName,
    limit: Limit = 5,
    tree: Tree = DEFAULT_TREE,
    version: Version = None,
    as_json: AsJson = False,
) -> None:
    """Print a topic's most typical documents, and its borderline ones."""
    from topictree.service.versions.topics import topic_examples

    with open_database(create=False) as database:
        wanted = topic_id(database, tree, topic, version)
        found = topic_examples(database, tree, wanted, version=version, limit=limit)
    if as_json:
        emit(found)
        return
    table(
        ("Kind", "Document", "Text"),
        (
            (kind, each.id, excerpt(each.text))
            for kind, some in (("typical", found.typical), ("borderline", found.borderline))
            for each in some
        ),
        excerpts=True,
    )


def topic_id(database: "Database", tree: str, given: str, version: int | None = None) -> str:
    """The id of the topic with this name. An id, even a retired one, is left as it is."""
    from topictree.service.trees.catalog import show_tree
    from topictree.service.versions.topics import show_topic

    topics = show_tree(database, tree, version).topics
    if any(each.id == given for each in topics):
        return given
    named = [each.id for each in topics if each.name.casefold() == given.casefold()]
    if len(named) > 1:
        raise InvalidInput(f"Several topics are called {given!r}. Give an id: {listing(named)}.")
    if named:
        return named[0]
    try:
        show_topic(database, tree, given, version)
    except NotFound as error:
        names = {each.name.casefold(): f"{each.name!r} ({each.id})" for each in topics}
        close = [names[name] for name in get_close_matches(given.casefold(), names)]
        hint = f"Did you mean {' or '.join(close)}?" if close else "`topictree show` lists them."
        raise NotFound(f"{error} {hint}") from None
    return given
