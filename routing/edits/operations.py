"""What each edit does to the topics. An edit that cannot work raises before it changes anything."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, zip_longest

import numpy as np
import regex

from topictree.routing.builder.labels.topics import add_label_topic, describe_topic, topics_for
from topictree.routing.builder.scorer.fit import Refit
from topictree.routing.edits.commands import (
    Correct,
    Create,
    Edit,
    Lock,
    Merge,
    Move,
    Pin,
    Rename,
    Unpin,
)
from topictree.routing.errors import Conflict, InvalidInput, NotFound
from topictree.routing.router.scores import SAME_POINT
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.editor import Cell, Editor
from topictree.routing.tree.labels import Category
from topictree.routing.tree.lineage import Change
from topictree.routing.tree.options import MAX_DEPTH
from topictree.routing.tree.outline import MAX_NAME_LENGTH
from topictree.routing.vectors.geometry import similarities, take, unit

_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Cf}\u2800]")


def require(editor: Editor, topics: Iterable[str | None], *, unlocked: bool = False) -> None:
    for topic in topics:
        if topic is not None and topic not in editor.topics:
            raise NotFound(f"The tree has no topic {topic!r}.")
        if unlocked and (locks := [t for t in editor.path(topic) if editor.topics[t].locked]):
            raise Conflict(f"The topic {locks[0]} is locked. Unlock it first.")


def rename(editor: Editor, edit: Rename) -> None:
    require(editor, [edit.topic])
    name = _checked_name(editor, edit.name, editor.topics[edit.topic].parent, edit.topic)
    editor.update(edit.topic, name=name, renamed=True, declared=True)


def _checked_name(editor: Editor, given: str, parent: str | None, own: str | None = None) -> str:
    name = " ".join(given.split())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InvalidInput(f"A topic's name must have 1 to {MAX_NAME_LENGTH} characters.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise InvalidInput("A topic's name cannot hold control characters or broken Unicode.")
    if not (seen := _seen(name)):
        raise InvalidInput("A topic's name needs a character that can be seen.")
    for sibling in editor.children(parent):
        if sibling != own and _seen(editor.topics[sibling].name) == seen:
            raise Conflict(f"The topic {sibling} beside it has that name already.")
    return name


def _seen(name: str) -> str:
    return " ".join(_INVISIBLE.sub("", name).casefold().split())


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
    # A discovered subtopic that takes in a label's documents does not become a label itself.
    holder = editor.outline.label_holder(into) or into

    if hosts in ([], [into]):
        going = editor.under(into)[1:] + [t for t in going if into not in editor.path(t)]
        require(editor, going, unlocked=True)
        for topic in reversed(going):
            _absorb(editor, topic, into, holder)
    else:
        tallest = max(editor.height(topic) for topic in sources)
        _check_depth(len(editor.path(into)) + tallest - 1)
        hosts = [host for host in hosts if not editor.frozen(host)]
        if not hosts and not all(map(editor.children, sources)):
            raise Conflict(f"Every leaf under {into} is locked. Unlock one first.")
        for topic in sources:
            if editor.children(topic):
                editor.moved.update(editor.children(topic))
                _absorb(editor, topic, into, holder)
            else:
                _absorb(editor, topic, editor.nearest_leaf(editor.sums([topic])[0], hosts), holder)
    editor.tidy()


def _absorb(editor: Editor, topic: str, into: str, holder: str) -> None:
    """`holder` gets the topic's labels, if it has any."""
    ours, theirs = editor.topics[into].keywords, editor.topics[topic].keywords
    keywords = dict.fromkeys(filter(None, chain(*zip_longest(ours, theirs))))
    editor.update(into, keywords=tuple(keywords)[: max(len(ours), len(theirs))])
    editor.hand_over(topic, into, holder)
    editor.remove(topic, "merged", [into])
    if not editor.children(into):
        editor.shaped.add(into)


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise InvalidInput(f"That would make a path of {depth} topics; the most is {MAX_DEPTH}.")


def correct(editor: Editor, corpus: Corpus, topics: Mapping[str, str]) -> None:
    """Put each document in its topic. That replaces earlier corrections of the same text."""
    rows = {document: row for row, document in enumerate(corpus.ids)}
    for document in topics.keys() - rows.keys():
        raise NotFound(f"The tree has no document {document!r}.")
    latest = {corpus.hashes[rows[document]]: topic for document, topic in topics.items()}
    editor.corrections |= topics
    for document in editor.corrections.keys() & rows.keys():
        topic = latest.get(corpus.hashes[rows[document]])
        if topic not in (None, editor.corrections[document]):
            del editor.corrections[document]


def _correct_by_label(editor: Editor, edit: Correct, corpus: Corpus) -> None:
    if not all(edit.labels) or len(edit.labels) != len(edit.documents):
        raise InvalidInput("Each correction needs a document and a label.")
    by_id = {
        label: label[0] for label in edit.labels if label[0] in editor.topics and not label[1:]
    }
    for label in edit.labels:
        if len(label) == 1 and label[0] in editor.taken and label not in by_id:
            raise NotFound(f"The topic {label[0]} has been retired. Use one of its successors.")
    found = by_id | topics_for(
        editor, [label for label in dict.fromkeys(edit.labels) if label not in by_id]
    )
    topics = {d: found[label] for d, label in zip(edit.documents, edit.labels, strict=True)}
    _refuse_emptying(editor, corpus, topics)
    correct(editor, corpus, topics)


def _pin(editor: Editor, edit: Pin, corpus: Corpus) -> None:
    require(editor, [edit.topic])
    _refuse_emptying(editor, corpus, {edit.document: edit.topic})
    correct(editor, corpus, {edit.document: edit.topic})


def _refuse_emptying(editor: Editor, corpus: Corpus, topics: Mapping[str, str]) -> None:
    """A tree with no labels may route by the nearest centroid, which no pin can beat on a tie."""
    rows = [row for row, document in enumerate(corpus.ids) if document in topics]
    if editor.outline.guided or not rows:
        return
    points = editor.space.project(take(corpus.vectors, np.array(rows)))
    for place, number in np.argwhere(similarities(points, editor.centroids) > SAME_POINT):
        document, leaf = corpus.ids[rows[place]], editor.cells[number].topic
        if topics[document] not in editor.path(leaf):
            raise Conflict(
                f"The document {document!r} is all there is to the topic {leaf}. Merge the topic"
                " instead."
            )


def _unpin(editor: Editor, edit: Unpin) -> None:
    if editor.corrections.pop(edit.document, None) is None:
        raise NotFound(f"The document {edit.document!r} is not pinned.")


def create(editor: Editor, edit: Create, corpus: Corpus) -> str:
    """A leaf at the mean of its examples, or with none at its name."""
    require(editor, [edit.parent], unlocked=True)
    name = _checked_name(editor, edit.name, edit.parent)
    if any(t.labelled and t.name.casefold() == name.casefold() for t in editor.topics.values()):
        raise Conflict(f"There is a topic called {name!r} already.")
    if corpus.embed_phrases is None:
        raise InvalidInput(
            "The tree has no model to read a name or examples with. Make the topic by correcting"
            " a document with its name."
        )
    category = Category.of((name,), edit.description, edit.examples)
    topic = add_label_topic(editor, name, edit.parent, edit.id or None)
    describe_topic(editor, topic, category)
    points = editor.space.project(corpus.embed_phrases(category.examples or [name]))
    editor.cells.append(Cell.at(topic, unit(points.sum(axis=0, keepdims=True))[0]))
    return topic


def reshape(editor: Editor, edit: Edit, corpus: Corpus | None) -> None:
    """Any edit but a split."""
    match edit:
        case Rename():
            rename(editor, edit)
        case Lock():
            lock(editor, edit)
        case Move():
            move(editor, edit)
        case Merge():
            merge(editor, edit)
        case Unpin():
            _unpin(editor, edit)
        case Pin() if corpus:
            _pin(editor, edit, corpus)
        case Correct() if corpus:
            _correct_by_label(editor, edit, corpus)
        case Create() if corpus:
            create(editor, edit, corpus)


def split_leaf(
    editor: Editor, leaf: str, centroids: np.ndarray, ids: Sequence[str] = ()
) -> tuple[str, ...]:
    """The leaf lives on as the parts' parent, unless that would make paths too long.

    Returns the ids of the parts, which are `ids` where those are given.
    """
    deepest = len(editor.path(leaf)) == MAX_DEPTH
    if editor.topics[leaf].labelled:
        _check_depth(len(editor.path(leaf)) + 1)
    parent = editor.topics[leaf].parent if deepest else leaf
    parts = editor.divide(leaf, centroids, parent, ids)
    editor.shaped |= {leaf, *parts}
    if deepest:
        editor.remove(leaf, "split", parts)
    else:
        editor.changes.append(Change("split", leaf, parts))
    return parts


def refit_after(edits: Iterable[Edit]) -> Refit:
    kinds = set(map(type, edits))
    if Correct in kinds:
        return Refit.CORRECTED
    return Refit.NEW_CLASSES if Create in kinds else Refit.NOTHING
