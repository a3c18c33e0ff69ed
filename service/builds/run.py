"""Building a tree: choose the documents, embed, revise, gate, and publish in one transaction."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from sqlalchemy import Connection

from topictree.routing.builder.build import build
from topictree.routing.errors import InvalidInput, Unavailable
from topictree.routing.executor import IN_PROCESS, Executor
from topictree.routing.progress import Progress, silent
from topictree.routing.retraining.gate import gate
from topictree.routing.retraining.rebuild import rebuild
from topictree.routing.tree.lineage import Revision
from topictree.routing.tree.options import BuildOptions, gives_count
from topictree.service.builds.inputs import Import, Outset, choose_encoding, read_outset
from topictree.service.documents.browse import RECOVERABLE_FOR
from topictree.service.documents.corpus import Gathered, gather
from topictree.service.documents.ingest import ImportReport, send_vectors_ahead, store_import
from topictree.service.documents.selection import Mode
from topictree.service.documents.staging import Rows, receive
from topictree.service.records import documents_count
from topictree.service.store.catalog import check_name, require_tree
from topictree.service.store.database import Database, database_now
from topictree.service.store.documents import count_documents, drop_documents, to_arrival
from topictree.service.versions.history import VersionDiff, compare_versions
from topictree.service.versions.prune import Inputs, prune
from topictree.service.versions.publish import (
    Kind,
    NewVersion,
    check_base,
    check_unerased,
    release_hold,
    until_published,
    write_version,
)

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


@dataclass(frozen=True)
class Proposal:
    """`version` is None if nothing changed. `objections` are the gate's reasons to hold it."""

    version: NewVersion | None = None
    objections: tuple[str, ...] = ()
    embedded: int = 0
    inputs: Inputs | None = None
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


_SUMMARIES = {"build": "First build", "fresh": "Fresh build", "rebuild": "Rebuild"}


def propose(
    outset: Outset, given: Mapping[str, Any], fresh: bool, progress: Progress, executor: Executor
) -> Proposal:
    base, selection = outset.base, outset.selection
    stored = base.fitted.options if base else None
    options = (stored or BuildOptions()).updated(given)
    # A plain rebuild may add and retire topics. Counts bind only when they are asked for.
    plain = not fresh and options == stored and not gives_count(given)
    if plain and "model" not in given and outset.already_built:
        return Proposal()
    if not plain and (options.leaf_count or 0) > len(selection) and gives_count(given):
        raise InvalidInput(
            f"{options.leaf_count:,} topics cannot be made from {documents_count(len(selection))}."
        )

    encoding = choose_encoding(
        selection,
        base.encoding if base else None,
        options,
        model_given="model" in given,
        fresh=fresh,
        stored_width=outset.supplied_width,
        now=to_arrival(outset.now),
        progress=progress,
    )
    gathered = gather(selection, encoding, progress, executor)
    corpus, pipeline = gathered.corpus, encoding.pipeline
    objections: tuple[str, ...] = ()
    revision: Revision | None
    if base is None:
        revision = Revision.first(
            build(corpus, options, pipeline, progress=progress, executor=executor)
        )
    else:
        re_encoded = encoding.vectors_since != base.heading.vectors_since
        earlier = base.filing_of(gathered.members, whatever_vector=fresh or re_encoded)
        revision = rebuild(
            corpus,
            base.fitted,
            earlier.leaves,
            options,
            pipeline,
            counts_given=gives_count(given),
            fresh=fresh,
            earlier=None if re_encoded else earlier,
            taken=base.taken,
            progress=progress,
            executor=executor,
        )
        if revision is not None and not revision.explicit:
            progress("checking the change")
            verdict = gate(
                base.fitted, revision, corpus, earlier.leaves, budget=outset.policy.gate_budget
            )
            objections = verdict.reasons if verdict.held else ()
    if revision is None:
        return Proposal(embedded=gathered.embedded)

    kind: Kind = "build" if base is None else "fresh" if fresh else "rebuild"
    version = NewVersion(
        revision,
        gathered.members,
        base.heading if base else None,
        kind,
        _SUMMARIES[kind] + (" with new options" if base and options != stored else ""),
        selection.digest,
        encoding.vectors_since,
    )
    inputs = (
        Inputs(pipeline.model.key, gathered.members.keys, gathered.inputs)
        if pipeline.model
        else None
    )
    planned = base is None or pipeline is not base.fitted.pipeline
    notices = _notices(gathered, revision, pipeline.remark if planned else None)
    return Proposal(version, objections, gathered.embedded, inputs, notices)


def _notices(gathered: Gathered, revision: Revision, remark: str | None) -> tuple[str, ...]:
    notices = [remark] if remark else []
    if gathered.empty:
        notices.append(
            f"No topic holds the {documents_count(gathered.empty)} that had only markup or blanks."
        )
    if revision.tree.summarised:
        notices.append(
            "The corpus was summarised into micro-clusters before linking. "
            "--exact insists on the full dendrogram."
        )
    return tuple(notices)
