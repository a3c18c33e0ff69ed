"""Where a tree filed each document of its corpus."""

from dataclasses import dataclass, field

import numpy as np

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
