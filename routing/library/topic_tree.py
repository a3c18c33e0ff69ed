"""A topic tree in memory, with no database and no server."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from topictree.routing.embedding.encoder import load_encoder
from topictree.routing.errors import InvalidInput
from topictree.routing.hierarchy.balance import OutlineBalance, outline_balance
from topictree.routing.inputs import rows_of
from topictree.routing.progress import Progress, silent
from topictree.routing.router.results import RouteResult
from topictree.routing.router.router import Document, Router
from topictree.routing.text.pipeline import TextPipeline, plan_pipeline
from topictree.routing.tree.corpus import Corpus
from topictree.routing.tree.options import BuildOptions
from topictree.routing.tree.outline import Topic
from topictree.routing.tree.tree import Tree
from topictree.routing.vectors.geometry import chunks, faults_in


class TopicTree:
    """Made by `from_texts` or `from_vectors`.

    Both take the build options as keywords: `topics`, `levels`, `cut`, `height`, `linkage`,
    `metric`, `model`, `exact` and `false_alarm_rate`.
    """

    def __init__(self, build: Tree, filed: np.ndarray) -> None:
        """`filed` marks the documents that had something to read, which are the build's rows."""
        self._fitted = build
        self._filed = filed
        self._router = Router(build)

    @classmethod
    def from_texts(
        cls, texts: Iterable[str], *, progress: Progress = silent, **options: Any
    ) -> "TopicTree":
        chosen = BuildOptions.of(options)
        raw = _checked_texts(texts)
        if not any(map(str.strip, raw)):
            raise InvalidInput("The corpus holds no documents with text.")
        pipeline = plan_pipeline(raw, chosen.model, progress=progress)
        assert pipeline.model is not None
        cleaned = [pipeline.clean(text) for text in raw]
        kept = [text for text in cleaned if text]
        # Sorted, so that the order of the rows cannot change which texts share a batch.
        distinct = sorted(set(kept))
        vectors = np.empty((len(distinct), pipeline.model.width), np.float32)
        for chunk in chunks(len(distinct)):
            progress("embedding", chunk.start, len(distinct))
            vectors[chunk] = load_encoder(pipeline.model).encode(distinct[chunk]).vectors
        places = {text: place for place, text in enumerate(distinct)}
        build = _build(vectors[[places[text] for text in kept]], kept, chosen, pipeline, progress)
        return cls(build, np.array([bool(text) for text in cleaned]))

    @classmethod
    def from_vectors(
        cls,
        vectors: ArrayLike,
        texts: Iterable[str] | None = None,
        *,
        progress: Progress = silent,
        **options: Any,
    ) -> "TopicTree":
        """`texts` name the topics and steady short documents. To route text afterwards, give the
        `model` that made the vectors.
        """
        chosen = BuildOptions.of(options)
        matrix = _checked_vectors(vectors)
        raw = [""] * len(matrix) if texts is None else _checked_texts(texts)
        if len(raw) != len(matrix):
            raise InvalidInput(f"There are {len(matrix):,} vectors for {len(raw):,} texts.")
        pipeline = plan_pipeline(raw, chosen.model, embeds=False, progress=progress)
        if pipeline.model and pipeline.model.width != matrix.shape[1]:
            raise InvalidInput(
                f"The vectors have {matrix.shape[1]} numbers each, and the model"
                f" {pipeline.model.name!r} makes {pipeline.model.width}."
            )
        build = _build(matrix, [pipeline.clean(text) for text in raw], chosen, pipeline, progress)
        return cls(build, np.ones(len(matrix), bool))

    def route(
        self,
        documents: Iterable[Document],
        *,
        force: bool = False,
        explain: bool = False,
        greedy: bool = False,
    ) -> list[RouteResult]:
        """A result for each text or vector, in order. An invalid one gets the status `error`.

        `force` always walks to a leaf. `greedy` is the baseline that descends between the
        children's own centroids.
        """
        if (
            isinstance(documents, np.ndarray)
            and documents.ndim == 1
            and documents.dtype.kind == "f"
        ):
            raise InvalidInput("Give a list of vectors to route, not one vector.")
        return self._router.route(rows_of(documents), force=force, explain=explain, greedy=greedy)

    @property
    def topics(self) -> tuple[Topic, ...]:
        """Every topic, each parent before its children."""
        return self._fitted.outline.topics

    @property
    def leaves(self) -> tuple[Topic, ...]:
        return self._fitted.outline.leaves

    @property
    def paths(self) -> list[tuple[Topic, ...]]:
        """Where each document of the corpus is filed. An empty one has an empty path."""
        outline = self._fitted.outline
        leaves = iter(self._fitted.filing.leaves.tolist())
        return [outline.paths[outline.leaves[next(leaves)].id] if f else () for f in self._filed]

    @property
    def merges(self) -> np.ndarray:
        """The dendrogram as SciPy's linkage matrix. `units` ties it to the documents."""
        return self._fitted.dendrogram.merges

    @property
    def units(self) -> np.ndarray:
        """For each document, its leaf in `merges`; -1 for an empty one."""
        units = np.full(len(self._filed), -1)
        units[self._filed] = self._fitted.dendrogram.units
        return units

    @property
    def balance(self) -> OutlineBalance:
        return outline_balance(self._fitted.outline)

    @property
    def model(self) -> str | None:
        """The model that reads text for this tree; None if it routes vectors only."""
        model = self._fitted.pipeline.model
        return model.name if model else None

    def __repr__(self) -> str:
        return f"<TopicTree: {self._filed.sum():,} documents, {len(self.leaves):,} leaf topics>"

    def __str__(self) -> str:
        paths = self._fitted.outline.paths
        return "\n".join(
            f"{'  ' * (len(paths[topic.id]) - 1)}{topic.name} ({topic.size:,})"
            for topic in self.topics
        )

    def _repr_html_(self) -> str:
        from topictree.routing.pictures.notebook import outline_html

        return outline_html(self._fitted.outline)


def _build(
    vectors: np.ndarray,
    cleaned: list[str],
    options: BuildOptions,
    pipeline: TextPipeline,
    progress: Progress,
) -> Tree:
    # Imported late: it brings numba and SciPy, which `import topictree` should not wait for.
    from topictree.routing.builder.build import build

    model = pipeline.model
    corpus = Corpus(
        [str(row) for row in range(len(vectors))],
        vectors,
        lambda rows: [cleaned[row] for row in rows],
        (lambda phrases: load_encoder(model).encode(phrases).vectors) if model else None,
    )
    return build(corpus, options, pipeline, progress=progress)


def _checked_texts(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str):
        raise InvalidInput("Give a list of texts, not one string.")
    listed = list(rows_of(texts))
    for row, text in enumerate(listed):
        if not isinstance(text, str):
            raise InvalidInput(f"The text at index {row} is a {type(text).__name__}, not a string.")
    return listed


def _checked_vectors(vectors: ArrayLike) -> np.ndarray:
    try:
        with np.errstate(over="ignore"):
            matrix = np.asarray(vectors, dtype=np.float32)
    except (TypeError, ValueError):
        raise InvalidInput("The vectors must be rows of numbers, all of one length.") from None
    if not matrix.size:
        raise InvalidInput("The corpus holds no documents.")
    if matrix.ndim != 2:
        raise InvalidInput(f"The vectors must be a row for each document, not {matrix.shape}.")
    for row, fault in faults_in(matrix).items():
        raise InvalidInput(f"The document at index {row} has {fault}.")
    return matrix
