"""Class-based TF-IDF: the terms that are common in a topic and rare outside it."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse

from topictree.routing.naming.function_words import Role
from topictree.routing.naming.terms import TermMatrix
from topictree.routing.naming.words import phrase, word_stems
from topictree.routing.tree.outline import Outline, Topic

# A term that one document of a topic holds says nothing of the topic, and something of that one.
LEAST_IN_TOPIC = 2
# Added to the share of outside documents that hold a term, so that rarity alone wins nothing.
BACKGROUND = 0.01
# A phrase is rarer than its words and says more. The factors are by number of subject words.
LEAF_PHRASE_BONUS = np.array([0, 1, 1.9, 2.1])
INNER_PHRASE_BONUS = np.array([0, 1, 1.5, 1.2])
# People and firms come and go, while a name should outlast them.
PROPER_NOUN = 0.6
# For each word that adds length but no subject: "source of money" beats "see source of money".
PADDING = 0.8
# A term that mostly occurs inside a longer one ("black", "black hole") gives way to it.
FRAGMENT_SHARE = 0.6


@dataclass(frozen=True, slots=True)
class RankedTerm:
    """`share` is the part of the topic that holds the term, less if some leaves lack it."""

    term: int
    text: str
    stems: frozenset[str]
    score: float
    share: float


class Ranking:
    """Scores the terms of a sample for each topic of an outline."""

    def __init__(self, outline: Outline, terms: TermMatrix, leaves: np.ndarray, sizes: np.ndarray):
        """`leaves` is each sampled document's leaf, ascending; `sizes` is each leaf's size."""
        self._outline = outline
        self._terms = terms
        self._starts = np.searchsorted(leaves, np.arange(len(sizes) + 1))
        sampled = np.diff(self._starts)
        # The root keeps one huge leaf, or one text copied many times, from speaking for the rest.
        self.weights = np.sqrt(sizes * sampled / np.maximum(sampled.max(), 1))
        self._counts = _summing(self._starts[:-1], self._starts[1:], len(leaves)) @ terms.held
        self._shares = sparse.diags_array(1 / np.maximum(sampled, 1)) @ self._counts
        self._everywhere = self.weights @ self._shares
        roles = terms.vocabulary.roles[terms.words]
        self._subjects = (roles == Role.SUBJECT).sum(axis=1)
        proper = np.array([word.istitle() for word in terms.vocabulary.spellings])
        self._discounts = np.where(proper[terms.words].any(axis=1), PROPER_NOUN, 1)
        self._discounts *= PADDING ** np.isin(roles, [Role.VAGUE, Role.LINK]).sum(axis=1)
        self._lengths = (terms.words > 0).sum(axis=1)
        self._wording = cache(self._word)

    def candidates(self, limit: int, least: int = LEAST_IN_TOPIC) -> dict[str, list[RankedTerm]]:
        """For each topic id, at most `limit` terms that `least` of its texts hold, best first."""
        topics = self._outline.topics
        spans = [self._outline.spans[topic.id] for topic in topics]
        under = _summing([s.start for s in spans], [s.stop for s in spans], len(self.weights))
        weighted = under @ sparse.diags_array(self.weights + 1e-9)
        totals = weighted.sum(axis=1)
        # The three have the same entries, since every factor is positive.
        counts, mass, roots = (
            (left @ right).sorted_indices()
            for left, right in [
                (under, self._counts),
                (weighted, self._shares),
                (weighted, self._shares.sqrt()),
            ]
        )
        rows = {topic.id: row for row, topic in enumerate(topics)}
        ranked = {}
        for row, topic in enumerate(topics):
            entries = np.arange(*counts.indptr[row : row + 2])
            entries = entries[counts.data[entries] >= least]
            terms, inside = counts.indices[entries], mass.data[entries]
            outside = _rate(self._everywhere[terms] - inside, self.weights.sum() - totals[row])
            if topic.parent is not None:
                parent = slice(*mass.indptr[rows[topic.parent] :][:2])
                family = mass.data[parent][np.searchsorted(mass.indices[parent], terms)]
                siblings = _rate(family - inside, totals[rows[topic.parent]] - totals[row])
                outside = (outside + siblings) / 2
            shares = inside / totals[row]
            # Equal to the share for a leaf. Above, a term held in one of k leaves keeps 1/k of it.
            spread = (roots.data[entries] / totals[row]) ** 2
            scores = spread * np.log((shares + 2 * BACKGROUND) / (outside + BACKGROUND))
            ranked[topic.id] = self._best(topic, terms, scores, spread, limit)
        return ranked

    def leaf_shares(self, topic: Topic, candidates: list[RankedTerm]) -> np.ndarray:
        """(leaves of the topic, candidates): the part of each leaf that holds each term."""
        span = self._outline.spans[topic.id]
        return self._shares[span.start : span.stop][:, [c.term for c in candidates]].toarray()

    def _best(
        self, topic: Topic, terms: np.ndarray, scores: np.ndarray, shares: np.ndarray, limit: int
    ) -> list[RankedTerm]:
        bonus = INNER_PHRASE_BONUS if self._outline.children[topic.id] else LEAF_PHRASE_BONUS
        scores = scores * bonus[self._subjects[terms]] * self._discounts[terms]
        best = np.argsort(-scores, kind="stable")[:limit]
        best = best[scores[best] > 0]
        return _without_fragments(
            [
                (RankedTerm(term, text, frozenset(parts), score, share), parts)
                for term, score, share in zip(
                    terms[best].tolist(), scores[best].tolist(), shares[best].tolist(), strict=True
                )
                for text, parts in [self._wording(term)]
                # A phrase that repeats a word stutters: "card credit card".
                if len(set(parts)) == len(parts)
            ]
        )

    def _word(self, term: int) -> tuple[str, tuple[str, ...]]:
        numbers = self._terms.words[term, : self._lengths[term]].tolist()
        words = [self._terms.vocabulary.spellings[number] for number in numbers]
        return phrase(words), tuple(word_stems(words))


def _without_fragments(found: list[tuple[RankedTerm, tuple[str, ...]]]) -> list[RankedTerm]:
    """Each longer term takes the place, and the score, of the fragments that it accounts for."""
    kept: dict[tuple[str, ...], RankedTerm] = {}
    for candidate, parts in found:
        kept.setdefault(parts, candidate)
    shares = {parts: candidate.share for parts, candidate in kept.items()}
    for parts in sorted(kept, key=len):
        for fragment in (parts[1:], parts[:-1]):
            whole = kept[parts]
            if fragment in kept and whole.share >= FRAGMENT_SHARE * shares[fragment]:
                score = max(whole.score, kept.pop(fragment).score)
                kept[parts] = RankedTerm(whole.term, whole.text, whole.stems, score, whole.share)
    return sorted(kept.values(), key=lambda candidate: (-candidate.score, candidate.text))


def _rate(mass: np.ndarray, weight: float) -> np.ndarray:
    """The share of some documents that hold each term; 0 where there are no such documents."""
    return np.maximum(mass, 0) / weight if weight > 1e-3 else np.zeros_like(mass)


def _summing(
    starts: np.ndarray | list[int], stops: np.ndarray | list[int], width: int
) -> sparse.csr_array:
    """The matrix whose product with another sums each run of its rows."""
    runs = [np.arange(start, stop) for start, stop in zip(starts, stops, strict=True)]
    pointers = np.cumsum([0, *map(len, runs)])
    return sparse.csr_array(
        (np.ones(pointers[-1]), np.concatenate(runs), pointers), shape=(len(runs), width)
    )
