"""The endpoints that show trees and topics. They give no document's text."""

from fastapi import APIRouter

from topictree.routing.errors import Unavailable
from topictree.service.api.fields import AtVersion, TopicId, TreeName
from topictree.service.api.paging import Page, Paging
from topictree.service.api.runtime import Running, Store
from topictree.service.trees import catalog
from topictree.service.versions import topics

endpoints = APIRouter(prefix="/v1/trees", tags=["Trees"])


@endpoints.get("")
def list_trees(database: Store, paging: Paging) -> Page[catalog.TreeSummary]:
    """Every tree, by name. One that has not been built yet has no `version`."""
    return paging.of(catalog.list_trees, database)


@endpoints.get("/{tree}")
def show_tree(runtime: Running, tree: TreeName, version: AtVersion = None) -> catalog.TreeView:
    """A tree's topics, each after its parent, as `topictree show --json` prints them."""
    try:
        return catalog.show_tree(runtime.database, tree, version)
    except Unavailable:
        served = runtime.live.active.get(tree)
        if served is None or version not in (None, served.version.number):
            raise
        return catalog.view_of(tree, served.version.number, served.version.fitted)


@endpoints.get("/{tree}/topics/{id}")
def show_topic(
    database: Store, tree: TreeName, id: TopicId, version: AtVersion = None
) -> topics.TopicView:
    """One topic and its lineage. A retired id answers with the live topics that succeed it."""
    return topics.show_topic(database, tree, id, version)
