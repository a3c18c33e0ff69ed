"""Previewing a switch of versions, approving or rejecting a held one, and rolling back."""

from dataclasses import dataclass, replace

from sqlalchemy import Connection

from topictree.routing.edits.commands import Edit, documents_in, without_documents
from topictree.routing.errors import Conflict
from topictree.routing.progress import Progress, silent
from topictree.routing.tree.diff import diff
from topictree.routing.tree.lineage import Revision
from topictree.routing.tree.outline import Outline
from topictree.service.store.catalog import require_tree, update_tree
from topictree.service.store.database import Database
from topictree.service.store.documents import Overtaken, check_unerased
from topictree.service.store.history import (
    ancestry,
    changes_along,
    read_edits,
    read_lineage,
    taken_ids,
)
from topictree.service.store.versions import (
    Members,
    Version,
    delete_content,
    free_unused_blobs,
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
from topictree.service.versions.loading import gather_for, select_members
from topictree.service.versions.publish import (
    check_base,
    check_seen,
    release_hold,
    switch_to,
    until_published,
    write_version,
)


@dataclass(frozen=True)
class _Replay:
    """A held version with the edits that it missed. The revision's lineage leads from `active`."""

    held: Version
    active: Version
    revision: Revision
    members: Members
    applied: int
    skipped: int


def activate_version(
    database: Database,
    tree: str,
    number: int,
    *,
    base_version: int | None = None,
    progress: Progress = silent,
) -> VersionInfo:
    """Restore a version's routing and options; the documents stay as they are.

    Going back to an earlier version holds later builds until one is activated. A held version
    that lacks edits made since gets them first, so what goes live is then a new version. With
    `base_version`, refuse if another has become active.
    """

    def attempt() -> VersionInfo:
        with database.write(tree) as connection:
            version = require_version(connection, tree, number)
            active = require_version(connection, tree)
            check_seen(active, base_version)
            _refuse_undone_edits(connection, version)
            if not _missed_edits(connection, version):
                _switch(connection, version)
                return describe_version(connection, tree)
        return _activate_with_edits(database, version, active, progress)

    return until_published(attempt)


def reject_version(database: Database, tree: str, number: int) -> VersionInfo:
    """Discard the held version, and describe the active one."""
    with database.write(tree) as connection:
        version = require_version(connection, tree, number)
        if number != require_tree(connection, tree).held_version:
            raise Conflict(f"Version {number} is not held, so it cannot be rejected.")
        update_tree(connection, tree, held_version=None, held_since=None)
        if not version.kept:
            delete_content(connection, tree, number)
            free_unused_blobs(connection, tree)
        return describe_version(connection, tree)


def preview_switch(
    database: Database, tree: str, before: int, after: int, *, progress: Progress = silent
) -> tuple[VersionDiff, Outline]:
    """The change, and the topics that it ends at. From the active version to a held one that
    lacks edits, it costs as much as approval does.
    """
    with database.read() as connection:
        for number in (before, after):
            require_version(connection, tree, number)
        from_active = require_version(connection, tree).number == before
        old, new = (read_outline(connection, tree, number) for number in (before, after))
        stored = compare_versions(connection, tree, before, after)
    replay = _replay(database, tree, after, progress) if from_active else None
    if replay is None or replay.active.number != before:
        return stored, new
    new = replay.revision.tree.outline
    change = vars(diff(old, new, replay.revision.lineage))
    return replace(
        stored, **change, edits_applied=replay.applied, edits_skipped=replay.skipped
    ), new


def _switch(connection: Connection, version: Version) -> None:
    tree, number = version.tree, version.number
    row = require_tree(connection, tree)
    if number == row.active_version:
        return
    # Read even for a rollback, so that a damaged version does not go live.
    fitted = read_tree(connection, tree, number)
    switch_to(connection, tree, number)
    if number == row.held_version:
        # Retraining's modules bring in the builder, which a rollback should not wait for.
        from topictree.routing.retraining.old_topics import approve

        write_tree(connection, tree, number, approve(fitted))
        free_unused_blobs(connection, tree)
        release_hold(connection, tree)
    else:
        update_tree(connection, tree, rolled_back=number < row.active_version)


def _activate_with_edits(
    database: Database, held: Version, active: Version, progress: Progress
) -> VersionInfo:
    from topictree.routing.retraining.old_topics import approve

    tree = held.tree
    replay = _replay(database, tree, held.number, progress)
    if replay is None or replay.active.stamp != active.stamp:
        raise Overtaken(f"The active version of the tree {tree!r} changed meanwhile. Try again.")
    start, summary = held, f"Version {held.number} with the edits made since"
    if held.kind == "correction":
        start, summary = active, f"The corrections of version {held.number}"
    if replay.skipped:
        summary += f", but for {replay.skipped} that no longer applied"
    with database.write(tree) as connection:
        check_base(connection, tree, active)
        check_unerased(connection, tree, replay.members.keys)
        if require_version(connection, tree, held.number).stamp != replay.held.stamp:
            raise Overtaken(f"Version {held.number} changed meanwhile. Try again.")
        write_version(
            connection,
            tree,
            replace(replay.revision, tree=approve(replay.revision.tree)),
            kind=held.kind,
            summary=summary,
            base=active,
            members=replay.members,
            corpus_digest=start.corpus_digest,
            vectors_since=start.vectors_since,
        )
        release_hold(connection, tree)
        return describe_version(connection, tree)


def _forks(connection: Connection, version: Version) -> tuple[set[int], set[int]]:
    """For the held version: the versions that led only to it, and only to the active one."""
    row = require_tree(connection, version.tree)
    if version.number != row.held_version:
        return set(), set()
    held = ancestry(connection, version.tree, version.number)
    active = ancestry(connection, version.tree, row.active_version)
    return held - active, active - held


def _refuse_undone_edits(connection: Connection, version: Version) -> None:
    if version.kind == "correction":
        return
    if undone := _forks(connection, version)[0] & read_edits(connection, version.tree).keys():
        raise Conflict(
            f"Version {version.number} was built on the edit of version {min(undone)}, which has "
            "been rolled back. Build again and approve that, or activate the edit first."
        )


def _missed_edits(connection: Connection, version: Version) -> list[Edit]:
    """For the held version: the edits that the active one has and it lacks, oldest first.

    Held corrections are instead made again on the active version, and so are their own edit.
    """
    only_held, since = _forks(connection, version)
    if version.kind == "correction":
        since = {version.number} if since or len(only_held) > 1 else set()
    return [edit for n, edit in read_edits(connection, version.tree).items() if n in since]


def _replay(database: Database, tree: str, number: int, progress: Progress) -> _Replay | None:
    """None if the version has missed no edit. It files every document, and publishes nothing."""
    with database.read() as connection:
        version = require_version(connection, tree, number)
        if not (edits := _missed_edits(connection, version)):
            return None
        held = read_build(connection, version)
        active = read_build(connection, require_version(connection, tree))
        lineage = changes_along(read_lineage(connection, tree), {number}, ())
        taken = taken_ids(connection, tree)
        # A corrected document may have been added after the version was built.
        named = {document for edit in edits for document in documents_in(edit)}
        start = active if held.kind == "correction" else held
        selection = select_members(database, connection, start, named)

    # Imported here, since it brings in the builder, which a server that only routes never needs.
    from topictree.routing.edits.apply import apply_edit
    from topictree.routing.edits.replay import replay_edits

    gathered = gather_for(start, selection, progress)
    if start is active:
        edit = without_documents(edits[0], named.difference(gathered.corpus.ids))
        revision, _ = apply_edit(
            active.fitted, edit, gathered.corpus, taken=taken, progress=progress
        )
        return _Replay(held, active, revision, gathered.members, 0, 0)
    revision, skipped = replay_edits(
        Revision(held.fitted, tuple(lineage)),
        edits,
        gathered.corpus,
        active.fitted,
        active.filing_of(gathered.members).leaves,
        taken=taken,
        progress=progress,
    )
    applied = len(edits) - len(skipped)
    return _Replay(held, active, revision, gathered.members, applied, len(skipped))
