"""Admin endpoints: editing topics, the log of edits, and a topic's example documents."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from fastapi import Body as InBody
from pydantic import Field

from topictree.routing.edits.commands import edit_from_json
from topictree.routing.tree.labels import LONGEST_EXAMPLE, MOST_EXAMPLES
from topictree.routing.tree.outline import MAX_NAME_LENGTH
from topictree.service.api.bodies import JsonRoute
from topictree.service.api.cancellation import WhileConnected
from topictree.service.api.fields import (
    AtVersion,
    BaseVersion,
    Body,
    Count,
    Label,
    TopicId,
    TreeName,
    examples,
)
from topictree.service.api.paging import Page, Paging
from topictree.service.api.runtime import Running, Store
from topictree.service.versions import edits, topics
from topictree.service.versions.history import VersionInfo

Text = Annotated[str, Field(max_length=LONGEST_EXAMPLE, pattern=r"^[^\x00]*$")]


class _Edit(Body):
    base_version: BaseVersion = None


class Rename(_Edit):
    model_config = examples({"action": "rename", "topic": "k7qm2x", "name": "Cards"})

    action: Literal["rename"]
    topic: Label
    name: Annotated[Label, Field(max_length=MAX_NAME_LENGTH)]


class Merge(_Edit):
    model_config = examples({"action": "merge", "topics": ["p2c8ne"], "into": "d4w9ha"})

    action: Literal["merge"]
    topics: list[Label] = Field(min_length=1, max_length=1000, fail_fast=True)
    into: Label | None = Field(
        None, description="The topic that keeps its id. The first of `topics`, if left out."
    )


class Move(_Edit):
    model_config = examples({"action": "move", "topic": "d4w9ha", "parent": "k7qm2x"})

    action: Literal["move"]
    topic: Label
    parent: Label | None = Field(description="Null is the top level.")


class Split(_Edit):
    model_config = examples({"action": "split", "topic": "d4w9ha", "parts": 2})

    action: Literal["split"]
    topic: Label
    parts: Count = 2


class Lock(_Edit):
    model_config = examples({"action": "lock", "topic": "k7qm2x"})

    action: Literal["lock"]
    topic: Label
    locked: bool = True


class Pin(_Edit):
    model_config = examples({"action": "pin", "document": "2026/t-1", "topic": "d4w9ha"})

    action: Literal["pin"]
    document: Label
    topic: Label


class Unpin(_Edit):
    model_config = examples({"action": "unpin", "document": "2026/t-1"})

    action: Literal["unpin"]
    document: Label


class Create(_Edit):
    model_config = examples({"action": "create", "name": "Fraud", "examples": ["I was scammed"]})

    action: Literal["create"]
    name: Annotated[Label, Field(max_length=MAX_NAME_LENGTH)]
    parent: Label | None = Field(None, description="Null is the top level.")
    examples: list[Text] = Field([], max_length=MOST_EXAMPLES, fail_fast=True)
    description: Text = ""


AnyEdit = Annotated[
    Rename | Merge | Move | Split | Lock | Pin | Unpin | Create, InBody(discriminator="action")
]

endpoints = APIRouter(prefix="/v1/admin/trees/{tree}", tags=["Curation"], route_class=JsonRoute)


@endpoints.post("/edits")
def edit_tree(
    runtime: Running, tree: TreeName, body: AnyEdit, progress: WhileConnected
) -> edits.Created | VersionInfo:
    """Make one edit. It becomes the active version, and survives rebuilds.

    If the client closes its connection before the edit is published, it is abandoned.
    """
    fields = body.model_dump(exclude={"action", "base_version"})
    if isinstance(body, Merge):
        into = body.into or body.topics[0]
        fields = {"topics": [topic for topic in body.topics if topic != into], "into": into}
    edit = edit_from_json({"kind": body.action, **fields})
    made = edits.edit_tree(
        runtime.database, tree, edit, base_version=body.base_version, progress=progress
    )
    runtime.follow(tree)
    return made


@endpoints.get("/edits")
def list_edits(database: Store, tree: TreeName, paging: Paging) -> Page[edits.EditRecord]:
    """The log of edits, newest first."""
    return paging.of(edits.list_edits, database, tree)


@endpoints.get("/topics/{id}/examples")
def topic_examples(
    database: Store,
    tree: TreeName,
    id: TopicId,
    version: AtVersion = None,
    limit: Annotated[int, Query(ge=1, le=100, description="Of each kind.")] = 5,
) -> topics.TopicExamples:
    """The documents that fit a topic best, and those nearest to another topic."""
    return topics.topic_examples(database, tree, id, version=version, limit=limit)
