"""Where the active version filed each document, newest first, in parts that are read one at a time.

A version's own arrays would have to be read whole, and a row for each document would take longer
to write than some rebuilds. The index is made after a build, and again when it is found stale.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from sqlalchemy import Connection, insert, select

from topictree.routing.digests import at, positions
from topictree.service.store import search_parts
from topictree.service.store.bulk import fetch
from topictree.service.store.catalog import require_tree
from topictree.service.store.database import Database
from topictree.service.store.digests import contained
from topictree.service.store.documents import drop_filing_index, of_tree, read_columns
from topictree.service.store.tables import documents, filing_index
from topictree.service.store.versions import Version, read_filing, require_version

ENTRY = np.dtype([("key", "<i8"), ("leaf", "<i4"), ("status", "i1")])
# The first release's versions did not record statuses.
NO_STATUS = -1

_ENTRIES_IN_A_PART = 16_384


@contextmanager
def read_indexed(database: Database, tree: str) -> Iterator[tuple[Connection, Version | None]]:
    """A snapshot in which the index is that of the active version, if the tree has one."""
    while True:
        with database.read() as connection:
            built = require_tree(connection, tree).active_version
            version = require_version(connection, tree) if built else None
            if version is None or _is_current(connection, version):
                yield connection, version
                return
        refresh_index(database, tree)


def refresh_index(database: Database, tree: str) -> None:
    with database.write(tree) as connection:
        version = require_version(connection, tree)
        if not _is_current(connection, version):
            _write(connection, version)


def read_parts(
    connection: Connection,
    tree: str,
    oldest: int,
    newest: int,
    only: Iterator[np.ndarray] | None = None,
) -> Iterator[np.ndarray]:
    """In order, the parts that may hold a document from between these times.

    `only` gives runs of the search index's entries, newest first, and leaves out all others.
    """
    c, wanted = filing_index.c, np.empty(0, search_parts.ENTRY)
    query = select(c.part, c.newest, c.oldest).order_by(c.part)
    query = query.where(c.tree == tree, c.newest >= oldest, c.oldest <= newest)
    for part in connection.execute(query).all():
        if only is not None:
            while not (wanted["time"][-1:] < part.oldest).any():
                if (run := next(only, None)) is None:
                    break
                wanted = np.concatenate([wanted, run])
            wanted = wanted[wanted["time"] <= part.newest]
            if not len(keys := wanted["key"][wanted["time"] >= part.oldest]):
                continue
        [[(data,)]] = fetch(connection, select(c.data).filter_by(tree=tree, part=part.part), 1)
        entries = np.frombuffer(data, ENTRY)
        yield entries if only is None else entries_of(entries, keys)


def entries_of(entries: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Those with these keys. A table of the keys' low bits rules out most of the others at once."""
    seen = np.zeros(2**16, bool)
    seen[keys & 0xFFFF] = True
    entries = entries[seen[entries["key"] & 0xFFFF]]
    return entries[contained(entries["key"], keys)]


def _is_current(connection: Connection, version: Version) -> bool:
    first = select(filing_index.c.filed_in).filter_by(tree=version.tree, part=0)
    return connection.scalar(first) == version.filed_in


def _write(connection: Connection, version: Version) -> None:
    """A document whose text has changed since the version was built is left out."""
    c = documents.c
    stored = select(c.key, c.text_digest, c.time).where(of_tree(version.tree))
    keys, text_digests, times = read_columns(connection, [stored], "i8,i8,i8")
    filing = read_filing(connection, version, ("keys", "text_digests", "leaves", "statuses"))
    found = positions(keys, filing["keys"])
    rows = np.flatnonzero((found >= 0) & (at(filing["text_digests"], found) == text_digests))
    rows = rows[np.lexsort((keys[rows], times[rows]))[::-1]]
    entries, statuses = np.empty(len(rows), ENTRY), filing.get("statuses", ())
    entries["key"], entries["leaf"] = keys[rows], filing["leaves"][found[rows]]
    entries["status"] = filing["statuses"][found[rows]] if len(statuses) else NO_STATUS

    if connection.dialect.name == "postgresql" and len(keys) > _ENTRIES_IN_A_PART:
        # Until it has statistics of a new tree, the planner sorts all of it to give one page.
        connection.exec_driver_sql("ANALYZE (SKIP_LOCKED) documents (tree, time, key, dropped_at)")
    drop_filing_index(connection, version.tree)
    for part, start in enumerate(range(0, max(len(rows), 1), _ENTRIES_IN_A_PART)):
        some = slice(start, start + _ENTRIES_IN_A_PART)
        span = times[rows[some]].tolist() or [0]
        row = {"tree": version.tree, "part": part, "filed_in": version.filed_in}
        row |= {"newest": span[0], "oldest": span[-1], "data": entries[some].tobytes()}
        connection.execute(insert(filing_index), row)
