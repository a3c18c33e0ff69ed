"""The routing endpoints. They read memory only, and are called through `shortcut.py`."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from fastapi import APIRouter, Request, Response
from pydantic import (
    BaseModel,
    Field,
    SkipValidation,
    StrictFloat,
    TypeAdapter,
    ValidationError,
    model_validator,
)
from starlette.requests import ClientDisconnect

from topictree.routing.errors import InvalidInput
from topictree.routing.router.results import RouteResult
from topictree.routing.router.router import Router
from topictree.service.api import metrics
from topictree.service.api.batching import Document, failure
from topictree.service.api.bodies import JsonRoute, check_count
from topictree.service.api.cancellation import until_gone
from topictree.service.api.fields import Body, Count, DocumentId, TreeName, examples
from topictree.service.api.problems import faults, sentence
from topictree.service.api.runtime import runtime_of
from topictree.service.records import dumps

# Far wider than any embedding, and few enough numbers to check on the event loop.
_WIDEST_VECTOR = 2**16


class Routable(BaseModel):
    """A text or a vector. Other fields of a batch's document are ignored."""

    id: DocumentId | None = Field(None, description="Given back with the result.")
    text: str | None = None
    vector: list[StrictFloat] | None = Field(
        None,
        fail_fast=True,
        max_length=_WIDEST_VECTOR,
        description="An embedding like those the tree was built from.",
    )

    @model_validator(mode="after")
    def _has_content(self) -> Self:
        if self.vector is None and "text" not in self.model_fields_set:
            raise ValueError("Give a text or a vector")
        return self

    def document(self, max_characters: int) -> Document:
        """The vector, if there are both."""
        if self.vector is not None:
            return np.array(self.vector)
        if self.text and len(self.text) > max_characters:
            raise InvalidInput(f"The text is over the limit of {max_characters:,} characters.")
        return self.text


class Walk(Body):
    force: bool = Field(False, description="Walk to a leaf, whatever the status.")
    explain: bool = Field(False, description="Add each step's scores and matched keywords.")
    multi: bool = Field(False, description="Add `parts`: one for each subject of the text.")
    version: Count | None = Field(None, description="Use this version, not the active one.")


class RouteRequest(Routable, Walk):
    """One text or one vector."""

    model_config = examples({"text": "My new card has still not arrived."})


class BatchRequest(Walk):
    model_config = examples(
        {"documents": [{"id": "t-1", "text": "Where is my card?"}, {"id": "t-2", "text": ""}]}
    )

    # Each is validated alone, so that a bad one fails alone.
    documents: list[SkipValidation[Routable]]


@dataclass(frozen=True)
class BatchResult(RouteResult):
    id: str | int | None = None


@dataclass(frozen=True)
class BatchResults:
    results: list[BatchResult]


endpoints = APIRouter(prefix="/v1/trees/{tree}", tags=["Routing"], route_class=JsonRoute)
_document_ids: TypeAdapter[str | int] = TypeAdapter(DocumentId)


@endpoints.post("/route", response_model=RouteResult)
async def route(request: Request, tree: TreeName, body: RouteRequest) -> Response:
    """Walk one document to its topic. An invalid document is a 422."""
    runtime = runtime_of(request)
    document = body.document(runtime.settings.max_text_characters)
    router = await runtime.live.router(tree, body.version)
    [result] = await _routed(request, router, [document], body)
    if result.error is not None:
        raise InvalidInput(result.error)
    return _reply(result.to_json() if body.id is None else {"id": body.id, **result.to_json()})


@endpoints.post("/route/batch", response_model=BatchResults)
async def route_batch(request: Request, tree: TreeName, body: BatchRequest) -> Response:
    """One result for each document, in order and all from one version.

    An invalid document gets the status `error`, and does not affect the others.
    """
    runtime = runtime_of(request)
    check_count(body.documents, runtime.settings.max_batch_documents)
    router = await runtime.live.router(tree, body.version)
    # A thousand documents take too long to check, and to write out, for the event loop.
    documents, results = await asyncio.to_thread(
        _sort_out, router, body.documents, runtime.settings.max_text_characters
    )
    invalid = list(results.values())
    if documents:
        routed = await _routed(request, router, list(documents.values()), body)
        results.update(zip(documents, routed, strict=True))
    if body.multi:
        results |= {row: replace(r, parts=()) for row, r in results.items() if r.parts is None}
    _count(request, invalid, [None] * len(invalid), body)
    return await asyncio.to_thread(_batch_reply, body.documents, results)


def _sort_out(
    router: Router, items: Sequence[Any], max_characters: int
) -> tuple[dict[int, Document], dict[int, RouteResult]]:
    """By row, the valid documents, and an error result for each of the others."""
    documents: dict[int, Document] = {}
    results: dict[int, RouteResult] = {}
    for row, item in enumerate(items):
        try:
            if not isinstance(item, dict):
                raise InvalidInput("A document is an object with a text or a vector.")
            documents[row] = Routable.model_validate(item).document(max_characters)
        except ValidationError as error:
            results[row] = failure(router, sentence(faults(error.errors())))
        except InvalidInput as error:
            results[row] = failure(router, str(error))
    return documents, results


def _batch_reply(items: Sequence[Any], results: dict[int, RouteResult]) -> Response:
    rows = enumerate(items)
    return _reply({"results": [{"id": _id(item), **results[row].to_json()} for row, item in rows]})


async def _routed(
    request: Request, router: Router, documents: Sequence[Document], walk: Walk
) -> list[RouteResult]:
    runtime = runtime_of(request)
    pending = runtime.batcher.submit(router, documents, walk.force, walk.explain, walk.multi)
    watcher = asyncio.create_task(_abandon_when_gone(request, pending))
    try:
        results = await pending
    finally:
        watcher.cancel()
    _count(request, results, documents, walk)
    return results


def _count(
    request: Request, results: Sequence[RouteResult], documents: Sequence[Document], walk: Walk
) -> None:
    for result in results:
        metrics.DOCUMENTS.labels(result.tree, result.status).inc()
    if walk.version is None:
        runtime_of(request).recorder.record(results, documents, forced=walk.force)


async def _abandon_when_gone(request: Request, pending: asyncio.Future[list[RouteResult]]) -> None:
    await until_gone(request)
    if not pending.done():
        pending.set_exception(ClientDisconnect())


def _id(item: Any) -> str | int | None:
    """A document's id, even if something else about it is wrong."""
    try:
        return _document_ids.validate_python(item["id"])
    except (TypeError, KeyError, ValidationError):
        return None


def _reply(content: dict[str, Any]) -> Response:
    return Response(dumps(content), media_type="application/json")
