"""How many cores this process may keep busy."""

import os

THREADS = "OMP_NUM_THREADS"


def usable_cores() -> int:
    """The least of the process's affinity, its container's quota and `OMP_NUM_THREADS`."""
    import joblib

    allowed, asked = joblib.cpu_count(), os.environ.get(THREADS, "")
    return min(allowed, int(asked) or allowed) if asked.isdecimal() else allowed
