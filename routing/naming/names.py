"""Names and keywords for the topics of an outline."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, count

import numpy as np

from routing.naming.ranking import Candidate, Ranking
from routing.naming.sample import sample_texts
from routing.naming.terms import find_terms
from routing.naming.words import join_terms, stems
from routing.topics.corpus import Corpus
from routing.topics.outline import Outline, Topic
from routing.topics.taxonomy import Filing

EmbedScores = Callable[[Sequence[str]], np.ndarray]

KEYWORDS = 10
CANDIDATES = 40
# The topics that need a name share this many phrases to embed, within these bounds for each.
EMBEDDED_PHRASES = 2_500
EMBEDDED_A_TOPIC = (4, CANDIDATES)
_EMBED_BATCH = 1_024
# A candidate whose cosine to the topic is this much lower needs e times the score to win.
SIMILARITY_SCALE = 0.12
LONGEST_NAME = 44
_NUMBERED = re.compile(r"topic \d+")


def name_topics(
    outline: Outline, corpus: Corpus, filing: Filing, embed_scores: EmbedScores | None = None
) -> Outline:
    """Give every topic its keywords, and a name if it has none.

    No new name repeats another in the tree. A topic with too little text is numbered ("topic 3")
    until it has more. `embed_scores` gives the (phrases, leaves) cosines of candidate names.
    """
    leaf_count = len(outline.leaves)
    sample = sample_texts(corpus, filing, leaf_count)
    candidates: dict[str, list[Candidate]] = {topic.id: [] for topic in outline.topics}
    names: dict[str, str] = {}
    if sample.texts:
        sizes = np.bincount(filing.leaves, minlength=leaf_count)
        ranking = Ranking(outline, find_terms(sample.texts), sample.leaves, sizes)
        candidates = ranking.candidates(CANDIDATES)
        wanted = {t.id: candidates[t.id] for t in outline.topics if _needs_name(t)}
        if embed_scores is not None and wanted:
            wanted = _reranked(outline, wanted, ranking.weights, embed_scores)
        names = _distinct_names(outline, wanted, ranking)

    taken = {topic.name.casefold() for topic in outline.topics}
    numbered = (name for n in count(1) if (name := f"topic {n}") not in taken)
    return Outline(
        tuple(
            replace(
                topic,
                name=names.get(topic.id) or topic.name or next(numbered),
                keywords=_keywords(candidates[topic.id]),
            )
            for topic in outline.topics
        )
    )


def _needs_name(topic: Topic) -> bool:
    provisional = _NUMBERED.fullmatch(topic.name) and not (topic.renamed or topic.locked)
    return not topic.name or bool(provisional)


def _keywords(candidates: list[Candidate]) -> tuple[str, ...]:
    """The best terms, but none made only of words that better ones hold."""
    keywords: list[str] = []
    said: set[str] = set()
    for candidate in candidates:
        if not candidate.stems <= said and len(keywords) < KEYWORDS:
            keywords.append(candidate.text)
            said |= candidate.stems
    return tuple(keywords)


def _reranked(
    outline: Outline,
    wanted: dict[str, list[Candidate]],
    weights: np.ndarray,
    embed_scores: EmbedScores,
) -> dict[str, list[Candidate]]:
    """Favour the candidates whose meaning is near to all of the topic's leaves."""
    limit = int(np.clip(EMBEDDED_PHRASES // len(wanted), *EMBEDDED_A_TOPIC))
    askers: dict[str, list[str]] = {}
    for topic_id, candidates in wanted.items():
        for candidate in candidates[:limit]:
            askers.setdefault(candidate.text, []).append(topic_id)

    phrases = sorted(askers)
    cosines = {}
    for start in range(0, len(phrases), _EMBED_BATCH):
        batch = phrases[start : start + _EMBED_BATCH]
        for text, row in zip(batch, embed_scores(batch), strict=True):
            for topic_id in askers[text]:
                span = outline.spans[topic_id]
                leaves = slice(span.start, span.stop)
                cosines[topic_id, text] = row[leaves] @ weights[leaves] / weights[leaves].sum()

    reranked = {}
    for topic_id, candidates in wanted.items():
        near = [cosines[topic_id, candidate.text] for candidate in candidates[:limit]]
        near += [min(near, default=0)] * (len(candidates) - len(near))
        factors = np.exp((np.array(near) - max(near, default=0)) / SIMILARITY_SCALE).tolist()
        scored = [replace(c, score=c.score * f) for c, f in zip(candidates, factors, strict=True)]
        reranked[topic_id] = sorted(scored, key=lambda candidate: -candidate.score)
    return reranked


def _distinct_names(
    outline: Outline, wanted: dict[str, list[Candidate]], ranking: Ranking
) -> dict[str, str]:
    """Upper levels choose first, and within a level the topic with the strongest claim."""
    taken = {_meaning(topic.name) for topic in outline.topics if not _needs_name(topic)}
    claims = sorted(
        (len(outline.paths[topic_id]), -candidates[0].share, candidates[0].text, topic_id)
        for topic_id, candidates in wanted.items()
        if candidates
    )
    names = {}
    for *_, topic_id in claims:
        topic, candidates = outline.by_id[topic_id], wanted[topic_id]
        if outline.children[topic_id]:
            span = outline.spans[topic_id]
            shares = ranking.leaf_shares(topic, candidates)
            first = _covering(candidates, shares, ranking.weights[span.start : span.stop])
        else:
            first = _leading(candidates)
        for terms in _choices(first, candidates):
            name = join_terms([term.text for term in terms])
            if (meaning := _meaning(name)) not in taken:
                taken.add(meaning)
                names[topic_id] = name
                break
    return names


def _meaning(name: str) -> frozenset[str]:
    """Equal for names that differ only in case, order or endings."""
    return frozenset(filter(None, stems(name)))


def _fits(terms: Sequence[Candidate], further: Candidate) -> bool:
    length = len(join_terms([term.text for term in (*terms, further)]))
    return length <= LONGEST_NAME and all(further.stems.isdisjoint(term.stems) for term in terms)


def _leading(candidates: list[Candidate]) -> list[Candidate]:
    """A leaf's best term, with a second where the first says too little by itself."""
    best = candidates[0]
    if best.share >= 0.4 and len(best.stems) > 1:
        return [best]
    second = next((other for other in candidates[1:] if _fits([best], other)), None)
    return [best, second] if second and second.score >= 0.4 * best.score else [best]


def _covering(
    candidates: list[Candidate], shares: np.ndarray, weights: np.ndarray
) -> list[Candidate]:
    """Up to three terms for an inner topic, each for leaves that the ones before it miss."""
    reach = np.minimum(shares / 0.3, 1)
    scores = np.array([candidate.score for candidate in candidates])
    missed = weights / weights.sum()
    terms: list[Candidate] = []
    while len(terms) < 3 and missed.sum() > 0.25:
        gains = scores * ((missed @ reach) / (weights @ reach)) ** 2
        gains *= [_fits(terms, candidate) for candidate in candidates]
        if not gains.any():
            break
        terms.append(candidates[gains.argmax()])
        missed = missed * (1 - reach[:, gains.argmax()])
    return terms or candidates[:1]


def _choices(first: list[Candidate], candidates: list[Candidate]) -> Iterator[Sequence[Candidate]]:
    """The first choice, and then others in case that name is taken."""
    yield first
    yield from ([other] for other in candidates[1:3] if len(other.stems) > 1)
    yield from (pair for pair in combinations(candidates, 2) if _fits(pair[:1], pair[1]))
    yield from ([other] for other in candidates)
