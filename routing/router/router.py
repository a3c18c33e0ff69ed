"""Routing: clean, embed, walk, and give each document its result."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from topictree.routing.embedding.encoder import Encoder, load_encoder
from topictree.routing.errors import InvalidInput, TopicTreeError
from topictree.routing.router.results import Choice, RouteResult, Status, Step
from topictree.routing.router.walk import Walker, Walks
from topictree.routing.tree.outline import Topic
from topictree.routing.tree.tree import Tree
from topictree.routing.vectors.geometry import chunks

Document = str | Sequence[float] | np.ndarray | None

# A leaf less likely than this is no alternative worth naming.
LEAST_ALTERNATIVE = 0.01
# How many children an explanation shows at each fork.
EXPLAINED_CANDIDATES = 5
_DECIMALS = 4


class Router:
    """Routes through one version, from memory. Safe to share between threads."""

    def __init__(self, fitted: Tree, tree: str = "default", version: int = 1) -> None:
        self.fitted = fitted
        self.tree = tree
        self.version = version
        self.walker = Walker(fitted)
        self._paths = [fitted.outline.paths[leaf.id] for leaf in fitted.outline.leaves]

    def warm(self) -> None:
        """Load the model, where there is one, and run it once."""
        if self.fitted.pipeline.model is not None:
            self.route(["ready"])

    def route(
        self,
        documents: Sequence[Document] | np.ndarray,
        *,
        force: bool | Sequence[bool] = False,
        explain: bool | Sequence[bool] = False,
        greedy: bool = False,
    ) -> list[RouteResult]:
        """A result for each text or vector, in order. An invalid one gets the status `error`."""
        if isinstance(documents, str):
            raise InvalidInput("Give a list of documents to route, not one string.")
        count = len(documents)
        forced = [force] * count if isinstance(force, bool) else list(force)
        explained = [explain] * count if isinstance(explain, bool) else list(explain)
        return [
            result
            for chunk in chunks(count)
            for result in self._route(documents[chunk], forced[chunk], explained[chunk], greedy)
        ]

    def probabilities(self, documents: Sequence[Document] | np.ndarray) -> np.ndarray:
        """(documents, leaves). The row of an empty or invalid document is all zeros."""
        found = np.zeros((len(documents), len(self._paths)), np.float32)
        for chunk in chunks(len(documents)):
            vectors, texts, _, unrouted = self._embed(documents[chunk])
            found[chunk] = self.walker.probabilities(vectors, texts)
            found[chunk][list(unrouted)] = 0
        return found

    def _embed(
        self, documents: Sequence[Document] | np.ndarray
    ) -> tuple[np.ndarray, list[str], np.ndarray, dict[int, RouteResult]]:
        """Vectors, cleaned texts, which were truncated, and the results of those with neither."""
        vectors = np.zeros((len(documents), self.fitted.centroids.space.width), np.float32)
        truncated = np.zeros(len(documents), bool)
        texts = [""] * len(documents)
        unrouted: dict[int, RouteResult] = {}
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
        if rows := [row for row, text in enumerate(texts) if text]:
            embedded = self._encoder().encode([texts[row] for row in rows])
            vectors[rows], truncated[rows] = embedded.vectors, embedded.truncated
        return vectors, texts, truncated, unrouted

    def _route(
        self,
        documents: Sequence[Document] | np.ndarray,
        forced: list[bool],
        explained: list[bool],
        greedy: bool,
    ) -> list[RouteResult]:
        vectors, texts, truncated, unrouted = self._embed(documents)
        labels, results = self.fitted.outline.labels, []
        walks = self.walker.walk(vectors, texts, greedy=greedy)
        for row, (leaf, status, path, alternatives, typicality) in enumerate(
            self._read(walks, forced)
        ):
            if row in unrouted:
                results.append(unrouted[row])
                continue
            why = self._explain(vectors[row], leaf, texts[row]) if explained[row] else None
            results.append(
                RouteResult(
                    self.tree,
                    self.version,
                    status,
                    path,
                    alternatives,
                    typicality,
                    bool(truncated[row]),
                    explanation=why,
                    label=labels[path[-1].id] if path else (),
                )
            )
        return results

    def _cleaned(self, text: str) -> str:
        cleaned = self.fitted.pipeline.clean(text)
        if cleaned and self.fitted.pipeline.model is None:
            raise InvalidInput(
                f"The tree {self.tree!r} was built from vectors with no model, so it routes"
                " vectors only. Build it with --model to route text."
            )
        return cleaned

    def _encoder(self) -> Encoder:
        assert self.fitted.pipeline.model is not None
        return load_encoder(self.fitted.pipeline.model)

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
        return vector if 1e-9 < largest < 1e9 else np.ldexp(vector, -np.frexp(largest)[1])

    def _read(
        self, walks: Walks, forced: list[bool]
    ) -> list[tuple[int, Status, tuple[Step, ...], tuple[Step, ...], float]]:
        """Each walk as its leaf, status, path, alternatives and typicality."""
        read = []
        for leaf, confidences, sure, rivals, chances, typicality, outside, force in zip(
            walks.leaves.tolist(),
            _rounded(walks.confidences),
            walks.sure_steps.tolist(),
            walks.rivals.tolist(),
            _rounded(walks.rival_confidences),
            _rounded(walks.typicality),
            walks.out_of_scope.tolist(),
            forced,
            strict=True,
        ):
            path = tuple(map(_step, self._paths[leaf], confidences))
            status: Status = "routed" if sure == len(path) else "ambiguous"
            if outside:
                status, sure = "out_of_scope", 0
            alternatives = tuple(
                _step(self._paths[rival][-1], chance)
                for rival, chance in zip(rivals, chances, strict=True)
                if chance >= LEAST_ALTERNATIVE
            )
            if sure < len(path) and not force:
                path, alternatives = path[:sure], (path[-1], *alternatives)[: len(rivals)]
            read.append((leaf, status, path, alternatives, typicality))
        return read

    def _explain(self, vector: np.ndarray, leaf: int, text: str) -> tuple[Choice, ...]:
        from topictree.routing.naming.words import matched_keywords

        outline = self.fitted.outline
        probabilities = self.walker.probabilities(vector[None], [text])[0]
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


def _step(topic: Topic, confidence: float) -> Step:
    return Step(topic.id, topic.name, confidence)


def _rounded(numbers: np.ndarray) -> list[Any]:
    return numbers.astype(np.float64).round(_DECIMALS).tolist()
