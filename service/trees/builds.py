"""Building a tree: choose the documents, embed, revise, gate, and publish in one transaction."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from sqlalchemy import Connection

from routing.errors import InvalidInput, Unavailable
from routing.executor import IN_PROCESS, Executor
from routing.progress import Progress, silent
from service.store.catalog import check_name, require_tree
from service.store.database import Database, database_now
from service.store.documents import count_documents, drop_documents
from service.trees.documents import RECOVERABLE_FOR
from service.trees.importing import ImportReport, send_vectors_ahead, store_import
from service.trees.incoming import Rows, receive
from service.trees.outset import Import, Outset, read_outset
from service.trees.proposing import Proposal, propose
from service.trees.pruning import prune
from service.trees.publishing import (
    check_base,
    check_unerased,
    release_hold,
    until_published,
    write_version,
)
from service.trees.selection import Mode
from service.trees.versions import VersionDiff, compare_versions

Outcome = Literal["activated", "held", "unchanged"]
OnPublish = Callable[[Connection, Outcome, int], None]

_ROLLED_BACK = "The tree was rolled back, so builds wait until someone activates one."


@dataclass(frozen=True)
class BuildReport:
    """`version` is the one made, or the active one if nothing changed. `reason` says why it is
    held. `embedded` counts the texts that the model read, and `change` compares the version with
    the one that was active.
    """

    tree: str
    outcome: Outcome
    version: int
    held_version: int | None = None
    reason: str | None = None
    imported: ImportReport | None = None
    embedded: int = 0
    change: VersionDiff | None = None
    notices: tuple[str, ...] = ()


def build_tree(
    database: Database,
    tree: str,
    batches: Iterable[Rows] | None = None,
    *,
    options: Mapping[str, Any] | None = None,
    fresh: bool = False,
    mode: Mode | None = None,
    confirm: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
    executor: Executor = IN_PROCESS,
    on_publish: OnPublish | None = None,
) -> BuildReport:
    """Build from `batches` and the stored documents. A failure stores nothing but embeddings.

    `options` holds only the fields of `BuildOptions` that the user gave. `on_publish` runs last
    inside the publishing transaction, whatever the outcome, and may raise to undo it. `progress` is
    never called inside a transaction. A build that is overtaken, by an edit, a rollback, an erasure
    or another build, starts again from what that left.
    """
    check_name(tree)
    given = {name: value for name, value in (options or {}).items() if value is not None}
    importing = None
    if batches is not None:
        importing = Import(receive(tree, batches, progress), mode, confirm, overwrite)
        if not len(importing.incoming):
            raise InvalidInput("The corpus holds no documents.")

    def attempt() -> tuple[BuildReport, Proposal]:
        progress("loading documents")
        outset = read_outset(database, tree, importing)
        proposal = propose(outset, given, fresh, progress, executor)
        return _publish(database, tree, outset, importing, proposal, progress, on_publish), proposal

    report, proposal = until_published(attempt)
    try:
        prune(database, tree, proposal.inputs)
    except Unavailable as error:
        return replace(report, notices=(*report.notices, f"Nothing was pruned. {error}"))
    return report


def _publish(
    database: Database,
    tree: str,
    outset: Outset,
    importing: Import | None,
    proposal: Proposal,
    progress: Progress,
    on_publish: OnPublish | None,
) -> BuildReport:
    base = outset.base.heading if outset.base else None
    sent_ahead = send_vectors_ahead(database, outset.plan, progress) if outset.plan else None
    progress("publishing")
    with database.write(tree) as connection:
        check_base(connection, tree, base)
        check_unerased(connection, tree, outset.selection.ledger.keys)
        imported = None
        if importing and outset.plan and sent_ahead is not None:
            imported = store_import(connection, importing.incoming, outset.plan, sent_ahead)
        if len(outset.leaving):
            imported = _drop(connection, tree, outset, imported)
        report = _record(connection, tree, outset, proposal)
        if on_publish is not None:
            on_publish(connection, report.outcome, report.version)
    return replace(report, imported=imported, embedded=proposal.embedded, notices=proposal.notices)


def _drop(
    connection: Connection, tree: str, outset: Outset, imported: ImportReport | None
) -> ImportReport:
    now = database_now(connection)
    return replace(
        imported or ImportReport(tree, 0, 0, 0, 0, (), 0),
        dropped=drop_documents(connection, tree, outset.leaving, now),
        recoverable_until=now + RECOVERABLE_FOR,
        documents=count_documents(connection, tree),
    )


def _record(connection: Connection, tree: str, outset: Outset, proposal: Proposal) -> BuildReport:
    row = require_tree(connection, tree)
    if proposal.version is None:
        if outset.held_is_outdated(row.held_version) and not row.rolled_back:
            release_hold(connection, tree)
            return BuildReport(tree, "unchanged", row.active_version)
        return BuildReport(tree, "unchanged", row.active_version, row.held_version)
    reasons = [_ROLLED_BACK] * row.rolled_back + list(proposal.objections)
    reason = " ".join(reasons) or None
    number = write_version(connection, tree, proposal.version, reason)
    change = compare_versions(connection, tree, row.active_version, number) if outset.base else None
    if reason is None:
        return BuildReport(tree, "activated", number, change=change)
    return BuildReport(tree, "held", number, number, reason, change=change)
