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
from topictree.routing.digests import digest_texts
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
from topictree.routing.library.contents import TopicLike, TreeContents
from topictree.routing.library.snapshot import Snapshot, load_snapshot, write_snapshot
from topictree.routing.progress import Progress, silent
from topictree.routing.retraining.gate import DEFAULT_BUDGET
from topictree.routing.router.results import RouteResult
from topictree.routing.router.router import Document, Router
from topictree.routing.tree.review_item import ReviewItem

if TYPE_CHECKING:
    from topictree.routing.edits.corrections import Correction
    from topictree.routing.evaluation import Evaluation
    from topictree.routing.router.label_scores import LabelScores

Column = Iterable[Any] | None


class Held(Conflict):
    """An update would disrupt too much. To approve it, go on with `tree`."""

    def __init__(self, reasons: tuple[str, ...], tree: "TopicTree") -> None:
        advice = "To accept it, pass approve=True or take this error's `tree`."
        super().__init__(" ".join(["The update is held.", *reasons, advice]))
        self.reasons, self.tree = reasons, tree

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.reasons, self.tree)


class TopicTree(TreeContents):
    """Made by `from_texts`, `from_vectors` or `load`. Edits and `update` return a new tree.

    Building and updating take the fields of `BuildOptions` as keywords, such as `topics`, `levels`
    and `model`. A model is a name, a folder, or any object with `encode(texts)`. They also take
    a `taxonomy`: a YAML or JSON file, or the list that it holds.
    """

    # On a tree that `correct` returned: what the corrections did.
    correction: "Correction | None" = None

    def __init__(self, snapshot: Snapshot, model: Any = None) -> None:
        super().__init__(snapshot)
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


def _checked_budget(budget: float) -> float:
    if not 0 <= budget <= 1:
        raise InvalidInput("The gate's budget is a share, from 0 to 1.")
    return budget


def _unpickled(kind: type[TopicTree], snapshot: Snapshot, encoder: TextEncoder | None) -> TopicTree:
    if encoder is not None:
        identify_model(encoder)
    return kind(snapshot, encoder)
