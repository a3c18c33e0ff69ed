"""Admin endpoints: corrections, documents to review, accuracy, and the user's taxonomy."""

from typing import Annotated, Any, Self

import numpy as np
from fastapi import APIRouter, Query
from pydantic import BaseModel, Field, StrictFloat, StrictInt, field_validator, model_validator

from topictree.routing.errors import InvalidInput
from topictree.routing.evaluation import Evaluation, evaluate
from topictree.routing.inputs import content_id, tidy
from topictree.routing.router.router import Router
from topictree.routing.tree.labels import Label, as_label
from topictree.routing.tree.options import MAX_DEPTH
from topictree.routing.tree.taxonomy import entries_of
from topictree.service.api.bodies import JsonRoute, check_count
from topictree.service.api.fields import (
    AtVersion,
    BaseVersion,
    Body,
    Count,
    DocumentId,
    TreeName,
    examples,
)
from topictree.service.api.route import Routable
from topictree.service.api.runtime import Running, Store
from topictree.service.trees import labels
from topictree.service.versions import corrections
from topictree.service.versions.loading import load_version


class _HasLabel(BaseModel):
    label: str | StrictInt | Annotated[list[str], Field(max_length=MAX_DEPTH)] = Field(
        description="One name, or names from coarse to fine."
    )

    @field_validator("label")
    @classmethod
    def _is_usable(cls, label: Any) -> Any:
        try:
            if not as_label(label):
                raise ValueError("The label is blank")
        except InvalidInput as error:
            raise ValueError(str(error).rstrip(".")) from None
        return label

    @property
    def names(self) -> Label:
        return as_label(self.label)


class CorrectedDocument(_HasLabel):
    """A stored document by its id, or any by its text. The label may be a topic's id. Other
    members are ignored, so an item of the review can be sent back with its label.
    """

    id: DocumentId | None = None
    text: str | None = None
    vector: list[StrictFloat] | None = Field(None, min_length=1, fail_fast=True)

    @model_validator(mode="after")
    def _names_a_document(self) -> Self:
        if self.id is None and not tidy(self.text or ""):
            raise ValueError("Give an id or a text")
        return self

    def labelled(self, index: int) -> corrections.Labelled:
        text = tidy(self.text or "")
        id = content_id(text) if self.id is None else str(self.id)
        vector = None if self.vector is None else np.array(self.vector)
        return corrections.Labelled(f"The document at index {index}", id, self.names, text, vector)


class Corrections(Body):
    model_config = examples(
        {"documents": [{"id": "2026/t-1", "text": "Where is my card?", "label": "Cards"}]}
    )

    documents: list[CorrectedDocument] = Field(min_length=1, fail_fast=True)
    base_version: BaseVersion = None
    overwrite: bool = Field(False, description="Go on though most stored ids get another text.")


class TestDocument(Routable, _HasLabel):
    """A text or a vector, and its true label."""


class TestSet(Body):
    model_config = examples({"documents": [{"text": "Where is my card?", "label": "Cards"}]})

    documents: list[TestDocument] = Field(min_length=1, fail_fast=True)
    version: Count | None = Field(None, description="Use this version, not the active one.")


class Taxonomy(BaseModel):
    taxonomy: list[dict[str, Any]] = Field(description="As a rebuild takes it.")


endpoints = APIRouter(prefix="/v1/admin/trees/{tree}", tags=["Curation"], route_class=JsonRoute)


@endpoints.post("/corrections")
def correct_documents(
    runtime: Running, tree: TreeName, body: Corrections
) -> corrections.CorrectionReport:
    """Label stored or new documents and refit, as one version, which the gate may hold."""
    check_count(body.documents, runtime.settings.max_batch_documents)
    report = corrections.correct_tree(
        runtime.database,
        tree,
        [document.labelled(index) for index, document in enumerate(body.documents)],
        base_version=body.base_version,
        overwrite=body.overwrite,
    )
    runtime.follow(tree)
    return report


@endpoints.get("/review")
def review_documents(
    database: Store, tree: TreeName, limit: Annotated[int, Query(ge=1, le=1000)] = 20
) -> labels.Review:
    """The documents that are most worth a person's answer. It takes seconds."""
    return labels.review_tree(database, tree, limit)


@endpoints.get("/accuracy")
def measure_accuracy(database: Store, tree: TreeName, version: AtVersion = None) -> labels.Accuracy:
    """Accuracy on the tree's own labels, each left out in turn. It takes seconds."""
    return labels.measure_accuracy(database, tree, version)


@endpoints.post("/evaluate")
def evaluate_documents(runtime: Running, tree: TreeName, body: TestSet) -> Evaluation:
    """Route labelled documents and score the result. Nothing is stored or counted."""
    check_count(body.documents, runtime.settings.max_batch_documents)
    fitted = load_version(runtime.database, tree, body.version).fitted
    documents = [each.document(runtime.settings.max_text_characters) for each in body.documents]
    results = Router(fitted).route(documents, force=True)
    return evaluate(results, [each.names for each in body.documents], fitted)


@endpoints.get("/taxonomy")
def get_taxonomy(database: Store, tree: TreeName, version: AtVersion = None) -> Taxonomy:
    """The user's own topics, with their descriptions and examples."""
    return Taxonomy(taxonomy=entries_of(load_version(database, tree, version).fitted.outline))
