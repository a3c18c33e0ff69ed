"""Which columns hold the text, the id and the labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from statistics import mean

from topictree.routing.errors import InvalidInput
from topictree.service.readers.names import TEXT_NAMES, is_id_name, plain_name
from topictree.service.readers.options import ReadOptions
from topictree.service.readers.table import Block
from topictree.service.readers.values import PROSE_WORDS, as_text, word_count

_SAMPLE_ROWS = 200
_LISTED_COLUMNS = 40


@dataclass(frozen=True)
class Choice:
    """With no `id`, ids come from the text. With no `text`, documents are vectors alone.

    `unused` names the other columns of prose, which the user may have wanted too.
    """

    text: tuple[str, ...]
    id: str | None
    labels: tuple[str, ...] = ()
    unused: tuple[str, ...] = ()


def choose_columns(
    name: str, columns: Sequence[str], sample: Block, options: ReadOptions
) -> Choice:
    """Follow the options, and for the rest choose only what is plain; otherwise ask."""
    finder = _Finder(name, columns, sample)
    labels = tuple(map(finder.named, options.label_columns))
    text = tuple(map(finder.named, options.text_columns))
    given_id = options.id_column
    from_text = given_id == "none" and given_id not in columns
    id_column = None if given_id is None or from_text else finder.named(given_id)
    unused: tuple[str, ...] = ()
    if not text:
        others = [each for each in columns if each not in (*labels, id_column)]
        prose = [each for each in others if finder.is_prose(each)]
        text = finder.text(others, prose, optional=options.vectors is not None)
        unused = tuple(each for each in prose if each not in text)
    if given_id is None:
        id_column = finder.id([each for each in columns if each not in text], text)
    if not text and id_column is None:
        raise finder.asking("cannot tell which column holds the text", "--text-column")
    return Choice(text, id_column, labels, unused)


class _Finder:
    def __init__(self, name: str, columns: Sequence[str], sample: Block) -> None:
        self._name, self._columns, self._sample = name, columns, sample
        self._values = cache(self._read_values)

    def named(self, asked: str) -> str:
        if asked in self._columns:
            return asked
        alike = [each for each in self._columns if plain_name(each) == plain_name(asked)]
        if alike:
            if len(alike) > 1 and len({tuple(self._values(each)) for each in alike}) > 1:
                raise self.asking(f"several columns are called {asked!r}", "its number")
            return alike[0]
        if asked.strip().isdecimal() and 1 <= int(asked) <= len(self._columns):
            return self._columns[int(asked) - 1]
        if self._values(asked):  # A path by position, or a field that the first records lack.
            return asked
        raise InvalidInput(f"{self._name} has no column {asked!r}. {self._listing()}")

    def is_prose(self, column: str) -> bool:
        values = self._values(column)
        categories = len(values) >= 20 and len(set(values)) <= len(values) / 5
        return not categories and self._words(column) >= PROSE_WORDS

    def text(self, columns: Sequence[str], prose: Sequence[str], optional: bool) -> tuple[str, ...]:
        sure, likely, possible = (_called(names, columns) for names in TEXT_NAMES)
        # Short or repetitive texts under a telling name still rival prose under another.
        faint = all(self._words(each) < 2 * PROSE_WORDS for each in prose)
        named = likely + possible if prose and faint else likely
        rivals = [each for each in named if each not in prose and self._words(each) > 1]
        likely = [each for each in likely if each in prose or not prose]
        for found in (sure, likely, [*rivals, *prose], possible):
            if len(found) == 1:
                return (found[0],)
            if found:
                raise self.asking(
                    f"the text could be in {' or '.join(map(repr, found[:5]))}",
                    "--text-column, or several to join them",
                )
        if len(columns) == 1 and not is_id_name(columns[0]):
            return (columns[0],)
        if optional:
            return ()
        raise self.asking("cannot tell which column holds the text", "--text-column")

    def id(self, columns: Sequence[str], text: Sequence[str]) -> str | None:
        siblings = [f"{each.rpartition('.')[0]}.id" for each in text]
        for name in ("id", *siblings):
            if found := [each for each in columns if plain_name(each) == plain_name(name)]:
                return "id" if "id" in found else found[0]
        likely = [each for each in columns if is_id_name(each)]
        distinct = [each for each in likely if self._distinct(each)]
        if len(likely) == 1 or len(distinct) == 1:
            return (distinct or likely)[0]
        if likely:
            raise self.asking(f"the id could be in {' or '.join(map(repr, likely))}", "--id-column")
        return None

    def asking(self, problem: str, option: str) -> InvalidInput:
        return InvalidInput(f"{self._name}: {problem}. {self._listing()} Name one with {option}.")

    def _words(self, column: str) -> float:
        return mean(map(word_count, self._values(column) or [""]))

    def _distinct(self, column: str) -> bool:
        return 0 < len(set(self._values(column))) == len(self._values(column))

    def _read_values(self, column: str) -> list[str]:
        values = filter(None, map(as_text, self._sample.column(column)))
        return list(islice(values, _SAMPLE_ROWS))

    def _listing(self) -> str:
        shown = [
            name if name == str(number) else f"{number} {name[:60]!r}"
            for number, name in enumerate(self._columns[:_LISTED_COLUMNS], 1)
        ]
        more = len(self._columns) - len(shown)
        return f"Its columns are: {', '.join(shown)}{f' and {more} more' if more else ''}."


def _called(names: frozenset[str], columns: Sequence[str]) -> list[str]:
    """The columns with one of these names; failing that, the nested fields with one."""
    return [each for each in columns if plain_name(each) in names] or [
        each for each in columns if plain_name(each.rpartition(".")[2]) in names
    ]
