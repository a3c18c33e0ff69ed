"""The documents that a tree is built from."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from xxhash import xxh3_64_intdigest

from topictree.routing.digests import positions
from topictree.routing.table.sample import TextSample
from topictree.routing.tree.labels import Category, Label
from topictree.routing.vectors.geometry import chunks, for_each_run

# The share of a corpus that the model must have read for its vectors to be clustered. A table's are
# smoother, so an even mixture might divide by reader.
MOSTLY = 0.75


@dataclass(frozen=True)
class Corpus:
    """Documents by row, in any order.

    `vectors` is (n, width) float32, finite, with no zero row, and may be a memory map: stages read
    it in chunks and never change it. `texts` fetches the cleaned texts of some rows, so that no
    stage needs them all at once; a document that came as a vector alone has "".
    `embed_phrases` embeds candidate names, and is None where the model is unknown. `labels`
    has one for each row, or is empty if the user gave none. Where a new token table gave the
    vectors, `sample` is what the model read, and `sample_rows` are its rows.
    """

    ids: Sequence[str]
    vectors: np.ndarray
    texts: Callable[[Sequence[int]], list[str]]
    embed_phrases: Callable[[Sequence[str]], np.ndarray] | None = None
    labels: Sequence[Label] = ()
    taxonomy: Sequence[Category] = ()
    sample: TextSample | None = None
    sample_rows: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.vectors)

    @cached_property
    def hashes(self) -> np.ndarray:
        return vector_hashes(self.vectors)

    @cached_property
    def distinct(self) -> np.ndarray:
        """A row for each distinct vector, in an order that the order of the rows does not touch."""
        return first_rows(self.hashes)

    def as_embedded(self) -> "Corpus":
        """With the model's vectors in place of a table's, if it read most of the documents.

        Clustering those gains about 0.01 of held-out ARI.
        """
        if self.sample is None or len(self.sample.texts) < MOSTLY * len(self.distinct):
            return self
        # By hash, so that copies of a text stay copies.
        places = positions(self.hashes, self.hashes[self.sample_rows])
        vectors = np.array(self.vectors)
        vectors[places >= 0] = self.sample.vectors[places[places >= 0]]
        return replace(self, vectors=vectors, sample=None)

    @cached_property
    def fingerprint(self) -> str:
        """Of the vectors, copies included, with their labels, in any order."""
        hashes = self.hashes
        if any(self.labels):
            digests = {label: xxh3_64_intdigest(repr(label).encode()) for label in set(self.labels)}
            hashes = hashes ^ np.array([digests[label] for label in self.labels], np.uint64)
        content = np.sort(hashes).astype("<u8").tobytes()
        return hashlib.sha256(content).hexdigest()[:32]


def vector_hashes(vectors: np.ndarray) -> np.ndarray:
    """64 well-mixed bits for each row, equal for equal rows."""
    # The legacy generator's stream is frozen, so hashes hold across NumPy releases.
    multipliers = np.random.RandomState(0).randint(0, 2**63, vectors.shape[1], dtype=np.uint64)
    multipliers = multipliers * np.uint64(2) + np.uint64(1)
    hashes = np.empty(len(vectors), np.uint64)

    def hash_rows(chunk: slice) -> None:
        words = np.ascontiguousarray(vectors[chunk], dtype=np.float32).view(np.uint32)
        hashes[chunk] = np.einsum("ij,j->i", words, multipliers, dtype=np.uint64)

    for_each_run(hash_rows, chunks(len(vectors)), vectors.shape[1])
    return hashes


def first_rows(hashes: np.ndarray) -> np.ndarray:
    """A row for each distinct hash, in hash order.

    Any prefix is a uniform sample, and stays nearly the same when a few documents change.
    """
    return np.unique(hashes, return_index=True)[1]
