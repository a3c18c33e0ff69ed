"""Routing the rows of a corpus, a batch at a time."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from topictree.routing.errors import InvalidInput
from topictree.routing.executor import Executor
from topictree.routing.router.offsets import Locator
from topictree.routing.router.results import RouteResult
from topictree.routing.router.router import Document, Router
from topictree.service.readers.reader import Reader
from topictree.service.readers.rows import Rows
from topictree.service.readers.table import reach

# Texts take about a second to embed by the hundred, and progress should show meanwhile.
_TEXTS_AT_ONCE = 1024


@dataclass(frozen=True)
class Routing:
    """A router, and how it is to route."""

    router: Router
    force: bool = False
    explain: bool = False
    greedy: bool = False
    multi: bool = False

    def route(self, documents: Sequence[Document] | np.ndarray) -> list[RouteResult]:
        return self.router.route(
            documents, force=self.force, explain=self.explain, greedy=self.greedy, multi=self.multi
        )

    def check(self, reader: Reader) -> None:
        """Refuse a corpus none of whose rows could be routed."""
        tree, fitted = self.router.tree, self.router.fitted
        if reader.vectors is None and fitted.pipeline.model is None:
            raise InvalidInput(
                f"The tree {tree!r} was built from vectors with no model, so it routes vectors "
                "only. Give vectors, or build it with a model to route text.",
                "vectors",
                "model",
            )
        if reader.vectors and reader.vectors.width != (width := fitted.centroids.space.width):
            raise InvalidInput(
                f"The vectors in {reader.vectors.path} have a width of {reader.vectors.width}, "
                f"but the tree {tree!r} takes {width}."
            )


def route_rows(
    routing: Routing, reader: Reader, batches: Iterable[Rows], executor: Executor
) -> Iterator[tuple[Rows, list[RouteResult]]]:
    """One result for each row, in order. A broken row's has the status `error`."""
    waiting: deque[Rows] = deque()

    def shards() -> Iterator[Sequence[Document] | np.ndarray]:
        for batch in batches:
            for rows in batch.parts(len(batch) if reader.vectors else _TEXTS_AT_ONCE):
                waiting.append(rows)
                yield _documents(rows, reader.is_empty(rows))

    router = routing.router
    for results in executor.map(Routing.route, routing, shards()):
        rows = waiting.popleft()
        for position, error in rows.errors.items():
            failed = RouteResult(router.tree, router.version, "error", error=error)
            results[position] = replace(failed, parts=results[position].parts)
        if routing.multi and rows.cells and len(reader.choice.text) == 1:
            cells = (reach(row, reader.choice.text[0]) for row in rows.cells)
            results = list(map(_with_spans_in_cell, results, rows.texts, cells))
        yield rows, results


def _with_spans_in_cell(result: RouteResult, text: str, cell: object) -> RouteResult:
    """Reading trims a cell and changes its line ends, which shifts every offset."""
    if not (result.parts and isinstance(cell, str) and cell != text):
        return result
    locator = Locator(cell)
    parts = (
        replace(part, spans=tuple(locator.spans(text[slice(*span)] for span in part.spans)))
        for part in result.parts
    )
    return replace(result, parts=tuple(parts))


def _documents(rows: Rows, empty: list[bool]) -> Sequence[Document] | np.ndarray:
    documents = rows.texts if rows.vectors is None else rows.vectors
    if not rows.errors and not any(empty):
        return documents
    return [
        None if empty[position] or position in rows.errors else document
        for position, document in enumerate(documents)
    ]
