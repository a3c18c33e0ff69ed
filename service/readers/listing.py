"""The files of a folder or an archive, before any is read."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, Any

from topictree.routing.errors import InvalidInput
from topictree.service.readers.errors import Unreadable
from topictree.service.readers.source import Source, source_of

_SYSTEM_FILES = (
    "desktop.ini",
    "thumbs.db",
    "__macosx",
    "_success",
    "_metadata",
    "_common_metadata",
)


@dataclass(frozen=True)
class Member:
    """`path` is relative, with / between its parts."""

    path: str
    size: int
    opener: Callable[[], AbstractContextManager[IO[bytes]]]

    @property
    def folders(self) -> list[str]:
        return self.path.split("/")[:-1]

    @contextmanager
    def open(self, name: str | None = None) -> Iterator[Source]:
        try:
            with self.opener() as file, source_of(name or self.path, file) as source:
                yield source
        except PermissionError as error:
            raise Unreadable(f"cannot be read ({error.strerror})") from None


@dataclass
class Listing:
    """`most_text` bounds an archive's text, since the documents in it are packed files too."""

    name: str
    form: str
    most_text: float = float("inf")
    members: list[Member] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)

    def leave_out(self, kind: str, path: str) -> None:
        self.left_out.setdefault(kind, []).append(path)


def is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _SYSTEM_FILES


def list_folder(root: Path, name: str) -> Listing:
    listing, inside, waiting = Listing(name, "a folder"), root.resolve(), [root]
    while waiting:
        folder = waiting.pop()
        try:
            paths = sorted(folder.iterdir())
        except OSError as error:
            raise InvalidInput(f"Cannot read {folder}: {error.strerror}.") from None
        for path in paths:
            relative = path.relative_to(root).as_posix()
            if kind := _why_left_out(path, inside):
                listing.leave_out(kind, relative)
            elif path.is_dir():
                waiting.append(path)
            else:
                opener: Callable[[], Any] = partial(path.open, "rb")
                listing.members.append(Member(relative, path.stat().st_size, opener))
    return listing


def _why_left_out(path: Path, inside: Path) -> str | None:
    if is_hidden(path.name):
        return "hidden files and folders"
    if path.is_symlink() and not (
        Path(os.path.realpath(path)).is_relative_to(inside) and path.is_file()
    ):
        return "links"
    return None if path.is_dir() or path.is_file() else "binary files"
