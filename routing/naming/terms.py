"""The words and short phrases of a sample, and the documents that hold each."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from topictree.routing.naming.function_words import Role
from topictree.routing.naming.vocabulary import (
    LOWER_CASE_WEIGHT,
    Stream,
    WordList,
    commonest,
    incidence,
)

# Three words that mean something, and room for one that joins them: "fee for top up".
LONGEST_PHRASE = 4
MOST_MEANINGFUL = 3
# So that no term gives a document away, it needs this many distinct ones behind it. A tiny corpus
# would get no names that way, and makes do with one fewer.
LEAST_DOCUMENTS = 3
TINY_CORPUS = 40
# A particle is part of a word if this share of the word's uses end a phrase with it: "top up" and
# "log in", but not "calories in".
BOUND_SHARE = 0.25


@dataclass(frozen=True)
class TermMatrix:
    """`held` is a (documents, terms) matrix of ones.

    A row of `words` holds a term's usual wording as numbers in the vocabulary, padded with 0.
    """

    held: sparse.csr_array
    words: np.ndarray
    vocabulary: WordList


def find_terms(vocabulary: WordList, stream: Stream, texts: int, least: int = 0) -> TermMatrix:
    """Those that `least` of the texts hold. By default, enough to give none of them away."""
    least = least or LEAST_DOCUMENTS - (texts < TINY_CORPUS)
    lemmas = vocabulary.lemmas[stream.words]
    roles = vocabulary.roles[stream.words]
    bound = _bound_particles(roles, lemmas)
    # A phrase is no commoner than its rarest word, so the long tail need not be counted.
    roles[np.bincount(lemmas)[lemmas] < least] = Role.STOP
    found = [_count(vocabulary, stream, places, least, texts) for places in _phrases(roles, bound)]
    held = sparse.hstack([held for held, _ in found], format="csr")
    return TermMatrix(held, np.concatenate([words for _, words in found]), vocabulary)


def _phrases(roles: np.ndarray, bound: np.ndarray) -> Iterator[np.ndarray]:
    """For each length, the (phrases, length) places of words that may stand where they do."""
    closes = ((roles >= Role.VAGUE) & ~np.roll(bound, -1)) | bound
    places = np.flatnonzero(roles >= Role.NEGATION)[:, None]
    for _ in range(LONGEST_PHRASE):
        yield places[closes[places[:, -1]] & (roles[places] == Role.SUBJECT).any(axis=1)]
        places = np.column_stack([places, places[:, -1] + 1])
        meaningful = (roles[places] >= Role.VAGUE).sum(axis=1)
        places = places[(roles[places[:, -1]] != Role.STOP) & (meaningful <= MOST_MEANINGFUL)]


def _bound_particles(roles: np.ndarray, lemmas: np.ndarray) -> np.ndarray:
    places = np.flatnonzero((roles == Role.PARTICLE) & (np.roll(roles, 1) == Role.SUBJECT))
    pairs = _row_numbers(lemmas[np.column_stack([places - 1, places])])
    endings = np.bincount(pairs, weights=roles[places + 1] < Role.VAGUE)[pairs]
    bound = np.zeros(len(roles), dtype=bool)
    bound[places] = endings >= BOUND_SHARE * np.bincount(lemmas)[lemmas[places - 1]]
    return bound


def _count(
    vocabulary: WordList, stream: Stream, places: np.ndarray, least: int, documents: int
) -> tuple[sparse.csr_array, np.ndarray]:
    """The documents and the commonest wording of each phrase that enough documents hold."""
    words = stream.words[places]
    phrases = _row_numbers(vocabulary.lemmas[words])
    shape = (documents, phrases.max(initial=0) + 1)
    held = incidence(stream.documents[places[:, 0]], phrases, shape)
    is_kept = np.bincount(held.indices, minlength=shape[1]) >= least

    words, phrases = words[is_kept[phrases]], phrases[is_kept[phrases]]
    wordings = _row_numbers(words)
    weights = np.where(vocabulary.is_lower[words].all(axis=1), LOWER_CASE_WEIGHT, 1)
    usual = words[commonest(phrases, np.bincount(wordings)[wordings] * weights)]
    padding = ((0, 0), (0, LONGEST_PHRASE - words.shape[1]))
    return held[:, np.flatnonzero(is_kept)], np.pad(usual, padding)


def _row_numbers(rows: np.ndarray) -> np.ndarray:
    """Equal numbers for equal rows. One column at a time, so that no key overflows."""
    numbers = rows[:, 0]
    for column in rows.T[1:]:
        numbers = np.unique(numbers * (column.max(initial=0) + 1) + column, return_inverse=True)[1]
    return numbers
