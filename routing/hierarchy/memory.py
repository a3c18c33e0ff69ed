"""Refusing work that cannot fit in memory, before any is taken."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

from topictree.routing.errors import InvalidInput

# Asking the system takes longer than linking this little does.
NEGLIGIBLE_BYTES = 2**24

# The files that give a control group's limit and use, and the statistic for file pages that the
# kernel would drop to make room.
_CGROUP_V1 = ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file")
_CGROUP_V2 = ("memory.max", "memory.current", "inactive_file")


def require_memory(needed: int, method: str, rows: int) -> None:
    if needed > NEGLIGIBLE_BYTES and needed > (free := available_memory()):
        raise InvalidInput(
            f"The {method} linkage of {rows:,} rows needs {needed / 1e9:,.2f} GB of memory, and "
            f"{free / 1e9:,.2f} GB is free. Use ward or divisive, whose memory grows in step with "
            "the rows, or link fewer rows."
        )


def available_memory(root: Path = Path("/")) -> int:
    """Bytes that this process can still take, under the machine's limit and any container's."""
    rooms = [psutil.virtual_memory().available, *_cgroup_rooms(root)]
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        limit = process.rlimit(psutil.RLIMIT_AS)[0]
        if limit != psutil.RLIM_INFINITY:
            rooms.append(limit - process.memory_info().vms)
    return max(min(rooms), 0)


def _cgroup_rooms(root: Path) -> Iterator[int]:
    for folder in _cgroup_folders(root):
        for limit_file, usage_file, reclaimable in (_CGROUP_V1, _CGROUP_V2):
            limit, usage = _read(folder / limit_file), _read(folder / usage_file)
            if limit.isdigit() and usage.isdigit():
                statistics = dict(map(str.split, _read(folder / "memory.stat").splitlines()))
                yield int(limit) - int(usage) + int(statistics.get(reclaimable, 0))


def _cgroup_folders(root: Path) -> Iterator[Path]:
    """This process's control groups for memory, v1 and v2, and each group above them.

    A limit in any of them binds. Some may not exist: a container sees only its own, at the top.
    """
    for membership in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = membership.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            mount = root / "sys/fs/cgroup" / ("memory" if controllers else "")
            group = PurePosixPath(path.lstrip("/"))
            yield from (mount / name for name in (group, *group.parents))


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
