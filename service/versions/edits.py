"""Curation. Each edit makes a version and is logged."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, select

from topictree.routing.edits.commands import (
    Create,
    Edit,
    Lock,
    Merge,
    Move,
    Pin,
    Rename,
    Split,
)
from topictree.routing.errors import Conflict, NotFound
from topictree.routing.progress import Progress, silent
from topictree.service.documents.selection import Selection
from topictree.service.store.catalog import page, require_tree
from topictree.service.store.database import Database
from topictree.service.store.documents import check_unerased
from topictree.service.store.history import taken_ids, write_edit
from topictree.service.store.tables import edits, versions
from topictree.service.store.versions import LoadedVersion, read_build, require_version
from topictree.service.versions.history import TopicNamer, VersionInfo, describe_version
from topictree.service.versions.loading import gather_for, select_members
from topictree.service.versions.publish import (
    check_base,
    check_seen,
    until_published,
    write_version,
)


@dataclass(frozen=True)
class EditRecord:
    """`summary` gives topics by id, and `description` is the same with their names."""

    version: int
    action: str
    details: dict[str, Any]
    summary: str
    description: str
    made_at: datetime


@dataclass(frozen=True)
class Created(VersionInfo):
    """The version that made a topic, and that topic's id."""

    topic: str


def edit_tree(
    database: Database,
    tree: str,
    edit: Edit,
    *,
    base_version: int | None = None,
    progress: Progress = silent,
) -> VersionInfo:
    """Edit the active version. With `base_version`, refuse if another has become active."""
    return until_published(lambda: _attempt(database, tree, edit, base_version, progress))


def _attempt(
    database: Database, tree: str, edit: Edit, base_version: int | None, progress: Progress
) -> VersionInfo:
    # Imported here, since it brings in the builder, which a server that only routes never needs.
    from topictree.routing.edits.apply import apply_edit, refiles

    with database.read() as connection:
        base = read_build(connection, require_version(connection, tree))
        check_seen(base, base_version)
        taken = taken_ids(connection, tree)
        selection = None
        if refiles(base.fitted, edit):
            # A tree that was imported without its documents can still be regrouped.
            with suppress(*() if edit.needs_corpus else (Conflict,)):
                selection = _select(database, connection, base, edit)
    fitted, members, corpus = base.fitted, base.members, None
    if selection is not None:
        gathered = gather_for(base, selection, progress)
        corpus, members = gathered.corpus, gathered.members
    earlier = None if corpus is None else base.filing_of(members)
    revision, edit = apply_edit(
        fitted, edit, corpus, earlier=earlier, taken=taken, progress=progress
    )

    refiled = (
        revision.tree.filing is not fitted.filing
        or revision.tree.dendrogram is not fitted.dendrogram
    )
    progress("publishing")
    with database.write(tree) as connection:
        check_base(connection, tree, base)
        if corpus is not None:
            check_unerased(connection, tree, members.keys)
        number = write_version(
            connection,
            tree,
            revision,
            kind="edit",
            summary=_summary(edit),
            base=base,
            members=members if refiled else None,
        )
        write_edit(connection, tree, number, edit)
        made = describe_version(connection, tree)
    return Created(**vars(made), topic=edit.id) if isinstance(edit, Create) else made


def _select(
    database: Database, connection: Connection, base: LoadedVersion, edit: Edit
) -> Selection:
    """The version's documents that are still stored, and the one to pin."""
    pinned = [edit.document] if isinstance(edit, Pin) else []
    selection = select_members(database, connection, base, pinned)
    if pinned and pinned[0] not in selection.ledger.ids[~selection.ledger.dropped]:
        raise NotFound(f"The tree {base.tree!r} has no document {pinned[0]!r}. Add it first.")
    return selection


def _summary(edit: Edit) -> str:
    """Kept for good, so it holds no document's id and no name drawn from documents."""
    match edit:
        case Rename():
            return f"Renamed {edit.topic} to {edit.name!r}"
        case Lock():
            return f"{'Locked' if edit.locked else 'Unlocked'} {edit.topic}"
        case Move():
            return f"Moved {edit.topic} to {edit.parent or 'the top level'}"
        case Merge():
            merged = ", ".join(topic for topic in edit.topics if topic != edit.into)
            return f"Merged {merged} into {edit.into}"
        case Split():
            return f"Split {edit.topic} into {', '.join(edit.ids)}"
        case Create():
            return f"Created {edit.id}, {edit.name!r}"
        case Pin():
            return f"Pinned a document to {edit.topic}"
    return "Unpinned a document"


def list_edits(
    database: Database, tree: str, *, limit: int = 100, offset: int = 0
) -> list[EditRecord]:
    """Newest first, those that were rolled back included."""
    query = select(edits.c.version, edits.c.edit, *versions.c["summary", "base", "created_at"])
    query = query.join_from(edits, versions).where(edits.c.tree == tree)
    query = page(query.order_by(edits.c.version.desc()), limit, offset)
    with database.read() as connection:
        require_tree(connection, tree)
        namer = TopicNamer(connection, tree)
        return [
            EditRecord(number, edit.pop("kind"), edit, summary, namer(summary, number, base), made)
            for number, edit, summary, base, made in connection.execute(query).all()
        ]
