"""From a path to bytes, and from bytes to lines."""

import codecs
import gzip
import re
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

import webencodings

from topictree.routing.errors import InvalidInput
from topictree.service.readers.errors import ReadError
from topictree.service.readers.limits import MAX_ROW_CHARACTERS, TOO_PACKED, unpacked_limit

CHUNK = 2**20
# The escapes with which a terminal's output is coloured.
_COLOUR = r"\x1b\[[0-9;]*[A-Za-z]"
_IN_TEXT = b"\t\n\r" + bytes(range(32, 256))
_META_CHARSET = re.compile(rb"""<meta[^>]+charset\s*=\s*["']?([\w-]+)""", re.IGNORECASE)

# A path, "-" for standard input, or a file that is open already.
Input = str | Path | IO[bytes]


@dataclass(frozen=True)
class Source:
    """Unpacked bytes that can be read more than once. `suffix` is such as ".csv", or ""."""

    name: str
    suffix: str
    file: IO[bytes]

    def head(self, size: int) -> bytes:
        self.file.seek(0)
        return self.file.read(size)


def input_name(path: Input) -> str:
    return "standard input" if path == "-" else str(path)


@contextmanager
def open_source(path: Input, name: str | None = None) -> Iterator[Source]:
    """Pipes and gzip go through a temporary file."""
    name = name or input_name(path)
    with ExitStack() as stack:
        file = sys.stdin.buffer if path == "-" else path
        try:
            if isinstance(file, str | Path):
                file = stack.enter_context(Path(file).open("rb"))
        except FileNotFoundError:
            raise InvalidInput(f"There is no file or folder at {name}.") from None
        except OSError as error:
            raise InvalidInput(f"Cannot read {name}: {error.strerror}.") from None
        if path == "-" or not file.seekable():
            pipe, file = file, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(pipe, file, CHUNK)
        yield stack.enter_context(source_of(name, file))


@contextmanager
def source_of(name: str, file: IO[bytes]) -> Iterator[Source]:
    source = Source(name, Path(name.lower().removesuffix(".gz")).suffix, file)
    if source.head(2) != b"\x1f\x8b":
        yield source
        return
    with tempfile.TemporaryFile() as unpacked:
        _unpack(source, unpacked)
        yield Source(name, source.suffix, unpacked)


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
    sample = re.sub(_COLOUR.encode(), b"", sample)
    if _is_plainly_utf8(sample):
        return "utf-8"
    import chardet

    name = chardet.detect(sample, max_bytes=CHUNK, prefer_superset=True, compat_names=False)[
        "encoding"
    ]
    # ISO 2022 is written in ASCII too, with escapes.
    if name and not name.startswith(("utf", "iso2022")) and _is_mostly_utf8(sample):
        return "utf-8"
    return name


def codec_called(label: str) -> str | None:
    """Python's name for a declared charset, as browsers read it: iso-8859-1 is Windows-1252."""
    meant = webencodings.lookup(label)
    return meant.codec_info.name if meant and meant.name != "replacement" else None


def declared_encoding(html: bytes) -> str | None:
    """What a page says of itself. One whose tag could be read as ASCII is not in UTF-16."""
    found = None if html.startswith(codecs.BOM_UTF8) else _META_CHARSET.search(html)
    codec = codec_called(found[1].decode()) if found else None
    return "utf-8" if codec and codec.startswith("utf") else codec


def without_colours(text: str) -> str:
    return re.sub(_COLOUR, "", text) if "\x1b" in text else text


def _is_plainly_utf8(sample: bytes) -> bool:
    """With no doubt to settle: text in another encoding is hardly ever sound UTF-8 as well."""
    if not sample or sample.startswith(codecs.BOM_UTF8) or sample.translate(None, _IN_TEXT):
        return False
    try:
        # The sample may end within a character.
        return sample.isascii() or not codecs.utf_8_decode(sample)[0].isascii()
    except UnicodeDecodeError:
        return False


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
