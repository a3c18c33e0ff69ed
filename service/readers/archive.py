"""ZIP archives. An entry is never written under its own name, so none can land outside."""

import os
import shutil
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

from topictree.service.readers.errors import Unreadable
from topictree.service.readers.limits import MAX_ARCHIVE_ENTRIES, TOO_PACKED, unpacked_limit
from topictree.service.readers.listing import Listing, Member, is_hidden
from topictree.service.readers.source import CHUNK, Source

# What `zipfile` raises for a file that is not whole.
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeDecodeError)
_DIRECTORY_ENTRY = b"PK\x01\x02"


def open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    """Open an archive, workbook or Word document that is within the limits."""
    file.seek(0)
    # zipfile makes an object of each entry as it opens, so they are counted first.
    entries, block = 0, b""
    while more := file.read(CHUNK):
        block = block[1 - len(_DIRECTORY_ENTRY) :] + more
        entries += block.count(_DIRECTORY_ENTRY)
    if entries > MAX_ARCHIVE_ENTRIES:
        raise Unreadable(f"has more than the limit of {MAX_ARCHIVE_ENTRIES:,} entries")
    limit = unpacked_limit(file.seek(0, os.SEEK_END))
    try:
        archive = zipfile.ZipFile(file)
    except DAMAGE:
        raise Unreadable("is damaged or incomplete") from None
    parts = archive.infolist()
    if sum(part.file_size for part in parts) > limit:
        raise Unreadable(TOO_PACKED)
    if any(part.flag_bits & 1 for part in parts):
        raise Unreadable("has a password. Save a copy without one")
    # Only for these does zipfile stop unpacking at the stated size.
    if any(part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in parts):
        raise Unreadable("is packed by a method other than Deflate. Unpack it first")
    return archive


def list_archive(source: Source, archive: zipfile.ZipFile) -> Listing:
    """Paths leave out a folder that holds everything, so ids are those of the unpacked folder."""
    listing = Listing(
        source.name, "a ZIP archive", unpacked_limit(source.file.seek(0, os.SEEK_END))
    )
    parts = []
    for part in archive.infolist():
        steps = [each for each in part.filename.replace("\\", "/").split("/") if each.strip(".")]
        if part.is_dir() or not steps:
            continue
        if any(map(is_hidden, steps)):
            listing.leave_out("hidden files and folders", "/".join(steps))
        elif stat.S_ISLNK(part.external_attr >> 16):
            listing.leave_out("links", "/".join(steps))
        elif steps[-1].lower().endswith(".gz"):  # Limits would multiply.
            listing.leave_out("archives", "/".join(steps))
        else:
            parts.append((steps, part))
    wrapped = len({steps[0] for steps, _ in parts}) == 1 and all(
        len(steps) > 1 for steps, _ in parts
    )
    for steps, part in parts:
        path = "/".join(steps[wrapped:])
        listing.members.append(Member(path, part.file_size, partial(_unpacked, archive, part)))
    return listing


@contextmanager
def _unpacked(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
    with tempfile.SpooledTemporaryFile(CHUNK) as file:
        try:
            with archive.open(part) as packed:
                shutil.copyfileobj(packed, file, CHUNK)
        except DAMAGE:
            raise Unreadable("is damaged") from None
        yield file
