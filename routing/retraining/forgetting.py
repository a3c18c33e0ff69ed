"""Take out of a version whatever could give an erased document away."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from routing.naming.words import join_terms, matched_keywords, name_terms
from routing.retraining.memory import draft_of, recall, remember
from routing.retraining.sketch import Cell, Sketch
from routing.topics.geometry import similarities
from routing.topics.outline import LEAST_LEAF_DOCUMENTS, Topic
from routing.topics.scoring import Space, leaf_centroids
from routing.topics.taxonomy import Taxonomy

# A term that this many surviving texts hold says nothing of an erased one.
LEAST_WITNESSES = 2


@dataclass(frozen=True)
class Erased:
    """`leaf` is the document's leaf number in the version, or -1. `text` is "" if it is gone."""

    id: str
    text: str
    leaf: int


@dataclass(frozen=True)
class Remaining:
    """How many documents of a leaf survive, and some of them. Their `vectors` may be pruned."""

    count: int
    texts: Sequence[str]
    vectors: Callable[[], np.ndarray | None]


def forget(
    taxonomy: Taxonomy, erased: Sequence[Erased], remaining: Callable[[int], Remaining]
) -> Taxonomy:
    """The same object if nothing had to change. Ids, sizes and nesting never do."""
    remaining = cache(remaining)
    sketch = recall(taxonomy)
    touched = {document.leaf for document in erased} - {-1}
    unpinned = [sketch.pins.pop(document.id, None) for document in erased]
    remade = _forget_centroids(sketch, touched, remaining)
    _forget_words(sketch, [document.text for document in erased], touched, remaining)
    if not (remade or any(unpinned)) and sketch.topics == taxonomy.outline.by_id:
        return taxonomy
    draft, calibration = draft_of(sketch), taxonomy.calibration
    nearest = similarities(calibration.landmarks, taxonomy.scorer.centroids).argmax(axis=1)
    landmarks = calibration.landmarks[~np.isin(taxonomy.scorer.owners[nearest], remade)]
    taxonomy = replace(taxonomy, calibration=replace(calibration, landmarks=landmarks))
    # The corpus's fingerprint goes too, so that the next rebuild cannot find it unchanged.
    return remember(sketch, replace(taxonomy, outline=draft.outline, scorer=draft.scorer, notes={}))


def _forget_centroids(
    sketch: Sketch, touched: set[int], remaining: Callable[[int], Remaining]
) -> list[int]:
    """Make again from the survivors each centroid that rested on few documents, or lost most.

    With no survivors it becomes zero, and its leaf takes no more documents. Returns the leaves.
    """
    leaves = sketch.outline.leaves
    emptied = len(touched) == len(leaves) and not any(remaining(n).count for n in touched)
    blank_space = bool(touched) and (emptied or sketch.drafted_from < LEAST_LEAF_DOCUMENTS)
    if blank_space:
        width = sketch.space.width
        sketch.space = Space(np.zeros(width, np.float32), np.eye(width, dtype=np.float32))
        sketch.cells = [Cell.at(leaf.id, np.zeros(width, np.float32)) for leaf in leaves]
        sketch.pins = {}

    remade = []
    for number in range(len(leaves)) if blank_space else sorted(touched):
        leaf, survivors = leaves[number], remaining(number)
        places = [place for place, cell in enumerate(sketch.cells) if cell.topic == leaf.id]
        cells = [sketch.cells[place] for place in places]
        telling = [
            min(cell.anchor.count, cell.rest.count) < LEAST_LEAF_DOCUMENTS
            or survivors.count < max(LEAST_LEAF_DOCUMENTS, leaf.size / 2)
            for cell in cells
        ]
        if not any(telling):
            continue
        remade.append(number)
        centroids = _from_survivors(sketch.space, cells, survivors.vectors())
        for place, centroid, tells in zip(places, centroids, telling, strict=True):
            if tells:
                sketch.cells[place] = Cell.at(leaf.id, centroid)
    return remade


def _from_survivors(space: Space, cells: list[Cell], vectors: np.ndarray | None) -> np.ndarray:
    centroids = np.stack([cell.centroid for cell in cells])
    if vectors is None or not len(vectors):
        return np.zeros_like(centroids)
    points = space.project(np.unique(vectors, axis=0))
    return leaf_centroids(points, similarities(points, centroids).argmax(axis=1), len(cells))


def _forget_words(
    sketch: Sketch, texts: list[str], touched: set[int], remaining: Callable[[int], Remaining]
) -> None:
    """Drop the terms that may have come from an erased text, unless survivors vouch for them."""
    outline = sketch.outline
    every_term = {term for topic in outline.topics for term in _terms(topic)}
    suspect = set(matched_keywords("\n".join(texts), every_term))
    vouched: dict[str, set[str]] = {}
    for number, leaf in enumerate(outline.leaves):
        doubted = _terms(leaf) if number in touched else _terms(leaf) & suspect
        vouched[leaf.id] = _terms(leaf) - doubted
        if doubted or number in touched:
            above = {term for topic in outline.paths[leaf.id] for term in _terms(topic)}
            vouched[leaf.id] |= _witnessed(above, remaining(number).texts)
        suspect |= _terms(leaf) - vouched[leaf.id]

    names = {topic.name for topic in outline.topics}
    numbered = (name for n in range(2 * len(names) + 1) if (name := f"topic {n + 1}") not in names)
    for topic in outline.topics:
        span = outline.spans[topic.id]
        doubted = _terms(topic) & suspect
        for number in span:
            doubted -= vouched[outline.leaves[number].id]
        if outline.children[topic.id]:
            for number in span:
                doubted -= _witnessed(doubted, remaining(number).texts) if doubted else set()
        if not doubted:
            continue
        keywords = tuple(keyword for keyword in topic.keywords if keyword not in doubted)
        sketch.update(topic.id, keywords=keywords)
        if not topic.renamed and doubted.intersection(name_terms(topic.name)):
            terms = [term for term in name_terms(topic.name) if term not in doubted]
            name = join_terms(terms) if terms else ""
            sketch.update(topic.id, name=name if name and name not in names else next(numbered))
            names.add(name)


def _terms(topic: Topic) -> set[str]:
    """A name that a person gave, or a numbered one, came from no document."""
    drawn = topic.name and not topic.renamed and not topic.name.removeprefix("topic ").isdigit()
    return {*topic.keywords, *(name_terms(topic.name) if drawn else ())}


def _witnessed(terms: set[str], texts: Sequence[str]) -> set[str]:
    witnesses = dict.fromkeys(terms, 0)
    for text in set(texts):
        waiting = [term for term, count in witnesses.items() if count < LEAST_WITNESSES]
        if not waiting:
            break
        for term in matched_keywords(text, waiting):
            witnesses[term] += 1
    return {term for term, count in witnesses.items() if count >= LEAST_WITNESSES}
