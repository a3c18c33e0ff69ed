"""The documents that a tree is built from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from routing.topics.distinct import first_rows, vector_hashes


@dataclass(frozen=True)
class Corpus:
    """Documents by row, in any order. No label ever gets in here.

    `vectors` is (n, width) float32, finite, with no zero row, and may be a memory map: stages read
    it in chunks and never change it. `texts` fetches the cleaned texts of some rows, so that no
    stage needs them all at once; a document that came as a vector alone has "".
    `embed_phrases` embeds candidate names, and is None where the model is unknown.
    """

    ids: Sequence[str]
    vectors: np.ndarray
    texts: Callable[[Sequence[int]], list[str]]
    embed_phrases: Callable[[Sequence[str]], np.ndarray] | None = None

    def __len__(self) -> int:
        return len(self.vectors)

    @cached_property
    def hashes(self) -> np.ndarray:
        return vector_hashes(self.vectors)

    @cached_property
    def distinct(self) -> np.ndarray:
        """A row for each distinct vector, in an order that the order of the rows does not touch."""
        return first_rows(self.hashes)
