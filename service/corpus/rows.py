"""A batch of rows, held as columns so that large inputs cost no object for each row."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Rows:
    """`numbers` places each row in its file. An empty row has "" for its text.

    `vectors` is (n, width) float32. Each of `labels` runs from coarse to fine, and is () for a row
    with none. `errors` says, by position in the batch, why a row is broken. `cells` holds the
    input's own columns, where they were asked for.
    """

    numbers: Sequence[int]
    ids: list[str]
    texts: list[str]
    vectors: np.ndarray | None = None
    labels: list[tuple[str, ...]] | None = None
    errors: Mapping[int, str] = field(default_factory=dict)
    cells: Mapping[str, Sequence[Any]] | None = None

    def __len__(self) -> int:
        return len(self.ids)


def content_id(text: str) -> str:
    """The id of a document that came without one. Stored ids depend on it, so it cannot change."""
    return hashlib.blake2b(text.encode(), digest_size=12).hexdigest()
