"""Where Linux keeps the limits of a container or a service."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath


def group_folders(controller: str, root: Path = Path("/")) -> Iterator[Path]:
    """This process's control groups for "cpu" or "memory", v1 and v2, and each group above them.

    A limit in any of them binds. Some may not exist: a container sees only its own, at the top.
    """
    try:
        memberships = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return
    for membership in memberships:
        _, controllers, path = membership.split(":", 2)
        if not controllers or controller in controllers.split(","):
            mount = root / "sys/fs/cgroup" / (controller if controllers else "")
            group = PurePosixPath(path.lstrip("/"))
            yield from (mount / name for name in (group, *group.parents))
