"""A sample of texts as numbered words, with what the sample itself tells of each word."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain, compress, count
from typing import TYPE_CHECKING

import numpy as np

from topictree.routing.naming.function_words import LANGUAGES, Role
from topictree.routing.naming.people import find_people
from topictree.routing.naming.words import BREAK, chunks_of_text, role_by_script, split_chunk

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# A language's list applies once it fits this share of the texts best. Applying all of them always
# would cost English "war", "die" and "van".
LANGUAGE_SHARE = 0.03
# Capitals are kept only where they are rarely left out: "DNA" and "Paris", but not "Theory".
LOWER_CASE_WEIGHT = 4
_NOT_PLURAL = frozenset({"news", "goods", "means", "windows", "arms", "customs", "savings"})


@dataclass(frozen=True)
class WordList:
    """Words as they are written; number 0 is the BREAK. Forms that differ only in case or in
    number ("Cards", "card") share a lemma. `people` are names, and have the role STOP.
    """

    spellings: list[str]
    roles: np.ndarray
    lemmas: np.ndarray
    is_lower: np.ndarray
    people: frozenset[str]


@dataclass(frozen=True)
class Stream:
    """All texts end to end, a BREAK after each: every word's number, and its document."""

    words: np.ndarray
    documents: np.ndarray


def read_words(texts: list[str]) -> tuple[WordList, Stream]:
    """The stream lacks the words that drop out, and capitals that only open a sentence."""
    written, stream = _split(texts)
    spellings, numbers = _numbered([*written, *(word.lower() for word in written)])
    folded, fold = _numbered([word.casefold() for word in spellings])
    is_lower = np.array([word == word.lower() for word in spellings])

    opens = np.concatenate([[True], stream.words[:-1] == 0])
    seen = np.bincount(stream.words[~opens], minlength=len(spellings))
    usual = commonest(fold, np.where(is_lower, LOWER_CASE_WEIGHT * seen + 1.5, seen))
    words = np.where(opens, usual[fold[numbers[stream.words]]], stream.words)

    roles = _roles(folded, Stream(fold[words], stream.documents), len(texts))
    is_person = find_people(spellings, stream.words) & (roles[fold] == Role.SUBJECT)
    vocabulary = WordList(
        spellings,
        np.where(is_person, Role.STOP, roles[fold]),
        _singulars(folded, roles)[fold],
        is_lower,
        frozenset(compress(spellings, is_person)),
    )
    kept = vocabulary.roles[words] != Role.FILLER
    return vocabulary, Stream(words[kept], stream.documents[kept])


def commonest(groups: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For each of the groups 0, 1, ..., the position of its member with the highest count."""
    order = np.lexsort((-counts, groups))
    return order[np.flatnonzero(np.diff(groups[order], prepend=-1))]


def incidence(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> "csr_array":
    """A one wherever a pair occurs, however often."""
    # Imported late, since erasure reads words too and runs on installs without SciPy.
    from scipy.sparse import csr_array

    matrix = csr_array((np.ones(len(rows), dtype=np.float32), (rows, columns)), shape=shape)
    matrix.data[:] = 1
    return matrix


def _numbered(items: list[str]) -> tuple[list[str], np.ndarray]:
    """The distinct items in order of first appearance, and each item's place among them."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    places = np.fromiter(map(numbers.__getitem__, items), dtype=np.intp, count=len(items))
    return list(numbers), places


def _split(texts: list[str]) -> tuple[list[str], Stream]:
    """Each distinct chunk is split once, and the stream is put together from the pieces."""
    chunked = [[*chunks_of_text(text), "|"] for text in texts]
    distinct, chunk_numbers = _numbered(["|", *chain.from_iterable(chunked)])
    pieces = [split_chunk(chunk) for chunk in distinct]
    written, word_numbers = _numbered(list(chain.from_iterable(pieces)))

    lengths = np.array([len(words) for words in pieces])
    repeats = lengths[chunk_numbers[1:]]
    shifts = np.cumsum(lengths)[chunk_numbers[1:]] - np.cumsum(repeats)
    words = word_numbers[np.repeat(shifts, repeats) + np.arange(repeats.sum())]
    documents = np.repeat(np.arange(len(texts)), [len(text) for text in chunked])
    return written, Stream(words, np.repeat(documents, repeats))


def _roles(folded: list[str], stream: Stream, documents: int) -> np.ndarray:
    numbers = {word: number for number, word in enumerate(folded)}
    listed = np.zeros((len(folded), len(LANGUAGES)), dtype=np.float32)
    for column, language in enumerate(LANGUAGES):
        listed[[numbers[word] for word in language if word in numbers], column] = 1
    hits = incidence(stream.documents, stream.words, (documents, len(folded))) @ listed
    # Where languages tie for a text, the one that is commoner in the corpus takes it.
    best = (hits + hits.sum(axis=0) / (hits.sum() + 1)).argmax(axis=1)
    spoken = np.bincount(best, minlength=len(LANGUAGES))

    # English always applies, as it turns up everywhere. The commonest language has the last word.
    roles: dict[str, Role] = {BREAK: Role.STOP, **LANGUAGES[0]}
    for column in np.argsort(spoken, kind="stable").tolist():
        if spoken[column] >= LANGUAGE_SHARE * documents:
            roles |= LANGUAGES[column]
    return np.array(
        [roles[word] if word in roles else role_by_script(word) for word in folded], dtype=np.int8
    )


def _singulars(folded: list[str], roles: np.ndarray) -> np.ndarray:
    """For each word, the one that it is counted with: "cards" with "card", if both occur."""
    subjects = {folded[n]: n for n in np.flatnonzero(roles == Role.SUBJECT).tolist()}
    singular = np.arange(len(folded))
    for word, number in subjects.items():
        if word.endswith("s") and len(word) > 3 and word not in _NOT_PLURAL:
            forms = (word[:-1], word.removesuffix("ies") + "y")
            singular[number] = next((subjects[f] for f in forms if f in subjects), number)
    return singular
