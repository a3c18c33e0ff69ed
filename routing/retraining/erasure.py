"""Take out of a version whatever could give an erased document away."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from topictree.routing.builder.pins import pin_corrections
from topictree.routing.naming.apply import id_digests
from topictree.routing.naming.redaction import (
    drawn_terms,
    lasting_terms,
    without_namer,
    without_terms,
)
from topictree.routing.naming.words import KeywordSearch
from topictree.routing.table.table import TokenTable
from topictree.routing.text.normalization import normalize
from topictree.routing.text.unlearning import unwitnessed
from topictree.routing.tree.centroids import Space
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.editor import Cell, Editor
from topictree.routing.tree.labels import Label, label_key
from topictree.routing.tree.outline import LEAST_LEAF_DOCUMENTS, Outline
from topictree.routing.tree.scorer import PINNED
from topictree.routing.tree.tree import Tree
from topictree.routing.vectors.geometry import leaf_centroids, similarities

# A text of fewer words may turn up in another by chance.
LEAST_QUOTED_WORDS = 5

TermFinder = Callable[[str], set[str]]


@dataclass(frozen=True)
class Erased:
    """`leaf` is the document's leaf number in the version, or -1. `text` is the `raw` one as the
    version cleans it. Both are "" if it is gone.
    """

    id: str
    text: str
    leaf: int
    label: Label = ()
    raw: str = ""


@dataclass(frozen=True)
class Remaining:
    """How many documents of a leaf survive, and some of them. Their `vectors` may be pruned."""

    count: int
    texts: Sequence[str]
    vectors: Callable[[], np.ndarray | None]


def forget(
    tree: Tree,
    erased: Sequence[Erased],
    remaining: Callable[[int], Remaining],
    *,
    doubt_names: bool = False,
    terms_in: TermFinder | None = None,
) -> Tree:
    """The same object if nothing had to change. Ids, sizes and nesting never do.

    `doubt_names` says that an erased document once had a text that is gone. A name outlives the
    version that drew it, so any name may have come from that text, wherever the document is now.
    `terms_in` is a `term_finder` that covers this tree. Versions that share one share its work.
    """
    tree = _forget_in_table(tree, erased, doubt_names)
    remaining = cache(partial(_as_filed, tree.pipeline.lone_table, remaining))
    editor = Editor.of(tree)
    touched = {document.leaf for document in erased} - {-1}
    touched |= _forget_examples(editor, erased) | _labelled_leaves(editor, erased)
    for document in erased:
        editor.pins.pop(document.id, None)
        editor.corrections.pop(document.id, None)
    before = editor.centroids
    remade = _forget_centroids(editor, touched, remaining)
    _forget_words(editor, erased, remaining, doubt_names, terms_in or term_finder([tree.outline]))
    lost = sum(not document.text and document.leaf >= 0 for document in erased) * doubt_names
    scorer = tree.scorer and tree.scorer.without_texts([document.text for document in erased], lost)
    corrected = editor.corrections != tree.curation.corrections
    if not (remade or corrected) and scorer is tree.scorer and editor.topics == tree.outline.by_id:
        return tree
    if scorer is not None and editor.space is tree.centroids.space:
        cells = replace(scorer, classes=scorer.classes[scorer.classes != PINNED])
        scorer = cells.reset((editor.centroids != before).any(axis=1), editor.centroids)
    else:
        scorer = None
    if editor.space is not tree.centroids.space:
        tree = replace(tree, pipeline=tree.pipeline.with_table(None), handoff=None)
    landmarks = _forget_landmarks(tree, editor.space, remade, remaining)
    tree = replace(tree, calibration=replace(tree.calibration, landmarks=landmarks))
    # The corpus's fingerprint goes too, so that the next rebuild cannot find it unchanged.
    baselines = replace(tree.baselines, corpus=None, filed_by=None)
    return editor.applied_to(replace(tree, baselines=baselines, scorer=None), scorer)


def keep_corrections(tree: Tree, corrected: Corpus) -> Tree:
    """Pin those of these documents that the tree, having forgotten others, would send astray."""
    editor = Editor.of(tree)
    return pin_corrections(editor, corrected, partial(editor.applied_to, tree))


def term_finder(outlines: Iterable[Outline]) -> TermFinder:
    """Finds in a text the terms that these topics drew from documents, and reads each text once."""
    topics = (topic for outline in outlines for topic in outline.topics)
    return cache(KeywordSearch({term for topic in topics for term in drawn_terms(topic)}).found_in)


def unquoted(examples: Sequence[str], texts: Iterable[str]) -> tuple[str, ...]:
    """The examples that are not one of the texts, nor hold one, nor were cut from one."""
    if not examples:
        return ()
    known = [words for text in texts if (words := _words(text)).strip()]

    def quotes(example: str, text: str) -> bool:
        short, long = sorted((example, text), key=len)
        return short == long or (short.count(" ") > LEAST_QUOTED_WORDS and short in long)

    worded = zip(examples, map(_words, examples), strict=True)
    return tuple(given for given, words in worded if not any(quotes(words, t) for t in known))


def _words(text: str) -> str:
    """With a space on both sides of each."""
    return f" {' '.join(normalize(text).casefold().split())} "


def _forget_examples(editor: Editor, erased: Sequence[Erased]) -> set[int]:
    """A user may have pasted a document in as an example. Returns the leaves that it shaped."""
    outline, leaves = editor.outline, set[int]()
    every = [example for topic in outline.topics for example in topic.examples]
    kept = set(unquoted(every, (text for each in erased for text in (each.text, each.raw))))
    for topic in outline.topics:
        if not kept.issuperset(topic.examples):
            editor.update(topic.id, examples=tuple(filter(kept.__contains__, topic.examples)))
            leaves.update(outline.spans[topic.id])
    return leaves


def _labelled_leaves(editor: Editor, erased: Sequence[Erased]) -> set[int]:
    """A label that drew no document sits at the mean of those that bear it, wherever they are."""
    keys = {label_key(document.label) for document in erased if document.leaf >= 0}
    return {n for n, leaf in enumerate(editor.outline.leaves) if keys.intersection(leaf.labels)}


def _forget_in_table(tree: Tree, erased: Sequence[Erased], doubt: bool) -> Tree:
    """A table outlives the version that it was fitted for, so it may know any erased document."""
    if tree.pipeline.table is None:
        return tree
    texts = [document.text for document in erased if document.text]
    lost = max(1, sum(not document.text for document in erased)) if doubt else 0
    return replace(
        tree,
        pipeline=tree.pipeline.with_table(tree.pipeline.table.without_texts(texts, lost)),
        handoff=tree.handoff and tree.handoff.without_texts(texts, lost),
    )


def _as_filed(
    table: TokenTable | None, remaining: Callable[[int], Remaining], leaf: int
) -> Remaining:
    """Where a table reads alone, few documents have a stored vector. More texts than survivors
    are stand-ins from other leaves.
    """
    survivors = remaining(leaf)
    texts = list(filter(None, survivors.texts))
    if table is None or not 0 < len(texts) <= survivors.count:
        return survivors
    return replace(survivors, vectors=lambda: table.predict(texts).vectors)


def _forget_centroids(
    editor: Editor, touched: set[int], remaining: Callable[[int], Remaining]
) -> list[int]:
    """Make again from the survivors each centroid that rested on few documents, or lost most.

    With no survivors it becomes zero, and its leaf takes no more documents. Returns the leaves.
    """
    leaves = editor.outline.leaves
    emptied = len(touched) == len(leaves) and not any(remaining(n).count for n in touched)
    blank_space = bool(touched) and (emptied or editor.drafted_from < LEAST_LEAF_DOCUMENTS)
    if blank_space:
        width = editor.space.width
        editor.space = Space(np.zeros(width, np.float32), np.eye(width, dtype=np.float32))
        editor.cells = [Cell.at(leaf.id, np.zeros(width, np.float32)) for leaf in leaves]
        editor.pins = {}

    remade = []
    for number in range(len(leaves)) if blank_space else sorted(touched):
        leaf, survivors = leaves[number], remaining(number)
        places = [place for place, cell in enumerate(editor.cells) if cell.topic == leaf.id]
        cells = [editor.cells[place] for place in places]
        telling = [
            min(cell.anchor.count, cell.latest.count) < LEAST_LEAF_DOCUMENTS
            or survivors.count < max(LEAST_LEAF_DOCUMENTS, leaf.size / 2)
            for cell in cells
        ]
        if not any(telling):
            continue
        remade.append(number)
        centroids = _from_survivors(editor.space, cells, survivors.vectors())
        for place, centroid, tells in zip(places, centroids, telling, strict=True):
            if tells:
                editor.cells[place] = Cell.at(leaf.id, centroid)
    return remade


def _from_survivors(space: Space, cells: list[Cell], vectors: np.ndarray | None) -> np.ndarray:
    centroids = np.stack([cell.centroid for cell in cells])
    if vectors is None or not len(vectors):
        return np.zeros_like(centroids)
    points = _points(space, vectors)
    return leaf_centroids(points, similarities(points, centroids).argmax(axis=1), len(cells))


def _forget_landmarks(
    tree: Tree, space: Space, remade: list[int], remaining: Callable[[int], Remaining]
) -> np.ndarray:
    """Those of the `remade` leaves are made again from the survivors. Without them, the documents
    of a leaf with several subjects would lie too far from its centroid to be in scope.
    """
    landmarks = tree.calibration.landmarks
    owners = tree.centroids.owners[similarities(landmarks, tree.centroids.points).argmax(axis=1)]
    kept = [landmarks[~np.isin(owners, remade)]]
    for leaf in set(remade).intersection(owners.tolist()) if space is tree.centroids.space else ():
        vectors = remaining(leaf).vectors()
        if vectors is not None:
            kept.append(_means_near(landmarks[owners == leaf], _points(space, vectors)))
    return np.concatenate(kept)


def _means_near(centres: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The mean of each centre's points. Centres give way, the least first, until each of the others
    has so many that its mean gives none of them away.
    """
    while len(centres):
        groups = similarities(points, centres).argmax(axis=1)
        counts = np.bincount(groups, minlength=len(centres))
        if counts.min() >= LEAST_LEAF_DOCUMENTS:
            return leaf_centroids(points, groups, len(centres))
        centres = np.delete(centres, counts.argmin(), axis=0)
    return centres


def _points(space: Space, vectors: np.ndarray) -> np.ndarray:
    return space.project(np.unique(vectors, axis=0))


def _forget_words(
    editor: Editor,
    erased: Sequence[Erased],
    remaining: Callable[[int], Remaining],
    doubt_names: bool,
    terms_in: TermFinder,
) -> None:
    """Drop the terms that may have come from an erased text, unless survivors vouch for them."""
    outline = editor.outline
    suspect = set(terms_in("\n".join(document.text for document in erased)))
    unread = _drawn_from_lost_texts(editor, erased)
    cleared: dict[str, set[str]] = {}
    for topic in reversed(outline.topics):
        below = set().union(*(cleared[child.id] for child in outline.children[topic.id]))
        doubted = drawn_terms(topic) if topic.id in unread else drawn_terms(topic) & suspect
        if doubt_names:
            doubted |= lasting_terms(topic)
        doubted -= below
        if doubted:
            texts = (text for n in outline.spans[topic.id] for text in set(remaining(n).texts))
            doubted = unwitnessed(doubted, map(terms_in, texts))
        cleared[topic.id] = below | (drawn_terms(topic) - doubted)
        if doubted:
            suspect |= doubted
            editor.topics[topic.id] = without_terms(topic, doubted, _names(editor))
    # A namer may have put anything that it read into other words.
    digests = set(id_digests(document.id for document in erased))
    for topic in [topic for topic in editor.topics.values() if digests.intersection(topic.shown)]:
        editor.topics[topic.id] = without_namer(topic, _names(editor))


def _drawn_from_lost_texts(editor: Editor, erased: Sequence[Erased]) -> set[str]:
    """The topics any of whose terms may have come from an erased text that is gone."""
    outline = editor.outline
    leaves = {outline.leaves[d.leaf].id for d in erased if not d.text and d.leaf >= 0}
    topics = {topic for leaf in leaves for topic in editor.path(leaf)}
    if leaves and (editor.moved or editor.shaped):
        # A move or a merge takes a leaf out of its group, and leaves the group's keywords behind.
        topics |= editor.shaped | {t.id for t in outline.topics if outline.children[t.id]}
    return topics


def _names(editor: Editor) -> set[str]:
    return {topic.name for topic in editor.topics.values()}
