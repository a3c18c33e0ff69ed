"""The changes that a person can make to a tree, in the form in which they are logged."""

from collections.abc import Container, Mapping
from dataclasses import asdict, astuple, dataclass, replace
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
    """One correction, to a topic by its id. The scorer learns from it when it is next fitted."""

    kind: ClassVar[str] = "pin"
    needs_corpus: ClassVar[bool] = True

    document: str
    topic: str


@dataclass(frozen=True)
class Unpin:
    kind: ClassVar[str] = "unpin"
    needs_corpus: ClassVar[bool] = True

    document: str


@dataclass(frozen=True)
class Correct:
    """Each document gets its label, and the scorer is fitted again. A label may be a topic's id."""

    kind: ClassVar[str] = "correct"
    needs_corpus: ClassVar[bool] = True

    documents: tuple[str, ...]
    labels: tuple[tuple[str, ...], ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "documents", tuple(self.documents))
        object.__setattr__(self, "labels", tuple(map(tuple, self.labels)))


@dataclass(frozen=True)
class Create:
    """A topic of the user's own. Its `id` is filled in when the edit is applied."""

    kind: ClassVar[str] = "create"
    needs_corpus: ClassVar[bool] = True

    name: str
    parent: str | None = None
    examples: tuple[str, ...] = ()
    description: str = ""
    id: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "examples", tuple(self.examples))


Edit = Rename | Lock | Move | Merge | Split | Pin | Unpin | Correct | Create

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


def documents_in(edit: Edit) -> tuple[str, ...]:
    """The ids of the documents that an edit names."""
    if isinstance(edit, Pin | Unpin):
        return (edit.document,)
    return edit.documents if isinstance(edit, Correct) else ()


def without_documents(edit: Edit, erased: Container[str]) -> Edit:
    """The edit as it may stay in a log once these documents are erased."""
    if isinstance(edit, Pin | Unpin) and edit.document in erased:
        return replace(edit, document="")
    if isinstance(edit, Correct):
        kept = [row for row, document in enumerate(edit.documents) if document not in erased]
        return Correct(*(tuple(column[row] for row in kept) for column in astuple(edit)))
    return edit
