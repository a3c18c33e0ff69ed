"""The topics that people see, how they nest, and their ids."""

import hashlib
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

MAX_NAME_LENGTH = 200
# A person takes in about this many siblings at a glance.
READABLE_CHILDREN = 12
# Unless a count forces it, no leaf has fewer distinct documents, so no centroid gives one away.
LEAST_LEAF_DOCUMENTS = 5


@dataclass(frozen=True)
class Topic:
    """`parent` is None at the top level. An empty `name` asks the builder for one.

    A `labelled` topic is one of the user's own categories, and the others are discovered. `labels`
    are those that lead a document to it: they outlast a rename, a move and a merge. `examples` are
    texts that the user gave to describe it. The `description` is generated unless the user
    `described` it. If a namer wrote it, `shown` has the digested ids of the documents it read.
    A name is `declared` if a person gave it to the topic itself, and not only to documents.
    """

    id: str
    parent: str | None
    name: str = ""
    keywords: tuple[str, ...] = ()
    size: int = 0
    locked: bool = False
    renamed: bool = False
    description: str = ""
    labelled: bool = False
    labels: tuple[tuple[str, ...], ...] = ()
    examples: tuple[str, ...] = ()
    described: bool = False
    shown: tuple[str, ...] = ()
    declared: bool = False


@dataclass(frozen=True)
class Outline:
    """Topics in depth-first order, so the leaves under any topic are one run of `leaves`.

    A leaf number, wherever one is used, is a position in `leaves`.
    """

    topics: tuple[Topic, ...]

    @classmethod
    def of(cls, topics: Iterable[Topic]) -> "Outline":
        """Put topics in depth-first order. Siblings keep the order in which they came."""
        children = cls(tuple(topics)).children
        ordered: list[Topic] = []
        waiting = list(reversed(children[None]))
        while waiting:
            ordered.append(waiting.pop())
            waiting.extend(reversed(children[ordered[-1].id]))
        return cls(tuple(ordered))

    @cached_property
    def by_id(self) -> dict[str, Topic]:
        return {topic.id: topic for topic in self.topics}

    @cached_property
    def children(self) -> dict[str | None, list[Topic]]:
        """The children of every topic id, and of None, the root."""
        children: dict[str | None, list[Topic]] = {None: [], **{t.id: [] for t in self.topics}}
        for topic in self.topics:
            children[topic.parent].append(topic)
        return children

    @cached_property
    def leaves(self) -> tuple[Topic, ...]:
        return tuple(topic for topic in self.topics if not self.children[topic.id])

    @cached_property
    def paths(self) -> dict[str, tuple[Topic, ...]]:
        """For each topic id, the topics from the top level down to it."""
        paths: dict[str, tuple[Topic, ...]] = {}
        for topic in self.topics:
            paths[topic.id] = (*(paths[topic.parent] if topic.parent else ()), topic)
        return paths

    @cached_property
    def spans(self) -> dict[str, range]:
        """For each topic id, the numbers of the leaves at or under it."""
        spans: dict[str, range] = {}
        for number, leaf in enumerate(self.leaves):
            for topic in self.paths[leaf.id]:
                start = spans[topic.id].start if topic.id in spans else number
                spans[topic.id] = range(start, number + 1)
        return spans

    @cached_property
    def labels(self) -> dict[str, tuple[str, ...]]:
        """For each topic id, the user's own names on its path."""
        return {id_: tuple(t.name for t in path if t.labelled) for id_, path in self.paths.items()}

    def label_holder(self, topic: str) -> str | None:
        """The deepest labelled topic on a topic's path."""
        return next((t.id for t in reversed(self.paths[topic]) if t.labelled), None)

    @cached_property
    def guided(self) -> bool:
        return any(topic.labelled for topic in self.topics)

    @cached_property
    def depth(self) -> int:
        return max(map(len, self.paths.values()))

    def sized(self, leaves: np.ndarray) -> "Outline":
        """With each topic's size counted from the documents' leaf numbers."""
        sizes = np.bincount(leaves, minlength=len(self.leaves))
        return Outline(
            tuple(replace(t, size=int(sizes[self.spans[t.id]].sum())) for t in self.topics)
        )


# No vowels, so no words; nothing that is misread as another character.
_LETTERS = "bcdfghjkmnpqrstvwxz"
_SYMBOLS = _LETTERS + "23456789"
_LENGTH = 8


def new_id(seed: bytes, taken: Container[str]) -> str:
    """An id drawn from `seed`, which describes the topic's content, and not among `taken`.

    The same corpus thus gets the same ids, while a database restored from a backup, which has
    forgotten the ids it gave out since, cannot give one of them to another subject. An id starts
    with a letter, so that no spreadsheet takes it for a number.
    """
    while True:
        seed = hashlib.sha256(seed).digest()
        number, first = divmod(int.from_bytes(seed, "big"), len(_LETTERS))
        candidate = _LETTERS[first]
        while len(candidate) < _LENGTH:
            number, symbol = divmod(number, len(_SYMBOLS))
            candidate += _SYMBOLS[symbol]
        if candidate not in taken:
            return candidate
