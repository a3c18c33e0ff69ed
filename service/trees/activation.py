"""Switching to a version: approving a held one, rolling back, and rolling forward again."""

from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, Row

from routing.progress import Progress, silent
from service.store.catalog import require_tree, update_tree
from service.store.database import Database
from service.store.versions import read_taxonomy, require_version, write_taxonomy
from service.trees.catching_up import catch_up, missed_edits
from service.trees.publishing import (
    NewVersion,
    Overtaken,
    check_base,
    check_unerased,
    release_hold,
    switch_to,
    until_published,
    write_version,
)
from service.trees.versions import VersionInfo, describe_version


def activate_version(
    database: Database, tree: str, number: int, *, progress: Progress = silent
) -> VersionInfo:
    """Restore a version's routing and options; the documents stay as they are.

    Going back to an earlier version holds later builds until one is activated. A held version
    that lacks edits made since gets them first, so what goes live is then a new version.
    """

    def attempt() -> VersionInfo:
        with database.write(tree) as connection:
            version = require_version(connection, tree, number)
            if not missed_edits(connection, version):
                _switch(connection, version)
                return describe_version(connection, tree)
        return _activate_with_edits(database, tree, number, progress)

    return until_published(attempt)


def _switch(connection: Connection, version: Row[Any]) -> None:
    tree, number = version.tree, version.number
    row = require_tree(connection, tree)
    if number == row.active_version:
        return
    switch_to(connection, tree, number)
    if number == row.held_version:
        # Retraining's modules bring in the builder, which a rollback should not wait for.
        from routing.retraining.anchors import approve

        write_taxonomy(connection, tree, number, approve(read_taxonomy(connection, tree, number)))
        release_hold(connection, tree)
    else:
        update_tree(connection, tree, rolled_back=number < row.active_version)


def _activate_with_edits(
    database: Database, tree: str, number: int, progress: Progress
) -> VersionInfo:
    from routing.retraining.anchors import approve

    caught_up = catch_up(database, tree, number, progress)
    if caught_up is None:
        raise Overtaken(f"The active version of the tree {tree!r} changed meanwhile. Try again.")
    held, build = caught_up.held, caught_up.revision.build
    revision = replace(caught_up.revision, build=replace(build, taxonomy=approve(build.taxonomy)))
    summary = f"Version {number} with the edits made since"
    if caught_up.skipped:
        summary += f", but for {caught_up.skipped} that no longer applied"
    new = NewVersion(
        revision,
        caught_up.members,
        caught_up.active,
        held.kind,
        summary,
        held.corpus_digest,
        held.vectors_since,
    )
    with database.write(tree) as connection:
        check_base(connection, tree, caught_up.active)
        check_unerased(connection, tree, caught_up.members.keys)
        if require_version(connection, tree, number).stamp != held.stamp:
            raise Overtaken(f"Version {number} changed meanwhile. Try again.")
        write_version(connection, tree, new)
        return describe_version(connection, tree)
