"""A topic tree in memory, with no database and no server."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from topictree.routing.corpus.memory import DocumentTable
from topictree.routing.digests import digest_texts, positions
from topictree.routing.edits.commands import (
    Create,
    Edit,
    Lock,
    Merge,
    Move,
    Pin,
    Rename,
    Split,
    Unpin,
)
from topictree.routing.embedding.encoder import TextEncoder, identify_model
from topictree.routing.errors import Conflict, InvalidInput, NotFound
from topictree.routing.files import written
from topictree.routing.inputs import documents_of, rows_of, tidy
from topictree.routing.library.snapshot import Snapshot, load_snapshot, write_snapshot
from topictree.routing.progress import Progress, silent
from topictree.routing.retraining.gate import DEFAULT_BUDGET
from topictree.routing.router.results import RouteResult, Step
from topictree.routing.router.router import Document, Router
from topictree.routing.tree.balance import OutlineBalance, outline_balance
from topictree.routing.tree.label_summary import LabelSummary
from topictree.routing.tree.lineage import Change, follow
from topictree.routing.tree.outline import Topic
from topictree.routing.tree.review_item import ReviewItem
from topictree.routing.tree.taxonomy import entries_of

if TYPE_CHECKING:
    from topictree.routing.edits.corrections import Correction
    from topictree.routing.evaluation import Evaluation
    from topictree.routing.router.label_scores import LabelScores

# A topic's id, its name if no other topic has that, or an object with its id.
TopicLike = str | Topic | Step
Column = Iterable[Any] | None


class Held(Conflict):
    """An update would disrupt too much. To approve it, go on with `tree`."""

    def __init__(self, reasons: tuple[str, ...], tree: "TopicTree") -> None:
        super().__init__(reasons, tree)
        self.reasons, self.tree = reasons, tree

    def __str__(self) -> str:
        advice = "To accept it, pass approve=True or take this error's `tree`."
        return " ".join(["The update is held.", *self.reasons, advice])


class TopicTree:
    """Made by `from_texts`, `from_vectors` or `load`. Edits and `update` return a new tree.

    Building and updating take the fields of `BuildOptions` as keywords, such as `topics`, `levels`
    and `model`. A model is a name, a folder, or any object with `encode(texts)`. They also take
    a `taxonomy`: a YAML or JSON file, or the list that it holds.
    """

    # On a tree that `correct` returned: what the corrections did.
    correction: "Correction | None" = None

    def __init__(self, snapshot: Snapshot, model: Any = None) -> None:
        self._snapshot, self._outline = snapshot, snapshot.tree.outline
        # Only this process knows a model that is an object, so a pickle must carry it.
        self._encoder = None if isinstance(model, str | PathLike) else model

    @classmethod
    def from_texts(
        cls,
        texts: Iterable[Any],
        *,
        ids: Column = None,
        labels: Column = None,
        progress: Progress = silent,
        **options: Any,
    ) -> Self:
        """None, NaN and "" are blank. Without `ids`, the repeats of a text are one document."""
        return cls._built(DocumentTable.of(texts, None, ids, labels), options, progress)

    @classmethod
    def from_vectors(
        cls,
        vectors: ArrayLike,
        texts: Column = None,
        *,
        ids: Column = None,
        labels: Column = None,
        progress: Progress = silent,
        **options: Any,
    ) -> Self:
        """`texts` name the topics and steady short documents. To route text afterwards, give the
        `model` that made the vectors. An array of float32 is kept, not copied.
        """
        return cls._built(DocumentTable.of(texts, vectors, ids, labels), options, progress)

    @classmethod
    def _built(cls, rows: DocumentTable, options: dict[str, Any], progress: Progress) -> Self:
        from topictree.routing.library import building

        return cls(building.first_build(rows, options, progress), options.get("model"))._warned(4)

    @classmethod
    def load(cls, path: str | PathLike[str], *, model: TextEncoder | None = None) -> Self:
        """Read a file from `save` or `topictree export`. `model` is the object that the tree was
        built with, if it was built with one.
        """
        snapshot = load_snapshot(Path(path))
        recorded = snapshot.tree.pipeline.model
        if model is not None and not (recorded and recorded.same_weights(identify_model(model))):
            raise InvalidInput(f"That model is not the one that {path} was built with.")
        return cls(snapshot, model)

    def save(self, path: str | PathLike[str], *, with_text: bool = False) -> None:
        """`with_text` adds the documents, so that the loaded tree can be updated with new ones."""
        snapshot = self._snapshot
        if with_text and snapshot.documents is None:
            raise Conflict("The tree was loaded without its documents, so it has no text to save.")
        with written(Path(path)) as stream:
            write_snapshot(stream, snapshot if with_text else replace(snapshot, documents=None))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (type(self), self._snapshot, self._encoder)

    def route(
        self,
        documents: Iterable[Document],
        *,
        force: bool = False,
        explain: bool = False,
        greedy: bool = False,
        multi: bool = False,
    ) -> list[RouteResult]:
        """A result for each text or vector, in order. An invalid one gets the status `error`.

        `force` always walks to a leaf. `greedy` is the baseline that descends between the
        children's own centroids. `multi` adds `parts`, one for each subject of a text.
        """
        rows = documents_of(documents)
        return self._router.route(rows, force=force, explain=explain, greedy=greedy, multi=multi)

    @cached_property
    def _router(self) -> Router:
        return Router(self._snapshot.tree)

    def update(
        self,
        texts: Column = None,
        *,
        vectors: ArrayLike | None = None,
        ids: Column = None,
        labels: Column = None,
        replace: bool = False,
        fresh: bool = False,
        approve: bool = False,
        gate_budget: float = DEFAULT_BUDGET,
        progress: Progress = silent,
        **options: Any,
    ) -> Self:
        """Add documents and retrain, keeping topic ids. A known id's document is replaced.

        With `replace`, or if the tree was loaded without text, those given are the whole corpus.
        `fresh` clusters anew. Unless `approve`, raises `Held` if more than `gate_budget` of the
        earlier documents would be disrupted.
        """
        from topictree.routing.library import building

        snapshot, objections = building.update(
            self._snapshot,
            DocumentTable.of(texts, vectors, ids, labels),
            options,
            fresh=fresh,
            replacing=replace,
            budget=_checked_budget(gate_budget),
            progress=progress,
        )
        model = options.get("model")
        updated = type(self)(snapshot, self._encoder if model is None else model)
        if objections and not approve:
            raise Held(objections, updated)
        return updated._warned(3)

    def correct(
        self,
        texts: Column = None,
        labels: Column = None,
        *,
        ids: Column = None,
        vectors: ArrayLike | None = None,
        approve: bool = False,
        gate_budget: float = DEFAULT_BUDGET,
        progress: Progress = silent,
    ) -> Self:
        """Label documents, known or new, and refit. A known one needs only its id or its text.

        A label may be a topic's id, and a new name makes a topic. The new tree's `correction` says
        what changed. Raises `Held` as `update` does.
        """
        from topictree.routing.library import building

        if texts is None and vectors is None and ids is not None and not isinstance(ids, str):
            ids = rows_of(ids)
            texts = [""] * len(ids)
        rows, budget = DocumentTable.of(texts, vectors, ids, labels), _checked_budget(gate_budget)
        snapshot, objections, report = building.correct(self._snapshot, rows, budget, progress)
        corrected = type(self)(snapshot, self._encoder)
        corrected.correction = report
        if objections and not approve:
            raise Held(objections, corrected)
        return corrected._warned(3)

    def _warned(self, stacklevel: int) -> Self:
        if self.label_summary and self.label_summary.warning:
            warnings.warn(self.label_summary.warning, stacklevel=stacklevel)
        return self

    def review(self, limit: int = 20, *, progress: Progress = silent) -> list[ReviewItem]:
        """The documents that are most worth a person's answer."""
        from topictree.routing.library import building

        return building.review(self._snapshot, limit, progress)

    def evaluate(self, documents: Iterable[Document], labels: Iterable[Any]) -> "Evaluation":
        """Route labelled texts or vectors, and score the result."""
        from topictree.routing.evaluation import evaluate

        return evaluate(self.route(documents, force=True), labels, self._snapshot.tree)

    def cross_validate(self, *, progress: Progress = silent) -> "LabelScores":
        """Score the tree on its own labels, leaving each out in turn."""
        from topictree.routing.library import building

        return building.cross_validate(self._snapshot, progress)

    def create(
        self,
        name: str,
        *,
        parent: TopicLike | None = None,
        examples: Iterable[str] = (),
        description: str = "",
    ) -> Self:
        """Make a topic of your own, from its name and any examples."""
        under = None if parent is None else self.topic(parent).id
        texts = (examples,) if isinstance(examples, str) else tuple(examples)
        return self._edited(Create(name, under, texts, description))

    def rename(self, topic: TopicLike, name: str) -> Self:
        return self._edited(Rename(self.topic(topic).id, name))

    def merge(
        self, *topics: TopicLike | Iterable[TopicLike], into: TopicLike | None = None
    ) -> Self:
        """`into` keeps its id and its name. By default it is the first of `topics`."""
        groups = ([each] if isinstance(each, TopicLike) else each for each in topics)
        ids = tuple(self.topic(topic).id for group in groups for topic in group)
        if not ids:
            raise InvalidInput("A merge needs two different topics.")
        return self._edited(Merge(ids, ids[0] if into is None else self.topic(into).id))

    def move(self, topic: TopicLike, parent: TopicLike | None) -> Self:
        """A `parent` of None is the top level."""
        under = None if parent is None else self.topic(parent).id
        return self._edited(Move(self.topic(topic).id, under))

    def split(self, topic: TopicLike, parts: int = 2) -> Self:
        return self._edited(Split(self.topic(topic).id, parts))

    def lock(self, topic: TopicLike) -> Self:
        """No update changes a locked topic or anything under it."""
        return self._edited(Lock(self.topic(topic).id))

    def unlock(self, topic: TopicLike) -> Self:
        return self._edited(Lock(self.topic(topic).id, locked=False))

    def pin(self, document: str | int, topic: TopicLike) -> Self:
        """Send a document, given by its id or its text, and its close paraphrases to a topic."""
        return self._edited(Pin(self._document_id(document), self.topic(topic).id))

    def unpin(self, document: str | int) -> Self:
        return self._edited(Unpin(self._document_id(document)))

    def _edited(self, edit: Edit) -> Self:
        from topictree.routing.library import building

        return type(self)(building.edit(self._snapshot, edit, silent), self._encoder)

    def _document_id(self, document: str | int) -> str:
        snapshot, given = self._snapshot, str(document)
        if given in snapshot.ids or given in snapshot.tree.curation.corrections:
            return given
        rows = np.flatnonzero(snapshot.text_digests == digest_texts([tidy(given)])[0])
        if not (len(rows) and given.strip()):
            raise NotFound("The tree has no document with that id or text. Add it with update.")
        ids = [snapshot.ids[row] for row in rows.tolist()]
        return next((id_ for id_ in ids if id_ in snapshot.tree.curation.corrections), ids[0])

    def topic(self, topic: TopicLike) -> Topic:
        """The topic with this id, or else the only one with this name."""
        wanted = topic.id if isinstance(topic, Topic | Step) else str(topic)
        if wanted in self._outline.by_id:
            return self._outline.by_id[wanted]
        named = [each for each in self.topics if each.name == wanted]
        named = named or [each for each in self.topics if each.name.casefold() == wanted.casefold()]
        if len(named) > 1:
            ids = ", ".join(each.id for each in named)
            raise InvalidInput(f"Several topics are called {wanted!r}. Give an id: {ids}.")
        if not named:
            raise NotFound(f"The tree has no topic {wanted[:64]!r}.")
        return named[0]

    def successors(self, topic: str | Topic | Step) -> tuple[Topic, ...]:
        """The topics that an id stands for now: itself, or else where its documents went."""
        wanted = topic if isinstance(topic, str) else topic.id
        if wanted not in self._snapshot.taken:
            raise NotFound(f"The tree has never had a topic {wanted[:64]!r}.")
        return tuple(map(self.topic, follow(wanted, self.lineage, self._outline)))

    @property
    def lineage(self) -> tuple[Change, ...]:
        """What has become of every topic id, oldest first."""
        return self._snapshot.lineage

    @property
    def topics(self) -> tuple[Topic, ...]:
        """Every topic, each parent before its children."""
        return self._outline.topics

    @property
    def leaves(self) -> tuple[Topic, ...]:
        return self._outline.leaves

    @property
    def taxonomy(self) -> list[dict[str, Any]]:
        """Your own topics, in the form that `taxonomy=` takes."""
        return entries_of(self._outline)

    @property
    def label_summary(self) -> LabelSummary | None:
        """The accuracy that the last fit found on held-out labels. None if the tree has none."""
        return LabelSummary.of(self._snapshot.tree)

    @cached_property
    def _rows(self) -> np.ndarray:
        """For each row that was given, its row of the filing, or -1."""
        return positions(self._snapshot.order, digest_texts(self._snapshot.ids))

    @property
    def ids(self) -> list[str | None]:
        """The document of each row that was given, at first and in updates. None if it is empty."""
        return [self._snapshot.ids[row] if row >= 0 else None for row in self._rows.tolist()]

    @property
    def paths(self) -> list[tuple[Topic, ...]]:
        """Where each row is filed. An empty one has an empty path."""
        paths = [*(self._outline.paths[leaf.id] for leaf in self.leaves), ()]
        leaves = np.append(self._snapshot.tree.filing.leaves, -1)[self._rows]
        return [paths[leaf] for leaf in leaves.tolist()]

    @property
    def merges(self) -> np.ndarray:
        """The dendrogram as SciPy's linkage matrix. `units` ties it to the documents."""
        return self._snapshot.tree.dendrogram.merges

    @property
    def units(self) -> np.ndarray:
        """For each row, its leaf in `merges`; -1 for an empty one."""
        return np.append(self._snapshot.tree.dendrogram.units, -1)[self._rows]

    @property
    def balance(self) -> OutlineBalance:
        return outline_balance(self._outline)

    @property
    def model(self) -> str | None:
        """The model that reads text for this tree; None if it routes vectors only."""
        model = self._snapshot.tree.pipeline.model
        return model.name if model else None

    def __repr__(self) -> str:
        documents = len(self._snapshot.ids)
        return f"<TopicTree: {documents:,} documents, {len(self.leaves):,} leaf topics>"

    def __str__(self) -> str:
        paths = self._outline.paths
        return "\n".join(
            f"{'  ' * (len(paths[topic.id]) - 1)}{topic.name} ({topic.size:,})"
            for topic in self.topics
        )

    def _repr_html_(self) -> str:
        from topictree.routing.pictures.notebook import outline_html

        return outline_html(self._outline)


def _checked_budget(budget: float) -> float:
    if not 0 <= budget <= 1:
        raise InvalidInput("The gate's budget is a share, from 0 to 1.")
    return budget


def _unpickled(kind: type[TopicTree], snapshot: Snapshot, encoder: TextEncoder | None) -> TopicTree:
    if encoder is not None:
        identify_model(encoder)
    return kind(snapshot, encoder)
