"""Where a tree filed each document of its corpus."""

from dataclasses import dataclass, field, replace

import numpy as np

from topictree.routing.digests import at

STATUSES = ("routed", "ambiguous", "out_of_scope")


@dataclass(frozen=True)
class Filing:
    """For each row of the corpus: its leaf number (int32), how well it fits that leaf, and its
    margin over the next leaf (float32). Typical documents fit best; borderline ones have the least
    margin. `statuses` (int8) are places in `STATUSES`, and empty where a version has none.
    """

    leaves: np.ndarray
    fits: np.ndarray
    margins: np.ndarray
    statuses: np.ndarray = field(default_factory=lambda: np.empty(0, np.int8))

    def carried(self, found: np.ndarray, same: np.ndarray) -> "Filing":
        """For the rows of another corpus. `found` is each one's row here, or -1. Its leaf is -1
        unless it was found with the `same` content. A column that was not stored stays empty.
        """
        columns = {n: at(c, found) for n, c in vars(self).items() if len(c) == len(self.leaves)}
        columns["leaves"][(found < 0) | ~same] = -1
        return replace(self, **columns)

    def without(self, marked: np.ndarray) -> "Filing":
        """With the leaf -1 for the marked rows, so that they are filed again."""
        return replace(self, leaves=np.where(marked, np.int32(-1), self.leaves))
