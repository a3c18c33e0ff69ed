"""Names, keywords and descriptions for the topics of an outline."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count

import numpy as np

from topictree.routing.naming.descriptions import describe_topics
from topictree.routing.naming.phrasing import (
    inner_terms,
    keywords,
    leaf_names,
    leaf_terms,
    possible_names,
)
from topictree.routing.naming.ranking import RankedTerm, Ranking
from topictree.routing.naming.sample import NamingSample, sample_texts
from topictree.routing.naming.terms import find_terms
from topictree.routing.naming.vocabulary import Stream, WordList, read_words
from topictree.routing.naming.words import first_words, meaning
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.filing import Filing
from topictree.routing.tree.outline import Outline, Topic


@dataclass(frozen=True)
class RoutedPhrases:
    """`cosines` is (phrases, leaves). Each phrase goes to one of `leaves`, and is `sure` if the
    router would call it routed.
    """

    cosines: np.ndarray
    leaves: np.ndarray
    sure: np.ndarray


PhraseRouter = Callable[[Sequence[str]], RoutedPhrases]

CANDIDATES = 40
# The topics that need a name share this many phrases to route, within these bounds for each.
ROUTED_PHRASES = 4_000
ROUTED_A_TOPIC = (6, 24)
_BATCH = 1_024
# Above the leaves, a term whose cosine to the topic is this much lower needs e times the score.
INNER_COSINE_SCALE = 0.25
# Terms that no two texts share may give one away, so no more are shown than a name needs.
UNSHARED_TERMS = 2
_NUMBERED = re.compile(r"topic \d+")


def name_topics(
    outline: Outline, corpus: Corpus, filing: Filing, route: PhraseRouter | None = None
) -> Outline:
    """Give every topic its keywords and description, and a name if it has none.

    No new name repeats another in the tree. A topic with no text is numbered ("topic 3") until it
    has some. With `route`, a leaf gets a name that is routed to it.
    """
    sample = sample_texts(corpus, filing, len(outline.leaves))
    shared: dict[str, list[RankedTerm]] = {topic.id: [] for topic in outline.topics}
    candidates, names = shared, {}
    if sample.texts:
        sizes = np.bincount(filing.leaves, minlength=len(outline.leaves))
        vocabulary, stream = read_words(sample.texts)
        terms = find_terms(vocabulary, stream, len(sample.texts))
        ranking = Ranking(outline, terms, sample.leaves, sizes)
        shared = ranking.candidates(CANDIDATES)
        unshared = _unshared_terms(outline, shared, sample, vocabulary, stream, sizes)
        candidates = shared | unshared
        choices = _choices(outline, candidates, set(unshared), ranking, route)
        for topic_id in choices:
            span = outline.spans[topic_id]
            texts = sample.texts[slice(*np.searchsorted(sample.leaves, [span.start, span.stop]))]
            openings = (first_words(text, vocabulary.people) for text in texts)
            choices[topic_id] = chain(choices[topic_id], filter(None, openings))
        names = _distinct_names(outline, choices)

    descriptions = describe_topics(outline, candidates)
    taken = {topic.name.casefold() for topic in outline.topics}
    numbered = (name for n in count(1) if (name := f"topic {n}") not in taken)
    return Outline(
        tuple(
            replace(
                topic,
                name=names.get(topic.id) or topic.name or next(numbered),
                keywords=keywords(shared[topic.id]),
                description=(
                    topic.description if topic.described or topic.shown else descriptions[topic.id]
                ),
            )
            for topic in outline.topics
        )
    )


def needs_name(topic: Topic) -> bool:
    given = topic.renamed or topic.locked or topic.labelled
    return not topic.name or bool(_NUMBERED.fullmatch(topic.name) and not given)


def _unshared_terms(
    outline: Outline,
    shared: dict[str, list[RankedTerm]],
    sample: NamingSample,
    vocabulary: WordList,
    stream: Stream,
    sizes: np.ndarray,
) -> dict[str, list[RankedTerm]]:
    """Terms for the leaves whose texts share none, and for those that are mostly one text."""
    lacking = {n for n, leaf in enumerate(outline.leaves) if not shared[leaf.id]}
    read = np.array(
        [
            text == sample.copied[leaf] if leaf in sample.copied else leaf in lacking
            for text, leaf in zip(sample.texts, sample.leaves.tolist(), strict=True)
        ]
    )
    if not read.any():
        return {}
    kept = read[stream.documents]
    stream = Stream(stream.words[kept], (np.cumsum(read) - 1)[stream.documents[kept]])
    terms = find_terms(vocabulary, stream, int(read.sum()), least=1)
    found = Ranking(outline, terms, sample.leaves[read], sizes).candidates(CANDIDATES, least=1)
    copied = {outline.leaves[leaf].id for leaf in sample.copied}
    return {
        topic_id: listed[:UNSHARED_TERMS]
        for topic_id, listed in found.items()
        if topic_id in copied or (listed and not shared[topic_id])
    }


def _choices(
    outline: Outline,
    candidates: dict[str, list[RankedTerm]],
    unshared: set[str],
    ranking: Ranking,
    route: PhraseRouter | None,
) -> dict[str, Iterable[str]]:
    """The names that each unnamed topic would take, best first."""
    wanted = [topic for topic in outline.topics if needs_name(topic)]
    limit = int(np.clip(ROUTED_PHRASES // max(len(wanted), 1), *ROUTED_A_TOPIC))
    costs = {
        topic.id: dict.fromkeys((c.text for c in listed[:limit]), 0.0)
        if outline.children[topic.id]
        else leaf_names(listed, limit)
        for topic in wanted
        if route and (listed := candidates[topic.id])
    }
    fits = _fits(outline, costs, ranking.weights, route) if route else {}

    choices: dict[str, Iterable[str]] = {}
    for topic in wanted:
        listed, fit = candidates[topic.id], fits.get(topic.id, {})
        if not listed:
            choices[topic.id] = ()
        elif outline.children[topic.id] and topic.id not in unshared:
            listed, span = _reranked(listed, fit), outline.spans[topic.id]
            shares = ranking.leaf_shares(topic, listed)
            first = inner_terms(listed, shares, ranking.weights[span.start : span.stop])
            choices[topic.id] = possible_names(first, listed)
        else:
            best = sorted(fit, key=lambda n: (-fit[n].reach, costs[topic.id][n] - fit[n].cosine))
            choices[topic.id] = chain(best, possible_names(leaf_terms(listed), listed))
    claims = {
        topic.id: (
            bool(outline.children[topic.id]),
            len(outline.paths[topic.id]),
            *((-c.share, c.text) for c in candidates[topic.id][:1]),
        )
        for topic in wanted
    }
    # Leaves choose first, then the levels from the top, and in a level the strongest claim.
    return {topic_id: choices[topic_id] for topic_id in sorted(claims, key=claims.__getitem__)}


@dataclass(frozen=True, slots=True)
class _Fit:
    """A phrase's mean cosine to a topic's leaves. `reach` is 1 if the router's best guess for the
    phrase is in the topic, and 2 if it is also sure.
    """

    cosine: float
    reach: int


def _fits(
    outline: Outline, phrases: dict[str, dict[str, float]], weights: np.ndarray, route: PhraseRouter
) -> dict[str, dict[str, _Fit]]:
    askers: dict[str, list[str]] = {}
    for topic_id, asked in phrases.items():
        for text in asked:
            askers.setdefault(text, []).append(topic_id)
    fits: dict[str, dict[str, _Fit]] = {topic_id: {} for topic_id in phrases}
    texts = sorted(askers)
    for start in range(0, len(texts), _BATCH):
        routed = route(batch := texts[start : start + _BATCH])
        for row, text in enumerate(batch):
            for topic_id in askers[text]:
                span = outline.spans[topic_id]
                leaves = slice(span.start, span.stop)
                cosine = routed.cosines[row, leaves] @ weights[leaves] / weights[leaves].sum()
                reach = (int(routed.leaves[row]) in span) * (1 + int(routed.sure[row]))
                fits[topic_id][text] = _Fit(float(cosine), reach)
    return fits


def _reranked(candidates: list[RankedTerm], fits: dict[str, _Fit]) -> list[RankedTerm]:
    """Favour the terms whose meaning is near to all of the topic's leaves."""
    least = min((fit.cosine for fit in fits.values()), default=0)
    near = np.array([fits[c.text].cosine if c.text in fits else least for c in candidates])
    factors = np.exp((near - near.max()) / INNER_COSINE_SCALE).tolist()
    scored = [replace(c, score=c.score * f) for c, f in zip(candidates, factors, strict=True)]
    return sorted(scored, key=lambda candidate: -candidate.score)


def _distinct_names(outline: Outline, choices: dict[str, Iterable[str]]) -> dict[str, str]:
    taken = {meaning(topic.name) for topic in outline.topics if not needs_name(topic)}
    names = {}
    for topic_id, possible in choices.items():
        for name in _then_numbered(possible):
            if meaning(name) not in taken:
                taken.add(meaning(name))
                names[topic_id] = name
                break
    return names


def _then_numbered(names: Iterable[str]) -> Iterator[str]:
    """The names, and then the first of them with a number."""
    first = ""
    for name in names:
        first = first or name
        yield name
    if first:
        yield from (f"{first} ({number})" for number in count(2))
