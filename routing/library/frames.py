"""Routing results as rows of a table."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from topictree.routing.router.results import RouteResult

if TYPE_CHECKING:
    import pandas


def flat(result: RouteResult) -> dict[str, Any]:
    """The topic is the last of the path. Paths and labels are joined by " > ".

    A result with parts also has their topics, joined by "; ", and all of them as JSON.
    """
    last = result.path[-1] if result.path else None
    columns = {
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
    if result.parts is not None:
        topics = [part.path[-1] for part in result.parts if part.path]
        columns["part_topic_ids"] = "; ".join(topic.id for topic in topics)
        columns["part_topics"] = "; ".join(topic.name for topic in topics)
        columns["parts"] = json.dumps([part.to_json() for part in result.parts], ensure_ascii=False)
    return columns


def to_frame(results: Iterable[RouteResult], index: Any = None) -> "pandas.DataFrame":
    """A row for each result. Give the `index` of the texts' own frame to join the two."""
    import pandas

    first = ["status", "topic_id", "topic", "label", "confidence"]
    rows = list(map(flat, results))
    widest = max([flat(RouteResult("", 0, "empty")), *rows], key=len)
    columns = list(dict.fromkeys([*first, *widest]))
    frame = pandas.DataFrame(rows, index=index, columns=columns)
    return frame.astype({"confidence": float, "typicality": float})
