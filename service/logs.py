"""The log of a server or worker: one JSON object a line, never holding a document's text."""

import logging.config
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from topictree.routing.errors import TopicTreeError
from topictree.service.records import json_line

request_id: ContextVar[str] = ContextVar("request_id", default="")

# Requests are logged as "service.api.requests", whichever module does it.
_OURS = ("service", "topictree.service", "uvicorn")


class JsonLines(logging.Formatter):
    """Adds the keys of `extra={"fields": {...}}` to the line."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "process": record.process,
            "message": record.getMessage().strip(),
            **getattr(record, "fields", {}),
        }
        if current := request_id.get():
            line["request_id"] = current
        if record.exc_info and record.exc_info[1]:
            line.update(_describe(record.exc_info[1]))
        return json_line(line)


def _describe(error: BaseException) -> dict[str, Any]:
    """Other libraries' messages can quote a document, so only their type and place are kept."""
    if isinstance(error, TopicTreeError):
        return {"error": str(error)}
    frames = traceback.extract_tb(error.__traceback__)
    return {
        "error": f"{type(error).__module__}.{type(error).__qualname__}",
        "stack": [f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in frames],
    }


def start_logging(level: str) -> None:
    logging.config.dictConfig(log_config(level))
    logging.captureWarnings(True)


def log_config(level: str) -> dict[str, Any]:
    """For `logging.config.dictConfig`. Other libraries are heard from warnings up."""
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"json": {"()": JsonLines}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {name: {"level": level.upper()} for name in _OURS},
    }
