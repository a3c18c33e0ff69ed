"""Loading versions: for routing, which needs no filing, and for exports."""

from dataclasses import dataclass, fields
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, Row, and_, select

from topictree.routing.tree.centroids import Filing
from topictree.routing.tree.tree import Tree
from topictree.service.documents.corpus import Encoding
from topictree.service.store.database import Database, database_now
from topictree.service.store.digests import positions
from topictree.service.store.documents import read_ledger, read_texts
from topictree.service.store.history import taken_ids
from topictree.service.store.tables import trees, versions
from topictree.service.store.versions import (
    Members,
    read_build,
    read_filing,
    read_tree,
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
    fitted: Tree


@dataclass(frozen=True)
class StoredBuild:
    """`keys` and `ids` go row for row with the build. The id of a document now gone is None."""

    tree: str
    number: int
    fitted: Tree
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
        fitted = read_tree(connection, tree, row.number)
    return LoadedVersion(tree, row.number, row.stamp, fitted)


def note_pinned(database: Database, tree: str, number: int) -> None:
    """Spare a version that a request has named from pruning."""
    with database.write(tree) as connection:
        require_version(connection, tree, number)
        until = database_now(connection) + PINNED_IS_SPARED_FOR
        update_version(connection, tree, number, spared_until=until)


def load_build(database: Database, tree: str, number: int | None = None) -> StoredBuild:
    with database.read() as connection:
        row = require_version(connection, tree, number)
        fitted, members = read_build(connection, row)
        ledger = read_ledger(connection, tree, members.keys)
    ids = np.append(ledger.ids, np.array([None]))[positions(members.keys, ledger.keys)]
    return StoredBuild(tree, row.number, fitted, members.keys, ids.tolist())


def document_texts(database: Database, tree: str, keys: np.ndarray) -> list[str]:
    with database.read() as connection:
        return read_texts(connection, np.asarray(keys))


@dataclass(frozen=True)
class Base:
    """A version that others are made from, with where it filed its documents."""

    heading: Row[Any]
    fitted: Tree
    members: Members
    filing: Filing
    taken: frozenset[str]

    @classmethod
    def read(cls, connection: Connection, heading: Row[Any]) -> "Base":
        members, filing = ([field.name for field in fields(kind)] for kind in (Members, Filing))
        arrays = read_filing(connection, heading, [*members, *filing])
        return cls(
            heading,
            read_tree(connection, heading.tree, heading.number),
            Members(*(arrays[name] for name in members)),
            Filing(*(arrays[name] for name in filing)),
            taken_ids(connection, heading.tree),
        )

    @property
    def encoding(self) -> Encoding:
        return Encoding(self.fitted.pipeline, self.heading.width, self.heading.vectors_since)

    def filing_of(self, members: Members, *, whatever_vector: bool = False) -> Filing:
        """Where each member was filed. Its leaf is -1 if it was not here with the same content."""
        found = positions(members.keys, self.members.keys)
        same = (found >= 0) & (self.members.text_digests[found] == members.text_digests)
        if not whatever_vector:
            same &= self.members.vector_digests[found] == members.vector_digests
        leaves = np.where(same, self.filing.leaves[found], -1)
        return Filing(leaves, self.filing.fits[found], self.filing.margins[found])
