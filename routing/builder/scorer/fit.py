"""Fit a tree's scorer to its centroids and to the user's labels."""

from dataclasses import replace
from enum import Enum, auto

import numpy as np

from topictree.routing.builder.calibrate import NEIGHBOURED, matching_temperature
from topictree.routing.builder.labels.examples import Examples, Said
from topictree.routing.builder.labels.guide import Covered, fill_labels, take_covered_leaves
from topictree.routing.builder.labels.topics import add_label_topics
from topictree.routing.builder.scorer.classes import Classes
from topictree.routing.builder.scorer.cross_validation import check_labels, cross_validate
from topictree.routing.builder.scorer.regression import Linear
from topictree.routing.builder.scorer.self_training import Evidence, self_train
from topictree.routing.builder.scorer.training_set import TrainingSet
from topictree.routing.builder.scorer.weights import Inherited, as_scorer
from topictree.routing.builder.word_vectors import LONG_CHARACTERS
from topictree.routing.errors import InvalidInput
from topictree.routing.progress import Progress, silent
from topictree.routing.tree.calibration import LabelCheck
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.editor import Editor
from topictree.routing.tree.options import AUTO, BuildOptions
from topictree.routing.tree.outline import LEAST_LEAF_DOCUMENTS
from topictree.routing.tree.scorer import COSINE_SCALE, Scorer, softmax
from topictree.routing.tree.tree import Tree
from topictree.routing.vectors.geometry import chunks, group_sums, members_of, on_grid, similarities
from topictree.routing.vectors.kmeans import nearest_centroids
from topictree.routing.vectors.products import product

# With no labels, a tree with more centroids or fewer documents than these routes by the nearest
# centroid: fitting would take too long, or have nothing to learn from.
MOST_CLASSES, LEAST_DOCUMENTS = 500, 100
# Labels are fitted again, though none has changed, once the corpus is this many times as large.
GROWN = 2
# A row stays out of new classes if the old centroids keep this much of its probability. One
# that the tree has filed before has a path to keep, so it needs less.
KNOWN_STAYING, NEW_STAYING = 0.25, 0.75
# The bounds hold where a corpus is too clear-cut to show a temperature.
TEMPERATURES = (0.5, 4.0)


class Refit(Enum):
    """How much of the previous version's scorer is fitted again."""

    # After an edit, new centroids join the classes of those that they replace.
    NOTHING = auto()
    # Only a topic that a person has made, which takes over the discovered leaves that it names.
    NEW_CLASSES = auto()
    # New classes, or all if the labels have changed. No published topic gets another parent.
    AS_NEEDED = auto()
    # All of it, after corrections. Labels take over the discovered topics that they cover.
    CORRECTED = auto()
    # The same for freshly clustered topics, whose count is met too.
    AFRESH = auto()


def fit_scorer(
    editor: Editor,
    corpus: Corpus,
    options: BuildOptions,
    previous: Tree | None,
    refit: Refit,
    filed: np.ndarray | None = None,
    progress: Progress = silent,
) -> tuple[Scorer | None, LabelCheck]:
    """Add the user's topics to the editor, and fit a scorer whose `classes` are of its cells.

    A class that is not fitted again keeps its weights, which is why a rebuild sends few documents
    elsewhere. `filed` marks the rows that `previous` had, if it did not have them all.
    """
    before = previous.calibration.labels if previous else LabelCheck()
    if previous and refit is Refit.NOTHING:
        return previous.scorer_for(editor.centroids), before
    said = Said.of(editor, corpus, add_label_topics(editor, corpus))
    guided = editor.outline.guided
    _check_options(options, guided)
    digest = said.digest(editor, corpus, options.discover, options.precision)
    check = LabelCheck(digest, len(corpus.distinct))
    relabelled = before.digest != digest or check.documents >= GROWN * before.documents
    steady = refit is Refit.NEW_CLASSES or (
        refit is Refit.AS_NEEDED and not (guided and relabelled)
    )
    if previous and steady and _has_same_cells(editor, previous):
        return previous.scorer_for(editor.centroids), before
    if not (
        guided or (1 < len(editor.cells) <= MOST_CLASSES and check.documents >= LEAST_DOCUMENTS)
    ):
        return None, LabelCheck()

    movable = {t.id for t in editor.topics.values() if refit is not Refit.AS_NEEDED or not t.name}
    if refit is not Refit.AFRESH:
        options = options.updated({"topics": AUTO})
    progress("fitting the scorer")
    examples = Examples.of(editor, corpus, said)
    made = editor.topics.keys() - (previous.outline.by_id.keys() if previous else set())
    claiming = {topic for topic in made if editor.topics[topic].labelled} if steady else None
    # What a guided tree has found beside its labels stays there, until it is labelled itself.
    reaching = refit is not Refit.AS_NEEDED or not (previous and previous.outline.guided)
    covered = take_covered_leaves(editor, examples, options, movable, claiming, reaching=reaching)
    classes = Classes.of(editor)
    inherited = Inherited.of(previous, editor, classes)
    # With no labels, the words of paragraphs only repeat what their embeddings say.
    useful = len(inherited.terms) or np.median(list(map(len, examples.texts))) < LONG_CHARACTERS
    worded = guided or (useful and not options.summarises(len(corpus)))
    data = TrainingSet.of(examples.points, examples.texts, len(classes) * worded, inherited.terms)
    evidence, start = evidence_of(editor, classes, examples), inherited.heads(data)
    frozen = inherited.known & steady
    _hand_over(evidence, covered, data.points, ~frozen & (np.arange(len(classes)) < classes.pooled))
    guesses = None
    if frozen.any() or not guided:
        guesses = _first_guesses(editor, classes, data, start, inherited.known)
        taken = (covered.members >= 0) & (evidence.members >= 0)
        guesses[taken] = np.eye(len(classes), dtype=np.float32)[evidence.members[taken]]
    taught = _anchored(evidence, editor, classes, data)
    if guesses is not None and frozen.any():
        known = (examples.rows >= 0) & (True if filed is None else filed[examples.rows])
        taught = _staying(taught, guesses, frozen, known)
    heads = self_train(data, taught, guesses, start, frozen)
    scorer = as_scorer(heads, classes, data)

    if inherited.scorer and frozen.any():
        old = inherited.scorer
        scorer = replace(scorer, temperatures=old.temperatures, noise=old.noise)
        # Labels that have come since the last fit are still to be learned.
        check = before if before.digest else check
    elif guided:
        held = cross_validate(data, evidence, examples.rows[evidence.rows] >= 0, progress=progress)
        scorer, check = check_labels(
            scorer, check, held, classes.answers(editor)[1], options.precision
        )
    else:
        scorer = replace(scorer, temperatures=_temperatures(heads, data))
    if guided:
        drawn = heads[1].logits(data.points, data.terms).argmax(axis=1)
        fill_labels(editor, classes, examples, drawn, covered, options, movable)
    numbers, after = {key: n for n, key in enumerate(classes.keys)}, Classes.of(editor)
    kinds = np.array([numbers[after.keys[n]] for n in after.of_cells])
    # A class with nothing to learn from is known by its centroid.
    untaught = ~(
        frozen | evidence.allowed.any(axis=0) | np.isin(range(len(classes)), evidence.members)
    )
    untaught &= ~np.isin(classes.topics, list(examples.vacated))
    idle = untaught[kinds] | ~editor.centroids.any(axis=1)
    return scorer.with_classes(kinds).reset(idle, editor.centroids), check


def evidence_of(editor: Editor, classes: Classes, examples: Examples) -> Evidence:
    topics, which = np.unique(examples.topics, return_inverse=True)
    rows, places = np.unique(examples.given, return_inverse=True)
    allowed = group_sums(classes.under(editor, topics.tolist())[which], places, len(rows)) > 0
    members = np.full(len(examples.points), -1)
    # A label that no document bears is known by its centroids, as a discovered leaf is.
    documented = allowed[examples.rows[rows] >= 0].any(axis=0)
    documented |= np.isin(classes.topics, list(examples.vacated))
    by_centroid = ~documented | (np.arange(len(classes)) >= classes.pooled)
    if editor.cells and by_centroid.any():
        nearest = classes.of_cells[nearest_centroids(examples.points, editor.centroids)]
        members = np.where(by_centroid[nearest], nearest, -1)
    return Evidence(rows, allowed.astype(np.float32), members)


def _hand_over(
    evidence: Evidence, covered: Covered, points: np.ndarray, labels: np.ndarray
) -> None:
    """The rows of covered leaves are no longer members of a discovered class. Where such classes
    hold most of the corpus and would win them back, each leaf's go to the nearest of `labels`.
    """
    rows, kinds = (
        np.flatnonzero(covered.members >= 0),
        np.flatnonzero(labels & evidence.allowed.any(axis=0)),
    )
    evidence.members[rows] = -1
    if len(rows) and len(kinds) and (evidence.members >= 0).mean() > 0.5:
        leaves = group_sums(points[rows], covered.members[rows], len(covered.leaves))
        nearest = nearest_centroids(leaves, evidence.allowed[:, kinds].T @ points[evidence.rows])
        evidence.members[rows] = kinds[nearest][covered.members[rows]]


def _check_options(options: BuildOptions, guided: bool) -> None:
    if not guided and (options.precision or not options.discover):
        wanted = "A precision target" if options.precision else "Leaving discovery out"
        raise InvalidInput(f"{wanted} needs labels or a taxonomy, and the tree has neither.")


def _has_same_cells(editor: Editor, previous: Tree) -> bool:
    now, then = (each.centroids for each in (editor, Editor.of(previous)))
    return sorted(map(bytes, now)) == sorted(map(bytes, then))


def _first_guesses(
    editor: Editor,
    classes: Classes,
    data: TrainingSet,
    start: tuple[Linear, Linear],
    known: np.ndarray,
) -> np.ndarray:
    """New classes get what their centroids draw, and the `known` ones share the rest as before."""
    by_cell = softmax(COSINE_SCALE * similarities(data.points, editor.centroids))
    guesses = np.ascontiguousarray(group_sums(by_cell.T, classes.of_cells, len(classes)).T)
    if known.any():
        before = softmax(start[1].logits(data.points, data.terms)[:, known])
        guesses[:, known] = before * guesses[:, known].sum(axis=1, keepdims=True)
    return guesses


def _anchored(evidence: Evidence, editor: Editor, classes: Classes, data: TrainingSet) -> Evidence:
    """With the most typical documents of each discovered class as if they were labelled, so that
    self-training can neither empty a leaf nor carry it off to another subject.
    """
    if len(classes) == classes.pooled:
        return evidence
    centroids = editor.centroids[classes.of_cells >= classes.pooled]
    unlabelled = evidence.members.copy()
    unlabelled[evidence.rows] = -1
    rows = [evidence.rows[:0]]
    for centroid, own in zip(
        centroids, members_of(unlabelled + 1, len(classes) + 1)[1 + classes.pooled :], strict=True
    ):
        fits = similarities(data.points[own], centroid[None])[:, 0]
        rows.append(own[np.argsort(-fits, kind="stable")[:LEAST_LEAF_DOCUMENTS]])
    anchors = np.concatenate(rows)
    allowed = np.zeros((len(anchors), len(classes)), np.float32)
    allowed[np.arange(len(anchors)), evidence.members[anchors]] = 1
    return evidence.plus(anchors, allowed)


def _staying(
    evidence: Evidence, guesses: np.ndarray, frozen: np.ndarray, known: np.ndarray
) -> Evidence:
    """With the rows that no new centroid draws kept to the classes that were there."""
    staying = guesses[:, frozen].sum(axis=1) > np.where(known, KNOWN_STAYING, NEW_STAYING)
    rows = np.setdiff1d(np.flatnonzero(staying), evidence.rows)
    return evidence.plus(rows, np.tile(frozen, (len(rows), 1)))


def _temperatures(heads: tuple[Linear, Linear], data: TrainingSet) -> tuple[float, ...]:
    asked = min(NEIGHBOURED, len(data))
    nearest, grid = np.empty(asked, np.intp), on_grid(data.points)
    for rows in chunks(asked, 512):
        products = product(grid[rows], grid)
        np.fill_diagonal(products[:, rows], -np.inf)
        nearest[rows] = products.argmax(axis=1)
    read = np.append(np.arange(asked), nearest)

    def temperature(head: Linear) -> float:
        own, theirs = np.split(head.logits(data.points[read], data.terms[read]), 2)
        return matching_temperature(own, own.argmax(axis=1) == theirs.argmax(axis=1), TEMPERATURES)

    return tuple(map(temperature, heads))
