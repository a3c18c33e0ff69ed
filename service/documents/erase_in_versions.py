"""Taking erased documents out of every stored version."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import compress

import numpy as np
from sqlalchemy import Connection, select

from topictree.routing.digests import DIGEST, at, digest_texts, positions
from topictree.routing.retraining.erased_labels import (
    forget_labels,
    judge_names,
    label_names,
    names_in,
)
from topictree.routing.retraining.erasure import (
    Erased,
    Remaining,
    forget,
    keep_corrections,
    term_finder,
)
from topictree.routing.text.cleaning import CleaningRules
from topictree.routing.text.pipeline import SAMPLE_SIZE, TextPipeline
from topictree.routing.text.unlearning import unlearn
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.labels import Label
from topictree.routing.tree.tree import Tree
from topictree.routing.vectors.geometry import chunks
from topictree.service.store.catalog import require_tree
from topictree.service.store.digests import NO_TEXT, contained, document_keys
from topictree.service.store.documents import (
    decode_label,
    earlier_digests,
    erased_keys,
    of_tree,
    read_ledger,
    read_texts,
)
from topictree.service.store.tables import documents, vector_blocks
from topictree.service.store.vectors import SUPPLIED, Entries, read_entries, read_vectors, tags
from topictree.service.store.versions import (
    Version,
    free_unused_blobs,
    read_filing,
    read_outline,
    read_settings,
    read_tree,
    stored_versions,
    write_tree,
)

# Enough of a leaf to tell whether other documents bear out its keywords.
_WITNESSES = 200
# Where a version's own documents are not stored, as after an import, this many others stand in.
_STAND_INS = 10_000
# The rarest cleaning rule matches about sixteen of this many documents.
_RULE_WITNESSES = 2 * SAMPLE_SIZE


@dataclass(frozen=True)
class Targets:
    """Documents being erased, with their last texts, or "" where that is gone.

    `earlier` has the id and the text of each that was replaced.
    """

    ids: list[str]
    texts: list[str]
    labels: Mapping[str, Label] = field(default_factory=dict)
    earlier: Sequence[tuple[str, str]] = ()

    @property
    def every_text(self) -> list[str]:
        return [*self.texts, *(text for _, text in self.earlier)]


@dataclass(frozen=True)
class Forgotten:
    """`filed` says for each document whether any version had it. `unlabelled` are the topics whose
    names went, and `names` those names, case-folded.
    """

    versions: tuple[int, ...]
    filed: np.ndarray
    unlabelled: tuple[str, ...]
    names: set[str]


def forget_in_versions(
    connection: Connection, tree: str, targets: Targets, only: int | None = None
) -> Forgotten:
    """The documents must have left the tables. With `only`, the other versions have forgotten them
    already.
    """
    ids, texts = targets.ids, targets.texts
    keys, digests, rewritten = document_keys(tree, ids), digest_texts(texts), []
    filed, unlabelled = np.zeros(len(keys), bool), set[str]()
    gone = np.concatenate([erased_keys(connection, tree), keys])
    text_is_lost = any(digest != NO_TEXT for _, digest in earlier_digests(connection, tree, keys))
    chosen = [v for v in stored_versions(connection, tree) if only in (None, v.number)]
    names = _erased_names(connection, tree, chosen, targets, gone)

    @cache
    def unlearned(rules: CleaningRules, lost: bool) -> CleaningRules:
        others = _some_texts(connection, tree, _RULE_WITNESSES)
        return unlearn(rules, targets.every_text, others, lost=lost)

    terms_in = term_finder(read_outline(connection, tree, version.number) for version in chosen)
    cleaned: dict[CleaningRules, dict[int, str]] = {}
    survivors = None
    # Versions that share a filing follow one another, and so share the reading of it.
    for version in sorted(chosen, key=lambda v: v.filed_in):
        fitted = read_tree(connection, tree, version.number)
        if survivors is None or survivors.version.filed_in != version.filed_in:
            known = cleaned.setdefault(fitted.pipeline.rules, {})
            survivors = _Survivors(connection, version, fitted.pipeline, gone, known)
        leaves, digests_then = survivors.filing_of(keys)
        filed |= leaves >= 0
        clean, labels = fitted.pipeline.clean, (targets.labels.get(id_, ()) for id_ in ids)
        erased = list(map(Erased, ids, map(clean, texts), leaves.tolist(), labels, texts))
        erased += [Erased(id_, clean(text), -1, raw=text) for id_, text in targets.earlier]
        # Where the version read an earlier text, only what other documents bear out stays.
        changed = np.flatnonzero((leaves >= 0) & (digests_then != digests))
        erased += [Erased(ids[row], "", int(leaves[row])) for row in changed]
        # A purged document has no record of earlier texts, so only the versions tell of them.
        text_is_lost |= bool((digests_then[changed] != NO_TEXT).any())
        # An imported version filed no document here, so none could bear out its names.
        doubt = text_is_lost and survivors.filed_any
        left = forget(fitted, erased, survivors.of_leaf, doubt_names=doubt, terms_in=terms_in)
        left = forget_labels(left, names)
        if (rules := unlearned(fitted.pipeline.rules, doubt)) != fitted.pipeline.rules:
            left = replace(left, pipeline=replace(left.pipeline, rules=rules))
        if left is not fitted:
            if corrected := survivors.unpinned(left):
                left = keep_corrections(left, corrected)
            write_tree(connection, tree, version.number, left)
            rewritten.append(version.number)
            both = zip(fitted.outline.topics, left.outline.topics, strict=True)
            unlabelled.update(old.id for old, new in both if old.labelled and not new.labelled)
    free_unused_blobs(connection, tree)
    return Forgotten(tuple(sorted(rewritten)), filed, tuple(sorted(unlabelled)), names)


def _erased_names(
    connection: Connection, tree: str, versions: list[Version], targets: Targets, gone: np.ndarray
) -> set[str]:
    """The names of the labels that go from every version. The active version decides, or else the
    newest in which a label names a topic.
    """
    active, ids = require_tree(connection, tree).active_version, set(targets.ids)
    outlines = {
        version: outline
        for version in sorted(versions, key=lambda version: version.number != active)
        if (outline := read_outline(connection, tree, version.number)).guided
    }
    if not outlines:
        return set()
    stored = connection.scalars(select(documents.c.label).where(of_tree(tree)).distinct())
    borne, erased = names_in(map(decode_label, stored)), names_in(targets.labels.values())
    undecided = set[str]().union(*map(label_names, outlines.values())) - borne
    going = set()
    for version, outline in outlines.items():
        if not any(t.labelled and t.name.casefold() in undecided for t in outline.topics):
            continue
        corrections = read_settings(connection, tree, version.number)["notes"]["corrections"]
        erased |= names_in(outline.labels[corrections[id_]] for id_ in ids & corrections.keys())
        others = (topic for id_, topic in corrections.items() if id_ not in ids)
        filing = read_filing(connection, version, ("keys", "leaves"))
        leaves = filing["leaves"][~contained(filing["keys"], gone)]
        counts = np.bincount(leaves, minlength=len(outline.leaves))
        verdicts = judge_names(outline, others, counts.item, erased=erased, borne=borne)
        going |= {name for name in undecided if verdicts.get(name)}
        undecided -= verdicts.keys()
    # The rest outlasted a rename or a merge, and name no topic.
    return going | (undecided & erased)


def _some_texts(connection: Connection, tree: str, count: int) -> Iterator[str]:
    """Distinct texts of the tree's documents, read when they are asked for."""
    some = select(documents.c.text_digest, documents.c.key).where(of_tree(tree)).limit(count)
    keys = np.array([*dict(connection.execute(some).all()).values()], DIGEST)
    for chunk in chunks(len(keys), _WITNESSES):
        yield from read_texts(connection, keys[chunk])


class _Survivors:
    """The documents of one version that have not been erased. `cleaned` holds texts by key, and is
    shared by the versions that clean alike.
    """

    def __init__(
        self,
        connection: Connection,
        version: Version,
        pipeline: TextPipeline,
        gone: np.ndarray,
        cleaned: dict[int, str],
    ) -> None:
        self.version = version
        self._connection, self._pipeline, self._cleaned = connection, pipeline, cleaned
        names = ("keys", "leaves", "text_digests", "vector_digests")
        filing = read_filing(connection, version, names)
        self._vector_digests = filing["vector_digests"]
        self._keys, self._leaves = filing["keys"], filing["leaves"]
        self._digests, self._gone = filing["text_digests"], gone
        self.filed_any = len(self._keys) > 0
        self.of_leaf = cache(self._read_leaf)

    def filing_of(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each one's leaf, or -1 if the version lacks it, and the digest of the text it read."""
        found = positions(keys, self._keys)
        return np.where(found >= 0, at(self._leaves, found), -1), at(self._digests, found)

    def unpinned(self, fitted: Tree) -> Corpus | None:
        """The corrected documents with no pin that are still stored as the version read them."""
        ids = sorted(fitted.curation.corrections.keys() - fitted.curation.pins.keys())
        if not ids:
            return None
        keys = document_keys(self.version.tree, ids)
        raw, found = read_texts(self._connection, keys), positions(keys, self._keys)
        texts = list(map(self._pipeline.clean, raw))
        usable = (found >= 0) & (digest_texts(raw) == at(self._digests, found))
        if table := fitted.pipeline.lone_table:
            usable &= np.array(list(map(bool, texts)))
            vectors = table.predict(list(compress(texts, usable))).vectors
        else:
            embedded, supplied = (
                positions(tags(keys, digests), self._entries.tags)
                for digests in (digest_texts(texts), at(self._vector_digests, found))
            )
            entries = np.where(embedded >= 0, embedded, supplied)
            usable &= entries >= 0
            vectors = np.empty((usable.sum(), self.version.width), np.float32)
            for rows, block in read_vectors(self._connection, self._entries[entries[usable]]):
                vectors[rows] = block
        kept = list(compress(texts, usable))
        return Corpus(list(compress(ids, usable)), vectors, lambda rows: [kept[n] for n in rows])

    def _read_leaf(self, leaf: int) -> Remaining:
        keys = self._keys[self._leaves == leaf]
        keys = keys[~contained(keys, self._gone)]
        witnesses = keys[:_WITNESSES]
        texts = self._stand_ins or self._texts(witnesses)
        return Remaining(len(keys), texts, cache(lambda: self._vectors(witnesses)))

    def _texts(self, keys: np.ndarray) -> list[str]:
        unread = [key for key in keys.tolist() if key not in self._cleaned]
        texts = read_texts(self._connection, np.array(unread, DIGEST))
        self._cleaned.update(zip(unread, map(self._pipeline.clean, texts), strict=True))
        return [self._cleaned[key] for key in keys.tolist()]

    @cached_property
    def _stand_ins(self) -> list[str]:
        tree, sample = (
            self.version.tree,
            self._keys[~contained(self._keys, self._gone)][:_WITNESSES],
        )
        if len(read_ledger(self._connection, tree, sample)):
            return []
        return list(map(self._pipeline.clean, _some_texts(self._connection, tree, _STAND_INS)))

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
