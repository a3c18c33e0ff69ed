"""Admin endpoints: adding, finding, counting and erasing a tree's documents."""

import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import chain, islice
from typing import Annotated, Any, Literal, Self

import numpy as np
from fastapi import APIRouter, Depends, Path, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field, StrictFloat, field_validator, model_validator

from topictree.routing.errors import NotFound
from topictree.routing.inputs import content_id, tidy
from topictree.routing.tree.labels import as_label
from topictree.routing.tree.options import MAX_DEPTH
from topictree.service.api.bodies import JsonRoute, check_count
from topictree.service.api.fields import Body, DocumentId, TreeName, examples
from topictree.service.api.paging import Page, Paging
from topictree.service.api.runtime import Running, Store
from topictree.service.documents import browse, erase, ingest, restore
from topictree.service.documents.search import Filter
from topictree.service.documents.staging import Batch
from topictree.service.exports.spreadsheet import write_csv
from topictree.service.readers.values import as_string
from topictree.service.store.documents import as_utc
from topictree.service.trees import candidates, report

_MOST_FIELDS = 100
_ROWS_AT_ONCE = 1000

PathId = Annotated[str, Path(description="Any string, slashes included.", examples=["2026/t-1"])]


class NewDocument(BaseModel):
    """A text, a vector or both. Other members are ignored."""

    id: DocumentId | None = Field(None, description="Made from the text, if left out.")
    text: str | None = None
    vector: list[StrictFloat] | None = Field(None, min_length=1, fail_fast=True)
    label: str | Annotated[list[str], Field(max_length=MAX_DEPTH)] | None = Field(
        None, description="One name, or names from coarse to fine. A blank keeps the stored label."
    )
    date: datetime | None = Field(None, description="ISO 8601. UTC, if it names no zone.")
    fields: (
        Annotated[dict[str, str | bool | int | float | None], Field(max_length=_MOST_FIELDS)] | None
    ) = Field(None, description="Other columns, kept as text. They replace the stored ones.")

    @field_validator("date")
    @classmethod
    def _in_a_zone(cls, date: datetime | None) -> datetime | None:
        return date and as_utc(date)

    @field_validator("text")
    @classmethod
    def _as_from_a_file(cls, text: str | None) -> str | None:
        """One text must be one document, and stay erased, whichever way it comes in."""
        return text and tidy(text)

    @model_validator(mode="after")
    def _has_content(self) -> Self:
        if not self.text and (self.vector is None or self.id is None):
            raise ValueError("Give a text, or an id and a vector")
        return self

    def stored_id(self) -> str:
        if self.id is None:
            return content_id(self.text or "")
        return str(self.id)


class NewDocuments(Body):
    model_config = examples({"documents": [{"id": "2026/t-1", "text": "Where is my card?"}]})

    documents: list[NewDocument] = Field(fail_fast=True)
    overwrite: bool = Field(
        False, description="Go on though the ids count from 1, and most of them get another text."
    )


class DocumentIds(Body):
    model_config = examples({"ids": ["2026/t-1", "2026/t-2"]})

    ids: list[DocumentId] = Field(fail_fast=True)


class Restore(Body):
    model_config = examples({"replaced": True, "ids": ["2026/t-1"]})

    replaced: bool = Field(False, description="Bring back texts that an import replaced.")
    ids: list[DocumentId] = Field(
        [], fail_fast=True, description="Whose texts. Those of the latest import, if left out."
    )


class DocumentPage(Page[browse.Document]):
    next_after: str | None = Field(
        description="The next page's `after`, which stays quick at any depth; null on the last."
    )


def _filter(
    topic: Annotated[str | None, Query(description="A topic id. It covers subtopics.")] = None,
    status: Literal["routed", "ambiguous", "out_of_scope"] | None = None,
    search: Annotated[str | None, Query(description="Words that must all occur.")] = None,
    since: Annotated[str | None, Query(description="The first month, day or time, in ISO.")] = None,
    until: Annotated[str | None, Query(description="The last month, day or time.")] = None,
    where: Annotated[list[str] | None, Query(description="`FIELD=VALUE`. Repeatable.")] = None,
) -> Filter:
    return Filter(topic, status, search, since, until, where or ())


Filtered = Annotated[Filter, Depends(_filter)]
By = Annotated[str, Query(description="`day`, `week`, `month` or a field's name.")]
_CSV: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {"text/csv": {"schema": {"type": "string"}}}}},
}

endpoints = APIRouter(prefix="/v1/admin/trees/{tree}", tags=["Documents"], route_class=JsonRoute)


@endpoints.post("/documents")
def add_documents(runtime: Running, tree: TreeName, body: NewDocuments) -> ingest.ImportReport:
    """Add or update documents by id, all or none, without building. Creates the tree if new."""
    check_count(body.documents, runtime.settings.max_batch_documents)
    batches = _batches(body.documents)
    return ingest.add_documents(
        runtime.database, tree, batches, overwrite=body.overwrite, updates_expected=True
    )


@endpoints.get("/documents")
def list_documents(
    database: Store,
    tree: TreeName,
    wanted: Filtered,
    paging: Paging,
    after: Annotated[str | None, Query(description="The last page's `next_after`.")] = None,
) -> DocumentPage:
    """The stored documents that meet a filter, newest first, with their text and topic."""
    page = paging.of(browse.list_documents, database, tree, wanted, after)
    last = browse.cursor_of(tree, page.items[-1]) if page.next_offset else None
    return DocumentPage(items=page.items, next_offset=page.next_offset, next_after=last)


@endpoints.get("/documents.csv", **_CSV)
def download_documents(database: Store, tree: TreeName, wanted: Filtered) -> Response:
    """Every document that meets a filter, as CSV that is safe to open in a spreadsheet."""
    rows = browse.documents_table(lambda: browse.every_document(database, tree, wanted))
    return _download("documents.csv", rows)


@endpoints.get("/report")
def report_topics(
    database: Store, tree: TreeName, wanted: Filtered, by: By = "month"
) -> report.Report:
    """Documents by topic and by period or field, and what grew beyond chance."""
    return report.report_topics(database, tree, by, wanted)


@endpoints.get("/report.csv", **_CSV)
def download_report(
    database: Store, tree: TreeName, wanted: Filtered, by: By = "month"
) -> Response:
    """The report's counts, as CSV that is safe to open in a spreadsheet."""
    return _download("report.csv", report.report_topics(database, tree, by, wanted).table())


@endpoints.get("/candidates")
def find_candidates(database: Store, tree: TreeName) -> candidates.Candidates:
    """The out-of-scope documents, captured ones included, in named groups. It takes seconds."""
    return candidates.find_candidates(database, tree)


@endpoints.get("/documents/{id:anything}")
def get_document(database: Store, tree: TreeName, id: PathId) -> browse.Document:
    """One stored document, with its text."""
    return browse.get_document(database, tree, id)


@endpoints.delete("/documents/{id:anything}")
def erase_document(runtime: Running, tree: TreeName, id: PathId) -> erase.Erasure:
    """Erase a document for good. Later imports skip its id."""
    erased = erase_documents(runtime, tree, DocumentIds.model_construct(ids=[id]))
    if erased.unknown:
        raise NotFound(f"The tree {tree!r} has no document with that id.")
    return erased


@endpoints.post("/erase")
def erase_documents(runtime: Running, tree: TreeName, body: DocumentIds) -> erase.Erasure:
    """Erase documents for good. Ids that the tree never held come back as `unknown`."""
    check_count(body.ids, runtime.settings.max_batch_documents)
    erased = erase.erase_documents(runtime.database, tree, [str(id) for id in body.ids])
    runtime.follow(tree)
    return erased


@endpoints.post("/restore")
def restore_documents(
    runtime: Running, tree: TreeName, body: Restore | None = None
) -> restore.Restoration:
    """Bring back the documents that were dropped lately, or else texts that were replaced."""
    if body is None or not (body.replaced or body.ids):
        return restore.restore_documents(runtime.database, tree)
    check_count(body.ids, runtime.settings.max_batch_documents)
    return restore.restore_texts(runtime.database, tree, [str(id) for id in body.ids])


def _download(name: str, rows: Iterator[Sequence[object]]) -> Response:
    def piece() -> str:
        text = io.StringIO(newline="")
        write_csv(text, islice(rows, _ROWS_AT_ONCE))
        return text.getvalue()

    # The first is made here, while a failure can still set the status. Excel needs the mark.
    pieces = chain(["\ufeff" + piece()], iter(piece, ""))
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(pieces, media_type="text/csv", headers=headers)


def _batches(new: list[NewDocument]) -> list[Batch]:
    """One batch for each width of vector, none included. The store checks what is in them."""
    by_width: dict[int, list[NewDocument]] = defaultdict(list)
    for document in new:
        by_width[len(document.vector or ())].append(document)
    return [
        Batch(
            [document.stored_id() for document in group],
            [document.text or "" for document in group],
            np.array([document.vector for document in group]) if width else None,
            [as_label(document.label) for document in group],
            [document.date for document in group],
            [{k: as_string(v) or "" for k, v in (each.fields or {}).items()} for each in group],
        )
        for width, group in by_width.items()
    ]
