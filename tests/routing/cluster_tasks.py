"""Tasks for the workers of the cluster tests, which import them by name."""

import os
import time
from uuid import uuid4

from topictree.routing.errors import InvalidInput


def scale(factor, number):
    time.sleep(0.02 * (number % 3))
    return factor * number


def note_copy(shared, _):
    """The worker's process, and which copy of `shared` it was given."""
    time.sleep(0.05)
    return os.getpid(), shared.setdefault(os.getpid(), uuid4().hex)


def refuse(_, shard):
    raise InvalidInput(f"Shard {shard} is wrong.")


def set_status(name, dask_worker):
    """Pause or resume a worker as its memory monitor would, with the monitor itself off."""
    dask_worker.memory_manager.memory_pause_fraction = False
    dask_worker.status = type(dask_worker.status)[name]
