"""Give each of the user's labels its topic."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from topictree.routing.errors import Conflict, InvalidInput
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.editor import Editor
from topictree.routing.tree.labels import Category, Label, label_key
from topictree.routing.tree.lineage import Change
from topictree.routing.tree.options import MAX_DEPTH, MOST_LEAVES

# A column with more distinct values than this share of its rows holds no categories. Below this
# many rows, one example for each label is a fair way to start.
MOST_DISTINCT, LEAST_TELLING = 0.9, 50


def add_label_topics(editor: Editor, corpus: Corpus) -> dict[Label, str]:
    """The topic of each label in the corpus. Those of its taxonomy are described too."""
    counts = Counter(filter(None, corpus.labels))
    distinct = len(set(map(label_key, counts)))
    if distinct > MOST_LEAVES or distinct > MOST_DISTINCT * max(len(corpus), LEAST_TELLING):
        raise InvalidInput(
            f"There are {distinct:,} different labels on {len(corpus):,} documents, so they are"
            " not categories."
        )
    describe(editor, corpus.taxonomy)
    # The commonest spelling names the topic.
    return topics_for(editor, sorted(counts, key=lambda label: (-counts[label], label)))


def describe(editor: Editor, taxonomy: Iterable[Category]) -> None:
    index = _Index(editor)
    for category in taxonomy:
        describe_topic(editor, index.topic_for(category.label), category)


def describe_topic(editor: Editor, topic: str, category: Category) -> None:
    """A generated description stands until the user gives one."""
    editor.update(topic, examples=category.examples, declared=True)
    if category.description or editor.topics[topic].described:
        described = bool(category.description)
        editor.update(topic, description=category.description, described=described, shown=())


def topics_for(editor: Editor, labels: Iterable[Label]) -> dict[Label, str]:
    """A label that the tree lacks gets a new topic, which has no centroid yet."""
    index = _Index(editor)
    # Whole paths come first, so that a fine name on its own finds the topic that they made.
    return {label: index.topic_for(label) for label in sorted(labels, key=lambda l_: len(l_) == 1)}


def known_topics(editor: Editor, labels: Iterable[Label]) -> dict[Label, str]:
    """The topics of those labels that the tree has already."""
    known = {key: topic.id for topic in editor.topics.values() for key in topic.labels}
    return {label: known[key] for label in set(labels) if (key := label_key(label)) in known}


def add_label_topic(editor: Editor, name: str, parent: str | None, id_: str | None = None) -> str:
    """A leaf that becomes a parent hands what it held to a discovered topic beneath it."""
    if len(editor.path(parent)) == MAX_DEPTH:
        raise InvalidInput(f"The label {name!r} would make a path of over {MAX_DEPTH} topics.")
    if editor.frozen(parent):
        raise Conflict(f"The label {name!r} would go under a locked topic. Unlock it first.")
    if parent is not None and any(cell.topic == parent for cell in editor.cells):
        held = np.stack([cell.centroid for cell in editor.cells if cell.topic == parent])
        editor.changes.append(Change("split", parent, editor.divide(parent, held, parent)))
    above = [editor.topics[topic] for topic in editor.path(parent)]
    key = label_key((*(topic.name for topic in above if topic.labelled), name))
    topic = editor.add(np.frombuffer("\n".join(key).encode(), np.uint8), parent, id_)
    editor.update(topic, name=name, renamed=True, labelled=True, labels=(key,))
    return topic


class _Index:
    """Finds a topic by a label that has led to it before, or else by its name."""

    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._known = {key: t.id for t in editor.topics.values() for key in t.labels}
        self._named: dict[str, list[str]] = {}
        for topic in editor.topics.values():
            names = {topic.name.casefold(), *(key[-1] for key in topic.labels)}
            for name in names:
                self._named.setdefault(name, []).append(topic.id)

    def topic_for(self, label: Label) -> str:
        key = label_key(label)
        if key not in self._known:
            parent = self.topic_for(label[:-1]) if label[:-1] else None
            topic = self._by_name(label, parent)
            if topic is None:
                topic = add_label_topic(self._editor, label[-1], parent)
                self._named.setdefault(key[-1], []).append(topic)
            self._claim(topic, key)
        return self._known[key]

    def _by_name(self, label: Label, parent: str | None) -> str | None:
        editor = self._editor
        named = self._named.get(label[-1].casefold(), [])
        fitting = [t for t in named if parent is None or parent in editor.path(t)[:-1]]
        fitting = [t for t in fitting if editor.topics[t].labelled] or fitting
        if len(fitting) > 1:
            raise InvalidInput(f"Several topics are called {label[-1]!r}. Give the whole label.")
        others = [t for t in named if editor.topics[t].labelled and t not in editor.path(parent)]
        if others and not fitting:
            other = " > ".join(editor.topics[t].name for t in editor.path(others[0]))
            raise InvalidInput(
                f"The label {label[-1]!r} stands under two parents: {other!r} and"
                f" {' > '.join(label)!r}. Give one of them another name."
            )
        return fitting[0] if fitting else None

    def _claim(self, topic: str, key: Label) -> None:
        """A discovered topic that is named in a label becomes the user's, with all that it has."""
        editor, before = self._editor, self._editor.topics[topic]
        if not before.labelled:
            editor.shaped.add(topic)
        labels = tuple(dict.fromkeys((*before.labels, key)))
        editor.update(topic, labelled=True, renamed=True, labels=labels)
        self._known[key] = topic
