"""Erasing documents for good, from the tables and from every stored version."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from sqlalchemy import Connection, delete, select, update

from topictree.routing.digests import DIGEST, at, digest_texts, positions
from topictree.routing.edits.commands import Create, edit_to_json, without_documents
from topictree.routing.retraining.erasure import Erased, Remaining, forget, unquoted
from topictree.routing.text.pipeline import TextPipeline
from topictree.routing.tree.labels import Label
from topictree.service.documents.capture import captured_ids
from topictree.service.store.bulk import among, copy_rows
from topictree.service.store.catalog import require_tree
from topictree.service.store.database import Database
from topictree.service.store.digests import NO_TEXT, contained, document_keys
from topictree.service.store.documents import (
    are_erased,
    decode_label,
    delete_documents,
    earlier_digests,
    erased_keys,
    read_ledger,
    read_texts,
)
from topictree.service.store.history import read_edits
from topictree.service.store.job_tables import jobs
from topictree.service.store.scrubbing import ask_for_scrub, scrub
from topictree.service.store.tables import (
    documents,
    earlier_texts,
    edits,
    erasures,
    vector_blocks,
)
from topictree.service.store.vectors import (
    SUPPLIED,
    Entries,
    read_entries,
    read_vectors,
    remove_vectors,
)
from topictree.service.store.versions import (
    Version,
    free_unused_blobs,
    read_filing,
    read_tree,
    stored_versions,
    write_tree,
)

_REMAINS = (
    "What remains: digests of the id and the text, so that neither is imported or captured again; "
    "the document's share in the counts and averages of versions built before now; and any backup "
    "or export made before now."
)


@dataclass(frozen=True)
class Erasure:
    """`unknown` ids were never in the tree, and nothing was done about them."""

    tree: str
    erased: int
    already_erased: int
    unknown: tuple[str, ...]
    versions_rewritten: tuple[int, ...]
    remains: str


@dataclass(frozen=True)
class _Targets:
    """Documents being erased, with their last texts."""

    ids: list[str]
    keys: np.ndarray
    texts: list[str]


def erase_documents(database: Database, tree: str, ids: Sequence[str]) -> Erasure:
    """Remove the texts, every vector made of them, their captured copies and their traces in every
    version, in one transaction. The ids can never be added again.
    """
    ids = list(dict.fromkeys(ids))
    keys = document_keys(tree, ids)
    with database.write(tree) as connection:
        require_tree(connection, tree)
        before = are_erased(connection, tree, keys)
        targets = _with_copies(connection, tree, [ids[row] for row in np.flatnonzero(~before)])
        ledger = read_ledger(connection, tree, targets.keys)
        stored = contained(targets.keys, ledger.keys)
        labels = dict(zip(ledger.ids, map(decode_label, ledger.labels), strict=True))
        delete_documents(connection, tree, targets.keys)
        had_vectors = _remove_vectors(connection, tree, targets.keys)
        rewritten, filed = forget_in_versions(connection, tree, targets.ids, targets.texts, labels)
        _remove_from_logs(connection, tree, targets)

        asked = contained(targets.keys, keys)
        gone = targets.keys[stored | had_vectors | filed | ~asked]
        copy_rows(connection, erasures, {"tree": tree}, ["key"], zip(gone.tolist()))
        if len(gone):
            ask_for_scrub(connection)
    erased = contained(keys, gone)
    unknown = tuple(ids[row] for row in np.flatnonzero(~erased & ~before))
    caveat = scrub(database, only_if_quick=True)
    remains = f"{_REMAINS} {caveat}" if caveat else _REMAINS
    return Erasure(tree, int(erased.sum()), int(before.sum()), unknown, rewritten, remains)


def _with_copies(connection: Connection, tree: str, ids: list[str]) -> _Targets:
    """Add the ids that captured copies of any of their texts have, or would get."""
    keys = document_keys(tree, ids)
    digests = set(digest_texts(read_texts(connection, keys)).tolist())
    digests |= {digest for _, digest in earlier_digests(connection, tree, keys)}
    copies = sorted(set(captured_ids(digests - {NO_TEXT})) - set(ids))
    erased = are_erased(connection, tree, document_keys(tree, copies))
    ids = ids + [copies[row] for row in np.flatnonzero(~erased)]
    keys = document_keys(tree, ids)
    return _Targets(ids, keys, read_texts(connection, keys))


def _remove_vectors(connection: Connection, tree: str, keys: np.ndarray) -> np.ndarray:
    """Return, for each key, whether it owned any."""
    entries = read_entries(connection, vector_blocks.c.tree == tree)
    entries = entries[contained(entries.owners, keys)]
    for block, rows in entries.by_block():
        remove_vectors(connection, block, entries[rows].tags)
    return contained(keys, entries.owners)


def _remove_from_logs(connection: Connection, tree: str, targets: _Targets) -> None:
    for condition in among(earlier_texts.c.key, targets.keys):
        connection.execute(delete(earlier_texts).where(earlier_texts.c.tree == tree, condition))
    ids = set(targets.ids)
    for number, edit in read_edits(connection, tree).items():
        kept = without_documents(edit, ids)
        if isinstance(kept, Create):
            kept = replace(kept, examples=unquoted(kept.examples, targets.texts))
        if kept != edit:
            entry = update(edits).filter_by(tree=tree, version=number)
            connection.execute(entry.values(edit=edit_to_json(kept)))
    for job in connection.execute(select(jobs.c.number, jobs.c.options).filter_by(tree=tree)).all():
        given = job.options.get("taxonomy") or []
        if (taxonomy := [_without_quotes(topic, targets.texts) for topic in given]) != given:
            entry = update(jobs).filter_by(number=job.number)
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


# Enough of a leaf to tell whether other documents bear out its keywords.
_WITNESSES = 200
# Where a version's own documents are not stored, as after an import, this many others stand in.
_STAND_INS = 10_000


def forget_in_versions(
    connection: Connection,
    tree: str,
    ids: list[str],
    texts: list[str],
    labels: Mapping[str, Label],
    only: int | None = None,
) -> tuple[tuple[int, ...], np.ndarray]:
    """Return the versions that had to change, and for each document whether any version had it.

    With `only`, the other versions have forgotten these documents already.
    """
    keys, digests, rewritten = document_keys(tree, ids), digest_texts(texts), []
    filed = np.zeros(len(keys), bool)
    gone = np.concatenate([erased_keys(connection, tree), keys])
    text_is_lost = any(digest != NO_TEXT for _, digest in earlier_digests(connection, tree, keys))
    survivors = None
    # Versions that share a filing follow one another, and so share the reading of it.
    chosen = [v for v in stored_versions(connection, tree) if only in (None, v.number)]
    for version in sorted(chosen, key=lambda v: v.filed_in):
        fitted = read_tree(connection, tree, version.number)
        if survivors is None or survivors.version.filed_in != version.filed_in:
            survivors = _Survivors(connection, version, fitted.pipeline, gone)
        leaves, digests_then = survivors.filing_of(keys)
        filed |= leaves >= 0
        cleaned, given = map(fitted.pipeline.clean, texts), (labels.get(id_, ()) for id_ in ids)
        erased = list(map(Erased, ids, cleaned, leaves.tolist(), given))
        # Where the version read an earlier text, only what other documents bear out stays.
        changed = np.flatnonzero((leaves >= 0) & (digests_then != digests))
        erased += [Erased(ids[row], "", int(leaves[row])) for row in changed]
        # A purged document has no record of earlier texts, so only the versions tell of them.
        text_is_lost |= bool((digests_then[changed] != NO_TEXT).any())
        # An imported version filed no document here, so none could bear out its names.
        doubt = text_is_lost and survivors.filed_any
        forgotten = forget(fitted, erased, survivors.of_leaf, doubt_names=doubt)
        if forgotten is not fitted:
            write_tree(connection, tree, version.number, forgotten)
            rewritten.append(version.number)
    free_unused_blobs(connection, tree)
    return tuple(sorted(rewritten)), filed


class _Survivors:
    """The documents of one version that have not been erased."""

    def __init__(
        self, connection: Connection, version: Version, pipeline: TextPipeline, gone: np.ndarray
    ) -> None:
        self.version = version
        self._connection, self._pipeline = connection, pipeline
        filing = read_filing(connection, version, ("keys", "leaves", "text_digests"))
        self._keys, self._leaves = filing["keys"], filing["leaves"]
        self._digests, self._gone = filing["text_digests"], gone
        self.filed_any = len(self._keys) > 0
        self.of_leaf = cache(self._read_leaf)

    def filing_of(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each one's leaf, or -1 if the version lacks it, and the digest of the text it read."""
        found = positions(keys, self._keys)
        return np.where(found >= 0, at(self._leaves, found), -1), at(self._digests, found)

    def _read_leaf(self, leaf: int) -> Remaining:
        keys = self._keys[self._leaves == leaf]
        keys = keys[~contained(keys, self._gone)]
        witnesses = keys[:_WITNESSES]
        texts = self._stand_ins or self._texts(witnesses)
        return Remaining(len(keys), texts, cache(lambda: self._vectors(witnesses)))

    def _texts(self, keys: np.ndarray) -> list[str]:
        return [self._pipeline.clean(text) for text in read_texts(self._connection, keys)]

    @cached_property
    def _stand_ins(self) -> list[str]:
        tree, sample = (
            self.version.tree,
            self._keys[~contained(self._keys, self._gone)][:_WITNESSES],
        )
        if len(read_ledger(self._connection, tree, sample)):
            return []
        others = select(documents.c.key).filter_by(tree=tree).limit(_STAND_INS)
        return self._texts(np.array(self._connection.scalars(others).all(), DIGEST))

    def _vectors(self, keys: np.ndarray) -> np.ndarray | None:
        found = positions(keys, self._entries.owners)
        blocks = [v for _, v in read_vectors(self._connection, self._entries[found[found >= 0]])]
        return np.concatenate(blocks) if blocks else None

    @cached_property
    def _entries(self) -> Entries:
        c, version = vector_blocks.c, self.version
        sources = c.source.in_([SUPPLIED, version.encoder or SUPPLIED])
        return read_entries(
            self._connection, c.tree == version.tree, sources, c.width == version.width
        )
