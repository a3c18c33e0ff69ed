"""Erasing documents for good, from the tables and from every stored version."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sqlalchemy import Connection, delete, select, update

from topictree.routing.digests import digest_texts
from topictree.routing.edits.commands import Create, edit_to_json, without_documents
from topictree.routing.retraining.erased_labels import names_in
from topictree.routing.retraining.erasure import unquoted
from topictree.service.documents.capture import captured_ids
from topictree.service.documents.erase_in_versions import Targets, forget_in_versions
from topictree.service.store.bulk import among, copy_rows
from topictree.service.store.catalog import require_tree
from topictree.service.store.database import Database
from topictree.service.store.digests import NO_TEXT, contained, document_keys
from topictree.service.store.documents import (
    are_erased,
    decode_label,
    delete_documents,
    earlier_digests,
    read_ledger,
    read_texts,
)
from topictree.service.store.history import read_edits
from topictree.service.store.job_tables import jobs
from topictree.service.store.scrubbing import ask_for_scrub, scrub
from topictree.service.store.tables import (
    earlier_texts,
    edits,
    erasures,
    vector_blocks,
)
from topictree.service.store.vectors import (
    read_entries,
    remove_vectors,
)

_REMAINS = (
    "What remains: digests of the id and the text, so that neither is imported or captured again; "
    "the document's share in the counts and averages of versions built before now; and any backup "
    "or export made before now."
)


@dataclass(frozen=True)
class Erasure:
    """`unknown` ids were never in the tree, and nothing was done about them.

    `topics_unlabelled` were named by labels that only the erased documents had, and lost the names.
    """

    tree: str
    erased: int
    already_erased: int
    unknown: tuple[str, ...]
    versions_rewritten: tuple[int, ...]
    remains: str
    topics_unlabelled: tuple[str, ...] = ()


def erase_documents(database: Database, tree: str, ids: Sequence[str]) -> Erasure:
    """Remove the texts, every vector made of them, their captured copies and their traces in every
    version, in one transaction. The ids can never be added again.
    """
    ids = list(dict.fromkeys(ids))
    keys = document_keys(tree, ids)
    with database.write(tree) as connection:
        require_tree(connection, tree)
        before = are_erased(connection, tree, keys)
        chosen = _with_copies(connection, tree, [ids[row] for row in np.flatnonzero(~before)])
        targets, going = _read_targets(connection, tree, chosen), document_keys(tree, chosen)
        stored = np.array([id_ in targets.labels for id_ in chosen], bool)
        delete_documents(connection, tree, going)
        had_vectors = _remove_vectors(connection, tree, going)
        forgotten = forget_in_versions(connection, tree, targets)
        _remove_from_logs(connection, tree, targets, forgotten.names)

        gone = going[stored | had_vectors | forgotten.filed | ~contained(going, keys)]
        copy_rows(connection, erasures, {"tree": tree}, ["key"], zip(gone.tolist()))
        if len(gone):
            ask_for_scrub(connection)
    erased = contained(keys, gone)
    unknown = tuple(ids[row] for row in np.flatnonzero(~erased & ~before))
    caveat = scrub(database)
    remains = f"{_REMAINS} {caveat}" if caveat else _REMAINS
    counts = int(erased.sum()), int(before.sum())
    return Erasure(tree, *counts, unknown, forgotten.versions, remains, forgotten.unlabelled)


def _with_copies(connection: Connection, tree: str, ids: list[str]) -> list[str]:
    """Add the ids that captured copies of any of their texts have, or would get."""
    keys = document_keys(tree, ids)
    digests = set(digest_texts(read_texts(connection, keys)).tolist())
    digests |= {digest for _, digest in earlier_digests(connection, tree, keys)}
    copies = sorted(set(captured_ids(digests - {NO_TEXT})) - set(ids))
    erased = are_erased(connection, tree, document_keys(tree, copies))
    return ids + [copies[row] for row in np.flatnonzero(~erased)]


def _read_targets(connection: Connection, tree: str, ids: list[str]) -> Targets:
    """Each stored document has an entry in `labels`."""
    keys, c = document_keys(tree, ids), earlier_texts.c
    ledger, by_key = read_ledger(connection, tree, keys), dict(zip(keys.tolist(), ids, strict=True))
    labels = dict(zip(ledger.ids, map(decode_label, ledger.labels), strict=True))
    earlier = [
        (by_key[key], text)
        for condition in among(c.key, keys)
        for key, text in connection.execute(select(c.key, c.text).where(c.tree == tree, condition))
        if text
    ]
    return Targets(ids, read_texts(connection, keys), labels, earlier)


def _remove_vectors(connection: Connection, tree: str, keys: np.ndarray) -> np.ndarray:
    """Return, for each key, whether it owned any."""
    entries = read_entries(connection, vector_blocks.c.tree == tree)
    entries = entries[contained(entries.owners, keys)]
    for block, rows in entries.by_block():
        remove_vectors(connection, block, entries[rows].tags)
    return contained(keys, entries.owners)


def _remove_from_logs(connection: Connection, tree: str, targets: Targets, names: set[str]) -> None:
    """`names` are those of the labels that go, case-folded."""
    for condition in among(earlier_texts.c.key, document_keys(tree, targets.ids)):
        connection.execute(delete(earlier_texts).where(earlier_texts.c.tree == tree, condition))
    ids, texts = set(targets.ids), targets.every_text
    for number, edit in read_edits(connection, tree).items():
        kept = without_documents(edit, ids)
        if isinstance(kept, Create):
            kept = replace(kept, examples=unquoted(kept.examples, texts))
        if kept != edit:
            entry = update(edits).filter_by(tree=tree, version=number)
            connection.execute(entry.values(edit=edit_to_json(kept)))
    named = names | names_in(targets.labels.values())
    quoted = {repr(each).casefold() for each in (*ids, *named)}
    queue = select(jobs.c.number, jobs.c.options, jobs.c.error).filter_by(tree=tree)
    for job in connection.execute(queue).all():
        entry = update(jobs).filter_by(number=job.number)
        if job.error and any(map(job.error.casefold().__contains__, quoted)):
            connection.execute(entry.values(error="The error named what has since been erased."))
        given = job.options.get("taxonomy") or []
        if (taxonomy := [_without_quotes(topic, texts) for topic in given]) != given:
            connection.execute(entry.values(options=job.options | {"taxonomy": taxonomy}))


def _without_quotes(entry: Any, texts: list[str]) -> Any:
    """An entry of a queued build's taxonomy, less the examples that quote these texts."""
    if not isinstance(entry, dict):
        return entry
    kept = dict(entry)
    if examples := entry.get("examples"):
        kept["examples"] = [e for e in examples if unquoted([str(e)], texts)]
    if children := entry.get("children"):
        kept["children"] = [_without_quotes(child, texts) for child in children]
    return kept
