"""Checking vectors, and putting them where floating point treats them well."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from topictree.routing.errors import InvalidInput

# Rows enough for a median that lies amid the data.
ORIGIN_SAMPLE = 33


@dataclass(frozen=True)
class Points:
    """A float64 copy of the vectors, near the origin, with no coordinate beyond 2.

    A distance among `coordinates`, times `unit`, is that distance among the vectors. For the
    cosine metric the distance meant is half the squared Euclidean one.
    """

    coordinates: np.ndarray
    unit: float
    metric: str

    @classmethod
    def of(cls, vectors: np.ndarray, metric: str = "euclidean") -> "Points":
        """Takes `checked_vectors`. Whole numbers stay exact, so their ties stay ties."""
        if metric == "cosine":
            vectors = _directions(vectors)
        largest = max(float(vectors.max()), -float(vectors.min()))
        exponent = min(max(math.frexp(largest)[1], -1021), 1023)
        coordinates = np.multiply(vectors, 2.0**-exponent, dtype=np.float64, order="C")
        sample = np.sort(coordinates[:: len(coordinates) // ORIGIN_SAMPLE + 1], axis=0)
        coordinates -= sample[len(sample) // 2]
        return cls(coordinates, 2.0 ** (2 * exponent if metric == "cosine" else exponent), metric)

    def __len__(self) -> int:
        return len(self.coordinates)


def checked_vectors(vectors: ArrayLike) -> np.ndarray:
    table = _numbers(vectors, "vectors")
    if table.ndim != 2 or table.size == 0:
        raise InvalidInput(
            "The vectors must be a table with a row for each point, "
            f"not an array of shape {table.shape}."
        )
    if not (np.isfinite(table.min()) and np.isfinite(table.max())):
        row = np.argmin(np.isfinite(table).all(axis=1))
        raise InvalidInput(f"Row {row} of the vectors holds NaN or infinity.")
    return table


def checked_weights(weights: ArrayLike | None, count: int) -> np.ndarray:
    """A float64 copy that the caller may change."""
    if weights is None:
        return np.ones(count)
    checked = _numbers(weights, "weights").astype(np.float64)
    if checked.shape != (count,) or not (np.isfinite(checked) & (checked > 0)).all():
        raise InvalidInput(f"The weights must be {count} positive numbers, one for each row.")
    return checked


def _numbers(values: ArrayLike, name: str) -> np.ndarray:
    try:
        array = np.asarray(values)
    except ValueError:
        raise InvalidInput(f"The {name} have rows of different lengths.") from None
    if array.dtype.kind not in "biuf":
        raise InvalidInput(f"The {name} must be a dense array of real numbers.")
    return array


def _directions(vectors: np.ndarray) -> np.ndarray:
    directions = vectors.astype(np.float64)
    largest = np.abs(directions).max(axis=1, keepdims=True)
    if not largest.all():
        raise InvalidInput(f"Row {np.argmin(largest)} is all zeros, so it has no cosine distance.")
    directions /= largest  # Keeps the squares below from overflowing.
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return directions
