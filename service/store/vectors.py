"""Vectors, in blocks of a few megabytes, since a row for each is ten times slower both ways.

An entry of a block has an owner, which is the key of its document, and a digest. For the source
`SUPPLIED`, that is the digest of the vector itself. Any other source is an encoder's key, and the
digest is that of the encoder's input. Every document owns an entry even where another has the same
vector, so that erasing by owner is complete and harms nobody else.
"""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, delete, insert, select, update
from xxhash import xxh3_64

from topictree.routing.digests import DIGEST
from topictree.service.store.blobs import Damaged
from topictree.service.store.bulk import fetch
from topictree.service.store.database import database_now
from topictree.service.store.digests import contained
from topictree.service.store.documents import are_erased
from topictree.service.store.tables import vector_blocks, vector_checksums

SUPPLIED = "supplied"
FLOAT = np.dtype("<f4")

# Small enough that erasing one vector rewrites little.
BLOCK_BYTES = 2**21

# One reader cannot keep more of them busy.
_COPIERS = 2


@dataclass(frozen=True)
class Entries:
    """For each of some stored vectors: its block, its row there, its owner and its digest."""

    blocks: np.ndarray
    slots: np.ndarray
    owners: np.ndarray
    digests: np.ndarray

    def __len__(self) -> int:
        return len(self.blocks)

    def __getitem__(self, rows: np.ndarray) -> "Entries":
        return Entries(self.blocks[rows], self.slots[rows], self.owners[rows], self.digests[rows])

    @property
    def tags(self) -> np.ndarray:
        return tags(self.owners, self.digests)

    def by_block(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each block's id, with the positions of the entries that lie in it."""
        order = np.argsort(self.blocks, kind="stable")
        blocks, starts = np.unique(self.blocks[order], return_index=True)
        return zip(blocks.tolist(), np.split(order, starts[1:]), strict=False)


def tags(owners: np.ndarray, digests: np.ndarray) -> np.ndarray:
    """One number for each pair of an owner and a digest."""
    return owners ^ digests


def read_entries(connection: Connection, *conditions: ColumnElement[bool]) -> Entries:
    """The entries of the blocks that meet `conditions`, oldest first. It reads no vector."""
    c = vector_blocks.c
    rows = connection.execute(select(c.id, c.owners, c.digests).where(*conditions)).all()
    rows = sorted(rows, key=lambda row: row.id)
    sizes = np.array([len(row.owners) // DIGEST.itemsize for row in rows], int)
    return Entries(
        np.repeat(np.array([row.id for row in rows], int), sizes),
        np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes),
        np.frombuffer(b"".join(row.owners for row in rows), DIGEST),
        np.frombuffer(b"".join(row.digests for row in rows), DIGEST),
    )


def read_vectors(
    connection: Connection, entries: Entries
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Block by block: positions in `entries`, and their vectors. Use the same snapshot."""
    for block, rows in entries.by_block():
        _, _, vectors, intact = _read_block(connection, block)
        if not intact:
            owner = select(vector_blocks.c.tree).where(vector_blocks.c.id == block)
            raise Damaged.in_tree(connection.execute(owner).scalar_one(), "block of vectors")
        yield rows, vectors[entries.slots[rows]]


def copy_vectors(
    connection: Connection, entries: Entries, target: np.ndarray, rows: np.ndarray
) -> None:
    """Put the entries' vectors in these rows of `target`.

    Touching new memory takes longer than reading the database, so other threads do it meanwhile.
    """
    copying: deque[Future[None]] = deque()
    with ThreadPoolExecutor(_COPIERS) as pool:
        for part, block in read_vectors(connection, entries):
            copying.append(pool.submit(target.__setitem__, rows[part], block))
            if len(copying) > 2 * _COPIERS:
                copying.popleft().result()
        for copy in copying:
            copy.result()


def _read_block(
    connection: Connection, block: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
    """Its owners, digests and vectors, and whether they match its checksum."""
    c = vector_blocks.c
    query = select(vector_checksums.c.checksum, c.width, c.owners, c.digests, c.vectors)
    query = query.outerjoin_from(vector_blocks, vector_checksums).where(c.id == block)
    found = [row for chunk in fetch(connection, query, 1) for row in chunk]
    checksum, width, owners, digests, vectors = found[0] if found else ("", 1, b"", b"", b"")
    return (
        np.frombuffer(owners, DIGEST),
        np.frombuffer(digests, DIGEST),
        np.frombuffer(vectors, FLOAT).reshape(-1, width),
        checksum == _checksum(owners, digests, vectors),
    )


def supplied_width(connection: Connection, tree: str) -> int | None:
    """The width of the vectors that were last supplied to a tree."""
    c = vector_blocks.c
    query = select(c.width).where(c.tree == tree, c.source == SUPPLIED)
    return connection.scalar(query.order_by(c.id.desc()).limit(1))


def block_rows(width: int) -> int:
    return max(1, BLOCK_BYTES // (FLOAT.itemsize * width))


def write_vectors(
    connection: Connection,
    tree: str,
    source: str,
    owners: np.ndarray,
    digests: np.ndarray,
    vectors: np.ndarray,
) -> None:
    """Under the tree's lock. What belongs to an erased document is left out."""
    rows = np.flatnonzero(~are_erased(connection, tree, owners))
    width, now = vectors.shape[1], database_now(connection)
    for start in range(0, len(rows), block_rows(width)):
        part = rows[start : start + block_rows(width)]
        packed = _packed(owners[part], digests[part], vectors[part])
        row = {"tree": tree, "source": source, "width": width, "created_at": now} | packed
        inserted: Any = connection.execute(insert(vector_blocks), row).inserted_primary_key
        checksum = _checksum(*packed.values())
        connection.execute(insert(vector_checksums), {"block": inserted.id, "checksum": checksum})


def remove_vectors(connection: Connection, block: int, unwanted: np.ndarray) -> int:
    """Rewrite a block without the entries of these tags, and say how many went."""
    owners, digests, vectors, intact = _read_block(connection, block)
    stay = ~contained(tags(owners, digests), unwanted)
    this = vector_blocks.c.id == block
    if stay.any():
        packed = _packed(owners[stay], digests[stay], vectors[stay])
        connection.execute(update(vector_blocks).where(this).values(packed))
        checksum = _checksum(*packed.values()) if intact else ""
        its = vector_checksums.c.block == block
        connection.execute(update(vector_checksums).where(its).values(checksum=checksum))
    else:
        connection.execute(delete(vector_blocks).where(this))
    return int((~stay).sum())


def discard_damaged_embeddings(connection: Connection) -> int:
    """Unlike supplied vectors, they can be made again. Returns how many blocks went."""
    c = vector_blocks.c
    blocks = connection.scalars(select(c.id).where(c.source != SUPPLIED)).all()
    damaged = [block for block in blocks if not _read_block(connection, block)[3]]
    for block in damaged:
        connection.execute(delete(vector_blocks).where(c.id == block))
    return len(damaged)


def _checksum(*parts: bytes) -> str:
    checksum = xxh3_64()
    for part in parts:
        checksum.update(part)
    return checksum.hexdigest()


def _packed(owners: np.ndarray, digests: np.ndarray, vectors: np.ndarray) -> dict[str, Any]:
    return {
        "owners": owners.astype(DIGEST, copy=False).tobytes(),
        "digests": digests.astype(DIGEST, copy=False).tobytes(),
        "vectors": vectors.astype(FLOAT, copy=False).tobytes(),
    }
