"""What a user may ask of a build."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from itertools import pairwise
from operator import index
from os import PathLike, fspath
from typing import Any

from topictree.routing.errors import InvalidInput
from topictree.routing.hierarchy.methods import check_method, check_metric
from topictree.routing.namer import Namer

# Exact linking is quadratic. Past this many documents a build summarises them first.
EXACT_DOCUMENTS = 30_000
MOST_LEAVES = 20_000
MAX_DEPTH = 5
AUTO: Any = "auto"
NAMES = ("terms", "llm", "llm-all")
EFFORTS = ("low", "auto", "high")


@dataclass(frozen=True)
class BuildOptions:
    """With no option given, the builder chooses from the data.

    `topics` is the exact number of leaves, and `levels` the exact count at each level from the
    top. `cut` ("gap" or "adaptive") and `height` take the leaves from a cut of the dendrogram.
    With labels and no `discover`, the topics are exactly the labels. `precision` is how often a
    routed label is to be right; 0 forgets it. `effort` says who reads a text: the model ("high"),
    the token table ("low"), or the table where it is sure ("auto").

    `names` says who names new topics: phrases of the documents ("terms"), a chat endpoint ("llm"),
    or a `Namer`. "llm-all" has the endpoint name the existing ones too, and is stored as "llm".
    """

    topics: int | None = None
    levels: tuple[int, ...] | None = None
    cut: str | None = None
    height: float | None = None
    linkage: str = "ward"
    metric: str = "euclidean"
    model: str | None = None
    exact: bool = False
    false_alarm_rate: float = 0.02
    discover: bool = True
    precision: float | None = None
    names: str | Namer = "terms"
    effort: str = "auto"

    def __post_init__(self) -> None:
        if self.topics == AUTO:
            object.__setattr__(self, "topics", None)
        try:
            if self.topics is not None:
                object.__setattr__(self, "topics", index(self.topics))
            if self.levels is not None:
                object.__setattr__(self, "levels", tuple(map(index, self.levels)))
        except TypeError:
            raise InvalidInput("topics is a whole number, and levels a list of them.") from None
        if isinstance(self.model, PathLike):
            object.__setattr__(self, "model", fspath(self.model))
        if not isinstance(self.model, str | None):
            raise InvalidInput("model is a Hugging Face name or a folder, not a loaded model.")
        if sum(getattr(self, name) is not None for name in COUNT_OPTIONS) > 1:
            raise InvalidInput("Give only one of topics, levels, cut and height.")
        if self.topics is not None and self.topics < 1:
            raise InvalidInput(f"The number of topics must be at least 1, not {self.topics}.")
        if self.levels is not None and (
            not self.levels or any(upper >= lower for upper, lower in pairwise((0, *self.levels)))
        ):
            raise InvalidInput("Levels must be positive counts that rise, such as 10,150.")
        if len(self.levels or ()) > MAX_DEPTH:
            raise InvalidInput(f"A tree has {MAX_DEPTH} levels at most.")
        if (self.leaf_count or 0) > MOST_LEAVES:
            raise InvalidInput(
                f"{self.leaf_count:,} topics were asked for, and a tree holds {MOST_LEAVES:,} at"
                " most."
            )
        check_metric(self.metric)
        if self.cut not in (None, "gap", "adaptive"):
            raise InvalidInput(f"The cut must be 'gap' or 'adaptive', not {self.cut!r}.")
        if self.height is not None and not 0 <= self.height < float("inf"):
            raise InvalidInput("The height of the cut must be a number, 0 or more.")
        if not 0 <= self.false_alarm_rate <= 0.5:
            raise InvalidInput("The false-alarm rate must lie between 0 and 0.5.")
        if self.names not in NAMES and not callable(getattr(self.names, "name", None)):
            raise InvalidInput("The names come from 'terms', 'llm', 'llm-all' or a namer.")
        if self.effort not in EFFORTS:
            raise InvalidInput(f"The effort must be 'low', 'auto' or 'high', not {self.effort!r}.")
        if self.precision == 0:
            object.__setattr__(self, "precision", None)
        if self.precision is not None and not 0.5 <= self.precision < 1:
            raise InvalidInput("The precision is a share from 0.5 to under 1, such as 0.95.")

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "BuildOptions":
        if unknown := set(given) - {field.name for field in fields(cls)}:
            raise InvalidInput(f"There is no build option called {min(unknown)!r}.")
        return cls(**given)

    def updated(self, given: Mapping[str, Any]) -> "BuildOptions":
        """One way of giving the count displaces the others, and `topics="auto"` forgets it."""
        displaced = dict.fromkeys(COUNT_OPTIONS) if gives_count(given) else {}
        options = self.of({**vars(self), **displaced, **given})
        check_method(options.linkage, options.metric)
        return options

    @property
    def leaf_count(self) -> int | None:
        return self.levels[-1] if self.levels else self.topics

    @property
    def sets_leaves(self) -> bool:
        return any(getattr(self, name) is not None for name in COUNT_OPTIONS)

    def summarises(self, documents: int) -> bool:
        return documents > EXACT_DOCUMENTS and not self.exact


# The ways to say how many leaves there are. They exclude each other.
COUNT_OPTIONS = ("topics", "levels", "cut", "height")


def gives_count(given: Mapping[str, Any]) -> bool:
    return any(name in given for name in COUNT_OPTIONS)
