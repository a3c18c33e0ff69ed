"""Writing a version, and making it the active one or the held one."""

from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import TypeVar

from sqlalchemy import Connection, func, insert, select

from topictree.routing.errors import Conflict
from topictree.routing.tree.lineage import Revision
from topictree.service.store.catalog import find_tree, require_tree, update_tree
from topictree.service.store.database import database_now
from topictree.service.store.documents import Overtaken
from topictree.service.store.history import take_ids, write_lineage
from topictree.service.store.tables import versions
from topictree.service.store.versions import (
    NO_MEMBERS,
    Kind,
    Members,
    Version,
    require_version,
    share_filing,
    update_version,
    write_filing,
    write_tree,
)

# Long enough to notice a bad change and roll it back.
REPLACED_IS_SPARED_FOR = timedelta(days=7)

_ATTEMPTS = 8

Result = TypeVar("Result")


def until_published(work: Callable[[], Result]) -> Result:
    """Do the work, and again from the new state of the tree each time that it is overtaken."""
    for _ in range(_ATTEMPTS - 1):
        with suppress(Overtaken):
            return work()
    return work()


def check_base(connection: Connection, tree: str, base: Version | None) -> None:
    row = find_tree(connection, tree)
    active = require_version(connection, tree) if row and row.active_version else None
    if (active and active.stamp) != (base and base.stamp):
        raise Overtaken(f"The active version of the tree {tree!r} changed meanwhile. Try again.")


def check_seen(active: Version, base_version: int | None) -> None:
    """Refuse a change from someone who last saw another version."""
    if base_version not in (None, active.number):
        raise Conflict(
            f"Version {active.number} is now active, not {base_version}. Look at it first."
        )


def write_version(
    connection: Connection,
    tree: str,
    revision: Revision,
    *,
    kind: Kind,
    summary: str,
    base: Version | None,
    members: Members | None = None,
    corpus_digest: int | None = None,
    vectors_since: int | None = None,
    hold_reason: str | None = None,
) -> int:
    """Under the tree's lock. The version is held if there is a reason to, and else goes live.

    `members` are the documents of the revision's filing. What is None is as in `base`.
    """
    if hold_reason and (waiting := held_corrections(connection, tree)):
        raise Conflict(
            f"This would be held, in place of the corrections of version {waiting}. Approve or"
            f" reject that version first. {hold_reason}"
        )
    last = connection.scalar(select(func.max(versions.c.number)).where(versions.c.tree == tree))
    number = (last or 0) + 1
    fitted, now = revision.tree, database_now(connection)
    model = fitted.pipeline.model
    if base is not None:
        corpus_digest = base.corpus_digest if corpus_digest is None else corpus_digest
        vectors_since = base.vectors_since if vectors_since is None else vectors_since
    connection.execute(
        insert(versions).values(
            tree=tree,
            number=number,
            stamp="",
            base=base and base.number,
            kind=kind,
            summary=summary,
            created_at=now,
            kept=False,
            pruned=False,
            hold_reason=hold_reason,
            documents=sum(leaf.size for leaf in fitted.outline.leaves),
            leaves=len(fitted.outline.leaves),
            model=model and model.name,
            encoder=model and model.key,
            width=fitted.centroids.space.width,
            corpus_digest=corpus_digest or 0,
            filed_in=number,
            vectors_since=vectors_since or 0,
            content="",
        )
    )
    write_tree(connection, tree, number, fitted)
    if base is not None and members is None and len(fitted.filing.leaves):
        share_filing(connection, base, number)
    else:
        write_filing(connection, tree, number, fitted, members or NO_MEMBERS)
    take_ids(connection, tree, fitted.outline.by_id)
    write_lineage(connection, tree, number, revision.lineage)

    if hold_reason is not None:
        since = require_tree(connection, tree).held_since or now
        update_tree(connection, tree, held_version=number, held_since=since)
    else:
        switch_to(connection, tree, number)
        # A build supersedes a held build. Corrections wait until someone decides on them.
        if kind not in ("edit", "correction") and not held_corrections(connection, tree):
            release_hold(connection, tree)
    return number


def switch_to(connection: Connection, tree: str, number: int) -> None:
    until = database_now(connection) + REPLACED_IS_SPARED_FOR
    for spared in (require_tree(connection, tree).active_version, number):
        if spared is not None:
            before = require_version(connection, tree, spared).spared_until
            update_version(connection, tree, spared, spared_until=max(until, before or until))
    update_tree(connection, tree, active_version=number)


def held_corrections(connection: Connection, tree: str) -> int | None:
    """The number of the held version, if it is one of corrections."""
    held = require_tree(connection, tree).held_version
    return held if held and require_version(connection, tree, held).kind == "correction" else None


def release_hold(connection: Connection, tree: str) -> None:
    update_tree(connection, tree, held_version=None, held_since=None, rolled_back=False)
