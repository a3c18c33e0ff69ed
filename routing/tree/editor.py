"""A tree while it is being changed."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from topictree.routing.text.pipeline import TextPipeline
from topictree.routing.tree.calibration import Calibration
from topictree.routing.tree.centroids import Centroids, Space
from topictree.routing.tree.lineage import Change, ChangeKind
from topictree.routing.tree.options import BuildOptions
from topictree.routing.tree.outline import Outline, Topic, new_id
from topictree.routing.tree.scorer import PINNED, Scorer
from topictree.routing.tree.statistics import Assignment, ClusterStats, Sample
from topictree.routing.tree.tree import Baselines, Curation, Tree
from topictree.routing.vectors.geometry import group_sums, similarities, unit


@dataclass(frozen=True)
class Cell:
    """One centroid of a leaf. A leaf has several where a person merged others into it.

    `anchor` describes the documents nearest to it when it was made, divided or last approved, and
    `latest` those when it last moved. Rebuilds measure change against the two.
    """

    topic: str
    centroid: np.ndarray
    anchor: ClusterStats
    latest: ClusterStats

    @classmethod
    def at(cls, topic: str, centroid: np.ndarray) -> "Cell":
        """A cell that is yet to be measured."""
        return cls(topic, centroid, *[ClusterStats.blank(len(centroid))] * 2)


@dataclass(frozen=True)
class Pinned:
    """A pinned document's own point, which serves as one more centroid of `topic`."""

    topic: str
    point: np.ndarray


@dataclass
class Editor:
    """The one mutable form of a tree. Each step alters it, and notes what it did in `changes`.

    `shaped` are the topics that a person made by merging or splitting, and `moved` those that a
    person placed. `drafted_from` is how many distinct documents the space was learned from.
    `corrections` gives the topic that a person put each document in, and `pins` follow from them.
    """

    space: Space
    topics: dict[str, Topic]
    cells: list[Cell]
    taken: set[str]
    drafted_from: int
    pins: dict[str, Pinned] = field(default_factory=dict)
    shaped: set[str] = field(default_factory=set)
    moved: set[str] = field(default_factory=set)
    corrections: dict[str, str] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)
    _outlined: tuple[tuple[Topic, ...], Outline] = ((), Outline(()))
    _counted: Assignment | None = None

    @classmethod
    def of(cls, tree: Tree, taken: Collection[str] = ()) -> "Editor":
        """No topic that it adds gets an id among `taken`."""
        outline, points, baselines = tree.outline, tree.centroids.points, tree.baselines
        owners = [outline.leaves[owner].id for owner in tree.centroids.owners]
        pins = tree.curation.pins
        rows = sorted(set(range(len(points))) - set(pins.values()))
        stats = (map(ClusterStats.from_row, kind) for kind in (baselines.anchors, baselines.latest))
        return cls(
            tree.centroids.space,
            dict(outline.by_id),
            [
                Cell(owners[row], points[row], *both)
                for row, *both in zip(rows, *stats, strict=True)
            ],
            {*taken, *outline.by_id},
            baselines.drafted_from,
            {document: Pinned(owners[row], points[row]) for document, row in pins.items()},
            set(tree.curation.shaped),
            set(tree.curation.moved),
            dict(tree.curation.corrections),
        )

    def freeze(
        self,
        scorer: Scorer | None,
        calibration: Calibration,
        pipeline: TextPipeline,
        options: BuildOptions,
    ) -> Tree:
        """A tree that has filed nothing yet. The scorer has a class for each of `cells`."""
        pinned = sorted(self.pins)
        owners = self.owners([*self.cells, *(self.pins[document] for document in pinned)])
        points = np.vstack([self.centroids, *(self.pins[document].point for document in pinned)])
        order = np.argsort(owners, kind="stable")
        cells = [self.cells[row] for row in order if row < len(self.cells)]
        if scorer is not None:
            scorer = scorer.with_classes(
                np.append(scorer.classes, np.full(len(pinned), PINNED))[order]
            )
        return Tree(
            self.outline,
            Centroids(self.space, points[order], owners[order]),
            calibration,
            pipeline,
            options,
            Curation(
                dict(zip(pinned, np.argsort(order)[len(cells) :].tolist(), strict=True)),
                frozenset(self.shaped.intersection(self.topics)),
                frozenset(self.moved.intersection(self.topics)),
                dict(sorted(self.corrections.items())),
            ),
            Baselines(
                np.stack([cell.anchor.to_row() for cell in cells]),
                np.stack([cell.latest.to_row() for cell in cells]),
                self.drafted_from,
            ),
            scorer=scorer,
        )

    def applied_to(self, tree: Tree, scorer: Scorer | None = None) -> Tree:
        """The tree with these topics, for a change after which no document is filed again."""
        scorer = scorer or tree.scorer_for(self.centroids)
        frozen = self.freeze(scorer, tree.calibration, tree.pipeline, tree.options)
        before = tree.baselines
        return replace(
            tree,
            outline=frozen.outline,
            centroids=frozen.centroids,
            scorer=frozen.scorer,
            curation=frozen.curation,
            baselines=replace(frozen.baselines, corpus=before.corpus, filed_by=before.filed_by),
        )

    def leaf_centroids(self) -> Centroids:
        """Those of the cells, without the pins."""
        owners = self.owners(self.cells)
        order = np.argsort(owners, kind="stable")
        return Centroids(self.space, self.centroids[order], owners[order])

    @property
    def outline(self) -> Outline:
        topics = tuple(self.topics.values())
        if topics != self._outlined[0]:
            self._outlined = topics, Outline.of(topics)
        return self._outlined[1]

    @property
    def centroids(self) -> np.ndarray:
        return np.stack([cell.centroid for cell in self.cells])

    def owners(self, centroids: Iterable[Cell | Pinned]) -> np.ndarray:
        """The leaf number of each."""
        numbers = {leaf.id: number for number, leaf in enumerate(self.outline.leaves)}
        return np.array([numbers[each.topic] for each in centroids])

    def path(self, topic: str | None) -> list[str]:
        path: list[str] = []
        while topic is not None:
            path.insert(0, topic)
            topic = self.topics[topic].parent
        return path

    def children(self, topic: str | None) -> list[str]:
        return [child.id for child in self.topics.values() if child.parent == topic]

    def under(self, topic: str) -> list[str]:
        """The topic and all below it, parents first."""
        children, found = self.outline.children, [topic]
        for current in found:
            found.extend(child.id for child in children[current])
        return found

    def height(self, topic: str) -> int:
        """The levels that a topic takes up: 1 for a leaf."""
        return max(len(self.path(below)) for below in self.under(topic)) - len(self.path(topic)) + 1

    def frozen(self, topic: str | None) -> bool:
        """Whether the topic is locked, or lies under one that is."""
        return any(self.topics[above].locked for above in self.path(topic))

    def protected(self, topic: str) -> bool:
        """Whether its id must outlast any rebuild: it is frozen, or is one of the user's labels."""
        return self.topics[topic].labelled or self.frozen(topic)

    def fixed_paths(self) -> set[str]:
        """The locked and labelled topics and their ancestors, none of which may change parent."""
        fixed = (topic.id for topic in self.topics.values() if topic.locked or topic.labelled)
        return {above for topic in fixed for above in self.path(topic)}

    def copy(self) -> "Editor":
        """Its topics and cells can be changed without touching this one's."""
        return replace(self, topics=dict(self.topics), cells=list(self.cells), changes=[])

    def leaf_sums(self) -> np.ndarray:
        """(leaves, e), in the outline's order: each leaf's direction times its documents."""
        counts = np.array([max(cell.latest.count, 1) for cell in self.cells])
        return group_sums(self.centroids, self.owners(self.cells), len(self.outline.leaves), counts)

    def sums(self, topics: Iterable[str]) -> np.ndarray:
        """The same for any topics."""
        leaf_sums, spans = self.leaf_sums(), self.outline.spans
        return np.stack([leaf_sums[spans[topic]].sum(axis=0) for topic in topics])

    def nearest_leaf(self, point: np.ndarray, among: Collection[str]) -> str:
        cells = [cell for cell in self.cells if cell.topic in among]
        cosines = similarities(point[None], np.stack([cell.centroid for cell in cells]))
        return cells[int(cosines.argmax())].topic

    def assignment(self, sample: Sample) -> Assignment:
        """The last one is kept, since most steps of most rebuilds move no centroid."""
        centroids, last = self.centroids, self._counted
        if (
            last is None
            or last.sample is not sample
            or not np.array_equal(last.centroids, centroids)
        ):
            last = self._counted = Assignment.of(sample, centroids)
        return last

    @property
    def is_measured(self) -> bool:
        return all(cell.anchor.count and cell.latest.count for cell in self.cells)

    def measure(self, sample: Sample) -> None:
        """Fill in the statistics of the cells that have none yet."""
        if self.is_measured:
            return
        self.cells = [
            replace(
                cell,
                anchor=cell.anchor if cell.anchor.count else now,
                latest=cell.latest if cell.latest.count else now,
            )
            for cell, now in zip(self.cells, self.assignment(sample).stats, strict=True)
        ]

    def update(self, topic: str, **fields: Any) -> None:
        self.topics[topic] = replace(self.topics[topic], **fields)

    def add(self, seed: np.ndarray, parent: str | None, topic: str | None = None) -> str:
        """A new topic with nothing in it. Its id is drawn from `seed` unless it is given."""
        topic = topic or new_id(seed.tobytes(), self.taken)
        self.taken.add(topic)
        self.topics[topic] = Topic(topic, parent)
        return topic

    def add_leaf(self, centroid: np.ndarray, parent: str | None, topic: str | None = None) -> str:
        topic = self.add(centroid, parent, topic)
        self.cells.append(Cell.at(topic, unit(centroid[None])[0]))
        return topic

    def add_group(self, members: list[str], parent: str | None) -> str:
        group = self.add(self.sums(members), parent)
        for member in members:
            self.update(member, parent=group)
        return group

    def divide(
        self, leaf: str, centroids: np.ndarray, parent: str | None, ids: Sequence[str] = ()
    ) -> tuple[str, ...]:
        """Replace a leaf's centroids by new leaves under `parent`, which share out its pins."""
        self.cells = [cell for cell in self.cells if cell.topic != leaf]
        parts = tuple(
            self.add_leaf(centroid, parent, ids[place] if ids else None)
            for place, centroid in enumerate(centroids)
        )
        for document, pin in self.pins.items():
            if pin.topic == leaf:
                self.pins[document] = replace(pin, topic=self.nearest_leaf(pin.point, parts))
        return parts

    def hand_over(self, topic: str, heir: str, holder: str | None = None) -> None:
        """Give `heir` the topic's children, cells and corrections, and its labels too unless
        another `holder` is to have those.
        """
        self.corrections = {d: heir if t == topic else t for d, t in self.corrections.items()}
        if (old := self.topics[topic]).labelled:
            new = self.topics[holder or heir]
            labels, examples = new.labels + old.labels, new.examples + old.examples
            self.update(new.id, labelled=True, renamed=True, labels=labels, examples=examples)
        for child in self.children(topic):
            self.update(child, parent=heir)
        self.cells = [replace(c, topic=heir) if c.topic == topic else c for c in self.cells]
        self.pins = {
            document: replace(pin, topic=heir) if pin.topic == topic else pin
            for document, pin in self.pins.items()
        }

    def remove(self, topic: str, kind: ChangeKind, successors: Iterable[str] = ()) -> None:
        """Retire a childless topic's id, with any cells it still has."""
        del self.topics[topic]
        self.cells = [cell for cell in self.cells if cell.topic != topic]
        self.changes.append(Change(kind, topic, tuple(successors)))

    def succeed(self, topic: str, heir: str, kind: ChangeKind) -> None:
        """Retire an id in favour of a new one, which takes all that it had but its name."""
        for curated in (self.shaped, self.moved):
            if topic in curated:
                curated.add(heir)
        self.hand_over(topic, heir)
        self.remove(topic, kind, [heir])

    def renew(self, topic: str, kind: ChangeKind) -> None:
        self.succeed(topic, self.add(self.sums([topic]), self.topics[topic].parent), kind)

    def dissolve(self, topic: str) -> None:
        """Put an inner topic's children in its place."""
        children = self.children(topic)
        for child in children:
            self.update(child, parent=self.topics[topic].parent)
        self.remove(topic, "merged" if children else "retired", children)

    def tidy(self) -> None:
        """Remove the groups that are left empty, and the new ones that have a single child.

        A group with a name has been published, so it stays for as long as it has any child. A
        labelled one always stays: with no child it becomes a leaf, whose centroid is zero.
        """
        leaves = {cell.topic for cell in self.cells}
        outline = self.outline
        counts = {parent: len(children) for parent, children in outline.children.items()}
        for topic in reversed(outline.topics):
            if topic.id in leaves or counts[topic.id] >= (1 if topic.name else 2):
                continue
            if topic.labelled:
                self.cells.append(Cell.at(topic.id, np.zeros_like(self.space.axes[0])))
            else:
                counts[topic.parent] += counts[topic.id] - 1
                self.dissolve(topic.id)
