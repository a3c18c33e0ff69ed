"""Ready-made embeddings in a NumPy file, one for each row of a corpus."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from topictree.routing.errors import InvalidInput


class VectorFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        array = self._map()
        if array.ndim != 2 or not array.shape[1] or array.dtype.kind not in "fiu":
            raise InvalidInput(
                f"{path} must hold a row of numbers for each document, "
                f"not {array.dtype.name} values in the shape {array.shape}."
            )
        self.count, self.width = array.shape

    def take(self, positions: Sequence[int] | np.ndarray) -> np.ndarray:
        """Those rows as float32. The file is mapped anew, so that its pages do not pile up."""
        with np.errstate(over="ignore"):
            return np.ascontiguousarray(self._map()[np.asarray(positions, np.intp)], np.float32)

    def check_count(self, rows: int, corpus: str) -> None:
        if rows != self.count:
            raise InvalidInput(
                f"{self.path} holds {self.count:,} vectors but {corpus} has {rows:,} rows. "
                "There must be one vector for each row, empty and repeated rows included."
            )

    def _map(self) -> np.ndarray:
        try:
            return np.lib.format.open_memmap(self.path, mode="r")
        except FileNotFoundError:
            raise InvalidInput(f"There is no file of vectors at {self.path}.") from None
        except OSError as error:
            raise InvalidInput(f"Cannot read {self.path}: {error.strerror}.") from None
        except (ValueError, EOFError):
            raise InvalidInput(
                f"{self.path} is not a whole array of numbers as numpy.save writes one. "
                "Pickles and .npz archives are not read."
            ) from None
