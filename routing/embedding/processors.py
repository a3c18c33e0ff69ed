"""How many cores this process may keep busy."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from topictree.routing.control_groups import group_folders

THREADS = "OMP_NUM_THREADS"


def usable_cores(root: Path = Path("/")) -> int:
    """The least of the process's affinity, its container's quota and `OMP_NUM_THREADS`.

    joblib can tell the same, but importing it would add a sixth to a warm start.
    """
    limits = [os.cpu_count() or 1, *_quotas(root)]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    with suppress(KeyError, ValueError):
        limits.append(int(os.environ[THREADS]))
    return min(limit for limit in limits if limit > 0)


def _quotas(root: Path) -> Iterator[int]:
    """No quota reads "max" in cgroup v2 and -1 in v1."""
    for folder in group_folders("cpu", root):
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):
                quota, period = " ".join((folder / name).read_text() for name in files).split()
                yield math.ceil(int(quota) / int(period))
