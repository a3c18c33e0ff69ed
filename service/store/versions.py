"""Reading and writing the content of versions."""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, Row, Table, delete, insert, select, update

from topictree.routing.errors import NotFound
from topictree.routing.tree.centroids import Filing
from topictree.routing.tree.outline import Outline, Topic
from topictree.routing.tree.tree import Build, Dendrogram, Taxonomy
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
    query = select(*(topics.c[field.name] for field in fields(Topic)))
    rows = connection.execute(query.where(*of(topics, tree, number)).order_by(topics.c.position))
    return Outline(
        tuple(Topic(**{**row, "keywords": tuple(row["keywords"])}) for row in rows.mappings())
    )


def read_settings(connection: Connection, tree: str, number: int) -> dict[str, Any]:
    query = select(versions.c.settings).where(*_version(tree, number))
    return json.loads(connection.execute(query).scalar_one())


def read_taxonomy(connection: Connection, tree: str, number: int) -> Taxonomy:
    return Taxonomy.from_parts(
        read_outline(connection, tree, number).topics,
        read_settings(connection, tree, number),
        read_arrays(connection, tree, number, "taxonomy"),
    )


def write_taxonomy(connection: Connection, tree: str, number: int, taxonomy: Taxonomy) -> None:
    """Replace the content of a version, under a new stamp so that every replica reloads it."""
    delete_taxonomy(connection, tree, number)
    settings = json.dumps(taxonomy.settings())
    update_version(connection, tree, number, stamp=new_stamp(), settings=settings)
    connection.execute(
        insert(topics),
        [
            {"tree": tree, "version": number, "position": position, **asdict(topic)}
            for position, topic in enumerate(taxonomy.outline.topics)
        ],
    )
    write_arrays(connection, tree, number, "taxonomy", taxonomy.arrays())


def delete_taxonomy(connection: Connection, tree: str, number: int) -> None:
    connection.execute(delete(topics).where(*of(topics, tree, number)))
    delete_arrays(connection, tree, number, "taxonomy")


def write_filing(
    connection: Connection, tree: str, number: int, build: Build, members: Members
) -> None:
    arrays = {
        field.name: getattr(part, field.name)
        for part in (members, build.filing, build.dendrogram)
        for field in fields(part)
    }
    write_arrays(connection, tree, number, "filing", arrays)


def read_filing(
    connection: Connection, version: Row[Any], names: Collection[str] | None = None
) -> dict[str, np.ndarray]:
    """Arrays by the names of the fields of `Members`, `Filing` and `Dendrogram`."""
    return read_arrays(connection, version.tree, version.filed_in, "filing", names)


def read_build(connection: Connection, version: Row[Any]) -> tuple[Build, Members]:
    arrays = read_filing(connection, version)

    def part(kind: type) -> Any:
        return kind(*(arrays[field.name] for field in fields(kind)))

    taxonomy = read_taxonomy(connection, version.tree, version.number)
    return Build(taxonomy, part(Filing), part(Dendrogram)), part(Members)


def of(table: Table, tree: str, number: int) -> tuple[ColumnElement[bool], ...]:
    """The conditions for one version's rows of a table."""
    return table.c.tree == tree, table.c.version == number


def _version(tree: str, number: int) -> tuple[ColumnElement[bool], ...]:
    return versions.c.tree == tree, versions.c.number == number
