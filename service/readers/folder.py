"""A folder or an archive, as a document for each file or as tables of one shape."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from topictree.routing.errors import InvalidInput
from topictree.service.readers.column_names import TEXT_NAMES, plain_name
from topictree.service.readers.errors import NoText, ReadError, Unreadable
from topictree.service.readers.files import file_columns, read_file
from topictree.service.readers.format_detection import DOCUMENTS, FileKind, kind_of
from topictree.service.readers.limits import TOO_PACKED
from topictree.service.readers.listing import Listing, Member
from topictree.service.readers.options import TABLES, ReadOptions
from topictree.service.readers.source import Source
from topictree.service.readers.table import Block, Table, in_blocks

Files = list[tuple[Member, FileKind]]
ReadTable = Callable[[Source, FileKind, ReadOptions], Table]

_ABOUT = re.compile(r"(?:.*/)?(?:read_?me|licen[cs]e|notice|citation)[^/]*", re.IGNORECASE)
# Beside tables, fewer documents than this are notes on them.
_FEW_NOTES = 10
# Tables of a second shape with text are a rival corpus from this share of the first one's bytes.
_RIVAL_SHARE = 0.1
# Whatever structure these have, the whole of one reads as a document.
_PROSE = (".txt", ".tex", ".srt", ".vtt")
_NO_LOSS = ("hidden files and folders", "links", "notes", "tables of another shape")
_SKIPPED = {"zip": "archives", "binary": "binary files", "other": "files in other formats"}


def folder_table(listing: Listing, options: ReadOptions, read_table: ReadTable) -> Table:
    """Files come in the order of their paths."""
    documents: Files = []
    tables: Files = []
    for member in sorted(listing.members, key=lambda each: each.path):
        try:
            with member.open() as source:
                kind = kind_of(source, options.encoding)
        except (Unreadable, InvalidInput):
            kind = FileKind("text", "utf-8")  # Reading it will fail too, and make it a broken row.
        if kind.format == "other" and kind.encoding and member.path.lower().endswith(_PROSE):
            kind = FileKind("text", kind.encoding)
        if kind.format == "text" and options.format:
            kind = FileKind(options.format, kind.encoding)
        if kind.format in (*DOCUMENTS, "text"):
            documents.append((member, kind))
        elif kind.format in (*TABLES, "lines"):
            tables.append((member, kind))
        else:
            listing.leave_out(_SKIPPED[kind.format], member.path)

    rivals = [each for each in documents if not _ABOUT.fullmatch(each[0].path)]
    if tables and len(rivals) < max(len(tables), _FEW_NOTES) and _size(tables) > 2 * _size(rivals):
        for member, _ in documents:
            listing.leave_out("notes", member.path)
        return _Tables(listing, options, read_table).joined(tables)
    for member, _ in tables:
        listing.leave_out("tables", member.path)
    return _documents(listing, documents, options)


def _size(files: Files) -> int:
    return sum(member.size for member, _ in files)


def _check_most_are_read(listing: Listing, read: int, options: ReadOptions) -> None:
    lost = {kind: paths for kind, paths in listing.left_out.items() if kind not in _NO_LOSS}
    skipped = sum(map(len, lost.values()))
    if skipped > read and not (read and options.skip_bad_rows):
        kinds = "; ".join(
            f"{kind} ({len(paths):,}), such as {paths[0]}" for kind, paths in lost.items()
        )
        problem = f"Of {skipped + read:,} files in {listing.name}, {skipped:,} cannot be read"
        if read:
            raise ReadError(f"{problem}: {kinds}. They can be skipped.", "skip_bad_rows")
        raise InvalidInput(f"{problem}: {kinds}.")


def _documents(listing: Listing, files: Files, options: ReadOptions) -> Table:
    _check_most_are_read(listing, len(files), options)
    textless: set[str] = set()
    # The first rows are read twice, to choose columns, and a PDF is slow to read.
    first_pass: dict[str, dict[str, Any]] = {}
    passes = 0

    def records() -> Iterator[dict[str, Any] | Unreadable]:
        nonlocal passes
        passes += 1
        size = 0
        for member, kind in files:
            if member.path in textless:
                continue
            try:
                if not (record := first_pass.pop(member.path, None)):
                    with member.open() as source:
                        record = read_file(source, kind, member.path)
            except NoText as error:
                textless.add(member.path)
                listing.leave_out(error.kind, member.path)
            except Unreadable as error:
                yield Unreadable(f"({member.path}) {error}")
            else:
                if (size := size + len(record["text"])) > listing.most_text:
                    raise InvalidInput(f"{listing.name} {TOO_PACKED}.")
                if passes == 1 and kind.format == "pdf":
                    first_pass[member.path] = record
                yield record
        _check_most_are_read(listing, len(files) - len(textless), options)

    columns = file_columns(any(kind.format == "eml" for _, kind in files))
    return Table(columns, lambda: in_blocks(records()), listing.form, "file", listing.left_out)


@dataclass(frozen=True)
class _PartBlock:
    """A block of one file, numbered through all the files, with a column for its folders."""

    block: Block
    numbers: Sequence[int]
    folders: list[str] | None

    @property
    def errors(self) -> Mapping[int, str]:
        return self.block.errors

    def column(self, name: str) -> list[Any]:
        if name == "folder" and self.folders is not None:
            return [self.folders] * len(self.numbers)
        return self.block.column(name)

    def records(self) -> list[dict[str, Any]]:
        return self.block.records()


class _Tables:
    def __init__(self, listing: Listing, options: ReadOptions, read_table: ReadTable) -> None:
        self._listing, self._options, self._read_table = listing, options, read_table

    def joined(self, files: Files) -> Table:
        files, tables = self._of_one_shape(files)
        _check_most_are_read(self._listing, len(files), self._options)
        columns = list(dict.fromkeys(name for table in tables for name in table.columns))
        has_folders = "folder" not in columns and any(member.folders for member, _ in files)
        offsets = [0]

        def blocks() -> Iterator[Block]:
            last = 0
            for index, (member, kind) in enumerate(files):
                offset = last
                if index == len(offsets):
                    offsets.append(offset)
                with self._open(member, kind) as table:
                    for block in table.blocks():
                        numbers = [offset + number for number in block.numbers]
                        last = numbers[-1] if numbers else last
                        yield _PartBlock(block, numbers, member.folders if has_folders else None)

        def locate(number: int) -> str:
            index = bisect_left(offsets, number) - 1
            return tables[index].place(number - offsets[index], self._name(files[index][0]))

        what = files[0][0].path if len(files) == 1 else f"{len(files):,} tables"
        form = f"{self._listing.form} with {what}: {tables[0].form}"
        columns += ["folder"] * has_folders
        return Table(columns, blocks, form, tables[0].unit, self._listing.left_out, locate)

    def _of_one_shape(self, files: Files) -> tuple[Files, list[Table]]:
        """The largest group that has text, and its tables, which are closed."""
        groups: dict[tuple[bool, Hashable], Files] = defaultdict(list)
        tables = {}
        for member, kind in files:
            with self._open(member, kind) as table:
                if table.columns:
                    groups[self._shape(table, kind)].append((member, kind))
                    tables[member.path] = replace(table, blocks=[].__iter__)
        if not groups:
            raise InvalidInput(f"{self._listing.name} is empty: it holds no documents.")
        best, *others = sorted(groups, key=lambda key: (key[0], _size(groups[key])), reverse=True)
        for key in others:
            if key[0] == best[0] and _size(groups[key]) >= _RIVAL_SHARE * _size(groups[best]):
                raise InvalidInput(
                    f"{self._listing.name} holds tables with different columns, such as "
                    f"{groups[best][0][0].path} and {groups[key][0][0].path}. "
                    "Name one table at a time."
                )
            for member, _ in groups[key]:
                self._listing.leave_out("tables of another shape", member.path)
        return groups[best], [tables[member.path] for member, _ in groups[best]]

    def _shape(self, table: Table, kind: FileKind) -> tuple[bool, Hashable]:
        """Whether a table has a text column, and what its fellows share with it.

        Records leave out the fields that they do not need, so only their text fields must match.
        """
        wanted = self._options.text_columns or self._options.remembered.get("text", ())
        texts = [each for each in table.columns if plain_name(each) in map(plain_name, wanted)]
        for names in () if self._options.text_columns else TEXT_NAMES:
            texts = texts or [each for each in table.columns if names.fullmatch(plain_name(each))]
        fixed = kind.format in ("csv", "tsv", "parquet", "xlsx")
        return bool(texts), frozenset(table.columns if fixed or not texts else texts)

    def _name(self, member: Member) -> str:
        return f"{self._listing.name.rstrip('/')}/{member.path}"

    @contextmanager
    def _open(self, member: Member, kind: FileKind) -> Iterator[Table]:
        try:
            with member.open(self._name(member)) as source:
                yield self._read_table(source, kind, self._options)
        except Unreadable as error:
            raise InvalidInput(f"{self._name(member)} {error}.") from None
