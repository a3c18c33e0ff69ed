"""What a `TopicTree` shows of itself: its topics, their history, and where each row is filed."""

from functools import cached_property
from typing import Any

import numpy as np

from topictree.routing.digests import digest_texts, positions
from topictree.routing.errors import InvalidInput, NotFound
from topictree.routing.library.snapshot import Snapshot
from topictree.routing.router.results import Step
from topictree.routing.tree.balance import OutlineBalance, outline_balance
from topictree.routing.tree.label_summary import LabelSummary
from topictree.routing.tree.lineage import Change, follow
from topictree.routing.tree.outline import Topic
from topictree.routing.tree.taxonomy import entries_of

# A topic's id, its name if no other topic has that, or an object with its id.
TopicLike = str | Topic | Step


class TreeContents:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._outline = snapshot, snapshot.tree.outline

    def topic(self, topic: TopicLike) -> Topic:
        """The topic with this id, or else the only one with this name."""
        wanted = topic.id if isinstance(topic, Topic | Step) else str(topic)
        if wanted in self._outline.by_id:
            return self._outline.by_id[wanted]
        named = [each for each in self.topics if each.name == wanted]
        named = named or [each for each in self.topics if each.name.casefold() == wanted.casefold()]
        if len(named) > 1:
            ids = ", ".join(each.id for each in named)
            raise InvalidInput(f"Several topics are called {wanted!r}. Give an id: {ids}.")
        if not named:
            raise NotFound(f"The tree has no topic {wanted[:64]!r}.")
        return named[0]

    def successors(self, topic: str | Topic | Step) -> tuple[Topic, ...]:
        """The topics that an id stands for now: itself, or else where its documents went."""
        wanted = topic if isinstance(topic, str) else topic.id
        if wanted not in self._snapshot.taken:
            raise NotFound(f"The tree has never had a topic {wanted[:64]!r}.")
        return tuple(map(self.topic, follow(wanted, self.lineage, self._outline)))

    @property
    def lineage(self) -> tuple[Change, ...]:
        """What has become of every topic id, oldest first."""
        return self._snapshot.lineage

    @property
    def topics(self) -> tuple[Topic, ...]:
        """Every topic, each parent before its children."""
        return self._outline.topics

    @property
    def leaves(self) -> tuple[Topic, ...]:
        return self._outline.leaves

    @property
    def taxonomy(self) -> list[dict[str, Any]]:
        """Your own topics, in the form that `taxonomy=` takes."""
        return entries_of(self._outline)

    @property
    def label_summary(self) -> LabelSummary | None:
        """The accuracy that the last fit found on held-out labels. None if the tree has none."""
        return LabelSummary.of(self._snapshot.tree)

    @cached_property
    def _rows(self) -> np.ndarray:
        """For each row that was given, its row of the filing, or -1."""
        return positions(self._snapshot.order, digest_texts(self._snapshot.ids))

    @property
    def ids(self) -> list[str | None]:
        """The document of each row that was given, at first and in updates. None if it is empty."""
        return [self._snapshot.ids[row] if row >= 0 else None for row in self._rows.tolist()]

    @property
    def paths(self) -> list[tuple[Topic, ...]]:
        """Where each row is filed. An empty one has an empty path."""
        paths = [*(self._outline.paths[leaf.id] for leaf in self.leaves), ()]
        leaves = np.append(self._snapshot.tree.filing.leaves, -1)[self._rows]
        return [paths[leaf] for leaf in leaves.tolist()]

    @property
    def merges(self) -> np.ndarray:
        """The dendrogram as SciPy's linkage matrix. `units` ties it to the documents."""
        return self._snapshot.tree.dendrogram.merges

    @property
    def units(self) -> np.ndarray:
        """For each row, its leaf in `merges`; -1 for an empty one."""
        return np.append(self._snapshot.tree.dendrogram.units, -1)[self._rows]

    @property
    def balance(self) -> OutlineBalance:
        return outline_balance(self._outline)

    @property
    def model(self) -> str | None:
        """The model that reads text for this tree; None if it routes vectors only."""
        model = self._snapshot.tree.pipeline.model
        return model.name if model else None

    def __repr__(self) -> str:
        documents = len(self._snapshot.ids)
        return f"<TopicTree: {documents:,} documents, {len(self.leaves):,} leaf topics>"

    def __str__(self) -> str:
        paths = self._outline.paths
        return "\n".join(
            f"{'  ' * (len(paths[topic.id]) - 1)}{topic.name} ({topic.size:,})"
            for topic in self.topics
        )

    def _repr_html_(self) -> str:
        from topictree.routing.pictures.notebook import outline_html

        return outline_html(self._outline)
