"""Which documents each part of the search index covers. Every stored document is in one part.

Whatever adds a document, removes one or changes its text, fields or time says so here. That costs
next to nothing, because `search_index` reads the texts later.
"""

from collections.abc import Collection
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, delete, insert, select

from topictree.service.store.bulk import among, fetch
from topictree.service.store.digests import contained
from topictree.service.store.tables import search_parts

ENTRY = np.dtype([("time", "<i8"), ("key", "<i8")])
UNINDEXED = search_parts.c.text_bytes.is_(None)


def as_entries(times: np.ndarray | list[int], keys: np.ndarray | list[int]) -> np.ndarray:
    entries = np.empty(len(keys), ENTRY)
    entries["time"], entries["key"] = times, keys
    return entries


def newest_first(entries: np.ndarray) -> np.ndarray:
    return entries[np.lexsort((entries["key"], entries["time"]))[::-1]]


def add_part(
    connection: Connection, tree: str, entries: np.ndarray, text_bytes: int | None = None
) -> int:
    """Give its id. A part with no `text_bytes` waits to be indexed."""
    times = entries["time"]
    row = {"tree": tree, "newest": int(times.max()), "oldest": int(times.min())}
    row |= {"size": len(entries), "text_bytes": text_bytes, "entries": entries.tobytes()}
    inserted: Any = connection.execute(insert(search_parts), row).inserted_primary_key
    return inserted.id


def read_entries(connection: Connection, *conditions: ColumnElement[bool]) -> dict[int, np.ndarray]:
    """By the id of the part."""
    query = select(search_parts.c.id, search_parts.c.entries).where(*conditions)
    return {part: np.frombuffer(data, ENTRY) for [(part, data)] in fetch(connection, query, 1)}


def delete_parts(connection: Connection, parts: Collection[int]) -> None:
    """Their postings go with them."""
    for condition in among(search_parts.c.id, np.array(list(parts))):
        connection.execute(delete(search_parts).where(condition))


def unindex(connection: Connection, tree: str, keys: np.ndarray) -> None:
    """Leave no trace of these documents. The others in their parts wait to be indexed again."""
    if not len(keys) or not (parts := read_entries(connection, search_parts.c.tree == tree)):
        return
    entries = np.concatenate(list(parts.values()))
    owners = np.repeat(list(parts), list(map(len, parts.values())))
    gone = contained(entries["key"], keys)
    delete_parts(connection, touched := set(owners[gone].tolist()))
    if len(others := entries[np.isin(owners, list(touched)) & ~gone]):
        add_part(connection, tree, others)
