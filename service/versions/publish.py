"""Writing a version, and making it the active one or the held one."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal, TypeVar

import numpy as np
from sqlalchemy import Connection, Row, func, insert, select

from topictree.routing.errors import Conflict
from topictree.routing.tree.lineage import Revision
from topictree.service.store.catalog import find_tree, require_tree, update_tree
from topictree.service.store.database import database_now
from topictree.service.store.documents import are_erased
from topictree.service.store.history import take_ids, write_lineage
from topictree.service.store.tables import versions
from topictree.service.store.versions import (
    Members,
    require_version,
    update_version,
    write_filing,
    write_tree,
)

Kind = Literal["build", "fresh", "rebuild", "edit"]

# Long enough to notice a bad change and roll it back.
REPLACED_IS_SPARED_FOR = timedelta(days=7)

_ATTEMPTS = 8

Result = TypeVar("Result")


class Overtaken(Conflict):
    """What a piece of work started from changed before it could publish."""


def until_published(work: Callable[[], Result]) -> Result:
    """Do the work, and again from the new state of the tree each time that it is overtaken."""
    for _ in range(_ATTEMPTS - 1):
        with suppress(Overtaken):
            return work()
    return work()


@dataclass(frozen=True)
class NewVersion:
    """`base` is the heading of the version that it was made from. With no `members`, it shares the
    base's filing.
    """

    revision: Revision
    members: Members | None
    base: Row[Any] | None
    kind: Kind
    summary: str
    corpus_digest: int
    vectors_since: int


def check_base(connection: Connection, tree: str, base: Row[Any] | None) -> None:
    row = find_tree(connection, tree)
    active = require_version(connection, tree) if row and row.active_version else None
    if (active and active.stamp) != (base and base.stamp):
        raise Overtaken(f"The active version of the tree {tree!r} changed meanwhile. Try again.")


def check_unerased(connection: Connection, tree: str, keys: np.ndarray) -> None:
    if are_erased(connection, tree, keys).any():
        raise Overtaken(f"Documents of the tree {tree!r} were erased meanwhile. Try again.")


def write_version(
    connection: Connection, tree: str, new: NewVersion, hold_reason: str | None = None
) -> int:
    """Under the tree's lock. The version is held if there is a reason to, and else goes live."""
    last = connection.scalar(select(func.max(versions.c.number)).where(versions.c.tree == tree))
    number = (last or 0) + 1
    fitted, now = new.revision.tree, database_now(connection)
    model = fitted.pipeline.model
    connection.execute(
        insert(versions).values(
            tree=tree,
            number=number,
            stamp="",
            base=new.base and new.base.number,
            kind=new.kind,
            summary=new.summary,
            created_at=now,
            kept=False,
            pruned=False,
            hold_reason=hold_reason,
            documents=len(fitted.filing.leaves),
            leaves=len(fitted.outline.leaves),
            model=model and model.name,
            encoder=model and model.key,
            width=fitted.centroids.space.width,
            corpus_digest=new.corpus_digest,
            filed_in=new.base.filed_in if new.base and new.members is None else number,
            vectors_since=new.vectors_since,
            settings="",
        )
    )
    write_tree(connection, tree, number, fitted)
    if new.members is not None:
        write_filing(connection, tree, number, fitted, new.members)
    take_ids(connection, tree, fitted.outline.by_id)
    write_lineage(connection, tree, number, new.revision.lineage)

    if hold_reason is not None:
        since = require_tree(connection, tree).held_since or now
        update_tree(connection, tree, held_version=number, held_since=since)
    else:
        switch_to(connection, tree, number)
        if new.kind != "edit":
            release_hold(connection, tree)
    return number


def switch_to(connection: Connection, tree: str, number: int) -> None:
    until = database_now(connection) + REPLACED_IS_SPARED_FOR
    for spared in (require_tree(connection, tree).active_version, number):
        if spared is not None:
            before = require_version(connection, tree, spared).spared_until
            update_version(connection, tree, spared, spared_until=max(until, before or until))
    update_tree(connection, tree, active_version=number)


def release_hold(connection: Connection, tree: str) -> None:
    update_tree(connection, tree, held_version=None, held_since=None, rolled_back=False)
