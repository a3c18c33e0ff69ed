"""How the reader refuses an input."""

from topictree.routing.errors import InvalidInput


class ReadError(InvalidInput):
    """A refusal that the user can answer. `options` names the fields of `ReadOptions` to set.

    The command line shows them as flags, and a form can show them as controls.
    """

    def __init__(self, message: str, *options: str) -> None:
        super().__init__(message)
        self.options = options


class Unreadable(Exception):
    """What is wrong with one file, message or cell, worded to follow its name: "is too long"."""


class NoText(Unreadable):
    """A sound file whose text is out of reach. A folder goes on, and lists it under `kind`."""

    def __init__(self, problem: str, kind: str) -> None:
        super().__init__(problem)
        self.kind = kind
