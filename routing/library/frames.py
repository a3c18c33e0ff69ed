"""Routing results as rows of a table."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from topictree.routing.router.results import RouteResult

if TYPE_CHECKING:
    import pandas


def flat(result: RouteResult) -> dict[str, Any]:
    """The topic is the last of the path. Paths and labels are joined by " > "."""
    last = result.path[-1] if result.path else None
    return {
        "status": result.status,
        "topic_id": last and last.id,
        "topic": last and last.name,
        "path": " > ".join(step.name for step in result.path),
        "path_ids": " > ".join(step.id for step in result.path),
        "confidence": last and last.confidence,
        "typicality": result.typicality,
        "truncated": result.truncated,
        "version": result.version,
        "error": result.error,
        "label": " > ".join(result.label) or None,
    }


def to_frame(results: Iterable[RouteResult], index: Any = None) -> "pandas.DataFrame":
    """A row for each result. Give the `index` of the texts' own frame to join the two."""
    import pandas

    first = ["status", "topic_id", "topic", "label", "confidence"]
    columns = list(dict.fromkeys([*first, *flat(RouteResult("", 0, "empty"))]))
    frame = pandas.DataFrame(list(map(flat, results)), index=index, columns=columns)
    return frame.astype({"confidence": float, "typicality": float})
