"""Micro-batching with no timer: one model thread takes whatever is waiting."""

import asyncio
import logging
import threading
from collections import OrderedDict, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from routing.errors import TopicTreeError
from routing.topics.results import RouteResult
from routing.topics.router import Router
from service.api import metrics

Document = str | np.ndarray | None

# Work is counted in characters. A turn of batch work is kept to a few hundredths of a second,
# which is what a single request may have to wait behind it.
_SINGLES_TURN = 16_000
_BATCHES_TURN = 4_000
# The model reads only the start of a long text, and every document costs something.
_MOST_COST = 4_000
_LEAST_COST = 8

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
    future: "asyncio.Future[list[RouteResult]]"
    waiting: list[int]
    results: dict[int, RouteResult] = field(default_factory=dict)
    error: Exception | None = None


Row = tuple[Work, int]


@dataclass
class _Lane:
    name: str
    limit: int
    turn: int
    queue: OrderedDict[Work, None] = field(default_factory=OrderedDict)

    def take(self) -> list[Row]:
        """One turn's rows. A request that does not fit goes to the back with what it has left."""
        rows, room = [], self.turn
        while self.queue and room > 0:
            work, _ = self.queue.popitem(last=False)
            while work.waiting and room > 0:
                rows.append((work, work.waiting.pop()))
                room -= _cost(work.documents[rows[-1][1]])
            if work.waiting:
                self.queue[work] = None
        return rows


class Batcher:
    """Single requests and batches wait in lanes of their own, which take turns at the model.

    It is made, used and closed on the event loop.
    """

    def __init__(self, max_requests: int, max_batches: int) -> None:
        self._singles = _Lane("single", max_requests, _SINGLES_TURN)
        self._batches = _Lane("batch", max_batches, _BATCHES_TURN)
        self._changed = threading.Condition()
        self._closed = False
        self._loop = asyncio.get_running_loop()
        self._thread = threading.Thread(target=self._run, name="model", daemon=True)
        self._thread.start()

    def submit(
        self, router: Router, documents: Sequence[Document], force: bool, explain: bool
    ) -> "asyncio.Future[list[RouteResult]]":
        """Queue one or more documents. Ending the future early drops those not yet begun."""
        lane = self._singles if len(documents) == 1 else self._batches
        # Rows of like length share a turn, so that little of it is padding.
        rows = sorted(range(len(documents)), key=lambda row: _cost(documents[row]))
        work = Work(router, documents, force, explain, self._loop.create_future(), rows)
        with self._changed:
            if len(lane.queue) >= lane.limit:
                raise QueueFull
            lane.queue[work] = None
            metrics.QUEUED[lane.name].set(len(lane.queue))
            self._changed.notify()
        work.future.add_done_callback(lambda _: self._drop(lane, work))
        return work.future

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()

    def _drop(self, lane: _Lane, work: Work) -> None:
        if work.waiting:
            with self._changed:
                lane.queue.pop(work, None)
                metrics.QUEUED[lane.name].set(len(lane.queue))

    def _run(self) -> None:
        lane = self._batches
        while True:
            with self._changed:
                self._changed.wait_for(
                    lambda: self._closed or self._singles.queue or self._batches.queue
                )
                if self._closed:
                    return
                other = self._singles if lane is self._batches else self._batches
                lane = other if other.queue else lane
                rows = lane.take()
                metrics.QUEUED[lane.name].set(len(lane.queue))
            self._take_turn(rows)
            del rows  # An idle server keeps no one's text.

    def _take_turn(self, rows: list[Row]) -> None:
        by_router: dict[Router, list[Row]] = defaultdict(list)
        for work, row in rows:
            by_router[work.router].append((work, row))
        for router, group in by_router.items():
            metrics.BATCH_SIZE.observe(len(group))
            _route(router, group)
            finished = {
                work: None
                for work, _ in group
                if work.error or len(work.results) == len(work.documents)
            }
            if finished:
                self._loop.call_soon_threadsafe(_deliver, list(finished))


def _route(router: Router, rows: list[Row]) -> None:
    """Route rows together. If that fails, find which are to blame and fail only those."""
    try:
        results = router.route(
            [work.documents[row] for work, row in rows],
            force=[work.force for work, _ in rows],
            explain=[work.explain for work, _ in rows],
        )
    except Exception as error:
        if len(rows) == 1:
            _fail(*rows[0], error)
            return
        for work, row in rows:
            if not work.error:
                _route(router, [(work, row)])
    else:
        for (work, row), result in zip(rows, results, strict=True):
            work.results[row] = result


def _fail(work: Work, row: int, error: Exception) -> None:
    if len(work.documents) == 1 or isinstance(error, TopicTreeError):
        work.error = error
        return
    logger.error("A document of a batch could not be routed.", exc_info=error)
    work.results[row] = failure(work.router, "The server failed on this document.")


def failure(router: Router, reason: str) -> RouteResult:
    return RouteResult(router.tree, router.version, "error", error=reason)


def _deliver(finished: list[Work]) -> None:
    for work in finished:
        if work.future.done():
            continue
        if work.error:
            work.future.set_exception(work.error)
        else:
            work.future.set_result([work.results[row] for row in range(len(work.documents))])


def _cost(document: Document) -> int:
    return _LEAST_COST + (min(len(document), _MOST_COST) if isinstance(document, str) else 0)
