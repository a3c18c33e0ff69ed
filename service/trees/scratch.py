"""Temporary files for what may not fit in memory."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from routing.errors import Unavailable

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

    def mapped(self, *, writable: bool = False) -> np.ndarray:
        """The file's bytes."""
        if not self.size:
            return np.empty(0, np.uint8)
        with _reporting_failures():
            self._file.flush()
            return np.memmap(self._file, np.uint8, "r+" if writable else "r")


def empty_vectors(count: int, width: int) -> np.ndarray:
    size = count * width * np.dtype(np.float32).itemsize
    if size <= _IN_MEMORY_BYTES:
        return np.empty((count, width), np.float32)
    with Scratch() as scratch:
        # Written out in full, since a sparse file on a full disk kills the process that maps it.
        while scratch.size < size:
            scratch.append(_ZEROS[: size - scratch.size])
        return scratch.mapped(writable=True).view(np.float32).reshape(count, width)


@contextmanager
def _reporting_failures() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unavailable(
            f"A temporary file cannot be written: {error.strerror}. "
            "If the disk is full, free some space or point TMPDIR at another."
        ) from None
