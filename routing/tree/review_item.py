"""A document to ask a person about."""

from dataclasses import dataclass
from typing import Literal

from topictree.routing.tree.labels import Label

Reason = Literal["unlabelled", "doubtful", "looks_wrong"]


@dataclass(frozen=True)
class Suggestion:
    """A topic. Its `label` is empty if it was discovered, and is under none of the user's."""

    id: str
    name: str
    label: Label
    confidence: float


@dataclass(frozen=True)
class ReviewItem:
    """`label` is the one that the document has now."""

    id: str
    text: str
    label: Label
    reason: Reason
    suggested: tuple[Suggestion, ...]
