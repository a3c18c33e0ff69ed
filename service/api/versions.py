"""Admin endpoints: listing, comparing, switching and pruning versions, and deleting a tree."""

from typing import Annotated

from fastapi import APIRouter, Query

from topictree.service.api.bodies import JsonRoute
from topictree.service.api.fields import BaseVersion, Body, TreeName, VersionNumber, examples
from topictree.service.api.paging import Page, Paging
from topictree.service.api.runtime import Running, Store
from topictree.service.store.catalog import LARGEST_NUMBER
from topictree.service.trees import catalog
from topictree.service.versions import approval, history, prune
from topictree.service.versions.history import VersionInfo


class VersionChanges(Body):
    model_config = examples({"kept": True})

    kept: bool


class Activation(Body):
    model_config = examples({"base_version": 1})

    base_version: BaseVersion = None


endpoints = APIRouter(prefix="/v1/admin/trees/{tree}", tags=["Versions"], route_class=JsonRoute)


@endpoints.get("/versions")
def list_versions(database: Store, tree: TreeName, paging: Paging) -> Page[VersionInfo]:
    """Newest first. One is active, and at most one is held for approval."""
    return paging.of(history.list_versions, database, tree)


@endpoints.get("/versions/{version}")
def get_version(database: Store, tree: TreeName, version: VersionNumber) -> VersionInfo:
    """How one version came about, and its state."""
    return history.get_version(database, tree, version)


@endpoints.patch("/versions/{version}")
def keep_version(
    database: Store, tree: TreeName, version: VersionNumber, body: VersionChanges
) -> VersionInfo:
    """A version that is `kept` is never pruned."""
    return history.keep_version(database, tree, version, body.kept)


@endpoints.post("/versions/{version}/activate")
def activate_version(
    runtime: Running, tree: TreeName, version: VersionNumber, body: Activation | None = None
) -> VersionInfo:
    """Approve a held version, or roll back. The reply is the version that is now active."""
    seen = body.base_version if body else None
    active = approval.activate_version(runtime.database, tree, version, base_version=seen)
    runtime.follow(tree)
    return active


@endpoints.post("/versions/{version}/reject")
def reject_version(database: Store, tree: TreeName, version: VersionNumber) -> VersionInfo:
    """Discard the held version. The reply is the version that stays active."""
    return approval.reject_version(database, tree, version)


@endpoints.get("/diff")
def diff_versions(
    database: Store,
    tree: TreeName,
    before: Annotated[int, Query(alias="from", ge=1, le=LARGEST_NUMBER, examples=[1])],
    after: Annotated[int, Query(alias="to", ge=1, le=LARGEST_NUMBER, examples=[2])],
) -> history.VersionDiff:
    """The topics added, removed, renamed, moved and resized between two versions.

    From the active version to the held one, it includes the edits that approval would apply.
    """
    return approval.preview_switch(database, tree, before, after)[0]


@endpoints.post("/prune")
def prune_tree(database: Store, tree: TreeName) -> prune.Pruning:
    """Remove old versions and unused embeddings, as each build does."""
    return prune.prune(database, tree)


@endpoints.delete("")
def delete_tree(runtime: Running, tree: TreeName) -> catalog.Deletion:
    """Delete the tree for good, with its documents, versions and jobs."""
    deletion = catalog.delete_tree(runtime.database, tree)
    runtime.follow(tree)
    return deletion
