"""From a path to bytes, and from bytes to lines."""

import gzip
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from io import TextIOWrapper
from pathlib import Path
from typing import IO

import chardet

from topictree.routing.errors import InvalidInput
from topictree.service.readers.errors import ReadError
from topictree.service.readers.limits import MAX_ROW_CHARACTERS, TOO_PACKED, unpacked_limit

CHUNK = 2**20
# With every encoding allowed, short Western texts are taken for Mac or DOS ones.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1251", "cp1252", "cp1253", "cp1255", "cp1256", "cp932", "cp949", "gb18030"),
)
# These differ from Windows-1252 in a few letters, and a line or two cannot tell them from it.
_OTHER_LATIN = ("cp1250", "cp1254", "cp1257", "iso8859-2")
_TELLING_BYTES = 1000


@dataclass(frozen=True)
class Source:
    """Unpacked bytes that can be read more than once. `suffix` is such as ".csv", or ""."""

    name: str
    suffix: str
    file: IO[bytes]

    def head(self, size: int) -> bytes:
        self.file.seek(0)
        return self.file.read(size)


def input_name(path: str | Path) -> str:
    return "standard input" if path == "-" else str(path)


@contextmanager
def open_source(path: str | Path, name: str | None = None) -> Iterator[Source]:
    """Open a file, or standard input for "-". Pipes and gzip go through a temporary file."""
    name = name or input_name(path)
    with ExitStack() as stack:
        try:
            file = sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))
        except FileNotFoundError:
            raise InvalidInput(f"There is no file or folder at {name}.") from None
        except OSError as error:
            raise InvalidInput(f"Cannot read {name}: {error.strerror}.") from None
        if path == "-" or not file.seekable():
            pipe, file = file, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(pipe, file, CHUNK)
        source = Source(name, Path(name.lower().removesuffix(".gz")).suffix, file)
        if source.head(2) == b"\x1f\x8b":
            unpacked = stack.enter_context(tempfile.TemporaryFile())
            _unpack(source, unpacked)
            source = Source(name, source.suffix, unpacked)
        yield source


def _unpack(source: Source, target: IO[bytes]) -> None:
    source.file.seek(0)
    try:
        with gzip.open(source.file) as packed:
            while block := packed.read(CHUNK):
                target.write(block)
                if target.tell() > unpacked_limit(source.file.tell()):
                    raise InvalidInput(f"{source.name} {TOO_PACKED}. Unpack it first.")
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InvalidInput(f"{source.name} is a damaged or incomplete gzip file.") from None


def encoding_of(file: IO[bytes]) -> str | None:
    """The encoding of a file's text, or None if it is binary."""
    file.seek(0)
    sample = file.read(CHUNK)
    # Plain ASCII reads the same in every candidate, so the sample is the first block with more.
    while sample.isascii() and b"\0" not in sample and (block := file.read(CHUNK)):
        sample = block
    allowed = _ENCODINGS + (_OTHER_LATIN if len(sample) >= _TELLING_BYTES else ())
    found = chardet.detect(sample, max_bytes=CHUNK, include_encodings=allowed, compat_names=False)
    name = found["encoding"]
    if name and not name.startswith("utf") and _is_mostly_utf8(sample):
        return "utf-8"
    return name


def _is_mostly_utf8(sample: bytes) -> bool:
    """A few stray bytes are faults in their own rows, and no reason to misread all the others."""
    sound = sample.decode(errors="ignore")
    strays = len(sample) - len(sound.encode())
    return strays <= len(sound) - len(sound.encode("ascii", errors="ignore"))


@dataclass(frozen=True)
class Text:
    """A source read as text, with every kind of line end as a line feed.

    A byte that the encoding lacks becomes a lone surrogate, so that its row can be named.
    """

    source: Source
    encoding: str

    @contextmanager
    def open(self) -> Iterator[IO[str]]:
        self.source.file.seek(0)
        stream = TextIOWrapper(self.source.file, self.encoding, errors="surrogateescape")
        try:
            if stream.read(1) != "\ufeff":
                stream.seek(0)
            yield stream
        except UnicodeError:
            raise ReadError(
                f"{self.source.name} is not {self.encoding} text. Give its encoding.", "encoding"
            ) from None
        finally:
            if not stream.closed:
                stream.detach()

    def head(self, size: int) -> str:
        with self.open() as stream:
            return stream.read(size)

    def lines(self) -> Iterator[list[str] | None]:
        """Runs of whole lines, without their ends. None stands for one line that is too long."""
        with self.open() as stream:
            while chunk := stream.read(CHUNK):
                *lines, last = chunk.split("\n")
                if last:
                    last += stream.readline(MAX_ROW_CHARACTERS + 1 - len(last)).rstrip("\n")
                if len(last) <= MAX_ROW_CHARACTERS:
                    yield [*lines, last] if last else lines
                    continue
                yield lines
                yield None
                while (rest := stream.readline(CHUNK)) and not rest.endswith("\n"):
                    pass


def read_lines(path: str | Path) -> list[str]:
    """The lines of a small text file that are not blank."""
    with open_source(path) as source, Text(source, encoding_of(source.file) or "utf-8").open() as f:
        return [line.rstrip("\n") for line in f if line.strip()]
