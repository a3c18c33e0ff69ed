"""A line about each topic, made of its documents' commonest phrases."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from topictree.routing.tree.outline import Outline

if TYPE_CHECKING:
    from topictree.routing.naming.ranking import RankedTerm

MOST_TERMS = 5
# A phrase is listed in place of its words if it scores this share of the topic's best term.
LEAST_SCORE = 0.15
UNDESCRIBED = "No words of its documents describe it yet."
_OPENING = "Documents about "


def describe_topics(
    outline: Outline, candidates: Mapping[str, list["RankedTerm"]]
) -> dict[str, str]:
    """A leaf lists its fullest phrases, and a higher topic those of its largest children."""
    terms: dict[str, list[str]] = {}
    for topic in reversed(outline.topics):
        children = sorted(outline.children[topic.id], key=lambda child: -child.size)
        # Each child's first term, and then each one's second.
        below = [t for n in range(MOST_TERMS) for c in children for t in terms[c.id][n : n + 1]]
        terms[topic.id] = [*dict.fromkeys(below)][:MOST_TERMS] or _fullest(candidates[topic.id])
    return {topic_id: description_of(listed) for topic_id, listed in terms.items()}


def _fullest(candidates: list["RankedTerm"]) -> list[str]:
    strong = [c for c in candidates if c.score >= LEAST_SCORE * candidates[0].score]
    chosen: list[str] = []
    said: set[str] = set()
    for candidate in strong:
        fuller = next((other for other in strong if other.stems > candidate.stems), candidate)
        term = fuller if len(candidate.stems) == 1 else candidate
        if not candidate.stems <= said:
            chosen.append(term.text)
            said |= term.stems
    return chosen[:MOST_TERMS]


def description_of(terms: Sequence[str]) -> str:
    if not terms:
        return UNDESCRIBED
    return _OPENING + " or ".join(filter(None, (", ".join(terms[:-1]), terms[-1]))) + "."


def described_terms(description: str) -> list[str]:
    """The inverse of `description_of`."""
    if not description.startswith(_OPENING):
        return []
    return re.split(", | or ", description.removeprefix(_OPENING).removesuffix("."))
