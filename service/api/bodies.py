"""Request bodies: JSON or a file, read within limits of size, time and nesting."""

import asyncio
import json
import tempfile
from collections.abc import AsyncIterator, Callable, Coroutine, Sized
from contextlib import asynccontextmanager
from typing import Any, BinaryIO, Self

import orjson
from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect

from topictree.service.readers.limits import is_nested_beyond

MAX_NESTING = 32
# A sender that stalls for this long gives back the memory that its body holds.
STALL_SECONDS = 30
# A process holds at most this many bodies of the largest size, or as many bytes in smaller ones.
LARGEST_BODIES_HELD = 8
# A body up to this size is parsed in about the time that handing it to a thread would take.
_INLINE_BYTES = 32 * 1024

# How the OpenAPI describes a file, and an operation whose body is one.
FILE_TYPE = "application/octet-stream"
FILE = {"content": {FILE_TYPE: {"schema": {"type": "string", "format": "binary"}}}}
FILE_BODY = {"requestBody": {"required": True, **FILE}}


class BodyBudget:
    """The bytes of the bodies that are being read or answered. Used on the event loop only."""

    def __init__(self, max_body_bytes: int) -> None:
        self.max_body_bytes = max_body_bytes
        self.held = 0

    def check(self, size: int) -> None:
        if size > self.max_body_bytes:
            raise HTTPException(
                413, f"The body is over the limit of {self.max_body_bytes:,} bytes."
            )
        # Large bodies are turned away first, so that they cannot shut out single short texts.
        share = 1 if size > self.max_body_bytes // 100 else 2
        if self.held > share * LARGEST_BODIES_HELD * self.max_body_bytes:
            raise HTTPException(429, "The server is holding too many requests. Try again shortly.")


class JsonRequest(Request):
    """Reads its body against the app's budget, and gives the bytes back on exit."""

    _held = 0
    _content: bytes | None = None

    async def body(self) -> bytes:
        if self._content is None:
            self._content = await self._read()
        return self._content

    async def json(self) -> Any:
        body = await self.body()
        return await asyncio.to_thread(parse, body) if len(body) > _INLINE_BYTES else parse(body)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.app.state.body_budget.held -= self._held

    async def _read(self) -> bytes:
        budget: BodyBudget = self.app.state.body_budget
        budget.check(int(self.headers.get("content-length", 0)))
        chunks, more = [], True
        while more:
            try:
                async with asyncio.timeout(STALL_SECONDS):
                    message = await self.receive()
            except TimeoutError:
                raise _stalled() from None
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            chunks.append(message["body"])
            more = message["more_body"]
            self._held += len(chunks[-1])
            budget.held += len(chunks[-1])
            budget.check(self._held)
        media_type = self.headers.get("content-type", "").partition(";")[0].strip().lower()
        if self._held and media_type not in ("application/json", "application/merge-patch+json"):
            raise HTTPException(415, "Send JSON, with 'Content-Type: application/json'.")
        return b"".join(chunks)


class JsonRoute(APIRoute):
    """A route whose body, if it takes one, is read as a `JsonRequest`."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        answer = super().get_route_handler()

        async def handle(request: Request) -> Response:
            with JsonRequest(request.scope, request.receive) as limited:
                return await answer(limited)

        return handle


@asynccontextmanager
async def received_file(request: Request, limit: int) -> AsyncIterator[BinaryIO]:
    """The body in a temporary file that has no name, so that not even a crash leaves it behind."""
    too_large = HTTPException(413, f"The file is over the limit of {limit:,} bytes.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    with tempfile.TemporaryFile(prefix="topictree-") as file:
        try:
            async with asyncio.timeout(STALL_SECONDS) as deadline:
                async for chunk in request.stream():
                    if file.tell() + len(chunk) > limit:
                        raise too_large
                    file.write(chunk)
                    deadline.reschedule(asyncio.get_running_loop().time() + STALL_SECONDS)
        except TimeoutError:
            raise _stalled() from None
        yield file


def _stalled() -> HTTPException:
    return HTTPException(408, "The body stopped arriving.", {"Connection": "close"})


def check_count(documents: Sized, limit: int) -> None:
    if len(documents) > limit:
        raise HTTPException(413, f"Send at most {limit:,} documents in one request.")


def parse(body: bytes) -> Any:
    too_deep = HTTPException(422, f"The JSON is nested more than {MAX_NESTING} deep.")
    try:
        value = _loads(body)
    except RecursionError:
        raise too_deep from None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise HTTPException(422, f"The body is not valid JSON, at {place}.") from None
    except UnicodeDecodeError as error:
        raise HTTPException(422, f"The body is not valid UTF-8, at byte {error.start}.") from None
    except ValueError:
        raise HTTPException(422, "The body holds a number with too many digits.") from None
    if body.count(b"[") + body.count(b"{") > MAX_NESTING and is_nested_beyond(value, MAX_NESTING):
        raise too_deep
    return value


def _loads(body: bytes) -> Any:
    """orjson reads vectors several times faster, but refuses a whole body for one NaN or half an
    emoji. Clients do send those, and they must fail only the document that holds them.
    """
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError:
        return json.loads(body.decode("utf-8-sig"))
