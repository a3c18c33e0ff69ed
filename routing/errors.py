"""Failures that a user can act on. Each message is a sentence that names the cause."""


class TopicTreeError(Exception):
    """Shown to users as it is, so it never holds a document's text."""


class InvalidInput(TopicTreeError, ValueError):
    """The input or the options cannot work."""


class NotFound(TopicTreeError, LookupError):
    """No such tree, version, topic, document or job."""


class Conflict(TopicTreeError):
    """The request is sound, but not in the present state or not without confirmation."""


class Unavailable(TopicTreeError):
    """Something that the work needs is out of reach: a model, the database, a cluster."""
