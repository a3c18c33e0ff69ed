"""Writing a file whole or not at all."""

import io
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

from topictree.routing.errors import InvalidInput


@contextmanager
def written(path: Path | None) -> Iterator[BinaryIO]:
    """A stream that replaces `path` once the block succeeds. None means standard output."""
    if path is None:
        yield sys.stdout.buffer
        return
    try:
        # A device or a pipe must be written to, not replaced.
        with path.open("wb") if path.exists() and not path.is_file() else replacing(path) as stream:
            yield stream
    except OSError as error:
        raise InvalidInput(f"Cannot write {path}: {error.strerror or error}.") from None


@contextmanager
def as_text(stream: BinaryIO) -> Iterator[TextIO]:
    text = io.TextIOWrapper(stream, "utf-8", newline="")
    try:
        yield text
    finally:
        text.detach()


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` in one step, so no reader sees it half made."""
    target = path.resolve()
    draft = target.with_name(f".topictree-{secrets.token_hex(6)}")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
