"""Learning which recurring text says nothing of a document's subject.

Recurring is not enough: a legal notice recurs, and so does an error message that thousands pasted.
They differ in their company. Beside a notice stand requests like everyone else's; beside an error
message stands little, or only "please help".
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from statistics import median

from topictree.routing.text.cleaning import CleaningRules
from topictree.routing.text.passages import CODE, NUMBER, SHINGLE, Span, Wording

# Text recurs if this many differently worded documents have it, and this share of them.
RECURRING_DOCUMENTS = 5
RECURRING_SHARE = 0.01
# A shingle this much rarer than one that it overlaps reaches past the passage's end.
EDGE_RATIO = 0.75
# Text is a subject of its own if this share of its documents add no more than a greeting.
ALONE_SHARE = 0.25
GREETING_WORDS = 2
# Documents have something of their own to say with this many words that few of the others use.
# A ten-word request has about five, and a polite formula with a name under it has one or two.
OWN_WORDS = 4
OWN_WORD_SHARE = 0.05
# Text that this share of the corpus has tells no documents apart.
UNIVERSAL_SHARE = 0.9
# Documents are like the rest if their vocabulary covers the rest this well, against a fair sample.
LIKENESS = 0.7
# Text shorter than this cannot drown a request, so it stays if it hints at the subject: if some
# word is this much more frequent beside it than elsewhere.
HINT_WORDS = 40
HINT_GAP = 0.3


@dataclass
class _Recurrence:
    """A passage or a short line, and the word positions that it takes in each document."""

    shingles: set[int] = field(default_factory=set)
    lines: set[int] = field(default_factory=set)
    places: dict[int, set[int]] = field(default_factory=lambda: defaultdict(set))


def learn_boilerplate(copies: Mapping[str, int]) -> CleaningRules:
    """`copies` counts the documents with each plain text. It is read in the order given."""
    documents, weights = _differently_worded(copies)
    recurrences = _recurrences(documents)
    if not recurrences:
        return CleaningRules()
    recurring: list[set[int]] = [set() for _ in documents]
    for recurrence in recurrences:
        for row, places in recurrence.places.items():
            recurring[row] |= places
    own = [_words_outside(*pair) for pair in zip(documents, recurring, strict=True)]
    spread = Counter(chain.from_iterable(own))

    stripped: list[set[int]] = [set() for _ in documents]
    rest = [_words_outside(document, ()) for document in documents]
    shingles: set[int] = set()
    lines: set[int] = set()
    for recurrence in recurrences:
        beside = {
            row: _words_outside(documents[row], stripped[row] | places)
            for row, places in recurrence.places.items()
        }
        if _stands_alone(beside, weights) or _hints_at_subject(recurrence, own, spread):
            continue
        others = [words for row, words in enumerate(rest) if row not in beside]
        if (
            len(beside) >= UNIVERSAL_SHARE * len(documents)
            or _have_own_words(beside.values())
            or _are_like(list(beside.values()), others)
        ):
            shingles |= recurrence.shingles
            lines |= recurrence.lines
            for row, places in recurrence.places.items():
                stripped[row] |= places
                rest[row] = beside[row]
    return CleaningRules(frozenset(shingles), frozenset(lines))


def _differently_worded(copies: Mapping[str, int]) -> tuple[list[Wording], list[int]]:
    """Copies count once towards recurrence, even with their own reference numbers."""
    documents: dict[tuple[str, ...], Wording] = {}
    weights: Counter[tuple[str, ...]] = Counter()
    for text, count in copies.items():
        wording = Wording(text)
        words = tuple(wording.words)
        documents.setdefault(words, wording)
        weights[words] += count
    return list(documents.values()), list(weights.values())


def _recurrences(documents: Sequence[Wording]) -> list[_Recurrence]:
    """What recurs, the most widespread first."""
    least = max(RECURRING_DOCUMENTS, RECURRING_SHARE * len(documents))
    counts = Counter(chain.from_iterable(set(document.shingles) for document in documents))
    frequent = {shingle for shingle, count in counts.items() if count >= least}
    found: dict[int, _Recurrence] = defaultdict(_Recurrence)
    for row, document in enumerate(documents):
        covered: set[int] = set()
        for span in (
            [] if frequent.isdisjoint(document.shingles) else _runs(document, counts, least)
        ):
            shingles = document.shingles[span.start : span.stop - SHINGLE + 1]
            # The least hash names a passage even where its copies differ at the ends.
            passage = found[min(shingles)]
            passage.shingles.update(shingles)
            passage.places[row].update(span)
            covered.update(span)
        for line, span in document.short_lines():
            if not covered.issuperset(span):
                found[line].lines.add(line)
                found[line].places[row].update(span)
    recurring = [each for each in found.values() if len(each.places) >= least]
    return sorted(recurring, key=lambda each: -len(each.places))


def _runs(document: Wording, counts: Mapping[int, int], least: float) -> list[Span]:
    seen = [counts[shingle] for shingle in document.shingles]
    return document.passages(
        [
            count >= least
            and count >= EDGE_RATIO * max(seen[max(0, at - SHINGLE + 1) : at + SHINGLE])
            for at, count in enumerate(seen)
        ]
    )


def _words_outside(document: Wording, places: Collection[int]) -> set[str]:
    return {word for at, word in enumerate(document.words) if at not in places} - {NUMBER, CODE}


def _stands_alone(beside: Mapping[int, set[str]], weights: Sequence[int]) -> bool:
    alone = sum(weights[row] for row, words in beside.items() if len(words) <= GREETING_WORDS)
    return alone >= ALONE_SHARE * sum(weights[row] for row in beside)


def _hints_at_subject(
    recurrence: _Recurrence, own: Sequence[set[str]], spread: Mapping[str, int]
) -> bool:
    inside, outside = len(recurrence.places), len(own) - len(recurrence.places)
    if median(map(len, recurrence.places.values())) >= HINT_WORDS or outside < RECURRING_DOCUMENTS:
        return False
    # Among few documents, some word shows a wide gap by chance.
    gap = max(HINT_GAP, 1.5 * (1 / inside + 1 / outside) ** 0.5)
    here = Counter(chain.from_iterable(own[row] for row in recurrence.places))
    return any(
        count / inside - (spread[word] - count) / outside >= gap for word, count in here.items()
    )


def _have_own_words(documents: Collection[set[str]]) -> bool:
    spread = Counter(chain.from_iterable(documents))
    few = max(1, OWN_WORD_SHARE * len(documents))
    return median(sum(spread[word] <= few for word in words) for words in documents) >= OWN_WORDS


def _are_like(documents: Sequence[set[str]], others: Sequence[set[str]]) -> bool:
    fair, held_out = others[::2], Counter(chain.from_iterable(others[1::2]))
    size = min(len(documents), len(fair))

    def coverage(sample: Sequence[set[str]]) -> int:
        return sum(held_out[word] for word in set().union(*sample[:size]))

    return coverage(documents) >= LIKENESS * coverage(fair)
