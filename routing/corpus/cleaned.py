"""The cleaned texts of a corpus, which several stages of a build read."""

from collections.abc import Callable

import numpy as np

# Cleaning a paragraph costs ten times what reading it does. Past this many characters of texts
# that it changed, they are cleaned again each time.
KEPT_CHARACTERS = 64_000_000


class CleanedTexts:
    """Remembers which texts cleaning left as they were, and what it made of the others."""

    def __init__(
        self, count: int, given: Callable[[np.ndarray], list[str]], clean: Callable[[str], str]
    ) -> None:
        self._given, self._clean = given, clean
        self._unchanged = np.zeros(count, bool)
        self._changed: dict[int, str] = {}
        self._room = KEPT_CHARACTERS

    def __call__(self, rows: np.ndarray) -> list[str]:
        texts = self._given(rows)
        for place in np.flatnonzero(~self._unchanged[rows]).tolist():
            texts[place] = self._cleaned(int(rows[place]), texts[place])
        return texts

    def _cleaned(self, row: int, text: str) -> str:
        if row in self._changed:
            return self._changed[row]
        cleaned = self._clean(text)
        if cleaned == text:
            self._unchanged[row] = True
        elif len(cleaned) <= self._room:
            self._changed[row] = cleaned
            self._room -= len(cleaned)
        return cleaned
