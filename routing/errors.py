"""Failures that a user can act on. Each message is a sentence that names the cause."""


class TopicTreeError(Exception):
    """Shown to users as it is, so it never holds a document's text.

    Any one of `options` would answer it. The command line shows them as flags.
    """

    def __init__(self, message: str, *options: str) -> None:
        super().__init__(message)
        self.options = options


class InvalidInput(TopicTreeError, ValueError):
    """The input or the options cannot work."""


class NotFound(TopicTreeError, LookupError):
    """No such tree, version, topic, document or job."""


class Conflict(TopicTreeError):
    """The request is sound, but not in the present state or not without confirmation."""


class ConfirmationNeeded(Conflict):
    """The same request will go through once it is confirmed."""


class Unavailable(TopicTreeError):
    """Something that the work needs is out of reach: a model, the database, a cluster."""


def explained(error: Exception) -> Exception:
    """The same error, unless it is for a library that the small install leaves out."""
    if not isinstance(error, ModuleNotFoundError):
        return error
    return Unavailable(
        f"This needs {error.name}, which is not installed. The small install only routes trees "
        "that were built with low effort: use a full one for the rest."
    )
