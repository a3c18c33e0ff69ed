"""Names and keywords for the topics of an outline."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from topictree.routing.naming.phrasing import inner_terms, keywords, leaf_terms, possible_names
from topictree.routing.naming.ranking import Candidate, Ranking
from topictree.routing.naming.sample import sample_texts
from topictree.routing.naming.terms import find_terms
from topictree.routing.naming.words import stems
from topictree.routing.tree.centroids import Filing
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.outline import Outline, Topic

EmbedScores = Callable[[Sequence[str]], np.ndarray]

CANDIDATES = 40
# The topics that need a name share this many phrases to embed, within these bounds for each.
EMBEDDED_PHRASES = 2_500
EMBEDDED_A_TOPIC = (4, CANDIDATES)
_EMBED_BATCH = 1_024
# A candidate whose cosine to the topic is this much lower needs e times the score to win.
# It counts for less above the leaves, where it favours one child's phrase over a broad word.
LEAF_COSINE_SCALE = 0.12
INNER_COSINE_SCALE = 0.25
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
                keywords=keywords(candidates[topic.id]),
            )
            for topic in outline.topics
        )
    )


def _needs_name(topic: Topic) -> bool:
    provisional = _NUMBERED.fullmatch(topic.name) and not (topic.renamed or topic.locked)
    return not topic.name or bool(provisional)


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
        scale = INNER_COSINE_SCALE if outline.children[topic_id] else LEAF_COSINE_SCALE
        factors = np.exp((np.array(near) - max(near, default=0)) / scale).tolist()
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
            first = inner_terms(candidates, shares, ranking.weights[span.start : span.stop])
        else:
            first = leaf_terms(candidates)
        for name in possible_names(first, candidates):
            if (meaning := _meaning(name)) not in taken:
                taken.add(meaning)
                names[topic_id] = name
                break
    return names


def _meaning(name: str) -> frozenset[str]:
    """Equal for names that differ only in case, order or endings."""
    return frozenset(filter(None, stems(name)))
