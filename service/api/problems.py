"""Every failure as an RFC 9457 problem document. None repeats what the client sent."""

import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any, Self

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from topictree.routing.errors import (
    Conflict,
    InvalidInput,
    NotFound,
    TopicTreeError,
    Unavailable,
    explained,
)
from topictree.service.logs import request_id

MEDIA_TYPE = "application/problem+json"
# What nginx logs for a client that left before its reply. It reaches only our logs and metrics.
CLIENT_GONE = 499
FAILURES = (HTTPException, RequestValidationError, TopicTreeError, ClientDisconnect, Exception)

_STATUSES = {InvalidInput: 422, NotFound: 404, Conflict: 409, Unavailable: 503}
_MOST_FAULTS = 10
# An unknown field is named so that a typo can be found, but a longer key may be a document.
_LONGEST_FIELD_NAME = 24

logger = logging.getLogger(__name__)


class Fault(BaseModel):
    pointer: str = Field(description="Where the fault is, such as `/body/topics`.")
    detail: str


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="A sentence that names the cause.")
    request_id: str | None = Field(None, description="Finds the request in the server's log.")
    errors: list[Fault] | None = None
    options: list[str] | None = Field(None, description="Options, any of which may answer it.")

    @classmethod
    def of(cls, status: int, detail: str, request_id: str | None, **members: Any) -> Self:
        return cls(
            title=HTTPStatus(status).phrase,
            status=status,
            detail=detail.encode(errors="replace").decode(),
            request_id=request_id,
            **members,
        )

    def encoded(self) -> bytes:
        return self.model_dump_json(exclude_none=True).encode()


def problem(
    status: int, detail: str, headers: Mapping[str, str] | None = None, **members: Any
) -> Response:
    content = Problem.of(status, detail, request_id.get(), **members).encoded()
    retry = {"Retry-After": "1"} if status in (429, 503) else {}
    return Response(content, status, {**retry, **(headers or {})}, MEDIA_TYPE)


def faults(errors: Sequence[Mapping[str, Any]]) -> list[Fault]:
    """Pydantic's errors without the input that they carry."""
    return [
        Fault(
            pointer="".join(f"/{_field_name(step)}" for step in error["loc"]),
            detail=_message(error),
        )
        for error in errors[:_MOST_FAULTS]
    ]


def sentence(found: list[Fault]) -> str:
    """The first fault, for people."""
    place = found[0].pointer.removeprefix("/body").strip("/").replace("/", ".")
    detail = found[0].detail.rstrip(".")
    return f"{place}: {detail}." if place else f"{detail}."


def _field_name(step: str | int) -> str:
    name = str(step)
    is_plain = isinstance(step, int) or (name.isascii() and name.isidentifier())
    return name if is_plain and len(name) <= _LONGEST_FIELD_NAME else "*"


def _message(error: Mapping[str, Any]) -> str:
    if error["type"] == "union_tag_invalid":  # The one message that quotes its input.
        return f"{error['ctx']['discriminator']} should be one of {error['ctx']['expected_tags']}"
    return error["msg"].removeprefix("Value error, ")


async def answer_failure(request: Request, error: Exception) -> Response:
    """The exception handler for all of `FAILURES`."""
    error = explained(error)
    match error:
        case HTTPException():
            return problem(error.status_code, error.detail, error.headers)
        case RequestValidationError():
            found = faults(error.errors())
            return problem(422, sentence(found), errors=found)
        case TopicTreeError():
            statuses = (status for kind, status in _STATUSES.items() if isinstance(error, kind))
            return problem(next(statuses, 400), str(error), options=error.options or None)
        case ClientDisconnect():
            return Response(status_code=CLIENT_GONE)
    logger.error("The request failed.", exc_info=error)
    return problem(500, "The server failed. Its log has the cause, under this request id.")
