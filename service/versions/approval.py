"""Switching versions: previewing a switch, approving a held version, and rolling back."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sqlalchemy import Connection, Row

from topictree.routing.edits.commands import Edit, Pin
from topictree.routing.executor import IN_PROCESS
from topictree.routing.progress import Progress, silent
from topictree.routing.tree.diff import diff
from topictree.routing.tree.lineage import Revision
from topictree.routing.tree.outline import Outline
from topictree.service.documents.corpus import Encoding, gather
from topictree.service.documents.selection import Selection
from topictree.service.store.catalog import require_tree, update_tree
from topictree.service.store.database import Database
from topictree.service.store.digests import contained, document_keys
from topictree.service.store.history import ancestry, changes_along, read_edits, read_lineage
from topictree.service.store.versions import (
    Members,
    read_build,
    read_outline,
    read_tree,
    require_version,
    write_tree,
)
from topictree.service.versions.history import (
    VersionDiff,
    VersionInfo,
    compare_versions,
    describe_version,
)
from topictree.service.versions.loading import Base
from topictree.service.versions.publish import (
    NewVersion,
    Overtaken,
    check_base,
    check_unerased,
    release_hold,
    switch_to,
    until_published,
    write_version,
)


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
        from topictree.routing.retraining.old_topics import approve

        write_tree(connection, tree, number, approve(read_tree(connection, tree, number)))
        release_hold(connection, tree)
    else:
        update_tree(connection, tree, rolled_back=number < row.active_version)


def _activate_with_edits(
    database: Database, tree: str, number: int, progress: Progress
) -> VersionInfo:
    from topictree.routing.retraining.old_topics import approve

    caught_up = catch_up(database, tree, number, progress)
    if caught_up is None:
        raise Overtaken(f"The active version of the tree {tree!r} changed meanwhile. Try again.")
    held, fitted = caught_up.held, caught_up.revision.tree
    revision = replace(caught_up.revision, tree=approve(fitted))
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


@dataclass(frozen=True)
class CaughtUp:
    """The lineage of `revision` leads from `active`. `applied` and `skipped` count edits."""

    held: Row[Any]
    active: Row[Any]
    revision: Revision
    members: Members
    applied: int
    skipped: int


def missed_edits(connection: Connection, version: Row[Any]) -> list[Edit]:
    """For the held version: the edits that the active one has and it lacks, oldest first."""
    tree, row = version.tree, require_tree(connection, version.tree)
    if version.number != row.held_version:
        return []
    since = ancestry(connection, tree, row.active_version)
    since -= ancestry(connection, tree, version.number)
    return [edit for number, edit in read_edits(connection, tree).items() if number in since]


def catch_up(database: Database, tree: str, number: int, progress: Progress) -> CaughtUp | None:
    """None if the version has missed no edit. It files every document, and publishes nothing."""
    with database.read() as connection:
        heading = require_version(connection, tree, number)
        if not (edits := missed_edits(connection, heading)):
            return None
        active = Base.read(connection, require_version(connection, tree))
        fitted, members = read_build(connection, heading)
        lineage = changes_along(read_lineage(connection, tree), {number}, ())
        keys = _with_pinned(tree, members.keys, edits)
        selection = Selection.of_keys(database, connection, tree, keys)

    # Imported here, since it brings in the builder, which a server that only routes never needs.
    from topictree.routing.edits.replay import replay_edits

    encoding = Encoding(fitted.pipeline, heading.width, heading.vectors_since)
    gathered = gather(selection, encoding, progress, IN_PROCESS)
    revision, skipped = replay_edits(
        Revision(fitted, tuple(lineage)),
        edits,
        gathered.corpus,
        active.fitted,
        active.filing_of(gathered.members).leaves,
        taken=active.taken,
        progress=progress,
    )
    return CaughtUp(
        heading, active.heading, revision, gathered.members, len(edits) - len(skipped), len(skipped)
    )


def _with_pinned(tree: str, keys: np.ndarray, edits: list[Edit]) -> np.ndarray:
    """A pinned document may have been added after the version was built."""
    documents = sorted({edit.document for edit in edits if isinstance(edit, Pin)})
    pinned = document_keys(tree, documents)
    return np.concatenate([keys, pinned[~contained(pinned, keys)]])


@dataclass(frozen=True)
class Preview:
    """`outline` holds the topics that the change ends at."""

    change: VersionDiff
    outline: Outline


def preview_switch(
    database: Database, tree: str, before: int, after: int, *, progress: Progress = silent
) -> Preview:
    """From the active version to a held one that lacks edits, it costs as much as approval does."""
    with database.read() as connection:
        for number in (before, after):
            require_version(connection, tree, number)
        from_active = require_version(connection, tree).number == before
        old, new = (read_outline(connection, tree, number) for number in (before, after))
        stored = compare_versions(connection, tree, before, after)
    caught_up = catch_up(database, tree, after, progress) if from_active else None
    if caught_up is None or caught_up.active.number != before:
        return Preview(stored, new)
    new = caught_up.revision.tree.outline
    change = VersionDiff(
        **vars(diff(old, new, caught_up.revision.lineage)),
        tree=tree,
        before=before,
        after=after,
        edits_applied=caught_up.applied,
        edits_skipped=caught_up.skipped,
    )
    return Preview(change, new)
