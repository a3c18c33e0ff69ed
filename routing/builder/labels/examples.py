"""A bounded sample of the corpus, with all that the user has said about its rows."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from topictree.routing.builder.scorer.training_set import GRAPH_ROWS
from topictree.routing.errors import InvalidInput
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.editor import Editor
from topictree.routing.tree.labels import Label, label_key
from topictree.routing.tree.outline import Topic
from topictree.routing.vectors.geometry import take

# Up to this many labels, the rest of the neighbour graph's rows are unlabelled documents. With
# more there is no graph, and at most the second number of them are read.
FEW_LABELS, MOST_LABELS = 16_000, 80_000
# However rare a label is, the sample has this many of its documents.
LEAST_A_LABEL = 20


@dataclass(frozen=True)
class Said:
    """The topic that the user gave to some `rows` of the corpus, by a label or a correction."""

    rows: np.ndarray
    topics: np.ndarray

    @classmethod
    def of(cls, editor: Editor, corpus: Corpus, topics: Mapping[Label, str]) -> "Said":
        """A correction outranks the label of its document, and those of its copies."""
        corrected = corrected_rows(editor, corpus)
        overruled = np.isin(corpus.hashes, corpus.hashes[list(corrected)])
        given = {row: topics[label] for row, label in enumerate(corpus.labels) if label in topics}
        given = {row: topic for row, topic in given.items() if not overruled[row]} | corrected
        rows, names = np.fromiter(given, np.intp, len(given)), np.array(list(given.values()), str)
        order = np.lexsort((names, corpus.hashes[rows]))
        return cls(rows[order], names[order])

    def digest(self, editor: Editor, corpus: Corpus, *settings: object) -> str:
        """Of everything that the user has said, whatever the order of the rows."""
        described = sorted(
            (t.id, t.description if t.described else "", t.examples)
            for t in editor.topics.values()
            if t.labelled
        )
        parts = (corpus.hashes[self.rows].tobytes(), "".join(self.topics.tolist()).encode())
        return hashlib.sha256(b"".join(parts) + repr((described, settings)).encode()).hexdigest()[
            :32
        ]


def corrected_rows(editor: Editor, corpus: Corpus) -> dict[int, str]:
    ids = enumerate(corpus.ids if editor.corrections else ())
    return {row: editor.corrections[id_] for row, id_ in ids if id_ in editor.corrections}


@dataclass(frozen=True)
class Examples:
    """`points` and `texts` are distinct, and in random order. `rows` gives each one's row of the
    corpus, or -1 for a name, description or example from the taxonomy.

    The user gave the topic `topics[n]` to the point `given[n]`. Copies can give a point several.
    `corrected` marks the points that got theirs by a correction.
    """

    points: np.ndarray
    texts: list[str]
    rows: np.ndarray
    given: np.ndarray
    topics: np.ndarray
    corrected: np.ndarray

    @classmethod
    def of(cls, editor: Editor, corpus: Corpus, said: Said) -> "Examples":
        distinct = corpus.distinct
        places = np.searchsorted(corpus.hashes[distinct], corpus.hashes[said.rows])
        chosen = _choose(len(distinct), places, said.topics)
        rows, read = distinct[chosen], np.isin(places, chosen)
        vectors, texts = take(corpus.vectors, rows), corpus.texts(rows.tolist())
        given, topics = np.searchsorted(chosen, places[read]), said.topics[read]
        if phrases := _phrases(editor, corpus, set(topics.tolist())):
            assert corpus.embed_phrases is not None
            owners, described = zip(*phrases, strict=True)
            given = np.append(given, len(rows) + np.arange(len(phrases)))
            topics = np.append(topics, owners)
            vectors = np.concatenate([vectors, corpus.embed_phrases(described)])
            rows, texts = np.append(rows, [-1] * len(phrases)), [*texts, *described]
        order = np.random.RandomState(0).permutation(len(rows))
        points = editor.space.project(vectors[order])
        rows, texts = rows[order], [texts[n] for n in order]
        corrected = np.isin(
            corpus.hashes[rows], corpus.hashes[list(corrected_rows(editor, corpus))]
        )
        return cls(points, texts, rows, np.argsort(order)[given], topics, corrected & (rows >= 0))


def _choose(count: int, labelled: np.ndarray, topics: np.ndarray) -> np.ndarray:
    """Places among the distinct documents, whose order is random."""
    order = np.argsort(topics, kind="stable")
    ranks = np.empty(len(order), np.intp)
    ranks[order] = np.arange(len(order)) - np.searchsorted(topics[order], topics[order])
    every = np.unique(labelled)
    chosen = np.union1d(every[:MOST_LABELS], labelled[ranks < LEAST_A_LABEL])
    room = GRAPH_ROWS if len(chosen) > FEW_LABELS else GRAPH_ROWS - len(chosen) - GRAPH_ROWS // 10
    return np.union1d(chosen, np.setdiff1d(np.arange(count), every)[:room])


def _phrases(editor: Editor, corpus: Corpus, documented: set[str]) -> list[tuple[str, str]]:
    """What stands in for labelled documents. A name does so only where there are none, or the
    user took the trouble to describe it: many queues are named by a code. With no model, a label
    whose documents have gone stays, and takes none until it has some again.
    """
    outline, phrases = editor.outline, []
    listed = {label_key(category.label) for category in corpus.taxonomy}
    held = {above.id for cell in editor.cells for above in outline.paths[cell.topic]}
    documented = {above.id for topic in documented for above in outline.paths[topic]}
    for topic in filter(lambda topic: topic.labelled, outline.topics):
        coarse = any(editor.topics[below].labelled for below in editor.under(topic.id)[1:])
        known = coarse or topic.id in documented or (topic.id in editor.shaped & held)
        if corpus.embed_phrases is not None:
            phrases += [(topic.id, text) for text in _texts_of(topic, named=not known)]
        elif not known and topic.id not in held and listed.intersection(topic.labels):
            raise InvalidInput(
                f"No document has the label {topic.name!r}, and the tree has no model to read its"
                " name with. Label a document, or name the model that made the vectors."
            )
    return phrases


def _texts_of(topic: Topic, *, named: bool) -> list[str]:
    name = topic.name.replace("_", " ")
    described = [f"{name}: {topic.description}"] if topic.described else []
    return [name] * named + described + list(topic.examples)
