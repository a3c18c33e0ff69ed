"""Stored versions. A version's row lists the blobs that hold its topics, settings and arrays."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from typing import Any, Literal

import numpy as np
from sqlalchemy import Column, ColumnElement, Connection, select, update

from topictree.routing.digests import DIGEST, at, positions
from topictree.routing.errors import NotFound
from topictree.routing.tree import serialization
from topictree.routing.tree.filing import Filing
from topictree.routing.tree.outline import Outline
from topictree.routing.tree.tree import Tree
from topictree.service.store.blobs import (
    Damaged,
    delete_blobs,
    read_arrays,
    read_blobs,
    read_bytes,
    write_arrays,
    write_blobs,
    write_bytes,
)
from topictree.service.store.catalog import LARGEST_NUMBER, new_stamp, page, require_tree
from topictree.service.store.tables import versions

Kind = Literal["build", "fresh", "rebuild", "edit", "correction", "import"]

# Renaming a topic stores this many again.
_TOPICS_IN_A_BLOB = 128


@dataclass(frozen=True)
class Members:
    """For each row of a filing: the document's key, and its digests at the time."""

    keys: np.ndarray
    text_digests: np.ndarray
    vector_digests: np.ndarray


NO_MEMBERS = Members(*[np.empty(0, DIGEST)] * 3)


@dataclass(frozen=True)
class Version:
    """A version without its content. The `versions` table explains the fields."""

    tree: str
    number: int
    stamp: str
    base: int | None
    kind: Kind
    summary: str
    created_at: datetime
    spared_until: datetime | None
    kept: bool
    pruned: bool
    hold_reason: str | None
    documents: int
    leaves: int
    model: str | None
    encoder: str | None
    width: int
    corpus_digest: int
    filed_in: int
    vectors_since: int


@dataclass(frozen=True)
class LoadedVersion(Version):
    """`members` and `ids` go row for row with the filing, and all three are empty in a version that
    was loaded just to route. The id of a document now gone is None.
    """

    fitted: Tree
    members: Members = NO_MEMBERS
    ids: list[str | None] = field(default_factory=list)

    @property
    def keys(self) -> np.ndarray:
        return self.members.keys

    def filing_of(self, members: Members, *, whatever_vector: bool = False) -> Filing:
        """Where each member was filed. Its leaf is -1 if it was not here with the same content."""
        found = positions(members.keys, self.keys)
        same = at(self.members.text_digests, found) == members.text_digests
        if not whatever_vector:
            same &= at(self.members.vector_digests, found) == members.vector_digests
        return self.fitted.filing.carried(found, same)


_SELECT = select(*(versions.c[field.name] for field in fields(Version)))


def require_version(connection: Connection, tree: str, number: int | None = None) -> Version:
    """One that is still stored. None stands for the active one."""
    active = require_tree(connection, tree).active_version
    if number is None and active is None:
        raise NotFound(f"The tree {tree!r} has not been built yet. Run `topictree build`.")
    number = active if number is None else number
    row = None
    if 0 < number <= LARGEST_NUMBER:
        row = connection.execute(_SELECT.where(*_version(tree, number))).first()
    if row is None:
        raise NotFound(f"The tree {tree!r} has no version {number}.")
    if row.pruned:
        raise NotFound(f"Version {number} of the tree {tree!r} has been pruned.")
    return Version(*row)


def stored_versions(
    connection: Connection, tree: str, limit: int = LARGEST_NUMBER, offset: int = 0
) -> list[Version]:
    """Those that have not been pruned, newest first."""
    query = _SELECT.where(versions.c.tree == tree, ~versions.c.pruned)
    query = page(query.order_by(versions.c.number.desc()), limit, offset)
    return [Version(*row) for row in connection.execute(query)]


def update_version(connection: Connection, tree: str, number: int, **values: Any) -> None:
    connection.execute(update(versions).where(*_version(tree, number)).values(**values))


def read_outline(connection: Connection, tree: str, number: int) -> Outline:
    """Empty for a version that has been pruned."""
    groups = read_blobs(connection, tree, _listed(connection, tree, number).get("topics", []))
    return serialization.outline_from(topic for group in groups for topic in json.loads(group))


def read_settings(connection: Connection, tree: str, number: int) -> dict[str, Any]:
    return json.loads(read_bytes(connection, tree, _listed(connection, tree, number)["settings"]))


def read_tree(connection: Connection, tree: str, number: int) -> Tree:
    """Without its filing and dendrogram."""
    return serialization.tree_from(
        read_outline(connection, tree, number),
        read_settings(connection, tree, number),
        read_arrays(connection, tree, _listed(connection, tree, number)["arrays"]),
    )


def write_tree(connection: Connection, tree: str, number: int, fitted: Tree) -> None:
    """Set a version's content, under a new stamp so that every replica reloads it. What it had
    before stays in the database until `free_unused_blobs`.
    """
    topics = serialization.topics_of(fitted.outline)
    starts = range(0, len(topics), _TOPICS_IN_A_BLOB)
    groups = (json.dumps(topics[start : start + _TOPICS_IN_A_BLOB]).encode() for start in starts)
    settings = json.dumps(serialization.settings_of(fitted)).encode()
    content = {
        "topics": write_blobs(connection, tree, groups),
        "settings": write_bytes(connection, tree, settings),
        "arrays": write_arrays(connection, tree, serialization.arrays_of(fitted)),
    }
    update_version(connection, tree, number, stamp=new_stamp(), content=json.dumps(content))


def write_filing(
    connection: Connection, tree: str, number: int, fitted: Tree, members: Members
) -> None:
    arrays = {
        "keys": members.keys,
        "text_digests": members.text_digests,
        "vector_digests": members.vector_digests,
    }
    listed = write_arrays(connection, tree, arrays | serialization.filing_arrays_of(fitted))
    update_version(connection, tree, number, filing=json.dumps(listed))


def share_filing(connection: Connection, base: Version, number: int) -> None:
    filing = json.dumps(_listed(connection, base.tree, base.number, versions.c.filing))
    update_version(connection, base.tree, number, filing=filing, filed_in=base.filed_in)


def read_filing(
    connection: Connection, version: Version, names: Collection[str] | None = None
) -> dict[str, np.ndarray]:
    """Arrays by the names that `write_filing` gives them."""
    listed = _listed(connection, version.tree, version.number, versions.c.filing)
    wanted = {name: array for name, array in listed.items() if names is None or name in names}
    return read_arrays(connection, version.tree, wanted)


def read_build(connection: Connection, version: Version) -> LoadedVersion:
    """With its filing, dendrogram and members, but no ids."""
    arrays = read_filing(connection, version)
    fitted = replace(
        read_tree(connection, version.tree, version.number),
        filing=serialization.filing_from(arrays),
        dendrogram=serialization.dendrogram_from(arrays),
    )
    members = Members(arrays["keys"], arrays["text_digests"], arrays["vector_digests"])
    return LoadedVersion(**vars(version), fitted=fitted, members=members)


def delete_content(connection: Connection, tree: str, number: int) -> None:
    update_version(connection, tree, number, pruned=True, content="", filing="", hold_reason=None)


def free_unused_blobs(connection: Connection, tree: str) -> None:
    """Under the tree's lock."""
    used: set[str] = set()
    for version in stored_versions(connection, tree):
        content = _listed(connection, tree, version.number)
        filing = _listed(connection, tree, version.number, versions.c.filing)
        arrays = (*content["arrays"].values(), *filing.values())
        used.update(content["topics"], content["settings"], *(array["blobs"] for array in arrays))
    delete_blobs(connection, tree, but=used)


def _listed(
    connection: Connection, tree: str, number: int, column: Column[str] = versions.c.content
) -> dict[str, Any]:
    row = connection.execute(
        select(column, versions.c.pruned).where(*_version(tree, number))
    ).first()
    try:
        return {} if row is None or row.pruned else json.loads(row[0])
    except ValueError:
        raise Damaged.in_tree(tree) from None


def _version(tree: str, number: int) -> tuple[ColumnElement[bool], ...]:
    return versions.c.tree == tree, versions.c.number == number
