"""Add to each short document what its words mean in this corpus.

An embedding of ten words is swayed by their phrasing. A word, though, can be placed at the mean of
all the documents that use it, and a document at the mean of its words. Linking sees both views.
The router needs only the embedding.
"""

from array import array
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, diags_array

from topictree.routing.naming.words import chunks_of_text, split_chunk
from topictree.routing.vectors.geometry import unit

# The weight of the words beside the embedding's 1. It tapers off between the two lengths, since a
# paragraph's embedding is steady and gains nothing.
WORD_WEIGHT = 1.3
SHORT_CHARACTERS = 120
LONG_CHARACTERS = 480
# A word in fewer documents than this has no place of its own.
LEAST_DOCUMENTS = 3
# A word whose documents' mean is shorter than this is spread over all subjects, and is ignored.
DIFFUSE = 0.1


def with_wording(points: np.ndarray, texts: Sequence[str]) -> np.ndarray:
    """`points` are unit rows, one for each text. So is the result."""
    lengths = np.array([len(text) for text in texts])
    shares = np.interp(lengths, [SHORT_CHARACTERS, LONG_CHARACTERS], [1, 0]).astype(np.float32)
    counts = _word_counts([text if len(text) < LONG_CHARACTERS else "" for text in texts])
    if not counts.nnz:
        return points
    # The second pass places the words among documents that the first has already steadied.
    steadied = unit(points + shares[:, None] * _word_view(points, counts))
    return unit(points + WORD_WEIGHT * shares[:, None] * _word_view(steadied, counts))


def _word_counts(texts: Sequence[str]) -> csr_array:
    """(texts, words), for the words that enough of the texts use."""
    numbers: dict[str, int] = {}
    known: dict[str, list[int]] = {}
    words, ends = array("i"), array("i", [0])
    for text in texts:
        for chunk in chunks_of_text(text):
            if chunk not in known:
                found = filter(None, split_chunk(chunk))
                known[chunk] = [numbers.setdefault(w.casefold(), len(numbers)) for w in found]
            words.extend(known[chunk])
        ends.append(len(words))
    counts = csr_array(
        (np.ones(len(words), np.float32), np.asarray(words), np.asarray(ends)),
        shape=(len(texts), len(numbers)),
    )
    counts.sum_duplicates()
    return counts[:, np.bincount(counts.indices, minlength=len(numbers)) >= LEAST_DOCUMENTS]


def _word_view(points: np.ndarray, counts: csr_array) -> np.ndarray:
    """Each document as the TF-IDF sum of its words' places. No row is longer than about 1."""
    users = np.bincount(counts.indices, minlength=counts.shape[1]).astype(np.float32)
    places = (counts.sign().T @ points) / users[:, None] - points.mean(axis=0)
    lengths = np.einsum("ij,ij->i", places, places)
    # Documents with nothing in common would still leave a mean of squared length 1 / users.
    evidence = np.maximum(lengths - 1 / users - DIFFUSE**2, 0) / np.maximum(lengths, 1e-9)
    places *= np.sqrt(evidence / (lengths + DIFFUSE**2))[:, None]

    weights = counts.copy()
    weights.data = 1 + np.log(weights.data)
    weights = weights @ diags_array(1 + np.log(len(points) / users))
    view = weights @ places
    # The floor keeps a document whose words say nothing from being scaled up into noise.
    floors = 0.5 * np.sqrt(weights.power(2).sum(axis=1))
    view /= np.maximum(np.linalg.norm(view, axis=1), np.maximum(floors, 1e-9))[:, None]
    worded = floors > 0
    view[worded] -= view[worded].mean(axis=0)
    return view
