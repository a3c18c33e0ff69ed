"""What names topics, where the user passes in a writer of their own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable


@dataclass(frozen=True)
class TopicBrief:
    """What a namer is told of a topic. `name` is the one that it has so far. `examples` are the
    openings of typical documents, less addresses and numbers. `siblings` and `children` are names.
    """

    name: str
    keywords: tuple[str, ...]
    examples: tuple[str, ...]
    siblings: tuple[str, ...]
    children: tuple[str, ...]


@runtime_checkable
class Namer(Protocol):
    def name(self, topics: Sequence[TopicBrief], /) -> Sequence[tuple[str, str] | None]:
        """A name and a one-line description for each topic, or None to leave it as it is."""
        ...
