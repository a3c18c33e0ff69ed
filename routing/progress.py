"""How long work reports itself."""

from typing import Protocol


class Progress(Protocol):
    """Called as a stage starts and advances. It may raise, which abandons the work.

    `total` is 0 where the length of the stage is unknown.
    """

    def __call__(self, stage: str, done: int = 0, total: int = 0) -> None: ...


def silent(stage: str, done: int = 0, total: int = 0) -> None:
    """Report nothing."""
