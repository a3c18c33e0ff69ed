"""What each edit does to the topics. An edit that cannot work raises before it changes anything."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, zip_longest

import numpy as np

from topictree.routing.edits.commands import MAX_NAME_LENGTH, Lock, Merge, Move, Pin, Rename, Unpin
from topictree.routing.errors import Conflict, InvalidInput, NotFound
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.editor import Pinned, Sketch
from topictree.routing.tree.lineage import Change
from topictree.routing.tree.outline import MAX_DEPTH
from topictree.routing.vectors.geometry import similarities, take

# Two points this close may score alike after rounding, so they cannot lead to two leaves.
SAME_POINT = 0.999


def require(sketch: Sketch, topics: Iterable[str | None], *, unlocked: bool = False) -> None:
    for topic in topics:
        if topic is not None and topic not in sketch.topics:
            raise NotFound(f"The tree has no topic {topic!r}.")
        if unlocked and (locks := [t for t in sketch.path(topic) if sketch.topics[t].locked]):
            raise Conflict(f"The topic {locks[0]} is locked. Unlock it first.")


def rename(sketch: Sketch, edit: Rename) -> None:
    require(sketch, [edit.topic])
    name = " ".join(edit.name.split())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InvalidInput(f"A topic's name must have 1 to {MAX_NAME_LENGTH} characters.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise InvalidInput("A topic's name cannot hold control characters or broken Unicode.")
    sketch.update(edit.topic, name=name, renamed=True)


def lock(sketch: Sketch, edit: Lock) -> None:
    require(sketch, [edit.topic])
    sketch.update(edit.topic, locked=edit.locked)


def move(sketch: Sketch, edit: Move) -> None:
    require(sketch, [edit.topic, edit.parent], unlocked=True)
    path = sketch.path(edit.parent)
    if edit.topic in path:
        raise InvalidInput(f"The topic {edit.topic} cannot be moved under itself.")
    if edit.parent is not None and not sketch.children(edit.parent):
        raise InvalidInput(
            f"The topic {edit.parent} is a leaf, so nothing can be moved under it."
            " Merge the two, or move the topic beside it."
        )
    _check_depth(len(path) + sketch.height(edit.topic))
    sketch.update(edit.topic, parent=edit.parent)
    sketch.moved.add(edit.topic)
    sketch.tidy()


def merge(sketch: Sketch, edit: Merge) -> None:
    """Leaves pool their centroids, so every document of either goes to the merged one.

    A group merged into a group hands over its children. A leaf merged into a group joins the
    nearest leaf there, and a group whose children are all merged into it becomes a leaf.
    """
    into, sources = edit.into, [topic for topic in dict.fromkeys(edit.topics) if topic != edit.into]
    require(sketch, [into, *sources], unlocked=True)
    if not sources:
        raise InvalidInput("A merge needs two different topics.")
    if above := set(sources).intersection(sketch.path(into)):
        raise InvalidInput(f"The topic {min(above)} cannot be merged into one that is under it.")
    sources = [topic for topic in sources if not set(sketch.path(topic)[:-1]) & set(sources)]
    going = [below for topic in sources for below in sketch.under(topic)]
    hosts = [t for t in sketch.under(into) if t not in going and not sketch.children(t)]

    if hosts in ([], [into]):
        going = sketch.under(into)[1:] + [t for t in going if into not in sketch.path(t)]
        require(sketch, going, unlocked=True)
        for topic in reversed(going):
            _absorb(sketch, topic, into)
    else:
        tallest = max(sketch.height(topic) for topic in sources)
        _check_depth(len(sketch.path(into)) + tallest - 1)
        hosts = [host for host in hosts if not sketch.frozen(host)]
        if not hosts and not all(map(sketch.children, sources)):
            raise Conflict(f"Every leaf under {into} is locked. Unlock one first.")
        for topic in sources:
            if sketch.children(topic):
                sketch.moved.update(sketch.children(topic))
                _absorb(sketch, topic, into)
            else:
                _absorb(sketch, topic, sketch.nearest_leaf(sketch.sums([topic])[0], hosts))
    sketch.tidy()


def _absorb(sketch: Sketch, topic: str, into: str) -> None:
    ours, theirs = sketch.topics[into].keywords, sketch.topics[topic].keywords
    keywords = dict.fromkeys(filter(None, chain(*zip_longest(ours, theirs))))
    sketch.update(into, keywords=tuple(keywords)[: max(len(ours), len(theirs))])
    sketch.hand_over(topic, into)
    sketch.remove(topic, "merged", [into])
    if not sketch.children(into):
        sketch.shaped.add(into)


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise InvalidInput(f"That would make a path of {depth} topics; the most is {MAX_DEPTH}.")


def pin(sketch: Sketch, edit: Pin, corpus: Corpus) -> None:
    """A pin to a group goes to the group's nearest leaf. It replaces pins of the same text."""
    require(sketch, [edit.topic])
    if edit.document not in corpus.ids:
        raise NotFound(f"The tree has no document {edit.document!r}.")
    row = np.array([corpus.ids.index(edit.document)])
    point = sketch.space.project(take(corpus.vectors, row))
    leaf = sketch.nearest_leaf(point[0], sketch.under(edit.topic))
    for cell, cosine in zip(sketch.cells, similarities(point, sketch.centroids)[0], strict=True):
        if cosine > SAME_POINT and cell.topic != leaf:
            raise Conflict(
                f"That document is all there is to the topic {cell.topic}. Merge the topic instead."
            )
    sketch.pins = {
        document: pinned
        for document, pinned in sketch.pins.items()
        if pinned.topic == leaf or similarities(point, pinned.point[None])[0, 0] <= SAME_POINT
    }
    sketch.pins[edit.document] = Pinned(leaf, point[0])


def unpin(sketch: Sketch, edit: Unpin) -> None:
    if sketch.pins.pop(edit.document, None) is None:
        raise NotFound(f"The document {edit.document!r} is not pinned.")


def reshape(
    sketch: Sketch, edit: Rename | Lock | Move | Merge | Pin | Unpin, corpus: Corpus | None
) -> None:
    match edit:
        case Rename():
            rename(sketch, edit)
        case Lock():
            lock(sketch, edit)
        case Move():
            move(sketch, edit)
        case Merge():
            merge(sketch, edit)
        case Pin():
            assert corpus is not None
            pin(sketch, edit, corpus)
        case Unpin():
            unpin(sketch, edit)


def split_leaf(
    sketch: Sketch, leaf: str, centroids: np.ndarray, ids: Sequence[str] = ()
) -> tuple[str, ...]:
    """The leaf lives on as the parts' parent, unless that would make paths too long.

    Returns the ids of the parts, which are `ids` where those are given.
    """
    deepest = len(sketch.path(leaf)) == MAX_DEPTH
    parent = sketch.topics[leaf].parent if deepest else leaf
    sketch.cells = [cell for cell in sketch.cells if cell.topic != leaf]
    parts = tuple(
        sketch.add_leaf(centroid, parent, ids[place] if ids else None)
        for place, centroid in enumerate(centroids)
    )
    sketch.shaped |= {leaf, *parts}
    for document, pin in sketch.pins.items():
        if pin.topic == leaf:
            sketch.pins[document] = replace(pin, topic=sketch.nearest_leaf(pin.point, parts))
    if deepest:
        sketch.remove(leaf, "split", parts)
    else:
        sketch.changes.append(Change("split", leaf, parts))
    return parts
