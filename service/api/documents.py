"""Admin endpoints: adding, reading and erasing a tree's documents."""

from collections import defaultdict
from datetime import datetime
from typing import Annotated, Self

import numpy as np
from fastapi import APIRouter, Path
from pydantic import BaseModel, Field, StrictFloat, field_validator, model_validator

from topictree.routing.errors import NotFound
from topictree.routing.inputs import content_id
from topictree.routing.tree.labels import as_label
from topictree.routing.tree.outline import MAX_DEPTH
from topictree.service.api.bodies import JsonRoute, check_count
from topictree.service.api.fields import Body, DocumentId, TreeName, examples
from topictree.service.api.paging import Page, Paging
from topictree.service.api.runtime import Running, Store
from topictree.service.documents import browse, erase, ingest
from topictree.service.documents.staging import Batch
from topictree.service.readers.values import as_string, tidy
from topictree.service.store.documents import as_utc

_MOST_FIELDS = 100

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
def list_documents(database: Store, tree: TreeName, paging: Paging) -> Page[browse.Document]:
    """The stored documents, with their text."""
    return paging.of(browse.list_documents, database, tree)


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
def restore_documents(database: Store, tree: TreeName) -> browse.Restoration:
    """Bring back the documents that a replacement or the window dropped lately."""
    return browse.restore_documents(database, tree)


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
