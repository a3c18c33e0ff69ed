"""Labels: the user's own categories."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np

from topictree.routing.errors import InvalidInput
from topictree.routing.text.normalization import normalize
from topictree.routing.tree.options import MAX_DEPTH
from topictree.routing.tree.outline import MAX_NAME_LENGTH

# Names from coarse to fine. A document with no label has ().
Label = tuple[str, ...]

# Examples are stored with every version.
MOST_EXAMPLES, LONGEST_EXAMPLE = 200, 10_000


@dataclass(frozen=True)
class Category:
    """One entry of the user's taxonomy."""

    label: Label
    description: str = ""
    examples: tuple[str, ...] = ()

    @classmethod
    def of(cls, label: Label, description: str, examples: Sequence[str]) -> "Category":
        texts = [" ".join(normalize(text).split()) for text in (description, *examples)]
        if len(examples) > MOST_EXAMPLES or max(map(len, texts)) > LONGEST_EXAMPLE:
            raise InvalidInput(
                f"The topic {label[-1]!r} may have {MOST_EXAMPLES} examples, and they and its"
                f" description {LONGEST_EXAMPLE:,} characters each. Label documents instead."
            )
        return cls(label, texts[0], tuple(dict.fromkeys(filter(None, texts[1:]))))


def as_label(given: Any) -> Label:
    """From one name or a list of them. None, NaN and "" are blank, and a blank ends the label."""
    listed = given if isinstance(given, list | tuple | np.ndarray) else [given]
    label = tuple(takewhile(bool, map(_name, listed)))
    if len(label) > MAX_DEPTH:
        raise InvalidInput(f"A label has {MAX_DEPTH} levels at most, not {len(label)}.")
    return label


def label_key(label: Label) -> Label:
    """Equal for labels that differ only in case."""
    return tuple(name.casefold() for name in label)


def _name(cell: Any) -> str:
    # pandas' own blanks, NA and NaT, have no truth value and are known by their types.
    if cell is None or type(cell).__name__ in ("NAType", "NaTType") or cell != cell:
        return ""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        cell = int(cell)
    visible = (c if unicodedata.category(c) not in ("Cc", "Cs") else " " for c in str(cell))
    name = normalize(" ".join("".join(visible).split()))
    if len(name) > MAX_NAME_LENGTH:
        raise InvalidInput(f"A label's name has {MAX_NAME_LENGTH} characters at most.")
    return name
