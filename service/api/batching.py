"""Micro-batching with no timer: one model thread takes whatever is waiting."""

import asyncio
import logging
from collections import OrderedDict, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from topictree.routing.errors import TopicTreeError
from topictree.routing.router.results import RouteResult
from topictree.routing.router.router import Router
from topictree.service.api import metrics

Document = str | np.ndarray | None

# Work is counted in characters. A turn of batch work is kept to a few hundredths of a second,
# which is what a single request may have to wait behind it.
_SINGLES_TURN = 16_000
_BATCHES_TURN = 4_000
# The model reads only the start of a long text, and every document costs something.
_MOST_COST = 4_000
_LEAST_COST = 8
# Before a turn, the event loop writes the last turn's replies and reads what is on its sockets.
# That waits for nothing, and under load it makes turns larger and so cheaper for each document.
_ROUNDS_OF_THE_LOOP = 8

logger = logging.getLogger(__name__)


class QueueFull(Exception):
    pass


@dataclass(eq=False, slots=True)
class Work:
    """The documents of one request, all for one router. `waiting` holds the rows still to route."""

    router: Router
    documents: Sequence[Document]
    force: bool
    explain: bool
    future: asyncio.Future[list[RouteResult]]
    waiting: list[int]
    results: dict[int, RouteResult] = field(default_factory=dict)
    error: Exception | None = None


Row = tuple[Work, int]


class _Lane:
    def __init__(self, name: str, limit: int, turn: int) -> None:
        self._limit, self._turn = limit, turn
        self._queue: OrderedDict[Work, None] = OrderedDict()
        self._gauge = metrics.QUEUED.labels(name)

    def __len__(self) -> int:
        return len(self._queue)

    def add(self, work: Work) -> None:
        if len(self) >= self._limit:
            raise QueueFull
        self._queue[work] = None
        self._gauge.set(len(self))

    def drop(self, work: Work) -> None:
        if work in self._queue:
            del self._queue[work]
            self._gauge.set(len(self))

    def take(self) -> list[Row]:
        """One turn's rows. A request that does not fit goes to the back with what it has left."""
        rows, room = [], self._turn
        while self._queue and room > 0:
            work, _ = self._queue.popitem(last=False)
            while work.waiting and room > 0:
                rows.append((work, work.waiting.pop()))
                room -= _cost(work.documents[rows[-1][1]])
            if work.waiting:
                self._queue[work] = None
        self._gauge.set(len(self))
        return rows


class Batcher:
    """Single requests and batches wait in lanes of their own, which take turns at the model.

    The lanes belong to the event loop. The model's thread sees one turn's rows at a time.
    """

    def __init__(self, max_requests: int, max_batches: int) -> None:
        self._singles = _Lane("single", max_requests, _SINGLES_TURN)
        self._batches = _Lane("batch", max_batches, _BATCHES_TURN)
        self._arrived = asyncio.Event()

    def submit(
        self, router: Router, documents: Sequence[Document], force: bool, explain: bool
    ) -> asyncio.Future[list[RouteResult]]:
        """Queue one or more documents. Ending the future early drops those not yet begun."""
        lane = self._singles if len(documents) == 1 else self._batches
        # Rows of like length share a turn, so that little of it is padding.
        rows = sorted(range(len(documents)), key=lambda row: _cost(documents[row]))
        future = asyncio.get_running_loop().create_future()
        work = Work(router, documents, force, explain, future, rows)
        lane.add(work)
        future.add_done_callback(lambda _: lane.drop(work))
        self._arrived.set()
        return future

    async def run(self) -> None:
        """Route what is submitted, until cancelled."""
        with ThreadPoolExecutor(1, "model") as model:
            while await self._arrived.wait():
                for lane in (self._singles, self._batches):
                    if lane:
                        await _take_turn(lane, model)
                if not self._singles and not self._batches:
                    self._arrived.clear()


async def _take_turn(lane: _Lane, model: ThreadPoolExecutor) -> None:
    for _ in range(_ROUNDS_OF_THE_LOOP):
        await asyncio.sleep(0)
    by_router: dict[Router, list[Row]] = defaultdict(list)
    for work, row in lane.take():
        by_router[work.router].append((work, row))
    for router, rows in by_router.items():
        metrics.BATCH_SIZE.observe(len(rows))
        await asyncio.wrap_future(model.submit(_route, router, rows))
        for work, _ in rows:
            _deliver(work)


def _route(router: Router, rows: list[Row]) -> None:
    """Route rows together. If that fails, find which are to blame and fail only those."""
    try:
        results = router.route(
            [work.documents[row] for work, row in rows],
            force=[work.force for work, _ in rows],
            explain=[work.explain for work, _ in rows],
        )
        for (work, row), result in zip(rows, results, strict=True):
            work.results[row] = result
    except Exception as error:
        if len(rows) == 1:
            _fail(*rows[0], error)
            return
        for work, row in rows:
            if not work.error:
                _route(router, [(work, row)])


def _fail(work: Work, row: int, error: Exception) -> None:
    if len(work.documents) == 1 or isinstance(error, TopicTreeError):
        work.error = error
        return
    logger.error("A document of a batch could not be routed.", exc_info=error)
    work.results[row] = failure(work.router, "The server failed on this document.")


def failure(router: Router, reason: str) -> RouteResult:
    return RouteResult(router.tree, router.version, "error", error=reason)


def _deliver(work: Work) -> None:
    if work.future.done():
        return
    if work.error:
        work.future.set_exception(work.error)
    elif len(work.results) == len(work.documents):
        work.future.set_result([work.results[row] for row in range(len(work.documents))])


def _cost(document: Document) -> int:
    return _LEAST_COST + (min(len(document), _MOST_COST) if isinstance(document, str) else 0)
