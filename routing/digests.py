"""64-bit digests of texts and vectors, by which a million are compared without a loop."""

from collections.abc import Iterable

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


def positions(wanted: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Where each of `wanted` is in `among`, or -1."""
    found = np.full(len(wanted), -1)
    if len(among):
        # Searching in order keeps to the cache, which is several times faster.
        order, asked = np.argsort(among), np.argsort(wanted)
        nearest = order[np.searchsorted(among[order], wanted[asked]).clip(max=len(among) - 1)]
        found[asked] = np.where(among[nearest] == wanted[asked], nearest, -1)
    return found


def at(column: np.ndarray, found: np.ndarray) -> np.ndarray:
    """The values at what `positions` found, and 0 where it found nothing."""
    return np.append(column, np.zeros(1, column.dtype))[found]
