"""The documents that are most worth a person's answer, and how held-out labels fare."""

import math
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

import numpy as np

from topictree.routing.builder.labels.examples import Examples, Said
from topictree.routing.builder.labels.topics import known_topics
from topictree.routing.builder.scorer.classes import Classes
from topictree.routing.builder.scorer.cross_validation import Answers, cross_validate
from topictree.routing.builder.scorer.fit import evidence_of
from topictree.routing.builder.scorer.training_set import GRAPH_ROWS, TrainingSet
from topictree.routing.builder.smoothing import principal, smooth
from topictree.routing.builder.word_vectors import with_wording
from topictree.routing.hierarchy.cuts import cut
from topictree.routing.hierarchy.linkage import linkage
from topictree.routing.router.results import Step
from topictree.routing.router.walk import Walker
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.editor import Editor
from topictree.routing.tree.labels import Label
from topictree.routing.tree.review_item import Reason
from topictree.routing.tree.tree import Tree
from topictree.routing.vectors.geometry import group_sums, leaf_centroids, members_of, take
from topictree.routing.vectors.kmeans import refine

# A region is a cluster of at least this many documents on average. Finer than that, labels are
# better spent on the borders.
REGION_DOCUMENTS = 10
# A stored label looks wrong if a scorer that never saw it is this sure of another.
SURELY_ANOTHER = 0.7
# Such labels get one place in this many, however many regions have no label.
SUSPECTS_ONE_IN = 3
SUGGESTIONS = 3


@dataclass(frozen=True)
class Question:
    """`row` is of the corpus. `suggested` are labels or discovered leaves, the likeliest first."""

    row: int
    reason: Reason
    suggested: tuple[Step, ...]


def review(tree: Tree, corpus: Corpus, limit: int) -> list[Question]:
    """First the central documents of regions with no label, then labels that look wrong and the
    documents that the tree is least sure of. A corrected document is never asked about.
    """
    editor = Editor.of(tree)
    said = Said.of(editor, corpus, known_topics(editor, corpus.labels))
    rows = corpus.distinct[:GRAPH_ROWS]
    vectors, texts = take(corpus.vectors, rows), corpus.texts(rows.tolist())
    labelled = np.isin(corpus.hashes[rows], corpus.hashes[said.rows])
    central = _central(editor.space.project(vectors), texts, labelled, limit)
    answers, chances = _answer_chances(tree, vectors, texts)

    def question(row: int, reason: Reason, own: np.ndarray, first: str | None = None) -> Question:
        best = sorted(range(len(answers)), key=lambda n: (answers[n] != first, -own[n]))
        steps = [
            Step(answers[n], editor.topics[answers[n]].name, round(float(own[n]), 4))
            for n in best[:SUGGESTIONS]
        ]
        return Question(row, reason, tuple(steps))

    wrong = []
    if suspects := _suspects(tree, corpus)[:limit]:
        own = np.array([held.row for held in suspects])
        theirs = _answer_chances(tree, take(corpus.vectors, own), corpus.texts(own.tolist()))[1]
        wrong = [
            question(held.row, "looks_wrong", chance, held.answer)
            for held, chance in zip(suspects, theirs, strict=True)
        ]
    share = min(len(wrong), math.ceil(limit / SUSPECTS_ONE_IN))
    central = central[: limit - share]
    ranked = np.sort(np.pad(chances, ((0, 0), (1, 0))), axis=1)
    order = np.argsort(ranked[:, -1] - ranked[:, -2], kind="stable")
    order = order[~labelled[order] & ~np.isin(order, central)][:limit]
    doubtful = [question(int(rows[n]), "doubtful", chances[n]) for n in order]
    asked = [question(int(rows[n]), "unlabelled", chances[n]) for n in central]
    rest = filter(None, chain(*zip_longest(doubtful, wrong[share:])))
    return list(islice(chain(asked, wrong[:share], rest), limit))


def held_out_answers(tree: Tree, corpus: Corpus) -> list[tuple[Label, Label, float]]:
    """For labels left out in cross-validation: the label, the answer and its confidence."""
    labels = tree.outline.labels
    return [(labels[h.given], labels[h.answer], h.confidence) for h in _held_out(tree, corpus)]


def _central(points: np.ndarray, texts: list[str], labelled: np.ndarray, limit: int) -> list[int]:
    """The most central point of each region with no label, the largest region first.

    There are as many regions as there will be labels, so the answers spread over the corpus.
    """
    count = min(limit + int(labelled.sum()), len(points) // REGION_DOCUMENTS)
    if not count or labelled.all():
        return []
    smoothed = smooth(principal(with_wording(points, texts)))
    regions = refine(smoothed, cut(linkage(smoothed), clusters=count))
    fits = np.einsum("ij,ij->i", points, leaf_centroids(points, regions, count)[regions])
    bare = [own for own in members_of(regions, count) if not labelled[own].any()]
    return [int(own[fits[own].argmax()]) for own in sorted(bare, key=len, reverse=True)[:limit]]


def _answer_chances(
    tree: Tree, vectors: np.ndarray, texts: list[str]
) -> tuple[list[str], np.ndarray]:
    """The labels and discovered leaves, and each document's probability of each."""
    outline, walker = tree.outline, Walker(tree)
    holders = [outline.label_holder(leaf.id) or leaf.id for leaf in outline.leaves]
    answers, numbers = np.unique(holders, return_inverse=True)
    by_leaf = walker.probabilities(vectors, texts)
    return answers.tolist(), group_sums(by_leaf.T, numbers, len(answers)).T


@dataclass(frozen=True)
class _HeldOut:
    row: int
    given: str
    answer: str
    confidence: float
    right: bool


def _held_out(tree: Tree, corpus: Corpus) -> list[_HeldOut]:
    editor = Editor.of(tree)
    said = Said.of(editor, corpus, known_topics(editor, corpus.labels))
    if not (tree.outline.guided and len(said.rows)) or tree.scorer is None:
        return []
    examples, classes = Examples.of(editor, corpus, said), Classes.of(editor)
    data = TrainingSet.of(examples.points, examples.texts, len(classes))
    evidence = evidence_of(editor, classes, examples)
    held = cross_validate(data, evidence, examples.rows[evidence.rows] >= 0, len(evidence.rows))
    topics, groups = classes.answers(editor)
    answers = Answers.of(held, 1, groups, tree.scorer.temperatures[1], tree.scorer.noise)
    given = dict(zip(examples.given.tolist(), examples.topics.tolist(), strict=True))
    return [
        _HeldOut(int(examples.rows[point]), given[point], topics[group], confidence, right)
        for point, group, confidence, right in zip(
            evidence.rows[held.places].tolist(),
            answers.groups.tolist(),
            answers.confidences.tolist(),
            answers.right.tolist(),
            strict=True,
        )
    ]


def _suspects(tree: Tree, corpus: Corpus) -> list[_HeldOut]:
    return sorted(
        (
            held
            for held in _held_out(tree, corpus)
            if not held.right
            and held.confidence >= SURELY_ANOTHER
            and corpus.ids[held.row] not in tree.curation.corrections
        ),
        key=lambda held: -held.confidence,
    )
