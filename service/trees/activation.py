"""Switching to a version: approving a held one, rolling back, and rolling forward again."""

from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, Row

from routing.executor import IN_PROCESS
from routing.progress import Progress, silent
from routing.retraining.edits import Edit
from routing.retraining.lineage import Revision
from service.store.catalog import require_tree, update_tree
from service.store.database import Database
from service.store.history import ancestry, changes_along, read_edits, read_lineage
from service.store.versions import read_build, read_taxonomy, require_version, write_taxonomy
from service.trees.base import Base
from service.trees.embedding import gather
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
from service.trees.selection import Selection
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
            if not _missed_edits(connection, version):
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


def _missed_edits(connection: Connection, version: Row[Any]) -> list[Edit]:
    """For the held version: the edits that the active one has and it lacks, oldest first."""
    tree, row = version.tree, require_tree(connection, version.tree)
    if version.number != row.held_version:
        return []
    since = ancestry(connection, tree, row.active_version)
    since -= ancestry(connection, tree, version.number)
    return [edit for number, edit in read_edits(connection, tree).items() if number in since]


def _activate_with_edits(
    database: Database, tree: str, number: int, progress: Progress
) -> VersionInfo:
    from routing.retraining.anchors import approve
    from routing.retraining.replaying import replay_edits

    with database.read() as connection:
        held = Base.read(connection, require_version(connection, tree, number))
        active = Base.read(connection, require_version(connection, tree))
        edits = _missed_edits(connection, held.heading)
        build, members = read_build(connection, held.heading)
        lineage = changes_along(read_lineage(connection, tree), {number}, ())
        selection = Selection.of_keys(database, connection, tree, members.keys)
    gathered = gather(selection, held.encoding, progress, IN_PROCESS)
    replayed = replay_edits(
        Revision(build, tuple(lineage)),
        edits,
        gathered.corpus,
        active.taxonomy,
        active.leaves_of(gathered.members),
        taken=active.taken,
        progress=progress,
    )
    build = replayed.revision.build
    revision = replace(replayed.revision, build=replace(build, taxonomy=approve(build.taxonomy)))
    summary = f"Version {number} with the edits made since"
    if replayed.skipped:
        summary += f", but for {len(replayed.skipped)} that no longer applied"
    new = NewVersion(
        revision,
        gathered.members,
        active.heading,
        held.heading.kind,
        summary,
        held.heading.corpus_digest,
        held.heading.vectors_since,
    )
    with database.write(tree) as connection:
        check_base(connection, tree, active.heading)
        check_unerased(connection, tree, gathered.members.keys)
        if require_version(connection, tree, number).stamp != held.heading.stamp:
            raise Overtaken(f"Version {number} changed meanwhile. Try again.")
        write_version(connection, tree, new)
        return describe_version(connection, tree)
