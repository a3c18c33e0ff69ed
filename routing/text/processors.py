"""What this process may compute on."""

from pathlib import Path


def usable_cores() -> int:
    """Physical cores, within the process's affinity and its container's quota."""
    from joblib import cpu_count

    return cpu_count()


def may_have_gpu() -> bool:
    """Whether asking PyTorch for a GPU is worth the seconds that importing it takes."""
    return Path("/dev/nvidiactl").exists()
