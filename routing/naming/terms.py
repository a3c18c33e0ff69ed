"""The words and short phrases of a sample, and the documents that hold each."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain, count

import numpy as np
from scipy import sparse

from routing.naming.function_words import LANGUAGES, Role
from routing.naming.words import BREAK, chunks, role_by_script, split_chunk

LONGEST_PHRASE = 3
# So that no term gives a document away, it needs this many distinct ones behind it. A tiny corpus
# would get no names that way, and makes do with one fewer.
LEAST_DOCUMENTS = 3
TINY_CORPUS = 40
# A language's list applies once it fits this share of the texts best. Applying all of them always
# would cost English "war", "die" and "van".
LANGUAGE_SHARE = 0.03
# A word keeps its capitals only if it is rarely seen without: "DNA" and "Paris", but not "Theory".
LOWER_CASE_SHARE = 0.2
_NOT_PLURAL = frozenset({"news", "goods", "means", "windows", "arms", "customs", "savings"})


@dataclass(frozen=True)
class Terms:
    """`held` is a (documents, terms) matrix of ones.

    A row of `words` holds a term's positions in `spellings` and `roles`, padded with 0, the BREAK.
    """

    held: sparse.csr_array
    words: np.ndarray
    spellings: list[str]
    roles: np.ndarray


@dataclass(frozen=True)
class _Stream:
    """All texts end to end, a BREAK after each: every word's number, and its document."""

    words: np.ndarray
    documents: np.ndarray


def find_terms(texts: list[str]) -> Terms:
    written, stream = _read(texts)
    folded, fold = _numbered([word.casefold() for word in written])
    spellings = _usual_spellings(written, fold, stream.words)
    stream = _Stream(fold[stream.words], stream.documents)
    roles = _roles(folded, stream, len(texts))
    kept = roles[stream.words] != Role.ARTICLE
    stream = _Stream(stream.words[kept], stream.documents[kept])

    singular = _singulars(folded, roles)
    least = LEAST_DOCUMENTS - (len(texts) < TINY_CORPUS)
    found = [
        _count_phrases(stream, starts, length, singular, least, len(texts))
        for length, starts in _phrase_starts(roles[stream.words])
    ]
    held = sparse.hstack([held for held, _ in found], format="csr")
    return Terms(held, np.concatenate([words for _, words in found]), spellings, roles)


def _numbered(items: list[str]) -> tuple[list[str], np.ndarray]:
    """The distinct items in order of first appearance, and each item's place among them."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    places = np.fromiter(map(numbers.__getitem__, items), dtype=np.intp, count=len(items))
    return list(numbers), places


def _read(texts: list[str]) -> tuple[list[str], _Stream]:
    chunked = [[*chunks(text), "|"] for text in texts]
    distinct, chunk_numbers = _numbered(["|", *chain.from_iterable(chunked)])
    split = [
        [chunk] if chunk.isascii() and chunk.isalpha() and _is_plain(chunk) else split_chunk(chunk)
        for chunk in distinct
    ]
    written, word_numbers = _numbered(list(chain.from_iterable(split)))

    lengths = np.array([len(words) for words in split])
    chunk_numbers = chunk_numbers[1:]
    repeats = lengths[chunk_numbers]
    shifts = np.cumsum(lengths)[chunk_numbers] - np.cumsum(repeats)
    words = word_numbers[np.repeat(shifts, repeats) + np.arange(repeats.sum())]
    documents = np.repeat(np.arange(len(texts)), [len(text) for text in chunked])
    return written, _Stream(words, np.repeat(documents, repeats))


def _is_plain(word: str) -> bool:
    """Most chunks are ordinary words, which need no closer look."""
    return len(word) < 20 and word[1:].islower()


def _usual_spellings(written: list[str], fold: np.ndarray, words: np.ndarray) -> list[str]:
    """How each case-folded word is written where it does not open a sentence."""
    seen = np.bincount(words[1:][words[:-1] != 0], minlength=len(written)).astype(float)
    seen[[word.islower() for word in written]] *= 1 / LOWER_CASE_SHARE - 1
    spellings = {
        folded: written[word] if seen[word] > 1 else written[word].lower()
        for word in np.argsort(seen, kind="stable").tolist()
        for folded in [int(fold[word])]
    }
    return [spellings[folded] for folded in range(len(spellings))]


def _roles(folded: list[str], stream: _Stream, documents: int) -> np.ndarray:
    numbers = {word: number for number, word in enumerate(folded)}
    listed = np.zeros((len(folded), len(LANGUAGES)), dtype=np.float32)
    for column, language in enumerate(LANGUAGES):
        listed[[numbers[word] for word in language if word in numbers], column] = 1
    hits = _incidence(stream.documents, stream.words, (documents, len(folded))) @ listed
    # Where languages tie for a text, the one that is commoner in the corpus takes it.
    best = (hits + hits.sum(axis=0) / (hits.sum() + 1)).argmax(axis=1)
    spoken = np.bincount(best, minlength=len(LANGUAGES)) >= LANGUAGE_SHARE * documents

    roles: dict[str, Role] = {BREAK: Role.STOP}
    # English comes last and always: it turns up in every other language's documents.
    for column in [*np.flatnonzero(spoken), 0]:
        roles |= LANGUAGES[column]
    return np.array(
        [roles[word] if word in roles else role_by_script(word) for word in folded], dtype=np.int8
    )


def _singulars(folded: list[str], roles: np.ndarray) -> np.ndarray:
    """For each word, the one that it is counted with: "cards" with "card", if both occur."""
    subjects = {word: n for n, word in enumerate(folded) if roles[n] == Role.SUBJECT}
    singular = np.arange(len(folded))
    for word, number in subjects.items():
        if word.endswith("s") and len(word) > 3 and word not in _NOT_PLURAL:
            forms = (word[:-1], word.removesuffix("ies") + "y")
            singular[number] = next((subjects[f] for f in forms if f in subjects), number)
    return singular


def _phrase_starts(roles: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """For each length, where the phrases begin whose words are all in a place they may take."""
    subject = roles == Role.SUBJECT
    opens = roles >= Role.NEGATION
    closes = (roles >= Role.VAGUE) | (roles == Role.PARTICLE)
    starts = [(1, np.flatnonzero(subject))]
    unbroken, has_subject = opens, subject
    for length in range(2, LONGEST_PHRASE + 1):
        unbroken = unbroken[:-1] & (roles[length - 1 :] != Role.STOP)
        has_subject = has_subject[:-1] | subject[length - 1 :]
        starts.append((length, np.flatnonzero(unbroken & has_subject & closes[length - 1 :])))
    return starts


def _count_phrases(
    stream: _Stream, starts: np.ndarray, length: int, singular: np.ndarray, least: int, rows: int
) -> tuple[sparse.csr_array, np.ndarray]:
    """The documents and the commonest wording of each phrase that enough documents hold."""
    columns = [stream.words[starts + offset] for offset in range(length)]
    shape = (len(singular),) * length
    wordings, wording = np.unique(np.ravel_multi_index(columns, shape), return_inverse=True)
    holders = _incidence(stream.documents[starts], wording, (rows, len(wordings)))
    support = np.bincount(holders.indices, minlength=len(wordings))

    words = np.stack(np.unravel_index(wordings, shape))
    phrases, phrase = np.unique(np.ravel_multi_index(singular[words], shape), return_inverse=True)
    commonest = np.zeros(len(phrases), dtype=np.intp)
    by_support = np.argsort(support, kind="stable")
    np.maximum.at(commonest, phrase[by_support], np.arange(len(by_support)))
    commonest = by_support[commonest]

    kept = np.flatnonzero(support[commonest] >= least)
    held = _incidence(stream.documents[starts], phrase[wording], (rows, len(phrases)))[:, kept]
    return held, np.pad(words.T[commonest[kept]], ((0, 0), (0, LONGEST_PHRASE - length)))


def _incidence(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    matrix = sparse.csr_array((np.ones(len(rows), dtype=np.float32), (rows, columns)), shape=shape)
    matrix.data[:] = 1
    return matrix
