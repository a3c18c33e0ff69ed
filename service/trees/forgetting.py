"""Taking erased documents out of the keywords, centroids and pins of every stored version."""

from functools import cache, cached_property
from typing import Any

import numpy as np
from sqlalchemy import Connection, Row

from routing.retraining.forgetting import Erased, Remaining, forget
from routing.text.reading import Reading
from service.store.digests import NO_TEXT, contained, digest_texts, document_keys, positions
from service.store.documents import earlier_digests, erased_keys, read_texts
from service.store.tables import vector_blocks
from service.store.vectors import SUPPLIED, Entries, read_entries, read_vectors
from service.store.versions import read_filing, read_taxonomy, stored_versions, write_taxonomy

# Enough of a leaf to tell whether other documents bear out its keywords.
_WITNESSES = 200


def forget_in_versions(
    connection: Connection, tree: str, ids: list[str], texts: list[str]
) -> tuple[tuple[int, ...], np.ndarray]:
    """Return the versions that had to change, and for each document whether any version had it."""
    keys, digests, rewritten = document_keys(tree, ids), digest_texts(texts), []
    filed = np.zeros(len(keys), bool)
    gone = np.concatenate([erased_keys(connection, tree), keys])
    text_is_lost = any(digest != NO_TEXT for _, digest in earlier_digests(connection, tree, keys))
    survivors = None
    # Versions that share a filing follow one another, and so share the reading of it.
    for version in sorted(stored_versions(connection, tree), key=lambda v: v.filed_in):
        taxonomy = read_taxonomy(connection, tree, version.number)
        if survivors is None or survivors.version.filed_in != version.filed_in:
            survivors = _Survivors(connection, version, taxonomy.reading, gone)
        leaves, digests_then = survivors.filing_of(keys)
        filed |= leaves >= 0
        erased = list(map(Erased, ids, map(taxonomy.reading.clean, texts), leaves.tolist()))
        # Where the version read an earlier text, nobody knows any more what that said.
        changed = np.flatnonzero((leaves >= 0) & (digests_then != digests))
        erased += [Erased(ids[row], "", int(leaves[row])) for row in changed]
        # A purged document has no record of earlier texts, so only the versions tell of them.
        text_is_lost |= bool((digests_then[changed] != NO_TEXT).any())
        forgotten = forget(taxonomy, erased, survivors.of_leaf, doubt_names=text_is_lost)
        if forgotten is not taxonomy:
            write_taxonomy(connection, tree, version.number, forgotten)
            rewritten.append(version.number)
    return tuple(sorted(rewritten)), filed


class _Survivors:
    """The documents of one version that have not been erased."""

    def __init__(
        self, connection: Connection, version: Row[Any], reading: Reading, gone: np.ndarray
    ) -> None:
        self.version = version
        self._connection, self._reading = connection, reading
        filing = read_filing(connection, version, ("keys", "leaves", "text_digests"))
        self._keys, self._leaves = filing["keys"], filing["leaves"]
        self._digests, self._gone = filing["text_digests"], gone
        self.of_leaf = cache(self._read_leaf)

    def filing_of(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each one's leaf, or -1 if the version lacks it, and the digest of the text it read."""
        found = positions(keys, self._keys)
        return np.where(found >= 0, self._leaves[found], -1), self._digests[found]

    def _read_leaf(self, leaf: int) -> Remaining:
        keys = self._keys[self._leaves == leaf]
        keys = keys[~contained(keys, self._gone)]
        witnesses = keys[:_WITNESSES]
        texts = [self._reading.clean(text) for text in read_texts(self._connection, witnesses)]
        return Remaining(len(keys), texts, cache(lambda: self._vectors(witnesses)))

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
