"""Listing, comparing and keeping versions."""

import re
from collections import ChainMap
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, Row, select

from topictree.routing.tree.diff import Diff, diff
from topictree.service.store.catalog import require_tree
from topictree.service.store.database import Database
from topictree.service.store.history import ancestry, changes_along, read_lineage
from topictree.service.store.tables import versions
from topictree.service.store.versions import (
    Version,
    read_outline,
    require_version,
    stored_versions,
    update_version,
)


@dataclass(frozen=True)
class VersionInfo:
    """`base` is the version that it was made from, and `topics` counts its leaves.

    `summary` gives topics by id. `description` is the same with their names, as `hold_reason` is.
    """

    tree: str
    version: int
    active: bool
    held: bool
    kind: str
    summary: str
    description: str
    base: int | None
    created_at: datetime
    documents: int
    topics: int
    model: str | None
    hold_reason: str | None
    kept: bool
    base_pruned: bool


@dataclass(frozen=True, kw_only=True)
class VersionDiff(Diff):
    """From the active version to the held one, it is what approval would change: the held version
    first gets the edits made since. `edits_skipped` counts those that no longer apply.
    """

    tree: str
    before: int
    after: int
    edits_applied: int = 0
    edits_skipped: int = 0


def list_versions(
    database: Database, tree: str, *, limit: int = 100, offset: int = 0
) -> list[VersionInfo]:
    """Newest first, without the pruned ones."""
    with database.read() as connection:
        tree_row = require_tree(connection, tree)
        return _describe(connection, tree_row, stored_versions(connection, tree, limit, offset))


def get_version(database: Database, tree: str, number: int | None = None) -> VersionInfo:
    with database.read() as connection:
        return describe_version(connection, tree, number)


def keep_version(database: Database, tree: str, number: int, kept: bool = True) -> VersionInfo:
    """A kept version is never pruned."""
    with database.write(tree) as connection:
        require_version(connection, tree, number)
        update_version(connection, tree, number, kept=kept)
        return describe_version(connection, tree, number)


def describe_version(connection: Connection, tree: str, number: int | None = None) -> VersionInfo:
    version = require_version(connection, tree, number)
    return _describe(connection, require_tree(connection, tree), [version])[0]


class TopicNamer:
    """Puts names beside the ids in a version's summary or hold reason. Those are stored with ids
    alone, since a name may have to be erased. A topic is named as it was before the version.
    """

    def __init__(self, connection: Connection, tree: str) -> None:
        # One version's base is usually the next in a list.
        self._topics = lru_cache(maxsize=4)(lambda n: read_outline(connection, tree, n).by_id)

    def __call__(self, sentence: str, version: int, base: int | None) -> str:
        known = ChainMap(*(self._topics(number) for number in (base, version) if number))

        def named(word: re.Match[str]) -> str:
            topic = known.get(word[0])
            if topic is None or repr(topic.name) in sentence:
                return word[0]
            return f"{topic.name!r} ({topic.id})"

        return re.sub(r"\w+", named, sentence)


def _describe(connection: Connection, tree: Row[Any], some: list[Version]) -> list[VersionInfo]:
    namer = TopicNamer(connection, tree.name)
    bases = versions.c.number.in_({version.base for version in some if version.base})
    query = select(versions.c.number).where(versions.c.tree == tree.name, versions.c.pruned, bases)
    pruned = set(connection.scalars(query))
    return [_info(tree, version, namer, version.base in pruned) for version in some]


def _info(tree: Row[Any], row: Version, namer: TopicNamer, base_pruned: bool) -> VersionInfo:
    held = row.number == tree.held_version
    return VersionInfo(
        tree=row.tree,
        version=row.number,
        active=row.number == tree.active_version,
        held=held,
        kind=row.kind,
        summary=row.summary,
        description=namer(row.summary, row.number, row.base) if row.kind == "edit" else row.summary,
        base=row.base,
        created_at=row.created_at,
        documents=row.documents,
        topics=row.leaves,
        model=row.model,
        hold_reason=namer(row.hold_reason or "", row.number, row.base) if held else None,
        kept=row.kept,
        base_pruned=base_pruned,
    )


def compare_versions(connection: Connection, tree: str, before: int, after: int) -> VersionDiff:
    left, reached = ancestry(connection, tree, before), ancestry(connection, tree, after)
    lineage = changes_along(read_lineage(connection, tree), reached - left, left - reached)
    old, new = (read_outline(connection, tree, number) for number in (before, after))
    return VersionDiff(**vars(diff(old, new, lineage)), tree=tree, before=before, after=after)
