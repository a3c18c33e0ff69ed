"""Corrections in bulk: label stored or new documents and refit, as one version."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from sqlalchemy import Connection

from topictree.routing.edits.commands import Correct
from topictree.routing.errors import InvalidInput, NotFound
from topictree.routing.inputs import ids_by_text
from topictree.routing.progress import Progress, silent
from topictree.routing.tree.label_summary import LabelSummary
from topictree.routing.tree.labels import Label
from topictree.service.documents import ingest
from topictree.service.documents.selection import overlay
from topictree.service.documents.staging import Batch, receive
from topictree.service.policy import Policy
from topictree.service.records import TopicName, documents_count
from topictree.service.store.catalog import require_tree
from topictree.service.store.database import Database
from topictree.service.store.digests import document_keys
from topictree.service.store.documents import Ledger, are_erased, check_unerased, read_ledger
from topictree.service.store.history import taken_ids, write_edit
from topictree.service.store.versions import read_build, require_version
from topictree.service.versions.history import describe_version
from topictree.service.versions.loading import gather_for, select_members
from topictree.service.versions.publish import (
    check_base,
    check_seen,
    until_published,
    write_version,
)

if TYPE_CHECKING:
    from topictree.routing.edits.corrections import Correction
    from topictree.service.readers.documents import Documents


@dataclass(frozen=True)
class Labelled:
    """One correction. A stored document needs no text. `place` is where the user gave it, such as
    "Row 3 of fixes.csv".
    """

    place: str
    id: str
    label: Label
    text: str = ""
    vector: np.ndarray | None = None


@dataclass(frozen=True)
class CorrectionReport:
    """`version` is the one made, or the active one if nothing changed, and `reason` says why it is
    held. `erased` documents were skipped. Both accuracies are on labels that the scorer in question
    was not fitted to, and the first is null for a tree that had none.
    """

    tree: str
    outcome: Literal["activated", "held", "unchanged"]
    version: int
    reason: str | None
    corrected: int
    added: int
    erased: int
    topics_made: tuple[TopicName, ...]
    accuracy_before: float | None
    accuracy_after: float | None
    held_out: int
    notices: tuple[str, ...] = ()


def corrections_in(documents: "Documents") -> list[Labelled]:
    """The rows of a file that have a label."""
    return [
        Labelled(
            documents.reader.place(rows.numbers[at]),
            rows.ids[at],
            label,
            rows.texts[at],
            None if rows.vectors is None else rows.vectors[at],
        )
        for rows in documents
        for at, label in enumerate(rows.labels or ())
        if label
    ]


def correct_tree(
    database: Database,
    tree: str,
    given: Sequence[Labelled],
    *,
    base_version: int | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> CorrectionReport:
    """All or nothing. New documents are stored, but the labels live in the version, so a rollback
    takes them back. The last label of a repeated id counts.
    """
    if not given:
        raise InvalidInput("There are no corrections.")
    return until_published(
        lambda: _attempt(database, tree, given, base_version, overwrite, progress)
    )


def _attempt(
    database: Database,
    tree: str,
    given: Sequence[Labelled],
    base_version: int | None,
    overwrite: bool,
    progress: Progress,
) -> CorrectionReport:
    # Imported here, since it brings in the builder, which a server that only routes never needs.
    from topictree.routing.edits.corrections import apply_corrections

    with database.read() as connection:
        base = read_build(connection, require_version(connection, tree))
        check_seen(base, base_version)
        taken, policy = taken_ids(connection, tree), Policy.of(require_tree(connection, tree))
        stored = read_ledger(connection, tree)
        rows, arriving = _match(connection, tree, given, stored[~stored.dropped])
        latest = {row.id: row for row in rows}
        selection = select_members(database, connection, base, latest, stored)
        incoming = receive(tree, _batches(arriving))
        plan = ingest.plan_import(connection, tree, incoming)
        ingest.refuse_unusable(connection, plan)
    if not overwrite:
        ingest.refuse_overwriting(plan)
    selection, _ = overlay(selection, plan.incoming, "add", confirm=False)
    gathered = gather_for(base, selection, progress)
    edit = Correct(tuple(latest), tuple(row.label for row in latest.values()))
    corrected = apply_corrections(
        base.fitted,
        edit,
        gathered.corpus,
        base.filing_of(gathered.members),
        added=len(plan.incoming) - int((~plan.before.dropped).sum()),
        place=lambda document: latest[document].place,
        budget=policy.gate_budget,
        taken=taken,
        progress=progress,
    )
    report = _report(tree, base.number, corrected.report, erased=len(given) - len(rows))
    if corrected.revision is None:
        return report

    reason = " ".join(corrected.objections) or None
    sent_ahead = ingest.send_vectors_ahead(database, plan, progress)
    progress("publishing")
    with database.write(tree) as connection:
        check_base(connection, tree, base)
        check_unerased(connection, tree, gathered.members.keys)
        ingest.store_import(connection, incoming, plan, sent_ahead)
        number = write_version(
            connection,
            tree,
            corrected.revision,
            kind="correction",
            summary=f"Corrected {documents_count(len(latest))}",
            base=base,
            members=gathered.members,
            hold_reason=reason,
        )
        write_edit(connection, tree, number, edit)
        reason = describe_version(connection, tree, number).hold_reason
    summary = LabelSummary.of(corrected.revision.tree)
    return replace(
        report,
        outcome="held" if reason else "activated",
        version=number,
        reason=reason,
        notices=(summary.warning,) if summary and summary.warning else (),
    )


def _match(
    connection: Connection, tree: str, given: Sequence[Labelled], live: Ledger
) -> tuple[list[Labelled], list[Labelled]]:
    """Those that are not erased, under their stored ids, and those of them to be imported."""
    known = live.ids.tolist()
    ids = ids_by_text([r.id for r in given], [r.text for r in given], known, live.text_digests)
    # A review sheet has an apostrophe before an id that a spreadsheet would run as a formula.
    if guarded := {r.id for r in given if r.id.startswith("'") and not r.text}:
        found = {f"'{id_}" for id_ in known}.intersection(guarded).difference(known)
        ids = [id_[1:] if id_ in found else id_ for id_ in ids]
    erased = are_erased(connection, tree, document_keys(tree, ids))
    rows = [replace(r, id=id_) for r, id_, gone in zip(given, ids, erased, strict=True) if not gone]
    if not rows:
        raise InvalidInput("Every one of these documents has been erased.")
    new = {row.id for row in rows}.difference(known)
    arriving = [row for row in rows if row.text or (row.vector is not None and row.id in new)]
    lacking = new - {row.id for row in arriving}
    for row in (row for row in rows if row.id in lacking):
        raise NotFound(
            f"{row.place} has no text, and the tree {tree!r} has no document {row.id!r}."
            " Nothing was changed."
        )
    return rows, arriving


def _batches(rows: list[Labelled]) -> list[Batch]:
    """One for each width of vector, none included. They carry no labels."""
    by_width: dict[int, list[Labelled]] = {}
    for row in rows:
        by_width.setdefault(0 if row.vector is None else len(row.vector), []).append(row)
    return [
        Batch(
            [row.id for row in group],
            [row.text for row in group],
            np.array([row.vector for row in group]) if width else None,
        )
        for width, group in by_width.items()
    ]


def _report(tree: str, version: int, correction: "Correction", erased: int) -> CorrectionReport:
    made = tuple(TopicName(topic.id, topic.name) for topic in correction.topics_made)
    fields: dict[str, Any] = vars(correction) | {"topics_made": made}
    return CorrectionReport(tree, "unchanged", version, None, erased=erased, **fields)
