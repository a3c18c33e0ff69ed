"""Routing: clean, read by the table or the model, walk, and give each document its result."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, cast

import numpy as np

from topictree.routing.embedding.encoder import Embedded, load_encoder
from topictree.routing.errors import InvalidInput, TopicTreeError
from topictree.routing.garbage import collector_paused
from topictree.routing.router.attempts import Attempt
from topictree.routing.router.results import Choice, Reader, RouteResult, Status, Step
from topictree.routing.router.walk import Walker, Walks
from topictree.routing.table.handoff import Handoff
from topictree.routing.table.table import TokenTable
from topictree.routing.tree.outline import Topic
from topictree.routing.tree.tree import Tree
from topictree.routing.vectors.geometry import chunks

Document = str | Sequence[float] | np.ndarray | None
Documents = Sequence[Document] | np.ndarray
# One for all the documents, or one for each.
Flags = bool | Sequence[bool]

# A leaf less likely than this is no alternative worth naming.
LEAST_ALTERNATIVE = 0.01
# How many children an explanation shows at each fork.
EXPLAINED_CANDIDATES = 5
_DECIMALS = 4
# A vector whose largest number lies between these needs no scaling.
_SMALL, _LARGE = 1e-9, 1e9


@dataclass(frozen=True)
class _Reading:
    """What one reader made of the documents in `rows`. Only those that `stand` are its to answer.

    `texts` are cleaned, with "" for a vector. `shrinkage` is as for `Walker.walk`.
    """

    reader: Reader
    rows: np.ndarray
    texts: list[str]
    vectors: np.ndarray
    truncated: np.ndarray
    walks: Walks
    stand: np.ndarray
    shrinkage: np.ndarray | None = None


class Router:
    """Routes through one version, from memory. Safe to share between threads."""

    def __init__(self, fitted: Tree, tree: str = "default", version: int = 1) -> None:
        self.fitted = fitted
        self.tree = tree
        self.version = version
        self.walker = Walker(fitted)
        self._paths = [fitted.outline.paths[leaf.id] for leaf in fitted.outline.leaves]
        self._ids = [[topic.id for topic in path] for path in self._paths]
        self._names = [[topic.name for topic in path] for path in self._paths]

    def warm(self) -> None:
        """Load the table and the model, where they are needed, and run each once."""
        pipeline = self.fitted.pipeline
        if pipeline.model and not pipeline.lone_table:
            load_encoder(pipeline.model).encode(["ready"])
        if pipeline.model:
            self.route(["ready"])

    def route(
        self,
        documents: Documents,
        *,
        force: Flags = False,
        explain: Flags = False,
        greedy: bool = False,
        multi: Flags = False,
    ) -> list[RouteResult]:
        """A result for each text or vector, in order. An invalid one gets the status `error`."""
        routed = self._route(documents, force, explain, greedy, with_model=True)
        results, count = cast(list[RouteResult], routed), len(documents)
        if not any(wanted := _each(multi, count)):
            return results
        from topictree.routing.router.parts import with_parts

        return with_parts(self, documents, results, wanted, _each(force, count))

    def route_without_model(
        self, documents: Documents, *, force: Flags = False, explain: Flags = False
    ) -> list[RouteResult | None]:
        """The results that `route` gives, but None for each text that the model must read."""
        return self._route(documents, force, explain, greedy=False, with_model=False)

    def probabilities(self, documents: Documents) -> np.ndarray:
        """(documents, leaves). The row of an empty or invalid document is all zeros."""
        found = np.zeros((len(documents), len(self._paths)), np.float32)
        for chunk in chunks(len(documents)):
            texts, vectors, _ = self._sort_out(documents[chunk])
            for read in self._readings(texts, vectors, greedy=False, with_model=True):
                chances = self.walker.probabilities(read.vectors, read.texts, read.shrinkage)
                found[chunk][read.rows[read.stand]] = chances[read.stand]
        return found

    def _route(
        self, documents: Documents, force: Flags, explain: Flags, greedy: bool, with_model: bool
    ) -> list[RouteResult | None]:
        if isinstance(documents, str):
            raise InvalidInput("Give a list of documents to route, not one string.")
        count = len(documents)
        forced, explained = _each(force, count), _each(explain, count)
        results: list[RouteResult | None] = []
        for chunk in chunks(count):
            texts, vectors, answered = self._sort_out(documents[chunk])
            for read in self._readings(texts, vectors, greedy, with_model):
                with collector_paused():
                    answered.update(self._results(read, forced[chunk], explained[chunk]))
            results += map(answered.get, range(chunk.stop - chunk.start))
        return results

    def _sort_out(
        self, documents: Documents
    ) -> tuple[dict[int, str], dict[int, np.ndarray], dict[int, RouteResult]]:
        """By row: the cleaned texts, the vectors, and the results of documents that are neither."""
        if isinstance(documents, np.ndarray) and self._are_plain_vectors(documents):
            return {}, dict(enumerate(documents)), {}
        texts, vectors, unrouted = {}, {}, {}
        for row, document in enumerate(documents):
            try:
                if document is not None and not isinstance(document, str):
                    vectors[row] = self._checked(document)
                elif text := self._cleaned(document or ""):
                    texts[row] = text
                else:
                    unrouted[row] = RouteResult(self.tree, self.version, "empty")
            except TopicTreeError as error:
                unrouted[row] = RouteResult(self.tree, self.version, "error", error=str(error))
        return texts, vectors, unrouted

    def _readings(
        self, texts: dict[int, str], vectors: dict[int, np.ndarray], greedy: bool, with_model: bool
    ) -> Iterator[_Reading]:
        """The vectors as they came, then the texts by the table, then the rest by the model."""

        def walked(reader: Reader, texts: dict[int, str], embedded: Embedded) -> _Reading:
            listed, stand = list(texts.values()), np.ones(len(texts), bool)
            walks = self.walker.walk(embedded.vectors, listed, greedy=greedy)
            rows = np.array(list(texts))
            return _Reading(
                reader, rows, listed, embedded.vectors, embedded.truncated, walks, stand
            )

        if vectors:
            given = Embedded(
                np.array([*vectors.values()], np.float32), np.zeros(len(vectors), bool)
            )
            yield walked("model", dict.fromkeys(vectors, ""), given)
        pipeline, handoff = self.fitted.pipeline, self.fitted.handoff
        if texts and pipeline.lone_table:
            yield walked("table", texts, pipeline.lone_table.predict([*texts.values()]))
            return
        if texts and pipeline.table and handoff and not greedy:
            yield (read := self._attempted(pipeline.table, handoff, texts))
            texts = {row: texts[row] for row in read.rows[~read.stand].tolist()}
        if texts and pipeline.model and with_model:
            yield walked("model", texts, load_encoder(pipeline.model).encode([*texts.values()]))

    def _attempted(self, table: TokenTable, handoff: Handoff, by_row: dict[int, str]) -> _Reading:
        texts = list(by_row.values())
        prediction = table.predict(texts)
        attempt = Attempt.of(self.fitted, self.walker, handoff, texts, prediction)
        return _Reading(
            "table",
            np.array(list(by_row)),
            texts,
            prediction.vectors,
            prediction.truncated,
            attempt.walks,
            attempt.stands(handoff) & ~handoff.is_exception(texts),
            attempt.shrinkage,
        )

    def _cleaned(self, text: str) -> str:
        cleaned = self.fitted.pipeline.clean(text)
        if cleaned and self.fitted.pipeline.model is None:
            raise InvalidInput(
                f"The tree {self.tree!r} was built from vectors with no model, so it routes"
                " vectors only. Build it with a model to route text."
            )
        return cleaned

    def _are_plain_vectors(self, rows: np.ndarray) -> bool:
        """Whether `_checked` would pass each row as it is."""
        if rows.dtype.kind != "f" or rows.shape[1:] != (self.fitted.centroids.space.width,):
            return False
        largest = np.abs(rows).max(axis=1).astype(np.float64)
        return bool(((largest > _SMALL) & (largest < _LARGE)).all())

    def _checked(self, document: Any) -> np.ndarray:
        """The vector, scaled so that float32 holds it and its square."""
        width = self.fitted.centroids.space.width
        try:
            vector = np.asarray(document, dtype=np.float64)
        except (TypeError, ValueError, OverflowError):
            raise InvalidInput("A document is a text or a list of numbers.") from None
        if vector.shape != (width,):
            raise InvalidInput(f"The vector has {vector.size} numbers; this tree takes {width}.")
        largest = np.abs(vector).max()
        if not largest < np.inf:
            raise InvalidInput("The vector holds NaN or an infinite number.")
        if largest == 0:
            raise InvalidInput("The vector is all zeros, so it has no direction.")
        # Scaling by a power of two loses no bits.
        return vector if _SMALL < largest < _LARGE else np.ldexp(vector, -np.frexp(largest)[1])

    def _results(
        self, read: _Reading, forced: list[bool], explained: list[bool]
    ) -> Iterator[tuple[int, RouteResult]]:
        walks, labels = read.walks, self.fitted.outline.labels
        ids, names = self._ids, self._names
        columns = zip(
            range(len(read.rows)),
            read.rows.tolist(),
            walks.leaves.tolist(),
            _rounded(walks.confidences),
            walks.sure_steps.tolist(),
            walks.rivals.tolist(),
            _rounded(walks.rival_confidences),
            _rounded(walks.typicality),
            walks.out_of_scope.tolist(),
            read.truncated.tolist(),
            strict=True,
        )
        for at, row, leaf, confidences, sure, rivals, chances, typicality, outside, cut in compress(
            columns, read.stand.tolist()
        ):
            path = tuple(map(Step, ids[leaf], names[leaf], confidences))
            status: Status = "routed" if sure == len(path) else "ambiguous"
            if outside:
                status, sure = "out_of_scope", 0
            alternatives: tuple[Step, ...] = ()
            for rival, chance in zip(rivals, chances, strict=True):
                if chance < LEAST_ALTERNATIVE:
                    break
                alternatives += (Step(ids[rival][-1], names[rival][-1], chance),)
            if sure < len(path) and not forced[row]:
                path, alternatives = path[:sure], (path[-1], *alternatives)[: len(rivals)]
            result = RouteResult(
                self.tree,
                self.version,
                status,
                path,
                alternatives,
                typicality,
                cut,
                explanation=self._explain(read, at) if explained[row] else None,
                label=labels[path[-1].id] if path else (),
                read_by=read.reader,
            )
            yield row, result

    def _explain(self, read: _Reading, at: int) -> tuple[Choice, ...]:
        from topictree.routing.naming.words import matched_keywords

        outline, leaf, text = self.fitted.outline, read.walks.leaves[at], read.texts[at]
        shrinkage = None if read.shrinkage is None else read.shrinkage[[at]]
        probabilities = self.walker.probabilities(read.vectors[[at]], [text], shrinkage)[0]
        choices = []
        for taken in self._paths[leaf]:
            steps = [
                _step(topic, round(float(probabilities[outline.spans[topic.id]].sum()), _DECIMALS))
                for topic in outline.children[taken.parent]
            ]
            steps.sort(key=lambda step: (step.id != taken.id, -step.confidence))
            matched = tuple(matched_keywords(text, taken.keywords))
            choices.append(Choice(tuple(steps[:EXPLAINED_CANDIDATES]), matched))
        return tuple(choices)


def _each(flags: Flags, count: int) -> list[bool]:
    return [flags] * count if isinstance(flags, bool) else list(flags)


def _step(topic: Topic, confidence: float) -> Step:
    return Step(topic.id, topic.name, confidence)


def _rounded(numbers: np.ndarray) -> list[Any]:
    return numbers.astype(np.float64).round(_DECIMALS).tolist()
