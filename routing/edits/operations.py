"""What each edit does to the topics. An edit that cannot work raises before it changes anything."""

import unicodedata
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest

import numpy as np

from topictree.routing.edits.commands import Lock, Merge, Move, Pin, Rename, Unpin
from topictree.routing.errors import Conflict, InvalidInput, NotFound
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.editor import Editor, Pinned
from topictree.routing.tree.lineage import Change
from topictree.routing.tree.outline import MAX_DEPTH, MAX_NAME_LENGTH
from topictree.routing.vectors.geometry import similarities, take

# Two points this close may score alike after rounding, so they cannot lead to two leaves.
SAME_POINT = 0.999


def require(editor: Editor, topics: Iterable[str | None], *, unlocked: bool = False) -> None:
    for topic in topics:
        if topic is not None and topic not in editor.topics:
            raise NotFound(f"The tree has no topic {topic!r}.")
        if unlocked and (locks := [t for t in editor.path(topic) if editor.topics[t].locked]):
            raise Conflict(f"The topic {locks[0]} is locked. Unlock it first.")


def rename(editor: Editor, edit: Rename) -> None:
    require(editor, [edit.topic])
    name = " ".join(edit.name.split())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InvalidInput(f"A topic's name must have 1 to {MAX_NAME_LENGTH} characters.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise InvalidInput("A topic's name cannot hold control characters or broken Unicode.")
    editor.update(edit.topic, name=name, renamed=True)


def lock(editor: Editor, edit: Lock) -> None:
    require(editor, [edit.topic])
    editor.update(edit.topic, locked=edit.locked)


def move(editor: Editor, edit: Move) -> None:
    require(editor, [edit.topic, edit.parent], unlocked=True)
    path = editor.path(edit.parent)
    if edit.topic in path:
        raise InvalidInput(f"The topic {edit.topic} cannot be moved under itself.")
    if edit.parent is not None and not editor.children(edit.parent):
        raise InvalidInput(
            f"The topic {edit.parent} is a leaf, so nothing can be moved under it."
            " Merge the two, or move the topic beside it."
        )
    _check_depth(len(path) + editor.height(edit.topic))
    editor.update(edit.topic, parent=edit.parent)
    editor.moved.add(edit.topic)
    editor.tidy()


def merge(editor: Editor, edit: Merge) -> None:
    """Leaves pool their centroids, so every document of either goes to the merged one.

    A group merged into a group hands over its children. A leaf merged into a group joins the
    nearest leaf there, and a group whose children are all merged into it becomes a leaf.
    """
    into, sources = edit.into, [topic for topic in dict.fromkeys(edit.topics) if topic != edit.into]
    require(editor, [into, *sources], unlocked=True)
    if not sources:
        raise InvalidInput("A merge needs two different topics.")
    if above := set(sources).intersection(editor.path(into)):
        raise InvalidInput(f"The topic {min(above)} cannot be merged into one that is under it.")
    sources = [topic for topic in sources if not set(editor.path(topic)[:-1]) & set(sources)]
    going = [below for topic in sources for below in editor.under(topic)]
    hosts = [t for t in editor.under(into) if t not in going and not editor.children(t)]

    if hosts in ([], [into]):
        going = editor.under(into)[1:] + [t for t in going if into not in editor.path(t)]
        require(editor, going, unlocked=True)
        for topic in reversed(going):
            _absorb(editor, topic, into)
    else:
        tallest = max(editor.height(topic) for topic in sources)
        _check_depth(len(editor.path(into)) + tallest - 1)
        hosts = [host for host in hosts if not editor.frozen(host)]
        if not hosts and not all(map(editor.children, sources)):
            raise Conflict(f"Every leaf under {into} is locked. Unlock one first.")
        for topic in sources:
            if editor.children(topic):
                editor.moved.update(editor.children(topic))
                _absorb(editor, topic, into)
            else:
                _absorb(editor, topic, editor.nearest_leaf(editor.sums([topic])[0], hosts))
    editor.tidy()


def _absorb(editor: Editor, topic: str, into: str) -> None:
    ours, theirs = editor.topics[into].keywords, editor.topics[topic].keywords
    keywords = dict.fromkeys(filter(None, chain(*zip_longest(ours, theirs))))
    editor.update(into, keywords=tuple(keywords)[: max(len(ours), len(theirs))])
    editor.hand_over(topic, into)
    editor.remove(topic, "merged", [into])
    if not editor.children(into):
        editor.shaped.add(into)


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise InvalidInput(f"That would make a path of {depth} topics; the most is {MAX_DEPTH}.")


def pin(editor: Editor, edit: Pin, corpus: Corpus) -> None:
    """A pin to a group goes to the group's nearest leaf. It replaces pins of the same text."""
    require(editor, [edit.topic])
    if edit.document not in corpus.ids:
        raise NotFound(f"The tree has no document {edit.document!r}.")
    row = np.array([corpus.ids.index(edit.document)])
    point = editor.space.project(take(corpus.vectors, row))
    leaf = editor.nearest_leaf(point[0], editor.under(edit.topic))
    for cell, cosine in zip(editor.cells, similarities(point, editor.centroids)[0], strict=True):
        if cosine > SAME_POINT and cell.topic != leaf:
            raise Conflict(
                f"That document is all there is to the topic {cell.topic}. Merge the topic instead."
            )
    editor.pins = {
        document: pinned
        for document, pinned in editor.pins.items()
        if pinned.topic == leaf or similarities(point, pinned.point[None])[0, 0] <= SAME_POINT
    }
    editor.pins[edit.document] = Pinned(leaf, point[0])


def unpin(editor: Editor, edit: Unpin) -> None:
    if editor.pins.pop(edit.document, None) is None:
        raise NotFound(f"The document {edit.document!r} is not pinned.")


def reshape(
    editor: Editor, edit: Rename | Lock | Move | Merge | Pin | Unpin, corpus: Corpus | None
) -> None:
    match edit:
        case Rename():
            rename(editor, edit)
        case Lock():
            lock(editor, edit)
        case Move():
            move(editor, edit)
        case Merge():
            merge(editor, edit)
        case Pin():
            assert corpus is not None
            pin(editor, edit, corpus)
        case Unpin():
            unpin(editor, edit)


def split_leaf(
    editor: Editor, leaf: str, centroids: np.ndarray, ids: Sequence[str] = ()
) -> tuple[str, ...]:
    """The leaf lives on as the parts' parent, unless that would make paths too long.

    Returns the ids of the parts, which are `ids` where those are given.
    """
    deepest = len(editor.path(leaf)) == MAX_DEPTH
    parent = editor.topics[leaf].parent if deepest else leaf
    parts = editor.divide(leaf, centroids, parent, ids)
    editor.shaped |= {leaf, *parts}
    if deepest:
        editor.remove(leaf, "split", parts)
    else:
        editor.changes.append(Change("split", leaf, parts))
    return parts
