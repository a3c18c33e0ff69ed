"""Publishing a tree file as the next version of a tree."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import compress
from typing import Literal

import numpy as np
from sqlalchemy import Connection, select

from topictree.routing.corpus.memory import DocumentTable
from topictree.routing.digests import digest_texts
from topictree.routing.errors import Conflict, InvalidInput
from topictree.routing.library.details import Details
from topictree.routing.library.snapshot import Snapshot
from topictree.routing.progress import Progress, silent
from topictree.routing.retraining.gate import same_encoder
from topictree.routing.retraining.imported import take_over
from topictree.routing.text.pipeline import DEFAULT_MODEL, MULTILINGUAL_MODEL, TextPipeline
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.lineage import Revision
from topictree.routing.tree.tree import Tree
from topictree.routing.vectors.geometry import chunks
from topictree.service.documents.erase_in_versions import Targets, forget_in_versions
from topictree.service.documents.ingest import (
    ImportReport,
    plan_import,
    refuse_overwriting,
    send_vectors_ahead,
    store_import,
)
from topictree.service.documents.staging import Batch, receive
from topictree.service.store.catalog import check_name, ensure_tree, find_tree, update_tree
from topictree.service.store.database import Database, database_now
from topictree.service.store.digests import document_keys
from topictree.service.store.documents import are_erased, to_arrival
from topictree.service.store.history import take_ids, taken_ids
from topictree.service.store.tables import versions
from topictree.service.store.versions import (
    LoadedVersion,
    Members,
    read_build,
    read_settings,
    require_version,
)
from topictree.service.versions.history import VersionDiff, compare_versions, describe_version
from topictree.service.versions.loading import gather_for, select_members
from topictree.service.versions.publish import check_base, until_published, write_version

_ROLLED_BACK = "The tree was rolled back, so new versions wait until someone activates one."
# A hub's commit, or the digest of a folder's or an endpoint's model.
_REVISION = re.compile(r"[0-9a-f]{32,64}(-[0-9]+)?")


@dataclass(frozen=True)
class ImportedTree:
    """`reason` says why the version is held. `change` compares it with the one that was active, and
    `imported` counts the documents, if the file had them.
    """

    tree: str
    outcome: Literal["activated", "held"]
    version: int
    reason: str | None
    imported: ImportReport | None
    change: VersionDiff | None


def import_tree(
    database: Database,
    tree: str,
    snapshot: Snapshot,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
) -> ImportedTree:
    """Make the tree if it is new, and else go through the gate. It loads no model of the file's.

    The file's documents join the stored ones. `refuse_overwriting` explains `overwrite`.
    """
    check_name(tree)
    arriving, documents = snapshot.tree, snapshot.documents
    if arriving.options.model:
        # A later build loads this name. As it was typed, it may mean another model here.
        name = arriving.pipeline.model.name if arriving.pipeline.model else None
        arriving = replace(arriving, options=replace(arriving.options, model=name))
    keys = document_keys(tree, snapshot.ids)
    members = Members(keys, snapshot.text_digests, snapshot.vector_digests)
    details = snapshot.details
    incoming = None if documents is None else receive(tree, _batches(documents, details), progress)

    def attempt() -> ImportedTree:
        with database.read() as connection:
            row, now = find_tree(connection, tree), to_arrival(database_now(connection))
            active = require_version(connection, tree) if row and row.active_version else None
            base = read_build(connection, active) if active else None
            taken = taken_ids(connection, tree)
            plan = None if incoming is None else plan_import(connection, tree, incoming)
        if plan and not overwrite:
            refuse_overwriting(plan)
        # Whether text goes to a language model is for this tree's owner to say.
        names = base.fitted.options.names if base else "terms"
        fitted = replace(arriving, options=replace(arriving.options, names=names))
        revision, vectors_since = Revision(fitted, snapshot.lineage), None
        objections: tuple[str, ...] = ()
        if row and base:
            progress("checking the change")
            comparable = same_encoder(base.fitted, fitted.pipeline, fitted.centroids.space.width)
            filed = _filed_documents(database, base, progress) if comparable else None
            revision, objections = take_over(
                base.fitted, taken, fitted, snapshot.lineage, filed, row.gate_budget
            )
            vectors_since = None if comparable else now
        sent_ahead = send_vectors_ahead(database, plan, progress) if plan else keys[:0]

        with database.write(tree) as connection:
            check_base(connection, tree, base)
            row = ensure_tree(connection, tree)
            reason = " ".join([_ROLLED_BACK] * row.rolled_back + list(objections)) or None
            if details.columns and not row.column_choices:
                update_tree(connection, tree, column_choices=json.dumps(details.columns))
            stored = None
            if incoming is not None and plan:
                stored = store_import(connection, incoming, plan, sent_ahead)
            number = write_version(
                connection,
                tree,
                revision,
                kind="import",
                summary="Imported from a file",
                base=base,
                members=members,
                corpus_digest=0,
                vectors_since=vectors_since,
                hold_reason=reason,
            )
            take_ids(connection, tree, snapshot.taken)
            _forget_erased(connection, tree, number, snapshot, keys)
            reason = describe_version(connection, tree, number).hold_reason
            change = compare_versions(connection, tree, base.number, number) if base else None
        return ImportedTree(tree, "held" if reason else "activated", number, reason, stored, change)

    return until_published(attempt)


def _batches(documents: DocumentTable, details: Details) -> Iterator[Batch]:
    for supplied in (True, False):
        rows = np.flatnonzero(documents.supplied == supplied)
        for part in (documents[rows[chunk]] for chunk in chunks(len(rows))):
            vectors = part.vectors if supplied else None
            dates = list(map(details.dates.get, part.ids))
            fields = [details.fields.get(id_, {}) for id_ in part.ids]
            yield Batch(part.ids, part.raw_texts, vectors, part.row_labels, dates, fields)


def _filed_documents(
    database: Database, version: LoadedVersion, progress: Progress
) -> tuple[Corpus, np.ndarray] | None:
    """The version's documents and their leaves; None if too few of them are stored."""
    try:
        with database.read() as connection:
            selection = select_members(database, connection, version)
        gathered = gather_for(version, selection, progress)
    except Conflict:
        return None
    leaves = version.filing_of(gathered.members).leaves
    return (gathered.corpus, leaves) if 2 * (leaves >= 0).sum() >= len(leaves) else None


def _forget_erased(
    connection: Connection, tree: str, number: int, snapshot: Snapshot, keys: np.ndarray
) -> None:
    """A file from before an erasure must not bring the document's traces back."""
    erased = are_erased(connection, tree, keys)
    if ids := list(compress(snapshot.ids, erased)):
        documents = snapshot.documents
        texts = dict(zip(documents.ids, documents.raw_texts, strict=True)) if documents else {}
        labels = dict(zip(documents.ids, documents.row_labels, strict=True)) if documents else {}
        # A file with no texts may still hold one as a topic's example.
        examples = [text for topic in snapshot.tree.outline.topics for text in topic.examples]
        quoted = dict(zip(digest_texts(examples).tolist(), examples, strict=True))
        digests = zip(ids, snapshot.text_digests[erased].tolist(), strict=True)
        known = [texts.get(id_) or quoted.get(digest, "") for id_, digest in digests]
        targets = Targets(ids, known, {id_: labels.get(id_, ()) for id_ in ids})
        forget_in_versions(connection, tree, targets, only=number)


def check_model(database: Database, fitted: Tree, allowed: Collection[str]) -> None:
    """Refuse a model that is not a default, `allowed`, or that of a stored version.

    A name may be a download, a folder of the server or an endpoint that text is sent to, and
    whoever holds a token must not choose those.
    """
    model = fitted.pipeline.model
    if model is None:
        return
    names = {DEFAULT_MODEL, MULTILINGUAL_MODEL, *allowed}
    if model.name in names and _REVISION.fullmatch(model.revision):
        return
    c = versions.c
    alike = select(c.tree, c.number).where(c.model == model.name, c.encoder == model.key, ~c.pruned)
    with database.read() as connection:
        if user := connection.execute(alike.limit(1)).first():
            in_use = TextPipeline.from_json(read_settings(connection, *user)["reading"]).model
            if in_use and in_use.revision == model.revision:
                return
    raise InvalidInput(
        "The tree's model is neither in use on this server nor named in TOPICTREE_ALLOWED_MODELS. "
        "Allow it there, or import the file on the command line."
    )
