"""A bounded sample of the corpus, with all that the user has said about its rows."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from topictree.routing.builder.pins import corrected_rows
from topictree.routing.builder.scorer.training_set import GRAPH_ROWS
from topictree.routing.errors import InvalidInput
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.editor import Editor
from topictree.routing.tree.labels import Label, label_key
from topictree.routing.tree.outline import Topic
from topictree.routing.vectors.geometry import leaf_centroids, similarities, take
from topictree.routing.vectors.kmeans import nearest_centroids

# Up to this many labels, the rest of the neighbour graph's rows are unlabelled documents. With
# more there is no graph, and at most the second number of them are read.
FEW_LABELS, MOST_LABELS = 16_000, 80_000
# However rare a label is, the sample has this many of its documents.
LEAST_A_LABEL = 20
# A rarer label's name counts as one more of its documents, if it has this cosine to them.
LEAST_NAME_COSINE = 0.15
# It takes this many other labels to show that a label has lost its documents to them.
OVERRULING_LABELS = 2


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


@dataclass(frozen=True)
class Examples:
    """`points` and `texts` are distinct, and in random order. `rows` gives each one's row of the
    corpus, or -1 for a name, description or example from the taxonomy.

    The user gave the topic `topics[n]` to the point `given[n]`. Copies can give a point several.
    `corrected` marks the points that got theirs by a correction, and `hints` the names that only
    add to their label's few documents. `vacated` are the labels whose documents have been given
    other labels.
    """

    points: np.ndarray
    texts: list[str]
    rows: np.ndarray
    given: np.ndarray
    topics: np.ndarray
    corrected: np.ndarray
    hints: np.ndarray
    vacated: frozenset[str]

    @classmethod
    def of(cls, editor: Editor, corpus: Corpus, said: Said) -> "Examples":
        distinct = corpus.distinct
        places = np.searchsorted(corpus.hashes[distinct], corpus.hashes[said.rows])
        chosen = _choose(len(distinct), places, said.topics)
        rows, read = distinct[chosen], np.isin(places, chosen)
        vectors, texts = take(corpus.vectors, rows), corpus.texts(rows.tolist())
        given, topics = np.searchsorted(chosen, places[read]), said.topics[read]
        points = editor.space.project(vectors)
        vacated = _vacated(editor, points, given, topics)
        phrases = _phrases(editor, corpus, {*topics.tolist(), *vacated})
        names = _scarce_names(editor, topics) if corpus.embed_phrases else []
        first_hint = len(rows) + len(phrases)
        if phrases or names:
            assert corpus.embed_phrases is not None
            owners, described = map(np.array, zip(*phrases, *names, strict=True))
            added = editor.space.project(corpus.embed_phrases(described.tolist()))
            kept = np.ones(len(added), bool)
            named = slice(len(phrases), None)
            kept[named] = _are_telling(editor, added[named], owners[named], points[given], topics)
            given = np.append(given, len(rows) + np.arange(kept.sum()))
            topics, points = np.append(topics, owners[kept]), np.concatenate([points, added[kept]])
            rows, texts = np.append(rows, np.full(kept.sum(), -1)), texts + described[kept].tolist()
        order = np.random.RandomState(0).permutation(len(rows))
        points, rows, texts = points[order], rows[order], [texts[n] for n in order]
        corrected = np.isin(
            corpus.hashes[rows], corpus.hashes[list(corrected_rows(editor, corpus))]
        )
        given = np.argsort(order)[given]
        return cls(
            points,
            texts,
            rows,
            given,
            topics,
            corrected & (rows >= 0),
            order >= first_hint,
            vacated,
        )


def _choose(count: int, labelled: np.ndarray, topics: np.ndarray) -> np.ndarray:
    """Places among the distinct documents, whose order is random."""
    order = np.argsort(topics, kind="stable")
    ranks = np.empty(len(order), np.intp)
    ranks[order] = np.arange(len(order)) - np.searchsorted(topics[order], topics[order])
    every = np.unique(labelled)
    chosen = np.union1d(every[:MOST_LABELS], labelled[ranks < LEAST_A_LABEL])
    room = GRAPH_ROWS if len(chosen) > FEW_LABELS else GRAPH_ROWS - len(chosen) - GRAPH_ROWS // 10
    return np.union1d(chosen, np.setdiff1d(np.arange(count), every)[:room])


def _vacated(
    editor: Editor, points: np.ndarray, given: np.ndarray, topics: np.ndarray
) -> frozenset[str]:
    """The labels that no document bears, though those at their centroids are labelled about as
    often as any. One that a person declared is wanted whatever the documents say.
    """
    outline, said = editor.outline, set(topics.tolist())
    borne = {above.id for topic in said for above in outline.paths[topic]}
    holders = np.array([outline.label_holder(cell.topic) or "" for cell in editor.cells])
    unborne = {t for t in set(holders.tolist()) - borne if t and not editor.topics[t].declared}
    if not unborne:
        return frozenset()
    regions = holders[nearest_centroids(points, editor.centroids)]

    def is_overruled(label: str) -> bool:
        inside = regions == label
        others = inside[given] & ~np.isin(topics, editor.path(label))
        return others.sum() >= max(OVERRULING_LABELS, inside.mean() * len(given) / 2)

    return frozenset(filter(is_overruled, unborne))


def _scarce_names(editor: Editor, topics: np.ndarray) -> list[tuple[str, str]]:
    """The names of the labels that have a few documents. `topics` has the label of each."""
    counts = Counter(topics.tolist())
    return [
        (topic, _spoken(editor.topics[topic]))
        for topic in sorted(counts)
        if counts[topic] < LEAST_A_LABEL and editor.topics[topic].labelled
    ]


def _are_telling(
    editor: Editor, names: np.ndarray, owners: np.ndarray, labelled: np.ndarray, topics: np.ndarray
) -> np.ndarray:
    """Which names lie near their own label's documents, and by the same centroid as one of them.
    Many queues are named by a code.
    """
    if not len(names):
        return np.empty(0, bool)
    kinds, numbers = np.unique(topics, return_inverse=True)
    cosines = similarities(names, leaf_centroids(labelled, numbers, len(kinds)))
    own = cosines[np.arange(len(names)), np.searchsorted(kinds, owners)]
    homes = set(zip(topics, nearest_centroids(labelled, editor.centroids), strict=True))
    places = zip(owners, nearest_centroids(names, editor.centroids), strict=True)
    return np.array([place in homes for place in places]) & (own >= LEAST_NAME_COSINE)


def _phrases(editor: Editor, corpus: Corpus, documented: set[str]) -> list[tuple[str, str]]:
    """What stands in for labelled documents. A name does so where there are none. With no model,
    a label whose documents have gone stays, and takes none until it has some again.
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


def _spoken(topic: Topic) -> str:
    return topic.name.replace("_", " ")


def _texts_of(topic: Topic, *, named: bool) -> list[str]:
    name = _spoken(topic)
    described = [f"{name}: {topic.description}"] if topic.described else []
    return [name] * named + described + list(topic.examples)
