"""The bounded sample of texts that names are drawn from."""

from dataclasses import dataclass

import numpy as np

from topictree.routing.tree.centroids import Filing
from topictree.routing.tree.corpus import Corpus

# Names stop changing at about a hundred documents a leaf, and need a dozen or two to be sound.
# Between those bounds the leaves share a budget, so that naming takes about a second.
DOCUMENTS = 8_000
DOCUMENTS_A_LEAF = (16, 200)
CHARACTERS = 3_000_000
CHARACTERS_A_DOCUMENT = (300, 3_000)
# Texts are fetched this many at a time and cut at once, as each may be megabytes long.
_FETCH = 500


@dataclass(frozen=True)
class TextSample:
    """The openings of distinct texts, sorted by leaf and then by text, and the leaf of each."""

    texts: list[str]
    leaves: np.ndarray


def sample_texts(corpus: Corpus, filing: Filing, leaf_count: int) -> TextSample:
    """Spread over each leaf from its best fit to its worst. Row order plays no part."""
    quota = int(np.clip(DOCUMENTS // leaf_count, *DOCUMENTS_A_LEAF))
    order, repeats = _by_leaf_and_fit(corpus, filing)
    bounds = np.searchsorted(filing.leaves[order], np.arange(1, leaf_count))
    picked = []
    for rows, repeated in zip(np.split(order, bounds), np.split(repeats, bounds), strict=True):
        picked.append(_spread(rows[~repeated], quota))
        # Equal fits are nearly always copies, but supplied vectors can tie for different texts.
        picked.append(_spread(rows[repeated], quota - len(picked[-1])))
    rows = np.sort(np.concatenate(picked))

    length = int(np.clip(CHARACTERS // max(len(rows), 1), *CHARACTERS_A_DOCUMENT))
    distinct: dict[str, tuple[int, str]] = {}
    for start in range(0, len(rows), _FETCH):
        batch = rows[start : start + _FETCH]
        texts = corpus.texts(batch.tolist())
        for leaf, text in zip(filing.leaves[batch].tolist(), texts, strict=True):
            opening = _opening(text, length)
            if key := " ".join(opening.casefold().split()):
                distinct[key] = min((leaf, opening), distinct.get(key, (leaf, opening)))
    kept = sorted(distinct.values())
    return TextSample(
        [text for _, text in kept], np.array([leaf for leaf, _ in kept], dtype=np.intp)
    )


def _by_leaf_and_fit(corpus: Corpus, filing: Filing) -> tuple[np.ndarray, np.ndarray]:
    """The rows in order, and which of them tie with the one before. Ties go by document id."""
    keys = (filing.margins, filing.fits, filing.leaves)
    order = np.lexsort(keys)
    repeats = np.zeros(len(order), dtype=bool)
    repeats[1:] = np.logical_and.reduce([key[order[1:]] == key[order[:-1]] for key in keys])
    tied = repeats | np.roll(repeats, -1)
    groups = np.cumsum(~repeats)[tied].tolist()
    rows = order[tied].tolist()
    ranked = sorted(zip(groups, (corpus.ids[row] for row in rows), rows, strict=True))
    order[tied] = [row for _, _, row in ranked]
    return order, repeats


def _spread(rows: np.ndarray, count: int) -> np.ndarray:
    if len(rows) <= count:
        return rows
    return rows[np.linspace(len(rows) - 1, 0, count, endpoint=False).astype(np.intp)]


def _opening(text: str, length: int) -> str:
    """Cut at a space, since half of an address might pass for a word."""
    if len(text) <= length:
        return text
    space = text.rfind(" ", length // 2, length)
    return text[:space] if space > 0 else text[:length].rstrip(_ADDRESS_CHARACTERS)


_ADDRESS_CHARACTERS = "".join(map(chr, range(0x21, 0x7F)))
