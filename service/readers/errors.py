"""How the reader refuses an input."""

from topictree.routing.errors import InvalidInput


class ReadError(InvalidInput):
    """`options` names the fields of `ReadOptions` to set, which a form can show as controls."""


class Unreadable(Exception):
    """What is wrong with one file, message or cell, worded to follow its name: "is too long"."""


class NoText(Unreadable):
    """A sound file whose text is out of reach. A folder goes on, and lists it under `kind`."""

    def __init__(self, problem: str, kind: str) -> None:
        super().__init__(problem)
        self.kind = kind
