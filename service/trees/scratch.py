"""Temporary files for what may not fit in memory."""

import mmap
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import numpy as np

from routing.errors import Unavailable
from service.store.vectors import FLOAT

# Up to here memory is quicker than a file, and a small machine can spare it.
_IN_MEMORY_BYTES = 2**30
_ZEROS = bytes(2**20)


class Scratch:
    """A nameless file that is appended to and then mapped. It lasts as long as the map does."""

    def __init__(self) -> None:
        with _reporting_failures():
            self._file = tempfile.TemporaryFile(prefix="topictree-")  # noqa: SIM115
        self.size = 0

    def __enter__(self) -> "Scratch":
        return self

    def __exit__(self, *_error: object) -> None:
        with _reporting_failures():
            self._file.close()

    def append(self, data: bytes | memoryview) -> None:
        with _reporting_failures():
            self.size += self._file.write(data)

    def as_bytes(self) -> mmap.mmap | bytes:
        with _reporting_failures():
            self._file.flush()
            return mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) if self.size else b""

    def as_vectors(self, width: int, mode: Literal["r", "r+"] = "r") -> np.ndarray:
        with _reporting_failures():
            self._file.flush()
            return np.memmap(self._file, FLOAT, mode).reshape(-1, width)


def empty_vectors(count: int, width: int) -> np.ndarray:
    size = count * width * FLOAT.itemsize
    if size <= _IN_MEMORY_BYTES:
        return np.empty((count, width), np.float32)
    with Scratch() as scratch:
        # Written out in full, since a sparse file on a full disk kills the process that maps it.
        while scratch.size < size:
            scratch.append(_ZEROS[: size - scratch.size])
        return scratch.as_vectors(width, "r+")


@contextmanager
def _reporting_failures() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unavailable(
            f"A temporary file cannot be written: {error.strerror}. "
            "If the disk is full, free some space or point TMPDIR at another."
        ) from None
