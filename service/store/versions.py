"""Reading and writing the content of versions."""

import json
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, Row, Table, delete, insert, select, update

from topictree.routing.errors import NotFound
from topictree.routing.tree.outline import Outline
from topictree.routing.tree.serialization import (
    arrays_of,
    dendrogram_from,
    filing_arrays_of,
    filing_from,
    outline_from,
    settings_of,
    topics_of,
    tree_from,
)
from topictree.routing.tree.tree import Tree
from topictree.service.store.arrays import delete_arrays, read_arrays, write_arrays
from topictree.service.store.catalog import LARGEST_NUMBER, new_stamp, require_tree
from topictree.service.store.tables import topics, versions

# All but the settings, which can be large.
HEADING = [column for column in versions.c if column.name != "settings"]


@dataclass(frozen=True)
class Members:
    """For each row of a build: the document's key, and its digests at the time."""

    keys: np.ndarray
    text_digests: np.ndarray
    vector_digests: np.ndarray


def require_version(connection: Connection, tree: str, number: int | None = None) -> Row[Any]:
    """The heading of a version that is still stored. None stands for the active one."""
    active = require_tree(connection, tree).active_version
    if number is None and active is None:
        raise NotFound(f"The tree {tree!r} has not been built yet. Run `topictree build`.")
    number = active if number is None else number
    row = None
    if 0 < number <= LARGEST_NUMBER:
        row = connection.execute(select(*HEADING).where(*_version(tree, number))).first()
    if row is None:
        raise NotFound(f"The tree {tree!r} has no version {number}.")
    if row.pruned:
        raise NotFound(f"Version {number} of the tree {tree!r} has been pruned.")
    return row


def stored_versions(connection: Connection, tree: str) -> list[Row[Any]]:
    """The headings of the versions that have not been pruned, newest first."""
    query = select(*HEADING).where(versions.c.tree == tree, ~versions.c.pruned)
    return list(connection.execute(query.order_by(versions.c.number.desc())))


def update_version(connection: Connection, tree: str, number: int, **values: Any) -> None:
    connection.execute(update(versions).where(*_version(tree, number)).values(**values))


def read_outline(connection: Connection, tree: str, number: int) -> Outline:
    query = select(topics).where(*of(topics, tree, number)).order_by(topics.c.position)
    return outline_from(map(dict, connection.execute(query).mappings()))


def read_settings(connection: Connection, tree: str, number: int) -> dict[str, Any]:
    query = select(versions.c.settings).where(*_version(tree, number))
    return json.loads(connection.execute(query).scalar_one())


def read_tree(connection: Connection, tree: str, number: int) -> Tree:
    """Without its filing and dendrogram."""
    return tree_from(
        read_outline(connection, tree, number),
        read_settings(connection, tree, number),
        read_arrays(connection, tree, number, "taxonomy"),
    )


def write_tree(connection: Connection, tree: str, number: int, fitted: Tree) -> None:
    """Replace the content of a version, under a new stamp so that every replica reloads it."""
    delete_content(connection, tree, number)
    settings = json.dumps(settings_of(fitted))
    update_version(connection, tree, number, stamp=new_stamp(), settings=settings)
    connection.execute(
        insert(topics),
        [
            {"tree": tree, "version": number, "position": position, **topic}
            for position, topic in enumerate(topics_of(fitted.outline))
        ],
    )
    write_arrays(connection, tree, number, "taxonomy", arrays_of(fitted))


def delete_content(connection: Connection, tree: str, number: int) -> None:
    connection.execute(delete(topics).where(*of(topics, tree, number)))
    delete_arrays(connection, tree, number, "taxonomy")


def write_filing(
    connection: Connection, tree: str, number: int, fitted: Tree, members: Members
) -> None:
    arrays = {
        "keys": members.keys,
        "text_digests": members.text_digests,
        "vector_digests": members.vector_digests,
    }
    write_arrays(connection, tree, number, "filing", arrays | filing_arrays_of(fitted))


def read_filing(
    connection: Connection, version: Row[Any], names: Collection[str] | None = None
) -> dict[str, np.ndarray]:
    """Arrays by the names that `write_filing` gives them."""
    return read_arrays(connection, version.tree, version.filed_in, "filing", names)


def read_build(connection: Connection, version: Row[Any]) -> tuple[Tree, Members]:
    arrays = read_filing(connection, version)
    fitted = replace(
        read_tree(connection, version.tree, version.number),
        filing=filing_from(arrays),
        dendrogram=dendrogram_from(arrays),
    )
    return fitted, Members(arrays["keys"], arrays["text_digests"], arrays["vector_digests"])


def of(table: Table, tree: str, number: int) -> tuple[ColumnElement[bool], ...]:
    """The conditions for one version's rows of a table."""
    return table.c.tree == tree, table.c.version == number


def _version(tree: str, number: int) -> tuple[ColumnElement[bool], ...]:
    return versions.c.tree == tree, versions.c.number == number
