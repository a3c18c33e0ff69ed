"""Bytes stored under their own digest, so that versions share what is unchanged between them and
damage cannot pass for data. Each tree has its own.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
from sqlalchemy import Connection, delete, insert, select
from xxhash import xxh3_128_hexdigest

from topictree.routing.errors import Unavailable
from topictree.service.store.bulk import fetch
from topictree.service.store.tables import blobs

# Small enough that changing a few rows of a large array stores little.
BLOB_BYTES = 2**18
_BLOBS_AT_ONCE = 64


class Damaged(Unavailable):
    """What is stored no longer matches its checksum."""

    @classmethod
    def in_tree(cls, tree: str, what: str = "version") -> "Damaged":
        return cls(
            f"A stored {what} of the tree {tree!r} is damaged, and was not used. "
            "Restore the database from a backup."
        )


def write_blobs(connection: Connection, tree: str, pieces: Iterable[Any]) -> list[str]:
    """Under the tree's lock. Each piece is a buffer of bytes. Returns their digests."""
    digests = []
    for piece in pieces:
        digests.append(digest := xxh3_128_hexdigest(piece))
        known = select(blobs.c.digest).where(blobs.c.tree == tree, blobs.c.digest == digest)
        if connection.scalar(known) is None:
            connection.execute(
                insert(blobs), {"tree": tree, "digest": digest, "data": bytes(piece)}
            )
    return digests


def read_blobs(connection: Connection, tree: str, digests: list[str]) -> Iterable[bytes]:
    query = select(blobs.c.digest, blobs.c.data).where(blobs.c.tree == tree)
    for start in range(0, len(digests), _BLOBS_AT_ONCE):
        some = digests[start : start + _BLOBS_AT_ONCE]
        chunks = fetch(connection, query.where(blobs.c.digest.in_(some)), _BLOBS_AT_ONCE)
        found = dict(row for chunk in chunks for row in chunk)
        for digest in some:
            if xxh3_128_hexdigest(found.get(digest, b"")) != digest:
                raise Damaged.in_tree(tree)
            yield found[digest]


def write_bytes(connection: Connection, tree: str, data: bytes | np.ndarray) -> list[str]:
    starts = range(0, len(data), BLOB_BYTES)
    return write_blobs(connection, tree, (data[start : start + BLOB_BYTES] for start in starts))


def read_bytes(connection: Connection, tree: str, digests: list[str]) -> bytearray:
    return bytearray().join(read_blobs(connection, tree, digests))


def write_arrays(
    connection: Connection, tree: str, arrays: Mapping[str, np.ndarray]
) -> dict[str, Any]:
    """Store their little-endian bytes, and return the JSON values that `read_arrays` needs."""
    listed = {}
    for name, array in arrays.items():
        dtype = array.dtype.newbyteorder("<")
        data = np.ascontiguousarray(array, dtype).reshape(-1).view(np.uint8)
        digests = write_bytes(connection, tree, data)
        listed[name] = {"dtype": dtype.str, "shape": array.shape, "blobs": digests}
    return listed


def read_arrays(
    connection: Connection, tree: str, listed: Mapping[str, Any]
) -> dict[str, np.ndarray]:
    return {
        name: np.ndarray(each["shape"], each["dtype"], read_bytes(connection, tree, each["blobs"]))
        for name, each in listed.items()
    }


def delete_blobs(connection: Connection, tree: str, *, but: Collection[str]) -> None:
    ours = blobs.c.tree == tree
    for digest in connection.scalars(select(blobs.c.digest).where(ours)).all():
        if digest not in but:
            connection.execute(delete(blobs).where(ours, blobs.c.digest == digest))
