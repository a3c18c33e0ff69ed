"""The held version, with the edits that were made while it waited."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import Connection, Row

from routing.executor import IN_PROCESS
from routing.progress import Progress
from routing.retraining.edits import Edit, Pin
from routing.retraining.lineage import Revision
from service.store.catalog import require_tree
from service.store.database import Database
from service.store.digests import contained, document_keys
from service.store.history import ancestry, changes_along, read_edits, read_lineage
from service.store.versions import Members, read_build, require_version
from service.trees.base import Base
from service.trees.embedding import Encoding, gather
from service.trees.selection import Selection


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
        build, members = read_build(connection, heading)
        lineage = changes_along(read_lineage(connection, tree), {number}, ())
        keys = _with_pinned(tree, members.keys, edits)
        selection = Selection.of_keys(database, connection, tree, keys)

    # Imported here, since it brings in the builder, which a server that only routes never needs.
    from routing.retraining.replaying import replay_edits

    encoding = Encoding(build.taxonomy.reading, heading.width, heading.vectors_since)
    gathered = gather(selection, encoding, progress, IN_PROCESS)
    replayed = replay_edits(
        Revision(build, tuple(lineage)),
        edits,
        gathered.corpus,
        active.taxonomy,
        active.filing_of(gathered.members).leaves,
        taken=active.taken,
        progress=progress,
    )
    skipped = len(replayed.skipped)
    return CaughtUp(
        heading, active.heading, replayed.revision, gathered.members, len(edits) - skipped, skipped
    )


def _with_pinned(tree: str, keys: np.ndarray, edits: list[Edit]) -> np.ndarray:
    """A pinned document may have been added after the version was built."""
    documents = sorted({edit.document for edit in edits if isinstance(edit, Pin)})
    pinned = document_keys(tree, documents)
    return np.concatenate([keys, pinned[~contained(pinned, keys)]])
