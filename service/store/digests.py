"""The 64-bit digests by which documents, texts and vectors are known.

A document's key is the digest of its tree's name and its id. Keys, unlike ids, fit flat arrays, so
that a million documents are compared without a loop, and they can outlast an erased document
without spelling its id.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from xxhash import xxh3_64_intdigest

DIGEST = np.dtype("<i8")

# In place of the digest of a vector that was not supplied.
NO_VECTOR = 0


def digest_each(contents: Iterable[bytes | np.ndarray]) -> np.ndarray:
    """For byte strings, or for the rows of a contiguous array."""
    return np.fromiter(map(xxh3_64_intdigest, contents), "<u8").view(DIGEST)  # type: ignore[arg-type]


def digest_texts(texts: Iterable[str]) -> np.ndarray:
    return digest_each(text.encode("utf-8", "surrogatepass") for text in texts)


def digest_text(text: str) -> int:
    return int(digest_texts([text])[0])


NO_TEXT = digest_text("")


def document_keys(tree: str, ids: Sequence[str]) -> np.ndarray:
    return digest_texts(f"{tree}/{document_id}" for document_id in ids)


def positions(wanted: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Where each of `wanted` is in `among`, or -1."""
    found = np.full(len(wanted), -1)
    if len(among):
        # Searching in order keeps to the cache, which is several times faster.
        order, asked = np.argsort(among), np.argsort(wanted)
        nearest = order[np.searchsorted(among[order], wanted[asked]).clip(max=len(among) - 1)]
        found[asked] = np.where(among[nearest] == wanted[asked], nearest, -1)
    return found


def contained(wanted: np.ndarray, among: np.ndarray) -> np.ndarray:
    return positions(wanted, among) >= 0
