"""The subjects of a text that raises several.

Two requests in one text lie between their topics, so the text is less typical of the corpus than
either is alone. The sentences of one request are the reverse: each is vaguer than the whole. So a
text is cut where its two sides go to different leaves and are more typical than it is, and then
each side is tried in turn.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np

from topictree.routing.embedding.identity import MAX_TOKENS
from topictree.routing.embedding.windows import CHARACTERS_PER_TOKEN
from topictree.routing.router.offsets import Locator
from topictree.routing.router.part_boundaries import (
    SHORT_CHARACTERS,
    Sign,
    likely_cuts,
    sentence_spans,
)
from topictree.routing.router.results import Part, RouteResult
from topictree.routing.text.courtesy import GOODBYE, has_substance, without_greeting
from topictree.routing.tree.tree import Tree

if TYPE_CHECKING:
    from topictree.routing.router.router import Router

# No model reads further than this.
READ_CHARACTERS = MAX_TOKENS * CHARACTERS_PER_TOKEN
MOST_SENTENCES = 200
# Each round may cut every piece in two, and reads the text once for each cut that it tries.
ROUNDS = 3
# How much more typical than the whole its sides must be. The clearer the sign, the less it takes.
LEAST_GAIN = {Sign.NOTHING: 0.05, Sign.CLAUSE: -0.1, Sign.SENTENCE: -0.15, Sign.ANNOUNCED: -0.35}
# The sentences of one request often go to neighbouring leaves, so the gain counts for this much
# less for each unit of cosine between the two leaves.
NEIGHBOUR_COST = 0.3
# A long text has full stops and "also" whatever it is about, so no sign counts in it.
LEAST_GAIN_IN_LONG_TEXT = 0.05
# Of two cuts that will do, one with a clearer sign wins unless the other gains this much more.
SIGN_WORTH = 0.15

_GOODBYE = re.compile(rf"\b{GOODBYE}\b")


@dataclass(frozen=True)
class _Piece:
    """A stretch of one document. One that was `announced` is a subject even if out of scope."""

    row: int
    start: int
    text: str
    announced: bool = False


@dataclass(frozen=True)
class _Division:
    sign: Sign
    pieces: tuple[_Piece, ...]


def with_parts(
    router: "Router",
    documents: Sequence[Any] | np.ndarray,
    results: list[RouteResult],
    wanted: Sequence[bool],
    forced: Sequence[bool],
) -> list[RouteResult]:
    """The results, with `parts` where wanted. A vector has one part with no spans, and an empty or
    invalid document has none.
    """
    scored = [row for row, r in enumerate(results) if wanted[row] and r.typicality is not None]
    clean = router.fitted.pipeline.clean
    cleaned = {row: clean(documents[row]) for row in scored if isinstance(documents[row], str)}
    texts = {row: _requests(text) for row, text in cleaned.items()}
    known = {text: results[row] for row, text in cleaned.items() if not forced[row]}
    subjects: dict[int, dict[str | None, list[_Piece]]] = {row: {} for row in texts}
    for piece in _pieces(router, texts, known):
        if (leaf := _leaf(known[piece.text])) or piece.announced:
            subjects[piece.row].setdefault(leaf, []).append(piece)

    parts: dict[int, tuple[Part, ...]] = {row: (_part(results[row], []),) for row in scored}
    for row, text in texts.items():
        locator, groups = Locator(documents[row]), list(subjects[row].values())
        if len(groups) < 2:
            spans = locator.spans(text[slice(*span)] for span in sentence_spans(text))
            parts[row] = (_part(results[row], spans or [(0, len(documents[row]))]),)
            continue
        found = []
        for group in groups:
            own = {piece.text: known[piece.text] for piece in group}
            best = max(own, key=lambda t: (own[t].status == "routed", _typicality(own[t])))
            result = own[best]
            if forced[row] and result.status != "routed":
                [result] = router.route([best], force=True)
            sentences = (p.text[slice(*span)] for p in group for span in sentence_spans(p.text))
            found.append(_part(result, locator.spans(sentences)))
        parts[row] = tuple(found)
    return [
        replace(result, parts=parts.get(row, ())) if wanted[row] else result
        for row, result in enumerate(results)
    ]


def _part(result: RouteResult, spans: list[tuple[int, int]]) -> Part:
    return Part(result.status, result.path, result.label, tuple(spans))


def _requests(cleaned: str) -> str:
    """The text less its greetings, thanks and sign-offs."""
    cleaned = cleaned[:READ_CHARACTERS]
    kept, previous_end = "", 0
    for start, end in sentence_spans(cleaned)[:MOST_SENTENCES]:
        if _says_something(sentence := without_greeting(cleaned[start:end])):
            kept += ("\n" if "\n" in cleaned[previous_end:start] else " ") + sentence
            previous_end = end
    return kept.strip()


def _says_something(text: str) -> bool:
    return has_substance(_GOODBYE.sub("thanks", text))


def _pieces(router: "Router", texts: dict[int, str], known: dict[str, RouteResult]) -> list[_Piece]:
    """In order. Those of all texts are routed together, a round at a time, into `known`."""
    waiting = [_Piece(row, 0, text) for row, text in texts.items()]
    finished: list[_Piece] = []
    tree = router.fitted
    for round_ in range(ROUNDS + 1):
        trials = {piece: _divisions(piece, round_) for piece in waiting}
        asked = {
            piece.text: None
            for whole, divisions in trials.items()
            for division in divisions
            for piece in (whole, *division.pieces)
            if piece.text not in known
        }
        known.update(zip(asked, router.route([*asked]), strict=True))
        waiting = []
        for whole, divisions in trials.items():
            ranks = {each: rank for each in divisions if (rank := _rank(whole, each, known, tree))}
            if ranks:
                waiting += max(ranks, key=ranks.__getitem__).pieces
            elif round_:
                finished.append(whole)
    return sorted(finished, key=lambda piece: (piece.row, piece.start))


def _divisions(whole: _Piece, round_: int) -> list[_Division]:
    """In two at each cut, and in three round a sentence that may interrupt another subject."""
    text, is_short = whole.text, len(whole.text) <= SHORT_CHARACTERS
    # A third subject is rare enough to need a sign.
    least = Sign.CLAUSE if round_ else Sign.NOTHING
    cuts = [cut for cut in likely_cuts(text) if cut.sign >= least and round_ < ROUNDS]
    breaks = sorted((c for c in cuts if is_short and c.sign >= Sign.SENTENCE), key=lambda c: c.end)
    divisions = []
    for at in [*((cut,) for cut in cuts), *pairwise(breaks)]:
        sign = min(cut.sign for cut in at)
        starts, ends = [0, *(cut.start for cut in at)], [*(cut.end for cut in at), len(text)]
        announced = is_short and sign == Sign.ANNOUNCED
        pieces = tuple(
            _Piece(
                whole.row,
                whole.start + start,
                text[start:end],
                announced or (whole.announced and not start),
            )
            for start, end in zip(starts, ends, strict=True)
        )
        if all(_says_something(piece.text) for piece in pieces):
            divisions.append(_Division(sign, pieces))
    return divisions


def _rank(
    whole: _Piece, division: _Division, known: dict[str, RouteResult], tree: Tree
) -> tuple[bool, float] | None:
    """Higher is better. None if the text is better left whole."""
    sign, results = division.sign, [known[piece.text] for piece in division.pieces]
    gain = fmean(map(_typicality, results)) - _typicality(known[whole.text])
    leaves = list(map(_leaf, results))
    gain -= NEIGHBOUR_COST * _closeness(tree, *leaves[:2])
    differ = all(first != second for first, second in pairwise(leaves)) and all(
        leaf or piece.announced for leaf, piece in zip(leaves, division.pieces, strict=True)
    )
    is_short = len(whole.text) <= SHORT_CHARACTERS
    least = LEAST_GAIN[sign] if is_short else LEAST_GAIN_IN_LONG_TEXT
    # With three subjects, one side holds two, and may look like neither until it is cut too.
    holds_more = is_short and sign >= Sign.SENTENCE and len(sentence_spans(whole.text)) > 2
    if len(leaves) > 2:
        will_do = differ and gain > least and leaves[0] == leaves[2]
    else:
        will_do = (differ and gain > least) or (holds_more and gain > 0)
    return (differ, gain + SIGN_WORTH * sign) if will_do else None


def _closeness(tree: Tree, first: str | None, second: str | None) -> float:
    """The greatest cosine between the centroids of two different leaves, and at least 0."""
    if not (first and second) or first == second:
        return 0.0
    points, owners = tree.centroids.points, tree.centroids.owners
    ones, others = (points[owners == tree.outline.spans[leaf].start] for leaf in (first, second))
    return max(float((ones @ others.T).max()), 0.0)


def _typicality(result: RouteResult) -> float:
    return result.typicality or 0.0


def _leaf(result: RouteResult) -> str | None:
    """The likeliest, which a path that stops short leaves first among the alternatives."""
    steps = result.path[-1:] if result.status == "routed" else result.alternatives[:1]
    return steps[0].id if steps and result.status != "out_of_scope" else None
