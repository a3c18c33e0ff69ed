"""The texts that a table is fitted to and tested on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from topictree.routing.table.table import is_held_out, text_hashes
from topictree.routing.vectors.geometry import chunks

# About as much of a text as a model reads.
_READ_CHARACTERS = 5000


@dataclass(frozen=True)
class TextSample:
    """Distinct cleaned texts, and the model's embeddings of them."""

    texts: list[str]
    vectors: np.ndarray

    def held_out(self) -> "TextSample":
        return self._where(is_held_out(text_hashes(self.texts)))

    def training(self) -> "TextSample":
        return self._where(~is_held_out(text_hashes(self.texts)))

    def _where(self, kept: np.ndarray) -> "TextSample":
        return TextSample(list(compress(self.texts, kept)), self.vectors[kept])


def held_out_texts(texts: Sequence[str]) -> list[str]:
    return list(compress(texts, is_held_out(text_hashes(texts))))


def draw_sample(
    rows: np.ndarray,
    texts_of: Callable[[Sequence[int]], list[str]],
    most_texts: int,
    most_characters: int,
) -> tuple[np.ndarray, list[str]]:
    """The first `rows` with distinct texts, and those texts. A row with no text is passed over."""
    drawn: dict[str, int] = {}
    rows, characters = rows[:most_texts], 0
    for chunk in chunks(len(rows)):
        listed = rows[chunk].tolist()
        for row, text in zip(listed, texts_of(listed), strict=True):
            if text and characters < most_characters and drawn.setdefault(text, row) == row:
                characters += min(len(text), _READ_CHARACTERS)
        if characters >= most_characters:
            break
    return np.array(list(drawn.values()), np.intp), list(drawn)
