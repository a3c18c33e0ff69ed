"""Reading label columns, and checking that they can guide a build."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from topictree.routing.errors import InvalidInput
from topictree.routing.tree.labels import Label, as_label, label_key
from topictree.service.readers.column_names import plain_name
from topictree.service.readers.errors import ReadError
from topictree.service.readers.options import ReadOptions
from topictree.service.readers.profile import ENOUGH_ROWS
from topictree.service.readers.rows import Rows
from topictree.service.readers.values import as_string

if TYPE_CHECKING:
    from topictree.service.readers.reader import Reader

# With more labels than this for each row, the column holds ids or titles.
_MOST_LABELS_A_ROW = 0.9

_as_label = lru_cache(maxsize=4096)(as_label)


def read_labels(
    columns: Mapping[str, list[Any]], errors: dict[int, str], *, whole: bool
) -> list[Label]:
    """A label for each row, from columns that run from coarse to fine. A cell may hold a list.

    A blank ends a label. With `whole`, a label that is cut short so is blank altogether.
    """
    where = " or ".join(map(repr, columns))
    labels: list[Label] = []
    for position, row in enumerate(zip(*columns.values(), strict=True)):
        levels = [cell if isinstance(cell, list) else [cell] for cell in row]
        names = tuple(as_string(name) for level in levels for name in level or [""])
        label: Label = ()
        if None in names:
            errors.setdefault(position, f"holds fields, not a label, in {where}")
        else:
            try:
                label = _as_label(names)
            except InvalidInput as error:
                errors.setdefault(position, f"has no usable label in {where}. {error}".rstrip("."))
        labels.append(() if whole and len(label) < len(names) else label)
    return labels


def check_labels(batches: Iterable[Rows], reader: "Reader", options: ReadOptions) -> None:
    """Refuse a label column that is empty, or unlike categories, or gives a name two parents."""
    columns = reader.choice.labels
    first_rows: dict[Label, int] = {}
    documents = 0
    for rows in batches:
        documents += len(rows)
        for number, label in zip(rows.numbers, rows.labels or (), strict=True):
            first_rows.setdefault(label, number)
    keys = [(label_key(label), number) for label, number in first_rows.items() if label]

    def column(level: int) -> str:
        return repr(columns[min(level, len(columns) - 1)])

    depth = max((len(key) for key, _ in keys), default=0)
    # A column that the tree has had labels from is sound, however few or varied they are today.
    known = [*map(plain_name, options.remembered.get("labels", ()))] == [*map(plain_name, columns)]
    lenient = known or options.purpose == "correct"
    if depth < (1 if lenient else len(columns)):
        raise ReadError(
            f"The label column {column(depth)} of {reader.name} is empty in every row"
            f"{' that has the level above' if depth else ''}.",
            "label_columns",
        )
    for level in range(0 if lenient or documents < ENOUGH_ROWS else depth):
        distinct = len({key[level] for key, _ in keys if len(key) > level})
        if distinct > _MOST_LABELS_A_ROW * documents:
            raise ReadError(
                f"The label column {column(level)} of {reader.name} has {distinct:,} different "
                f"values in {documents:,} rows. Labels are categories that many rows share.",
                "label_columns",
            )
    parents: dict[tuple[int, str], tuple[Label, int]] = {}
    for key, number in keys:
        for level, name in enumerate(key):
            parent, first = parents.setdefault((level, name), (key[:level], number))
            if parent != key[:level]:
                raise InvalidInput(
                    f"{reader.place(number)} has the same name in {column(level)} as "
                    f"{reader.mention(first)}, but under another parent in {column(level - 1)}. "
                    "A name has one parent, so correct or rename one of them."
                )
