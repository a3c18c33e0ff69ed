"""The 64-bit digests by which documents, texts and vectors are known.

A document's key is the digest of its tree's name and its id. Keys, unlike ids, fit flat arrays, so
that a million documents are compared without a loop, and they can outlast an erased document
without spelling its id.
"""

from collections.abc import Sequence

import numpy as np

from topictree.routing.digests import digest_texts, positions


def digest_text(text: str) -> int:
    return int(digest_texts([text])[0])


NO_TEXT = digest_text("")


def document_keys(tree: str, ids: Sequence[str]) -> np.ndarray:
    return digest_texts(f"{tree}/{document_id}" for document_id in ids)


def contained(wanted: np.ndarray, among: np.ndarray) -> np.ndarray:
    return positions(wanted, among) >= 0
