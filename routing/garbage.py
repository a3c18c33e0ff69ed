"""Making many objects without Python's collector searching them for cycles again and again."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused(paused: bool = True) -> Iterator[None]:
    """The collector belongs to the process, so only the block that stopped it starts it again."""
    if stopped := paused and gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if stopped:
            gc.enable()
