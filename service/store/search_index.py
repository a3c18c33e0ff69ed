"""An inverted index of trigrams, which narrows a search to the documents that may match.

The documents are indexed in parts, newest first. A part's postings give, for the 16-bit hash of
each three bytes in a case-folded word, the places in the part of the documents that have it.

The databases' own indexes would not do. They slow every import several times over, PostgreSQL's
needs an extension, and SQLite's keeps the terms of deleted rows.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
from sqlalchemy import Connection, func, select

from topictree.routing.errors import Unavailable
from topictree.service.store.bulk import copy_rows, fetch
from topictree.service.store.database import Database
from topictree.service.store.documents import read_texts
from topictree.service.store.search_parts import (
    ENTRY,
    UNINDEXED,
    add_part,
    delete_parts,
    newest_first,
    read_entries,
)
from topictree.service.store.tables import documents, search_parts, search_postings

# Places and counts are 16-bit, and indexing takes about 20 bytes of memory for each of text.
_DOCUMENTS_IN_A_PART, _BYTES_IN_A_PART = 2**16 - 2**10, 2**22
_TEXTS_AT_ONCE = 2**10
# A row of postings is the count for each of its hashes, and then their places.
_HASHES_IN_A_ROW = 64
_PLACE = np.dtype("<u2")
# A few seconds' work, after which other writers get their turn.
_PARTS_IN_A_TRANSACTION = 16
# So few documents are quicker to check than to index.
_MOST_UNINDEXED = 128
# More of a query's trigrams would cost more to read than they rule out.
_MOST_TRIGRAMS = 12
_PARTS_AT_ONCE = 32


def trigrams_of(terms: Sequence[str]) -> list[int]:
    """Hashes that every document with all these terms has. Terms under three bytes have none."""
    hashes = list(dict.fromkeys(_hash_trigrams(_fold(" ".join(terms)))[0].tolist()))
    return hashes[:: -(-len(hashes) // _MOST_TRIGRAMS) or 1]


def _fold(text: str) -> bytes:
    """The same for each case of a letter, wherever it stands. A dotted İ becomes a plain i."""
    return text.upper().casefold().replace("\u0307", "").encode()


def _hash_trigrams(folded: bytes) -> tuple[np.ndarray, np.ndarray]:
    """The hashes of those with no white space, and for each position whether one starts there."""
    data = np.frombuffer(folded, np.uint8)
    solid = data > ord(" ")
    starts = solid[:-2] & solid[1:-1] & solid[2:]
    # Overlapping four-byte reads, of which the shift drops the last byte.
    hashes = np.ndarray(len(starts), "<u4", folded + b" ", strides=1)[starts] << 8
    hashes *= np.uint32(0x9E3779B1)
    hashes ^= hashes >> 15
    hashes *= np.uint32(0x85EBCA6B)
    return hashes >> 16, starts


def update_search_index(database: Database, tree: str) -> None:
    """Index the documents that wait. If the database cannot be written, searches check them all."""
    with database.read() as connection:
        if _unindexed(connection, tree) <= _MOST_UNINDEXED:
            return
    with suppress(Unavailable):
        while True:
            with database.write(tree) as connection:
                if not _index_some(connection, tree):
                    return


def _unindexed(connection: Connection, tree: str) -> int:
    c = search_parts.c
    return connection.scalar(select(func.sum(c.size)).where(c.tree == tree, UNINDEXED)) or 0


def _index_some(connection: Connection, tree: str) -> bool:
    """Whether any are left. Small parts are merged in, so that their number stays low."""
    c, count = search_parts.c, _unindexed(connection, tree)
    if not count:
        return False
    small = (c.text_bytes < _BYTES_IN_A_PART // 4) & (c.size <= 2 * count)
    parts = read_entries(connection, c.tree == tree, UNINDEXED | small)
    delete_parts(connection, parts)
    waiting = newest_first(np.concatenate(list(parts.values())))
    for _ in range(_PARTS_IN_A_TRANSACTION):
        if not len(waiting := waiting[_index_part(connection, tree, waiting) :]):
            return False
    add_part(connection, tree, waiting)
    return True


def _index_part(connection: Connection, tree: str, waiting: np.ndarray) -> int:
    """Index as many of the first as a part holds, and give their number."""
    postings, count, text_bytes = [], 0, 0
    searched = documents.c.text + " " + documents.c.fields + " "
    while count < min(len(waiting), _DOCUMENTS_IN_A_PART) and text_bytes < _BYTES_IN_A_PART:
        # No more at once than have been read, in case they are long.
        keys = waiting["key"][count : count + min(count + 1, _TEXTS_AT_ONCE)]
        texts = list(map(_fold, read_texts(connection, keys, searched)))
        hashes, starts = _hash_trigrams(b"".join(texts))
        places = np.arange(count, count + len(keys), dtype=np.uint32)
        postings.append(hashes << 16 | places.repeat(list(map(len, texts)))[:-2][starts])
        count, text_bytes = count + len(keys), text_bytes + len(starts)
    part = add_part(connection, tree, waiting[:count], text_bytes)
    rows = _rows_of(np.concatenate(postings))
    copy_rows(connection, search_postings, {"part": part}, ["bucket", "data"], rows)
    return count


def _rows_of(postings: np.ndarray) -> Iterator[tuple[int, bytes]]:
    """Each posting is a hash in its upper half and a place in its lower."""
    postings.sort()
    postings = np.append(postings[:1], postings[1:][postings[1:] != postings[:-1]])
    starts = postings.searchsorted(np.arange(2**16, dtype=np.uint32) << 16)
    counts = np.diff(starts, append=len(postings)).astype(_PLACE).reshape(-1, _HASHES_IN_A_ROW)
    places = np.split(postings.astype(_PLACE), starts[_HASHES_IN_A_ROW::_HASHES_IN_A_ROW])
    for bucket in np.flatnonzero(counts.any(axis=1)).tolist():
        yield bucket, counts[bucket].tobytes() + places[bucket].tobytes()


def candidates(
    connection: Connection, tree: str, trigrams: list[int], oldest: int, newest: int
) -> Iterator[np.ndarray]:
    """Runs of entries, newest first, that include every document from between these times that
    has the trigrams. A part is read only when the newer ones have been used up.
    """
    c = search_parts.c
    query = select(c.id, c.newest, UNINDEXED.label("unindexed")).order_by(c.newest.desc())
    query = query.where(c.tree == tree, c.newest >= oldest, c.oldest <= newest)
    parts, waiting = connection.execute(query).all(), np.empty(0, ENTRY)
    places: dict[int, np.ndarray] = {}
    for at, part in enumerate(parts):
        if part.id not in places:
            # A common word fills a page from the first part alone.
            some = parts[at : at + (_PARTS_AT_ONCE if at else 1)]
            places = _places(connection, [each.id for each in some], trigrams)
        if part.unindexed or len(places[part.id]):
            found = read_entries(connection, c.id == part.id)[part.id]
            found = found if part.unindexed else found[places[part.id]]
            found = found[(found["time"] >= oldest) & (found["time"] <= newest)]
            in_order = not (part.unindexed or len(waiting))
            waiting = found if in_order else newest_first(np.concatenate([waiting, found]))
        is_last = at + 1 == len(parts)
        ready = len(waiting) if is_last else (waiting["time"] > parts[at + 1].newest).sum()
        if ready:
            yield waiting[:ready]
            waiting = waiting[ready:]


def _places(connection: Connection, parts: list[int], trigrams: list[int]) -> dict[int, np.ndarray]:
    """For each part, the places of the documents that have all the trigrams, in order."""
    c, spots = search_postings.c, [divmod(trigram, _HASHES_IN_A_ROW) for trigram in trigrams]
    query = select(c.part, c.bucket, c.data).where(c.part.in_(parts))
    query = query.where(c.bucket.in_({bucket for bucket, _ in spots}))
    rows = {(p, b): data for chunk in fetch(connection, query, 64) for p, b, data in chunk}
    found, blank = {}, bytes(_HASHES_IN_A_ROW * _PLACE.itemsize)
    for part in parts:
        lists = (_list_in(rows.get((part, bucket), blank), column) for bucket, column in spots)
        places, *others = sorted(lists, key=len)
        for other in others:
            if len(places):
                places = places[other.take(other.searchsorted(places), mode="clip") == places]
        found[part] = places
    return found


def _list_in(row: bytes, column: int) -> np.ndarray:
    numbers = np.frombuffer(row, _PLACE)
    start = _HASHES_IN_A_ROW + int(numbers[:column].sum())
    return numbers[start : start + int(numbers[column])]
