"""Which columns hold the text, the id, the labels, the date and the fields to keep."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from topictree.service.readers import column_names
from topictree.service.readers.column_names import is_category_name, is_id_name, plain_name
from topictree.service.readers.errors import ReadError
from topictree.service.readers.options import NONE, ReadOptions
from topictree.service.readers.profile import ENOUGH_ROWS, Profile
from topictree.service.readers.table import Block, Table
from topictree.service.readers.values import PROSE_WORDS, as_text

_LISTED_COLUMNS = 40
# A column that is plainly named as the id may be at fault in a row here and there.
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class ColumnChoice:
    """With no `id`, ids come from the text. With no `text`, rows are vectors or corrections.

    The rest is advice. `unused` names the other columns of prose, `categories` those that could be
    labels, `dates` those that could be the date, and `missing` the tree's remembered columns that
    this file lacks. `refuses_ids` says that the file has columns named like ids, and that none is
    to be used.
    """

    text: tuple[str, ...]
    id: str | None
    labels: tuple[str, ...] = ()
    date: str | None = None
    keep: tuple[str, ...] = ()
    unused: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    refuses_ids: bool = False
    dates: tuple[str, ...] = ()


def choose_columns(name: str, table: Table, sample: Block, options: ReadOptions) -> ColumnChoice:
    """Follow the options, then the remembered choices, then what is plain; otherwise ask."""
    finder, before = _Finder(name, table, sample), options.remembered
    if options.purpose == "correct" and {*column_names.REVIEW_SHEET} <= {*table.columns}:
        # A survey's texts may well have been in a column called "reason".
        before = {}
    labels = finder.named(options.label_columns, "label_columns")
    date = finder.named([options.date_column], "date_column")
    keep = finder.named(options.keep_columns, "keep_columns")
    ids = finder.named([options.id_column], "id_column")
    text = finder.named(options.text_columns, "text_columns")
    if options.purpose == "import":
        date = date if options.date_column else finder.recalled([before.get("date")])
        keep = keep if options.keep_columns else finder.recalled(before.get("keep", ()))
    if not text:
        text = finder.recalled(before.get("text", ()))
        text = text if len(text) == len(before.get("text", ())) and not {*text} & {*labels} else ()

    unused: tuple[str, ...] = ()
    if not text:
        others = [each for each in table.columns if each not in (*labels, *date, *ids)]
        optional = options.vectors is not None or options.purpose == "correct"
        text = finder.text(others, only_named=options.purpose == "correct")
        if not text and not optional:
            raise finder.asking("cannot tell which column holds the text", "text_columns")
        unused = tuple(each for each in finder.prose(others) if each not in text)

    rest = [each for each in table.columns if each not in (*text, *labels, *date)]
    refuses_ids = not ids and (options.id_column or before.get("id")) == NONE
    if options.id_column is None and not (refuses_ids and text):
        ids = finder.recalled([before.get("id")]) or finder.id(rest, text, options)
        refuses_ids = not ids and any(map(column_names.is_key_name, rest))
    if not text and not ids:
        raise finder.asking(
            "cannot tell which column holds the text or the id", "text_columns", "id_column"
        )

    categories: list[str] = []
    if options.purpose == "import" and not labels:
        known = [found for each in before.get("labels", ()) for found in finder.alike(each)]
        categories = known or [each for each in rest if finder.profile(each).is_categories]
        categories = known or list(filter(is_category_name, categories)) or categories
    dates: list[str] = []
    if options.purpose == "import" and not (date or options.date_column):
        dates = [each for each in rest if each not in ids and finder.profile(each).is_dates]
    return ColumnChoice(
        text,
        next(iter(ids), None),
        labels,
        next(iter(date), None),
        keep,
        unused,
        tuple(categories),
        tuple(finder.missing),
        refuses_ids,
        tuple(dates),
    )


class _Finder:
    def __init__(self, name: str, table: Table, sample: Block) -> None:
        self._name, self._table, self._columns = name, table, table.columns
        self.profile = cache(lambda column: Profile(column, sample.column(column)))
        self.missing: list[str] = []

    def alike(self, asked: str) -> list[str]:
        if asked in self._columns:
            return [asked]
        alike = [each for each in self._columns if plain_name(each) == plain_name(asked)]
        # A path by position, or a field that the first records lack, is in no list of columns.
        return alike or ([asked] if self.profile(asked).values else [])

    def named(self, asked: Iterable[str | None], option: str) -> tuple[str, ...]:
        given = (each for each in asked if each is not None)
        return tuple(self._one(each, option) for each in given if each != NONE or self.alike(each))

    def _one(self, asked: str, option: str) -> str:
        if alike := self.alike(asked):
            if len({tuple(self.profile(each).values) for each in alike}) > 1:
                raise self.asking(f"several columns are called {asked!r}, so give a number", option)
            return alike[0]
        if asked.strip().isdecimal() and 1 <= int(asked) <= len(self._columns):
            return self._columns[int(asked) - 1]
        raise ReadError(f"{self._name} has no column {asked!r}. {self._listing()}", option)

    def recalled(self, remembered: Iterable[str | None]) -> tuple[str, ...]:
        """Those of the columns that this file has. The others are noted as `missing`."""
        found = {each: self.alike(each) for each in remembered if each and each != NONE}
        self.missing += [each for each, alike in found.items() if not alike]
        return tuple(alike[0] for alike in found.values() if alike)

    def prose(self, columns: Iterable[str]) -> list[str]:
        return [each for each in columns if self.profile(each).is_prose]

    def text(self, columns: Sequence[str], only_named: bool) -> tuple[str, ...]:
        whole, bodies, others, titles, summaries, questions = (
            _called(pattern, columns) for pattern in column_names.TEXT_NAMES
        )
        # A nested "text", such as a button's, does not hide the record's own description.
        if whole and ("." not in whole[0] or all("." in each for each in bodies + others)):
            return self._only(whole)
        prose = self.prose(columns)
        # A record's description may be blank in all of the first rows.
        blank = [each for each in bodies if not self.profile(each).values]
        body = self.prose(bodies) or self.prose(others)
        if title := next((each for each in titles + summaries if self._is_title(each, body)), None):
            least = max(self.profile(title).words, 2 * PROSE_WORDS)
            longer = [
                each
                for each in prose
                if self.profile(each).words > least and not self.profile(each).is_sparse
            ]
            body = self.prose(bodies) or blank or body or self.prose(summaries)
            body = [each for each in body if each != title] or ([] if only_named else longer)
            return (title, *self._only(body))
        if body or only_named:
            return self._only(body)

        likely, possible = bodies or others, titles + summaries + questions
        # Short or repetitive texts under a telling name still rival prose under another.
        faint = all(self.profile(each).words < 2 * PROSE_WORDS for each in prose)
        rivals = [
            each
            for each in (likely + possible if faint else likely)
            if each not in prose and self.profile(each).words > 1
        ]
        if found := [*rivals, *prose] if prose else likely or possible:
            return self._only(found)
        return tuple(columns) if len(columns) == 1 and not is_id_name(columns[0]) else ()

    def _is_title(self, column: str, bodies: Sequence[str]) -> bool:
        """A column that repeats a few values is a category, unless rows have no other text."""
        title = self.profile(column)
        if title.words < 1:
            return False
        if not title.repeats(2):
            return bool(bodies) or title.words > 1
        needed = any("" in self.profile(each).cells for each in bodies)
        return needed and title.words >= PROSE_WORDS and not title.repeats(5)

    def _only(self, found: Sequence[str]) -> tuple[str, ...]:
        if len(found) > 1:
            could = " or ".join(map(repr, found[:5]))
            raise self.asking(f"the text could be in {could}, or in several joined", "text_columns")
        return tuple(found)

    def id(
        self, columns: Sequence[str], text: Sequence[str], options: ReadOptions
    ) -> tuple[str, ...]:
        """A column called "id", or else the first key that is filled and unique in every row."""
        correcting = options.purpose == "correct"
        for name in ("id", *(f"{each.rpartition('.')[0]}.id" for each in text)):
            for found in sorted(columns, key=lambda each: each != "id"):
                if plain_name(found) == plain_name(name) and (
                    correcting or self._is_mostly_ids(found, text)
                ):
                    return (found,)
        keys = [each for each in columns if self._is_key(each)]
        if correcting:  # A document may be corrected twice, and a new one has no id.
            return tuple(keys[:1])
        filled = self._unique(keys, text) if keys else {}
        whole = [each for each, share in filled.items() if share == 1]
        nearly = [each for each in filled if is_id_name(each) and filled[each] >= _NEARLY_ALL]
        return tuple((whole or nearly)[:1])

    def _is_mostly_ids(self, column: str, text: Sequence[str]) -> bool:
        """A few blanks or clashes are faults in their rows, and are reported as that."""
        cells = zip(*(self.profile(each).cells for each in (column, *text)), strict=True)
        rows = {row for row in cells if any(row[1:])}
        ids = [row[0] for row in rows if row[0]]
        if len(ids) < len(rows) and self.profile(column).is_prose:
            return False
        return len(rows) < ENOUGH_ROWS or (
            2 * len(ids) > len(rows) and len(set(ids)) >= _NEARLY_ALL * len(ids)
        )

    def _is_key(self, column: str) -> bool:
        profile = self.profile(column)
        coded = profile.is_codes and not column.isdecimal() and not column_names.is_foreign(column)
        return (
            (coded or column_names.is_key_name(column))
            and bool(profile.values)
            and profile.words < 2
        )

    def _unique(self, keys: Sequence[str], text: Sequence[str]) -> dict[str, float]:
        """For each key that no two texts share, the share of the texts that have one.

        This reads the whole input, and holds 16 bytes a row for each key.
        """
        pairs = {key: [np.empty((0, 2), np.int64)] for key in keys}
        total = 0
        for block in self._table.blocks():
            parts = (map(as_text, block.column(each)) for each in text or keys)
            texts = {
                at: hash(row)
                for at, row in enumerate(zip(*parts, strict=True))
                if any(row) and at not in block.errors
            }
            total += len(texts)
            for key in keys:
                ids = [(as_text(each) or "").strip() for each in block.column(key)]
                found = [(hash(ids[at]), digest) for at, digest in texts.items() if ids[at]]
                pairs[key].append(np.array(found, np.int64).reshape(-1, 2))
        filled = {}
        for key in keys:
            both = np.concatenate(pairs[key])
            if len(np.unique(both[:, 0])) == len(np.unique(both[:, 0] ^ both[:, 1])):
                filled[key] = len(both) / max(total, 1)
        return filled

    def asking(self, problem: str, *options: str) -> ReadError:
        return ReadError(f"{self._name}: {problem}. {self._listing()}", *options)

    def _listing(self) -> str:
        shown = [
            name if name == str(number) else f"{number} {name[:60]!r}"
            for number, name in enumerate(self._columns[:_LISTED_COLUMNS], 1)
        ]
        more = len(self._columns) - len(shown)
        return f"Its columns are: {', '.join(shown)}{f' and {more} more' if more else ''}."


def _called(pattern: re.Pattern[str], columns: Sequence[str]) -> list[str]:
    """The columns with such a name; failing that, the least nested fields with one."""
    depths = {
        each: 0 if pattern.fullmatch(plain_name(each)) else each.count(".")
        for each in columns
        if any(pattern.fullmatch(plain_name(name)) for name in (each, each.rpartition(".")[2]))
    }
    return [each for each, depth in depths.items() if depth == min(depths.values())]
