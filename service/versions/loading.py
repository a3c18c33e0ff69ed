"""Loading versions: for routing, which needs no filing, and for exports."""

from collections.abc import Collection
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, and_, select

from topictree.routing.digests import positions
from topictree.routing.errors import Conflict
from topictree.routing.progress import Progress
from topictree.service.documents.corpus import StoredCorpus, VectorSource, gather_stored
from topictree.service.documents.selection import Selection
from topictree.service.store.database import Database, database_now
from topictree.service.store.digests import contained, document_keys
from topictree.service.store.documents import Ledger, read_ledger, read_texts
from topictree.service.store.tables import trees, versions
from topictree.service.store.versions import (
    LoadedVersion,
    read_build,
    read_tree,
    require_version,
    stored_versions,
    update_version,
)

# A client that asks for a version by number may well run only once a month.
REQUESTED_IS_SPARED_FOR = timedelta(days=35)


class VersionKey(NamedTuple):
    """Equal keys mean equal content. A number alone can recur after a backup is restored."""

    number: int
    stamp: str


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
        fitted = read_tree(connection, tree, row.number)
    return LoadedVersion(**vars(row), fitted=fitted)


def note_requested(database: Database, tree: str, number: int) -> None:
    """Spare a version that a request has named from pruning."""
    with database.write(tree) as connection:
        require_version(connection, tree, number)
        until = database_now(connection) + REQUESTED_IS_SPARED_FOR
        update_version(connection, tree, number, spared_until=until)


def load_build(database: Database, tree: str, number: int | None = None) -> LoadedVersion:
    """With its filing, its dendrogram and its documents' ids."""
    with database.read() as connection:
        version = read_build(connection, require_version(connection, tree, number))
        ledger = read_ledger(connection, tree, version.keys)
    ids = np.append(ledger.ids, np.array([None]))[positions(version.keys, ledger.keys)]
    return replace(version, ids=ids.tolist())


def document_texts(database: Database, keys: np.ndarray) -> list[str]:
    with database.read() as connection:
        return read_texts(connection, np.asarray(keys))


def vector_source_of(version: LoadedVersion) -> VectorSource:
    return VectorSource(version.fitted.pipeline, version.width, version.vectors_since)


def gather_for(version: LoadedVersion, selection: Selection, progress: Progress) -> StoredCorpus:
    """The documents as a corpus, cleaned and embedded in the version's own way."""
    return gather_stored(selection, vector_source_of(version), progress)


def select_members(
    database: Database,
    connection: Connection,
    version: LoadedVersion,
    others: Collection[str] = (),
    stored: Ledger | None = None,
) -> Selection:
    """The version's documents that are still stored, and then those with these ids."""
    keys = document_keys(version.tree, sorted(others))
    keys = np.concatenate([version.keys, keys[~contained(keys, version.keys)]])
    selection = Selection.of_keys(database, connection, version.tree, keys, stored)
    # An imported version, for one. Fitting it again to a few documents would spoil it.
    if 2 * contained(selection.ledger.keys, version.keys).sum() < max(version.documents, 1):
        raise Conflict(
            f"Most of the documents of version {version.number} are not stored. "
            "Add documents and build, then try again."
        )
    return selection
