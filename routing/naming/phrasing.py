"""From a topic's ranked terms to its name and keywords."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from math import log

import numpy as np

from topictree.routing.naming.ranking import RankedTerm
from topictree.routing.naming.words import join_terms

KEYWORDS = 10
# Fits a line of the explorer's side panel, or a third of a terminal's.
LONGEST_NAME = 44
# A lone word gives way to a phrase that holds it, and is joined by a second term, if the phrase or
# the term scores this share of what it does. The shares were set by reading the benchmark trees.
FULLER_PHRASE = 0.3
SECOND_TERM = 0.4
# A phrase that this share of a leaf holds needs no second term.
SUFFICIENT_SHARE = 0.25
# A term speaks fully for a leaf once this share of it holds the term. An inner topic takes
# further terms while more than UNSPOKEN of it has none to speak for it.
SPEAKS_FOR = 0.75
UNSPOKEN = 0.25
MOST_TERMS = 3
KINDRED_LETTERS = (4, 5)
# A leaf's name is chosen among this many terms, and the pairs of the best few.
SINGLE_TERMS = 14
PAIRED_TERMS = 5
# What a name pays, in cosine to its leaf, for a factor e in its terms' scores and for each word.
# Between 0.03 and 0.12, and between 0 and 0.04, the names are about equally near to true labels.
RARITY_COST = 0.06
WORD_COST = 0.02
# "a & b" is harder to read than one phrase.
PAIR_COST = 0.04


def keywords(candidates: list[RankedTerm]) -> tuple[str, ...]:
    """The best terms, but none made only of words that better ones hold."""
    chosen: list[str] = []
    said: set[str] = set()
    for candidate in candidates:
        if not candidate.stems <= said and len(chosen) < KEYWORDS:
            chosen.append(candidate.text)
            said |= candidate.stems
    return tuple(chosen)


def leaf_terms(candidates: list[RankedTerm]) -> list[RankedTerm]:
    """The best term, made fuller or joined by a second where it says too little."""
    best = candidates[0]
    # A participle such as "charged" is no name by itself, so any company will do for it.
    worth = 0 if _is_participle(best) else best.score
    second = next((other for other in candidates if _fits([best], other)), None)
    if second and second.score < SECOND_TERM * worth:
        second = None
    both = best.stems | second.stems if second else None
    fuller = [
        other
        for other in candidates
        if other.stems > best.stems and other.score >= FULLER_PHRASE * worth
    ]
    if joined := [candidate for candidate in fuller if candidate.stems == both]:
        return joined[:1]
    if len(best.stems) == 1 and fuller:
        return fuller[:1]
    if second is None or (len(best.stems) > 1 and best.share >= SUFFICIENT_SHARE):
        return [best]
    return [best, second]


def leaf_names(candidates: list[RankedTerm], limit: int) -> dict[str, float]:
    """At most `limit` names worth trying on the router, and the cost of each."""
    costs = {c.text: _cost([c]) for c in candidates[:SINGLE_TERMS] if not _is_participle(c)}
    phrases = {candidate.stems: candidate.text for candidate in reversed(candidates)}
    for first, second in combinations(candidates[:PAIRED_TERMS], 2):
        cost = _cost([first, second])
        # "play game" for "play & game", if the documents have that phrase.
        if phrase := phrases.get(first.stems | second.stems):
            costs[phrase] = min(cost, costs.get(phrase, cost))
        elif _fits([first], second):
            costs[_name([first, second])] = cost + PAIR_COST
    return {name: costs[name] for name in sorted(costs, key=costs.__getitem__)[:limit]}


def _cost(terms: Sequence[RankedTerm]) -> float:
    rarity = -sum(log(term.score) for term in terms) / len(terms)
    return RARITY_COST * rarity + WORD_COST * sum(len(term.stems) for term in terms)


def _is_participle(term: RankedTerm) -> bool:
    return len(term.stems) == 1 and term.text.endswith("ed")


def inner_terms(
    candidates: list[RankedTerm], shares: np.ndarray, weights: np.ndarray
) -> list[RankedTerm]:
    """Terms that speak for the whole topic: each for the leaves that those before it miss.

    `shares` is (leaves, candidates), the part of each leaf that holds each term.
    """
    reach = np.minimum(shares / SPEAKS_FOR, 1)
    scores = np.array([candidate.score for candidate in candidates])
    unspoken = weights / weights.sum()
    terms: list[RankedTerm] = []
    while len(terms) < MOST_TERMS and unspoken.sum() > UNSPOKEN:
        gains = scores * ((unspoken @ reach) / (weights @ reach)) ** 2
        gains *= [_fits(terms, candidate) for candidate in candidates]
        if not gains.any():
            break
        terms.append(candidates[gains.argmax()])
        unspoken = unspoken * (1 - reach[:, gains.argmax()])
    return terms or candidates[:1]


def possible_names(first: list[RankedTerm], candidates: list[RankedTerm]) -> Iterator[str]:
    """The first choice, and then others in case that name is taken."""
    yield _name(first)
    best = candidates[0]
    yield from (other.text for other in candidates[:KEYWORDS] if other.stems > best.stems)
    yield from (_name(pair) for pair in combinations(candidates, 2) if _fits(pair[:1], pair[1]))
    yield from (other.text for other in candidates)


def _name(terms: Sequence[RankedTerm]) -> str:
    return join_terms([term.text for term in terms])


def _fits(terms: Sequence[RankedTerm], further: RankedTerm) -> bool:
    repeats = any(_akin(a, b) for term in terms for a in term.stems for b in further.stems)
    return not repeats and len(_name([*terms, further])) <= LONGEST_NAME


def _akin(first: str, second: str) -> bool:
    """Whether two stems are as alike as those of "spend" and "spent", or "bye" and "goodbye"."""
    short, long = sorted((first, second), key=len)
    shared = int(np.clip(len(short) - 1, *KINDRED_LETTERS))
    ends_alike = len(short) > 2 and long.endswith(short.removesuffix("e"))
    return short[:shared] == long[:shared] or ends_alike
