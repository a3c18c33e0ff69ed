"""The container of a tree file: a zip of JSON and raw arrays, which holds nothing that can run.

`format` holds the format's version, `tree.json` the values, `arrays.json` each array's type and
shape, and `arrays/NAME` its little-endian bytes. The zip's comment, the last 64 bytes of the file,
is the SHA-256 of all that comes before it.
"""

import hashlib
import io
import json
import re
import zlib
from collections.abc import Mapping
from typing import Any, BinaryIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import numpy as np

from topictree.routing.errors import InvalidInput

FORMAT = 1
# A tree takes about 100 bytes a document, and with text also its texts and supplied vectors.
MOST_BYTES = 2 * 2**30
# Parsed, JSON takes up to thirty times its size. 20,000 topics need a few megabytes.
MOST_JSON_BYTES = 64 * 2**20

_CHECKSUM_BYTES = 64
_NUMBER_TYPE = re.compile(r"[<|][biuf][1248]")
_BLOCK_BYTES = 2**20


def write_archive(stream: BinaryIO, values: Any, arrays: Mapping[str, np.ndarray]) -> None:
    """The same content gives the same bytes. `stream` may be a pipe."""
    types = {name: array.dtype.newbyteorder("<") for name, array in arrays.items()}
    layouts = {name: [types[name].str, array.shape] for name, array in arrays.items()}
    members: dict[str, Any] = {
        name: json.dumps(value).encode()
        for name, value in (("format", FORMAT), ("tree.json", values), ("arrays.json", layouts))
    }
    for name, array in arrays.items():
        flat = np.ascontiguousarray(array, types[name]).reshape(-1)
        members[f"arrays/{name}"] = flat.view(np.uint8).data
    _check_sizes({name: len(data) for name, data in members.items()}, "The tree file")
    packed = io.BytesIO()
    with ZipFile(packed, "w") as archive:
        archive.comment = bytes(_CHECKSUM_BYTES)
        for name, data in members.items():
            archive.writestr(ZipInfo(name), data, ZIP_DEFLATED, compresslevel=1)
    content = packed.getbuffer()[:-_CHECKSUM_BYTES]
    stream.write(content)
    stream.write(hashlib.sha256(content).hexdigest().encode())


def read_archive(stream: BinaryIO, name: str) -> tuple[Any, dict[str, np.ndarray]]:
    """`name` starts the sentence that refuses the file."""
    size = stream.seek(0, io.SEEK_END)
    _check_sizes({"packed": size}, name)
    stream.seek(0)
    is_zip = stream.read(4) == b"PK\x03\x04"
    try:
        with ZipFile(stream) as archive:
            if "format" not in archive.namelist():
                raise InvalidInput(f"{name} is not a tree file, or has been altered.")
            _check_sizes({entry.filename: entry.file_size for entry in archive.infolist()}, name)
            if (found := json.loads(_member(archive, "format"))) > FORMAT:
                raise InvalidInput(
                    f"{name} is from a newer release of topictree: its format is {int(found)}, and "
                    f"this release reads up to {FORMAT}. Upgrade topictree."
                )
            if _checksum(stream, size - _CHECKSUM_BYTES) != archive.comment:
                raise BadZipFile
            return json.loads(_member(archive, "tree.json")), _arrays(archive)
    except InvalidInput:
        raise
    except _UNREADABLE:
        fault = "is truncated or has been altered" if is_zip else "is not a tree file"
        raise InvalidInput(f"{name} {fault}.") from None


# What zipfile, json and NumPy raise for bytes that are not what they claim to be.
_UNREADABLE = (
    *(BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError),
)


def _check_sizes(sizes: Mapping[str, int], name: str) -> None:
    if sum(sizes.values()) > MOST_BYTES:
        raise InvalidInput(f"{name} is over the limit of {MOST_BYTES:,} bytes, unpacked.")
    if any(sizes.get(part, 0) > MOST_JSON_BYTES for part in ("format", "tree.json", "arrays.json")):
        raise InvalidInput(f"{name} is over the limit of {MOST_JSON_BYTES:,} bytes of JSON.")


def _checksum(stream: BinaryIO, size: int) -> bytes:
    stream.seek(0)
    digest = hashlib.sha256()
    for start in range(0, size, _BLOCK_BYTES):
        digest.update(stream.read(min(_BLOCK_BYTES, size - start)))
    return digest.hexdigest().encode()


def _member(archive: ZipFile, name: str) -> bytearray:
    """Read in blocks, so that an entry that understates its size cannot unpack to more."""
    if archive.getinfo(name).compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise BadZipFile
    data = bytearray()
    with archive.open(name) as member:
        while block := member.read(_BLOCK_BYTES):
            data += block
    return data


def _arrays(archive: ZipFile) -> dict[str, np.ndarray]:
    arrays = {}
    for name, (dtype, shape) in json.loads(_member(archive, "arrays.json")).items():
        # An array with no columns takes no bytes, however many rows it claims.
        if not _NUMBER_TYPE.fullmatch(dtype) or max(shape, default=0) > MOST_BYTES:
            raise BadZipFile
        arrays[name] = np.frombuffer(_member(archive, f"arrays/{name}"), dtype).reshape(shape)
    return arrays
