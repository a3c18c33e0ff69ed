"""One order for a corpus, whatever order it came in, with copies counted once."""

import numpy as np

from routing.topics.geometry import chunks
from routing.topics.passes import for_each_run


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
