"""The bounded sample of texts that names are drawn from."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.filing import Filing

# Names stop changing at about a hundred documents a leaf, and need a dozen or two to be sound.
# Between those bounds the leaves share a budget, so that naming takes about a second.
DOCUMENTS = 8_000
DOCUMENTS_A_LEAF = (16, 200)
CHARACTERS = 3_000_000
CHARACTERS_A_DOCUMENT = (300, 3_000)
# Texts are fetched this many at a time and cut at once, as each may be megabytes long.
_FETCH = 500
# Texts read from a leaf of tied documents, to tell whether most of them are one text.
_PROBES = 9


@dataclass(frozen=True)
class NamingSample:
    """The openings of distinct texts, sorted by leaf and then by text, with the leaf and the
    row of each. `copied` has the leaves that are mostly copies of one text, and that text.
    """

    texts: list[str]
    leaves: np.ndarray
    rows: np.ndarray
    copied: dict[int, str]


def sample_texts(corpus: Corpus, filing: Filing, leaf_count: int) -> NamingSample:
    """Spread over each leaf from its best fit to its worst. Row order plays no part."""
    quota = int(np.clip(DOCUMENTS // leaf_count, *DOCUMENTS_A_LEAF))
    order, repeats = _by_leaf_and_fit(corpus, filing)
    bounds = np.searchsorted(filing.leaves[order], np.arange(1, leaf_count))
    picked, probes = [], []
    for rows, repeated in zip(np.split(order, bounds), np.split(repeats, bounds), strict=True):
        picked.append(_spread(rows[~repeated], quota))
        # Equal fits are nearly always copies, but supplied vectors can tie for different texts.
        picked.append(_spread(rows[repeated], quota - len(picked[-1])))
        if repeated.sum() > len(rows) / 2:
            probes.append(_spread(rows, _PROBES))
    rows = np.unique(np.concatenate([*picked, *probes]))

    length = int(np.clip(CHARACTERS // max(len(rows), 1), *CHARACTERS_A_DOCUMENT))
    distinct: dict[str, tuple[int, str, str, int]] = {}
    for start in range(0, len(rows), _FETCH):
        batch = rows[start : start + _FETCH].tolist()
        for row, text in zip(batch, corpus.texts(batch), strict=True):
            found = int(filing.leaves[row]), opening(text, length), corpus.ids[row], row
            if key := _key(found[1]):
                distinct[key] = min(found, distinct.get(key, found))
    kept = sorted(distinct.values())

    copied = {}
    for probe in probes:
        keys = Counter(_key(opening(text, length)) for text in corpus.texts(probe.tolist()))
        [(key, copies)] = keys.most_common(1)
        if key and copies > len(probe) / 2:
            leaf, text, *_ = distinct[key]
            copied[leaf] = text
    return NamingSample(
        [text for _, text, _, _ in kept],
        np.array([leaf for leaf, *_ in kept], dtype=np.intp),
        np.array([row for *_, row in kept], dtype=np.intp),
        copied,
    )


def _key(text: str) -> str:
    return " ".join(text.casefold().split())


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


def opening(text: str, length: int) -> str:
    """Cut at a space, since half of an address might pass for a word."""
    if len(text) <= length:
        return text
    space = text.rfind(" ", length // 2, length)
    return text[:space] if space > 0 else text[:length].rstrip(_ADDRESS_CHARACTERS)


_ADDRESS_CHARACTERS = "".join(map(chr, range(0x21, 0x7F)))
