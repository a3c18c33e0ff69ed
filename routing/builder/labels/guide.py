"""Make room for the user's topics before the scorer is fitted, and fill them in afterwards."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from topictree.routing.builder.labels.coverage import Labels, uncovered_chances
from topictree.routing.builder.labels.examples import Examples
from topictree.routing.builder.labels.gaps import find_gap
from topictree.routing.builder.labels.subtopics import (
    Part,
    add_subtopics,
    meet_count,
    parts_of,
    settle,
)
from topictree.routing.builder.scorer.classes import Classes
from topictree.routing.errors import InvalidInput
from topictree.routing.tree.editor import Cell, Editor
from topictree.routing.tree.options import MAX_DEPTH, BuildOptions
from topictree.routing.tree.outline import LEAST_LEAF_DOCUMENTS, Topic
from topictree.routing.vectors.geometry import members_of, similarities, unit
from topictree.routing.vectors.kmeans import nearest_centroids

# Under a count, a leaf with this chance of being left out is a better use of it than a subtopic.
SPARE_CHANCE = 0.2


@dataclass(frozen=True)
class Covered:
    """The discovered leaves that labels took over, and each example's number among them, or -1."""

    leaves: list[Topic]
    members: np.ndarray


def take_covered_leaves(
    editor: Editor,
    examples: Examples,
    options: BuildOptions,
    movable: Collection[str],
    claiming: Collection[str] | None,
    *,
    reaching: bool,
) -> Covered:
    """Remove the discovered leaves that labels cover. What a person touched is never removed. If
    `claiming` is given, only those labels may cover one.

    One that stays, and is `movable`, goes under the coarse label that its documents bear.
    """
    classes = Classes.of(editor)
    touched = {*editor.corrections.values(), *editor.shaped, *editor.moved}
    touched |= {t.id for t in editor.topics.values() if t.renamed and not t.labelled}
    leaves = [
        topic
        for topic in dict.fromkeys(classes.topics[classes.pooled :])
        if not (editor.topics[topic].labelled or editor.frozen(topic))
        and touched.isdisjoint(t for t in editor.path(topic) if t == topic or t in editor.shaped)
    ]
    if not (leaves and editor.outline.guided) or claiming == set():
        return Covered([], np.full(len(examples.points), -1))
    numbers = {leaf: number for number, leaf in enumerate(leaves)}
    regions = np.array([numbers.get(c.topic, len(leaves) + n) for n, c in enumerate(editor.cells)])
    cells = nearest_centroids(examples.points, editor.centroids)
    members, telling = regions[cells], ~(examples.hints | _misfits(editor, examples, cells))
    others = len({*classes.topics}) - len(leaves)
    if options.discover and claiming is None:
        leaves, members = _with_gaps(editor, examples, leaves, members, telling, movable)

    chances = np.zeros(len(leaves))
    if options.discover:
        finest = np.isin(examples.topics, list(claiming or classes.topics[: classes.pooled]))
        finest &= telling[examples.given]
        rows, firsts = np.unique(examples.given[finest], return_index=True)
        kinds, sources = examples.topics[finest][firsts], examples.rows[rows]
        given = Labels(np.cumsum(telling)[rows] - 1, kinds, sources < 0, examples.corrected[rows])
        paths = [editor.path(leaf) for leaf in leaves]
        above = sorted({topic for path in paths for topic in path[:-1]})
        groups = np.array([[topic in path for path in paths] for topic in above], bool).reshape(
            -1, len(leaves)
        )
        chances = uncovered_chances(
            examples.points[telling], members[telling], groups, given, reaching=reaching
        )
    least = SPARE_CHANCE if options.leaf_count else 0.5
    staying = np.argsort(-chances, kind="stable")[: (chances >= least).sum()]
    if options.leaf_count:
        if others > options.leaf_count:
            raise InvalidInput(
                f"{options.leaf_count:,} topics were asked for, but the labels need {others:,}."
            )
        staying = staying[: options.leaf_count - others]
    for number in staying:
        if leaves[number] in movable:
            _file_under_label(editor, leaves[number], examples, members == number)

    taken = np.setdiff1d(np.arange(len(leaves)), staying)
    covered = [editor.topics[leaves[number]] for number in taken]
    for leaf in covered:
        editor.remove(leaf.id, "merged")
    return Covered(covered, np.where(np.isin(members, taken), np.searchsorted(taken, members), -1))


def _misfits(editor: Editor, examples: Examples, cells: np.ndarray) -> np.ndarray:
    """The documents that are unlike all that their cell has held. They lie there for want of a
    topic of their own, so their labels say nothing of it.
    """
    means = unit(np.stack([cell.anchor.mean for cell in editor.cells]))
    floors = np.array([cell.anchor.floor for cell in editor.cells])
    fits = np.einsum("ij,ij->i", examples.points, means[cells])
    return (fits < floors[cells]) & (examples.rows >= 0)


def _with_gaps(
    editor: Editor,
    examples: Examples,
    leaves: list[str],
    members: np.ndarray,
    telling: np.ndarray,
    movable: Collection[str],
) -> tuple[list[str], np.ndarray]:
    """With a new leaf, numbered after the others, for each gap in the labels of a `movable` one.

    Where the gap is what the leaf was published for, the rest is struck from `telling` instead.
    """
    labelled = np.isin(np.arange(len(members)), examples.given)
    added: list[str] = []
    numbers = np.full(len(members), -1)
    for leaf, own in zip(leaves, members_of(members, members.max() + 1), strict=False):
        if leaf not in movable:
            continue
        rows = own[telling[own] & (examples.rows[own] >= 0)]
        points = examples.points[rows]
        gap = find_gap(points, [examples.texts[row] for row in rows], labelled[rows])
        if gap and not _is_what_was_published(editor, leaf, points, gap.inside):
            numbers[rows[gap.inside]] = len(leaves) + len(added)
            centroid = points[gap.inside].sum(axis=0)
            added.append(editor.add_leaf(centroid, editor.topics[leaf].parent))
        elif gap and gap.certain:
            telling[rows[~gap.inside | labelled[rows]]] = False
    shifted = members + len(added) * (members >= len(leaves))
    return leaves + added, np.where(numbers < 0, shifted, numbers)


def _is_what_was_published(editor: Editor, leaf: str, points: np.ndarray, gap: np.ndarray) -> bool:
    own = editor.centroids[[cell.topic == leaf for cell in editor.cells]]
    fits = similarities(points, own).max(axis=1)
    return bool(editor.topics[leaf].name) and fits[gap].mean() > fits[~gap].mean()


def _file_under_label(editor: Editor, leaf: str, examples: Examples, inside: np.ndarray) -> None:
    said = examples.topics[inside[examples.given]]
    topics, counts = np.unique(said, return_counts=True)
    usual = inside.sum() * len(examples.given) / len(inside)
    if len(said) and counts.max() > max(len(said), usual) / 2:
        label = str(topics[counts.argmax()])
        coarse = any(editor.topics[child].labelled for child in editor.children(label))
        if coarse and not editor.frozen(label):
            editor.update(leaf, parent=label)


def fill_labels(
    editor: Editor,
    classes: Classes,
    examples: Examples,
    drawn: np.ndarray,
    covered: Covered,
    options: BuildOptions,
    movable: Collection[str],
) -> None:
    """Give each label centroids and subtopics. `drawn` is the class that each example got."""
    documents = examples.rows >= 0
    sizes = np.bincount(covered.members[documents] + 1, minlength=len(covered.leaves) + 1)[1:]
    starved, points, parts = set(), {}, {}
    for kind, label in enumerate(classes.topics[: classes.pooled]):
        own = (drawn == kind) & documents
        if not own.any():
            own = np.isin(np.arange(len(drawn)), examples.given[examples.topics == label])
        points[label] = examples.points[own]
        starved |= settle(
            editor, label, np.flatnonzero(classes.of_cells == kind).tolist(), points[label]
        )
        if options.discover and len(editor.path(label)) < MAX_DEPTH and not editor.frozen(label):
            parts[label] = parts_of(points[label], covered.members[own], sizes, covered.leaves)
        elif not editor.frozen(label):
            starved |= {
                n
                for n in np.flatnonzero(classes.of_cells == kind).tolist()
                if editor.cells[n].topic != label
            }
    drawn_sizes = np.bincount(drawn[documents], minlength=len(classes))
    starved |= {
        number
        for number, (cell, kind) in enumerate(zip(editor.cells, classes.of_cells, strict=True))
        if kind >= classes.pooled
        and drawn_sizes[kind] < LEAST_LEAF_DOCUMENTS
        and not editor.topics[cell.topic].name
    }
    retiring = {editor.cells[number].topic for number in starved}
    _retire(editor, retiring.difference(classes.topics[: classes.pooled]))
    editor.cells = [c for c in editor.cells if c.centroid.any() or c.topic not in points]

    undivided = {label: own for label, own in parts.items() if not editor.children(label)}
    if options.leaf_count and options.discover:
        parts |= meet_count(undivided, points, options.leaf_count - len(editor.outline.leaves))
    for label, own in points.items():
        found = parts.get(label, [])
        # A label needs no subtopic that is all of it, unless that has an id to keep.
        published = any(p.source and p.source.name and p.source.id in movable for p in found)
        if len(found) > (label in undivided) or published:
            add_subtopics(editor, label, found, options, movable)
        elif not editor.children(label) and all(cell.topic != label for cell in editor.cells):
            editor.cells.append(Cell.at(label, Part(own).centroid))
    _order(editor, points)


def _retire(editor: Editor, leaves: set[str]) -> None:
    """Locked leaves stay. A document that was put in one of the others keeps its label."""
    outline = editor.outline
    for leaf in sorted(leaf for leaf in leaves if not editor.frozen(leaf)):
        editor.remove(leaf, "retired")
    editor.tidy()
    for document, topic in editor.corrections.items():
        gone = topic in outline.by_id and topic not in editor.topics
        if gone and (label := outline.label_holder(topic)):
            editor.corrections[document] = label


def _order(editor: Editor, points: dict[str, np.ndarray]) -> None:
    """New labels come before the discovered topics, the largest first. Others keep their order."""
    sizes = dict.fromkeys(editor.topics, 0)
    for label, own in points.items():
        for topic in editor.path(label):
            sizes[topic] += len(own)
    new = {t.id for t in editor.topics.values() if t.labelled and not t.size}
    topics = sorted(
        editor.topics.values(),
        key=lambda t: (not t.labelled, t.id in new, -sizes[t.id] * (t.id in new)),
    )
    editor.topics = {topic.id: topic for topic in topics}
