"""What callers pass as a list of things."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np


def rows_of(given: Iterable[Any]) -> Sequence[Any] | np.ndarray:
    """Iterating over a data frame would give its columns. A frame of one column is that column."""
    if isinstance(given, Sequence | np.ndarray):
        return given
    if hasattr(given, "columns"):
        table = np.asarray(given)
        return table[:, 0] if table.shape[1] == 1 else table
    return list(given)
