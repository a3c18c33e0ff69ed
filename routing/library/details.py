"""What a stored tree knows of its documents beside their texts, as a tree file carries it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from topictree.routing.library.validation import require

_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
_NO_DATE = np.iinfo(np.int64).min
_COLUMN_TYPES = {
    "text": list,
    "id": str,
    "labels": list,
    "date": str,
    "keep": list,
    "day_first": bool,
}


@dataclass(frozen=True)
class Details:
    """The library reads none of this, and hands it on from `load` to `save`.

    `dates` and `fields` are by document id. `columns` says how the tree's last file was read.
    """

    dates: Mapping[str, datetime] = field(default_factory=dict)
    fields: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    columns: Mapping[str, Any] = field(default_factory=dict)

    def dates_of(self, ids: Sequence[str]) -> np.ndarray:
        """In microseconds since 1970."""
        dates = map(self.dates.get, ids)
        return np.array([(d - _EPOCH) // _MICROSECOND if d else _NO_DATE for d in dates], np.int64)

    def fields_of(self, ids: Sequence[str]) -> list[str]:
        """Each as JSON, or "" for a document with none."""
        return [json.dumps(self.fields[id_]) if id_ in self.fields else "" for id_ in ids]

    @classmethod
    def checked(
        cls, columns: Any, ids: Sequence[str], dates: np.ndarray, fields: Sequence[str]
    ) -> "Details":
        """From a file, with what `dates_of` and `fields_of` gave."""
        for name, value in columns.items():
            require(isinstance(value, _COLUMN_TYPES[name]), "columns")
            require(not isinstance(value, list) or _are_texts(value), "columns")
        require(dates.dtype == np.int64, "dates")
        dated = zip(ids, dates.tolist(), strict=True)
        kept = {id_: json.loads(own) for id_, own in zip(ids, fields, strict=True) if own}
        require(all(_are_texts(own.values()) for own in kept.values()), "fields")
        times = {id_: _EPOCH + date * _MICROSECOND for id_, date in dated if date != _NO_DATE}
        return cls(times, kept, columns)


def _are_texts(values: Any) -> bool:
    return all(isinstance(value, str) for value in values)
