"""Loading versions: for routing, which needs the taxonomy alone, and for exports."""

from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

import numpy as np
from sqlalchemy import and_, select

from routing.topics.taxonomy import Build, Taxonomy
from service.store.database import Database, database_now
from service.store.digests import positions
from service.store.documents import read_ledger, read_texts
from service.store.tables import trees, versions
from service.store.versions import (
    read_build,
    read_taxonomy,
    require_version,
    stored_versions,
    update_version,
)

# A client that pins a version may well run only once a month.
PINNED_IS_SPARED_FOR = timedelta(days=35)


class VersionKey(NamedTuple):
    """Equal keys mean equal content. A number alone can recur after a backup is restored."""

    number: int
    stamp: str


@dataclass(frozen=True)
class LoadedVersion:
    tree: str
    number: int
    stamp: str
    taxonomy: Taxonomy


@dataclass(frozen=True)
class StoredBuild:
    """`keys` and `ids` go row for row with the build. The id of a document now gone is None."""

    tree: str
    number: int
    build: Build
    keys: np.ndarray
    ids: list[str | None]


def active_versions(database: Database) -> dict[str, VersionKey]:
    """Cheap enough to poll."""
    c = versions.c
    active = and_(c.tree == trees.c.name, c.number == trees.c.active_version)
    with database.read() as connection:
        rows = connection.execute(select(c.tree, c.number, c.stamp).join(trees, active))
        return {row.tree: VersionKey(row.number, row.stamp) for row in rows}


def version_stamps(database: Database, tree: str) -> dict[int, str]:
    with database.read() as connection:
        return {row.number: row.stamp for row in stored_versions(connection, tree)}


def load_version(database: Database, tree: str, number: int | None = None) -> LoadedVersion:
    with database.read() as connection:
        row = require_version(connection, tree, number)
        taxonomy = read_taxonomy(connection, tree, row.number)
    return LoadedVersion(tree, row.number, row.stamp, taxonomy)


def note_pinned(database: Database, tree: str, number: int) -> None:
    """Spare a version that a request has named from pruning."""
    with database.write(tree) as connection:
        require_version(connection, tree, number)
        until = database_now(connection) + PINNED_IS_SPARED_FOR
        update_version(connection, tree, number, spared_until=until)


def load_build(database: Database, tree: str, number: int | None = None) -> StoredBuild:
    with database.read() as connection:
        row = require_version(connection, tree, number)
        build, members = read_build(connection, row)
        ledger = read_ledger(connection, tree, members.keys)
    ids = np.append(ledger.ids, np.array([None]))[positions(members.keys, ledger.keys)]
    return StoredBuild(tree, row.number, build, members.keys, ids.tolist())


def document_texts(database: Database, tree: str, keys: np.ndarray) -> list[str]:
    with database.read() as connection:
        return read_texts(connection, np.asarray(keys))
