"""The corrections that a person can make to a tree, in the form in which they are logged."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, get_args

from topictree.routing.errors import InvalidInput


@dataclass(frozen=True)
class Rename:
    kind: ClassVar[str] = "rename"
    needs_corpus: ClassVar[bool] = False

    topic: str
    name: str


@dataclass(frozen=True)
class Lock:
    """No rebuild changes a locked topic or anything under it."""

    kind: ClassVar[str] = "lock"
    needs_corpus: ClassVar[bool] = False

    topic: str
    locked: bool = True


@dataclass(frozen=True)
class Move:
    """A `parent` of None is the top level."""

    kind: ClassVar[str] = "move"
    needs_corpus: ClassVar[bool] = False

    topic: str
    parent: str | None


@dataclass(frozen=True)
class Merge:
    """`into` keeps its id and its name, and succeeds `topics`."""

    kind: ClassVar[str] = "merge"
    needs_corpus: ClassVar[bool] = False

    topics: tuple[str, ...]
    into: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "topics", tuple(self.topics))


@dataclass(frozen=True)
class Split:
    """`ids` are those of the parts. They are filled in when the edit is applied."""

    kind: ClassVar[str] = "split"
    needs_corpus: ClassVar[bool] = True

    topic: str
    parts: int = 2
    ids: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "ids", tuple(self.ids))


@dataclass(frozen=True)
class Pin:
    """The document and its close paraphrases go to the topic from now on."""

    kind: ClassVar[str] = "pin"
    needs_corpus: ClassVar[bool] = True

    document: str
    topic: str


@dataclass(frozen=True)
class Unpin:
    kind: ClassVar[str] = "unpin"
    needs_corpus: ClassVar[bool] = True

    document: str


Edit = Rename | Lock | Move | Merge | Split | Pin | Unpin

_BY_KIND = {edit.kind: edit for edit in get_args(Edit)}


def edit_to_json(edit: Edit) -> dict[str, Any]:
    fields = {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(edit).items()}
    return {"kind": edit.kind, **fields}


def edit_from_json(logged: Mapping[str, Any]) -> Edit:
    fields = dict(logged)
    kind = fields.pop("kind", None)
    if kind not in _BY_KIND:
        raise InvalidInput(f"An edit is one of {', '.join(_BY_KIND)}, not {kind!r}.")
    return _BY_KIND[kind](**fields)
