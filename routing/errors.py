"""Failures that a user can act on. Each message is a sentence that names the cause."""


class TopicTreeError(Exception):
    """Shown to users as it is, so it never holds a document's text."""


class InvalidInput(TopicTreeError, ValueError):
    """The input or the options cannot work."""


class OptionNeeded(InvalidInput):
    """A refusal that any one of `options` answers. The command line shows them as flags."""

    def __init__(self, message: str, *options: str) -> None:
        super().__init__(message)
        self.options = options


class NotFound(TopicTreeError, LookupError):
    """No such tree, version, topic, document or job."""


class Conflict(TopicTreeError):
    """The request is sound, but not in the present state or not without confirmation."""


class ChoiceNeeded(Conflict):
    """The same request will go through with one of `choices`, each the name of an option."""

    def __init__(self, message: str, choices: tuple[str, ...] = ("yes",)) -> None:
        super().__init__(message)
        self.choices = choices


class ConfirmationNeeded(ChoiceNeeded):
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
