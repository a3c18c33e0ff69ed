"""A version's arrays, as raw little-endian bytes in named bundles."""

from collections.abc import Collection, Mapping
from typing import Literal

import numpy as np
from sqlalchemy import ColumnElement, Connection, delete, insert, select

from topictree.service.store.tables import version_arrays

# "taxonomy" is what routing needs. "filing" has a row for each document.
Bundle = Literal["taxonomy", "filing"]

# Far below the gigabyte that either database allows in one value.
_PART_BYTES = 2**23


def write_arrays(
    connection: Connection, tree: str, number: int, bundle: Bundle, arrays: Mapping[str, np.ndarray]
) -> None:
    for name, array in arrays.items():
        dtype = array.dtype.newbyteorder("<")
        data = np.ascontiguousarray(array, dtype).reshape(-1).view(np.uint8)
        row = {"tree": tree, "version": number, "bundle": bundle, "name": name}
        row |= {"dtype": dtype.str, "shape": list(array.shape)}
        for part, start in enumerate(range(0, max(len(data), 1), _PART_BYTES)):
            piece = data[start : start + _PART_BYTES].tobytes()
            connection.execute(insert(version_arrays), row | {"part": part, "data": piece})


def read_arrays(
    connection: Connection,
    tree: str,
    number: int,
    bundle: Bundle,
    names: Collection[str] | None = None,
) -> dict[str, np.ndarray]:
    c = version_arrays.c
    query = select(c.name, c.dtype, c.shape, c.data).where(*_bundle(tree, number, bundle))
    if names is not None:
        query = query.where(c.name.in_(names))
    layouts = {}
    data: dict[str, bytearray] = {}
    for name, dtype, shape, piece in connection.execute(query.order_by(c.name, c.part)):
        layouts[name] = dtype, shape
        data.setdefault(name, bytearray()).extend(piece)
    return {
        name: np.frombuffer(data[name], dtype).reshape(shape)
        for name, (dtype, shape) in layouts.items()
    }


def delete_arrays(connection: Connection, tree: str, number: int, bundle: Bundle) -> None:
    connection.execute(delete(version_arrays).where(*_bundle(tree, number, bundle)))


def _bundle(tree: str, number: int, bundle: Bundle) -> tuple[ColumnElement[bool], ...]:
    c = version_arrays.c
    return c.tree == tree, c.version == number, c.bundle == bundle
