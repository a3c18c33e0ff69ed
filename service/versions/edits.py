"""Curation. Each edit makes a version and is logged."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from sqlalchemy import Connection, insert, select

from topictree.routing.edits.commands import (
    Edit,
    Lock,
    Merge,
    Move,
    Pin,
    Rename,
    Split,
    edit_to_json,
)
from topictree.routing.errors import Conflict, NotFound
from topictree.routing.executor import IN_PROCESS
from topictree.routing.progress import Progress, silent
from topictree.service.documents.corpus import Encoding, gather
from topictree.service.documents.selection import Selection
from topictree.service.store.catalog import page, require_tree
from topictree.service.store.database import Database
from topictree.service.store.digests import contained, document_keys
from topictree.service.store.history import taken_ids
from topictree.service.store.tables import edits, versions
from topictree.service.store.versions import Members, read_build, require_version
from topictree.service.versions.history import VersionInfo, describe_version
from topictree.service.versions.publish import (
    NewVersion,
    check_base,
    check_unerased,
    until_published,
    write_version,
)


@dataclass(frozen=True)
class EditRecord:
    version: int
    action: str
    details: dict[str, Any]
    summary: str
    made_at: datetime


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
    from topictree.routing.edits.apply import apply_edit

    with database.read() as connection:
        base = require_version(connection, tree)
        if base_version not in (None, base.number):
            raise Conflict(
                f"Version {base.number} is now active, not {base_version}. Look at it, then edit."
            )
        fitted, members = read_build(connection, base)
        taken = taken_ids(connection, tree)
        selection = _select(database, connection, tree, members, edit)
    corpus = None
    if selection is not None:
        encoding = Encoding(fitted.pipeline, base.width, base.vectors_since)
        gathered = gather(selection, encoding, progress, IN_PROCESS)
        corpus, members = gathered.corpus, gathered.members
    revision, edit = apply_edit(fitted, edit, corpus, taken=taken, progress=progress)

    refiled = (
        revision.tree.filing is not fitted.filing
        or revision.tree.dendrogram is not fitted.dendrogram
    )
    new = NewVersion(
        revision,
        members if refiled else None,
        base,
        "edit",
        _summary(edit),
        base.corpus_digest,
        base.vectors_since,
    )
    with database.write(tree) as connection:
        check_base(connection, tree, base)
        if corpus is not None:
            check_unerased(connection, tree, members.keys)
        number = write_version(connection, tree, new)
        logged = edit_to_json(edit)
        connection.execute(insert(edits).values(tree=tree, version=number, edit=logged))
        return describe_version(connection, tree)


def _select(
    database: Database, connection: Connection, tree: str, members: Members, edit: Edit
) -> Selection | None:
    """The version's documents that are still stored, and the one to pin."""
    if not edit.needs_corpus:
        return None
    if not isinstance(edit, Pin):
        return Selection.of_keys(database, connection, tree, members.keys)
    pinned = document_keys(tree, [edit.document])
    keys = np.concatenate([members.keys, pinned[~contained(pinned, members.keys)]])
    selection = Selection.of_keys(database, connection, tree, keys)
    if not contained(pinned, selection.ledger.keys[~selection.ledger.dropped])[0]:
        raise NotFound(f"The tree {tree!r} has no document {edit.document!r}. Add it first.")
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
        case Pin():
            return f"Pinned a document to {edit.topic}"
    return "Unpinned a document"


def list_edits(
    database: Database, tree: str, *, limit: int = 100, offset: int = 0
) -> list[EditRecord]:
    """Newest first, those that were rolled back included."""
    query = select(edits.c.version, edits.c.edit, versions.c.summary, versions.c.created_at)
    query = query.join_from(edits, versions).where(edits.c.tree == tree)
    query = page(query.order_by(edits.c.version.desc()), limit, offset)
    with database.read() as connection:
        require_tree(connection, tree)
        return [
            EditRecord(row.version, row.edit.pop("kind"), row.edit, row.summary, row.created_at)
            for row in connection.execute(query)
        ]
