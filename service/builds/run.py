"""Building a tree: choose the documents, embed, cluster, check, and publish in one transaction."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Connection, delete

from topictree.routing.builder.build import build
from topictree.routing.builder.table import table_notice
from topictree.routing.errors import Conflict, InvalidInput, TopicTreeError, Unavailable
from topictree.routing.executor import IN_PROCESS, Executor
from topictree.routing.progress import Progress, silent
from topictree.routing.retraining.rebuild import rebuild_and_gate
from topictree.routing.tree.lineage import Revision
from topictree.routing.tree.options import BuildOptions, gives_count
from topictree.routing.tree.taxonomy import categories_of, has_categories
from topictree.service.builds.inputs import BuildInputs, Import, choose_vector_source, read_inputs
from topictree.service.documents.corpus import StoredCorpus, gather_stored
from topictree.service.documents.ingest import (
    RECOVERABLE_FOR,
    ImportReport,
    send_vectors_ahead,
    store_import,
)
from topictree.service.documents.selection import Mode
from topictree.service.documents.staging import DocumentBatch, receive
from topictree.service.records import documents_count
from topictree.service.store.blobs import Damaged
from topictree.service.store.catalog import check_name, find_tree, require_tree
from topictree.service.store.database import Database, database_now
from topictree.service.store.documents import (
    Overtaken,
    check_unerased,
    count_documents,
    drop_documents,
)
from topictree.service.store.filing_index import refresh_index
from topictree.service.store.search_index import update_search_index
from topictree.service.store.tables import vector_blocks
from topictree.service.store.vectors import discard_damaged_embeddings
from topictree.service.store.versions import Kind, Members
from topictree.service.versions.history import VersionDiff, compare_versions, describe_version
from topictree.service.versions.loading import vector_source_of
from topictree.service.versions.prune import EncoderInputs, prune
from topictree.service.versions.publish import (
    check_base,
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
class _Candidate:
    """A version that is built but not stored. `revision` is None if nothing changed, and
    `objections` are the gate's reasons to hold it.
    """

    revision: Revision | None = None
    embedded: int = 0
    members: Members | None = None
    kind: Kind = "rebuild"
    vectors_since: int = 0
    objections: tuple[str, ...] = ()
    encoded: EncoderInputs | None = None
    notices: tuple[str, ...] = ()


def build_tree(
    database: Database,
    tree: str,
    batches: Iterable[DocumentBatch] | None = None,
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

    `options` holds only the fields of `BuildOptions` that the user gave, and a `taxonomy`'s
    entries. `on_publish` runs last inside the publishing transaction, whatever the outcome, and may
    raise to undo it. `progress` is never called inside a transaction. A build that is overtaken, by
    an edit, a rollback, an erasure or another build, starts again from what that left. One whose
    tree is deleted fails.
    """
    check_name(tree)
    given = {name: value for name, value in (options or {}).items() if value is not None}
    importing = made = None
    if not database.is_missing:
        with database.read() as connection:
            made = _made_at(connection, tree)
    if batches is not None:
        importing = Import(receive(tree, batches, progress), mode, confirm, overwrite)
        if not len(importing.incoming):
            raise InvalidInput("The corpus holds no documents.")

    def attempt() -> tuple[BuildReport, _Candidate]:
        progress("loading documents")
        inputs = read_inputs(database, tree, importing)
        try:
            candidate = _build(inputs, given, fresh, progress, executor)
        except Damaged as error:
            with database.write() as connection:
                discarded = discard_damaged_embeddings(connection)
            raise Overtaken(str(error)) if discarded else error from None
        return _publish(inputs, importing, candidate, made, progress, on_publish), candidate

    try:
        report, candidate = until_published(attempt)
    except TopicTreeError:
        _clean_up_if_deleted(database, tree, made)
        raise
    try:
        prune(database, tree, candidate.encoded)
        refresh_index(database, tree)
        update_search_index(database, tree)
    except Unavailable as error:
        return replace(report, notices=(*report.notices, f"Nothing was pruned. {error}"))
    return report


def _made_at(connection: Connection, tree: str) -> datetime | None:
    """Tells a tree from an earlier one of its name."""
    row = find_tree(connection, tree)
    return row.created_at if row else None


def _check_undeleted(connection: Connection, tree: str, made: datetime | None) -> None:
    if made is not None and _made_at(connection, tree) != made:
        raise Conflict(f"The tree {tree!r} was deleted during the build, so nothing was stored.")


def _clean_up_if_deleted(database: Database, tree: str, made: datetime | None) -> None:
    """Remove the vectors that the build stored after the deletion, and say why it failed."""
    if made is None:
        return
    with suppress(Unavailable):
        with database.read() as connection:
            if _made_at(connection, tree) == made:
                return
        with database.write(tree) as connection:
            if find_tree(connection, tree) is None:
                connection.execute(delete(vector_blocks).filter_by(tree=tree))
        with database.read() as connection:
            _check_undeleted(connection, tree, made)


def _publish(
    inputs: BuildInputs,
    importing: Import | None,
    candidate: _Candidate,
    made: datetime | None,
    progress: Progress,
    on_publish: OnPublish | None,
) -> BuildReport:
    database, tree = inputs.selection.database, inputs.selection.tree
    sent_ahead = send_vectors_ahead(database, inputs.plan, progress) if inputs.plan else None
    progress("publishing")
    with database.write(tree) as connection:
        _check_undeleted(connection, tree, made)
        check_base(connection, tree, inputs.base)
        check_unerased(connection, tree, inputs.selection.ledger.keys)
        imported = None
        if importing and inputs.plan and sent_ahead is not None:
            imported = store_import(connection, importing.incoming, inputs.plan, sent_ahead)
        if len(inputs.leaving):
            imported = _drop(connection, tree, inputs, imported)
        report = _record(connection, tree, inputs, candidate)
        if on_publish is not None:
            on_publish(connection, report.outcome, report.version)
    return replace(
        report, imported=imported, embedded=candidate.embedded, notices=candidate.notices
    )


def _drop(
    connection: Connection, tree: str, inputs: BuildInputs, imported: ImportReport | None
) -> ImportReport:
    now = database_now(connection)
    return replace(
        imported or ImportReport(tree, 0, 0, 0, 0, (), 0),
        dropped=drop_documents(connection, tree, inputs.leaving, now),
        recoverable_until=now + RECOVERABLE_FOR,
        documents=count_documents(connection, tree),
    )


def _record(
    connection: Connection, tree: str, inputs: BuildInputs, candidate: _Candidate
) -> BuildReport:
    row = require_tree(connection, tree)
    if candidate.revision is None:
        if inputs.held_is_outdated(row.held_version) and not row.rolled_back:
            release_hold(connection, tree)
            return BuildReport(tree, "unchanged", row.active_version)
        return BuildReport(tree, "unchanged", row.active_version, row.held_version)
    reasons = [_ROLLED_BACK] * row.rolled_back + list(candidate.objections)
    reason = " ".join(reasons) or None
    base, revision = inputs.base, candidate.revision
    new_options = _new_options(base.fitted.options, revision.tree.options) if base else ""
    number = write_version(
        connection,
        tree,
        revision,
        kind=candidate.kind,
        summary=_SUMMARIES[candidate.kind] + new_options,
        base=base,
        members=candidate.members,
        corpus_digest=inputs.selection.digest,
        vectors_since=candidate.vectors_since,
        hold_reason=reason,
    )
    change = compare_versions(connection, tree, row.active_version, number) if inputs.base else None
    if reason is None:
        return BuildReport(tree, "activated", number, change=change)
    reason = describe_version(connection, tree, number).hold_reason
    return BuildReport(tree, "held", number, number, reason, change=change)


_SUMMARIES = {"build": "First build", "fresh": "Fresh build", "rebuild": "Rebuild"}


def _new_options(before: BuildOptions, after: BuildOptions) -> str:
    changed = [
        f"{name.replace('_', ' ')} {'unset' if value is None else value}"
        for name, value in vars(after).items()
        if value != getattr(before, name)
    ]
    return f" with new options: {', '.join(changed)}" if changed else ""


def _build(
    inputs: BuildInputs,
    given: Mapping[str, Any],
    fresh: bool,
    progress: Progress,
    executor: Executor,
) -> _Candidate:
    base, selection = inputs.base, inputs.selection
    stored = base.fitted.options if base else None
    given = dict(given)
    taxonomy = categories_of(given.pop("taxonomy")) if "taxonomy" in given else ()
    if base and has_categories(base.fitted.outline, taxonomy):
        taxonomy = ()
    options = (stored or BuildOptions()).updated(given)
    # A plain rebuild may add and retire topics. Counts bind only when they are asked for.
    plain = not fresh and options == stored and not gives_count(given)
    if plain and not taxonomy and "model" not in given and inputs.already_built:
        return _Candidate()
    if not plain and (options.leaf_count or 0) > len(selection) and gives_count(given):
        raise InvalidInput(
            f"{options.leaf_count:,} topics cannot be made from {documents_count(len(selection))}."
        )

    source = choose_vector_source(
        selection,
        vector_source_of(base) if base else None,
        options,
        model_given="model" in given,
        fresh=fresh,
        stored_width=inputs.supplied_width,
        now=inputs.arrival,
        progress=progress,
    )
    gathered = gather_stored(selection, source, progress, executor, options.effort)
    corpus, pipeline = replace(gathered.corpus, taxonomy=taxonomy), gathered.pipeline
    objections: tuple[str, ...] = ()
    revision: Revision | None
    if base is None:
        revision = Revision.first(
            build(corpus, options, pipeline, progress=progress, executor=executor)
        )
    else:
        re_encoded = source.vectors_since != base.vectors_since
        earlier = base.filing_of(gathered.members, whatever_vector=fresh or re_encoded)
        revision, objections = rebuild_and_gate(
            corpus,
            base.fitted,
            earlier,
            options,
            pipeline,
            counts_given=gives_count(given),
            fresh=fresh,
            re_encoded=re_encoded,
            imported=not base.corpus_digest,
            taken=inputs.taken,
            budget=inputs.policy.gate_budget,
            progress=progress,
            executor=executor,
        )
    if revision is None:
        return _Candidate(embedded=gathered.embedded)

    model, members = pipeline.model, gathered.members
    planned = base is None or source.pipeline is not base.fitted.pipeline
    return _Candidate(
        revision,
        gathered.embedded,
        members,
        "build" if base is None else "fresh" if fresh else "rebuild",
        source.vectors_since,
        objections,
        EncoderInputs(model.key, members.keys, gathered.inputs) if model else None,
        _notices(gathered, revision, pipeline.remark if planned else None),
    )


def _notices(gathered: StoredCorpus, revision: Revision, remark: str | None) -> tuple[str, ...]:
    notices = list(filter(None, [remark, table_notice(revision.tree)]))
    notices += revision.tree.notices
    if gathered.empty:
        notices.append(
            f"No topic holds the {documents_count(gathered.empty)} that had only markup or blanks."
        )
    if revision.tree.summarised:
        notices.append(
            "The corpus was summarised into micro-clusters before linking. "
            "An exact build insists on the full dendrogram."
        )
    return tuple(notices)
