"""Micro-batching with no timer: each lane routes whatever is waiting."""

import asyncio
import logging
from collections import OrderedDict, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from starlette.exceptions import HTTPException

from topictree.routing.errors import TopicTreeError
from topictree.routing.router.results import RouteResult
from topictree.routing.router.router import Router
from topictree.service.api import metrics

Document = str | np.ndarray | None

# Work is counted in characters. A short request holds about one window of the model in all.
SHORT_REQUEST = 1_000
_SHORT_TURN = 16_000
# About one text of the most that the model reads, so that long requests alternate text by text.
_LONG_TURN = 4_000
# The table reads this much in the time that the model takes for that.
_LONG_TABLE_TURN = 64_000
# A vector or an empty text costs something too.
_LEAST_COST = 8
# Looking for several subjects reads a text about this many times.
_MULTI_READINGS = 4
# Before a turn, the event loop writes the last turn's replies and reads what is on its sockets.
# That waits for nothing, and under load it makes turns larger and so cheaper for each document.
_ROUNDS_OF_THE_LOOP = 8

logger = logging.getLogger(__name__)


@dataclass(eq=False, slots=True)
class Work:
    """The documents of one request, all for one router. `waiting` holds the rows that its lane has
    still to route, and `deferred` those that the token table left to the model.
    """

    router: Router
    documents: Sequence[Document]
    force: bool
    explain: bool
    multi: bool
    future: asyncio.Future[list[RouteResult]]
    waiting: list[int]
    deferred: list[int] = field(default_factory=list)
    results: dict[int, RouteResult] = field(default_factory=dict)
    error: Exception | None = None


Row = tuple[Work, int]


class _Lane:
    """A queue and the thread that routes it. The queue belongs to the event loop, and the thread
    sees one turn's rows at a time.

    A lane with a `model_lane` behind it uses no model, and passes on what needs one. An `inline`
    lane routes on the event loop, for work that takes less time than handing it to a thread.
    """

    def __init__(
        self, name: str, turn: int, model_lane: "_Lane | None" = None, *, inline: bool = False
    ) -> None:
        self._name, self._turn = name, turn
        self._model_lane, self._inline = model_lane, inline
        self._queue: OrderedDict[Work, None] = OrderedDict()
        self._arrived = asyncio.Event()

    def add(self, work: Work) -> None:
        self._queue[work] = None
        work.future.add_done_callback(lambda _: self._queue.pop(work, None))
        self._arrived.set()

    async def run(self) -> None:
        with ThreadPoolExecutor(1, self._name) as thread:
            while await self._arrived.wait():
                await self._take_turn(thread)
                if not self._queue:
                    self._arrived.clear()

    async def _take_turn(self, thread: ThreadPoolExecutor) -> None:
        for _ in range(_ROUNDS_OF_THE_LOOP):
            await asyncio.sleep(0)
        by_router: dict[Router, list[Row]] = defaultdict(list)
        for work, row in self._take():
            by_router[work.router].append((work, row))
        for router, rows in by_router.items():
            metrics.BATCH_SIZE.observe(len(rows))
            with_model = self._model_lane is None
            if self._inline:
                _route(router, rows, with_model)
            else:
                await asyncio.wrap_future(thread.submit(_route, router, rows, with_model))
            for work, _ in rows:
                _deliver(work)
                if self._model_lane and work.deferred and not (work.waiting or work.future.done()):
                    work.waiting, work.deferred = work.deferred[::-1], []
                    self._model_lane.add(work)

    def _take(self) -> list[Row]:
        """One turn's rows. A request that does not fit goes to the back with what it has left."""
        rows, room = [], self._turn
        while self._queue and room > 0:
            work, _ = self._queue.popitem(last=False)
            while work.waiting and room > 0:
                rows.append((work, work.waiting.pop()))
                room -= _cost(work.documents[rows[-1][1]], work.multi)
            if work.waiting:
                self._queue[work] = None
        return rows


class Batcher:
    """Short requests and long ones are routed by separate threads, so a short one never queues
    behind the cleaning or embedding of long texts. The two meet only inside the model.

    Where a tree has a token table, each has another lane in front, so that what the table can
    answer never waits for the model.
    """

    def __init__(self, max_requests: int, max_batches: int) -> None:
        self._short = _Lane("short requests", _SHORT_TURN)
        self._long = _Lane("long requests", _LONG_TURN)
        self._table_lanes = {
            self._short: _Lane("short by table", _SHORT_TURN, self._short, inline=True),
            self._long: _Lane("long by table", _LONG_TABLE_TURN, self._long),
        }
        self._limits = {"single": max_requests, "batch": max_batches}
        self._unanswered = dict.fromkeys(self._limits, 0)
        for kind in self._limits:
            self._count(kind, 0)

    def submit(
        self,
        router: Router,
        documents: Sequence[Document],
        force: bool,
        explain: bool,
        multi: bool = False,
    ) -> asyncio.Future[list[RouteResult]]:
        """Queue one or more documents. Ending the future early drops those not yet begun."""
        kind = "single" if len(documents) == 1 else "batch"
        if self._unanswered[kind] >= self._limits[kind]:
            raise HTTPException(429, "The routing queue is full. Try again shortly.")
        future = asyncio.get_running_loop().create_future()
        self._count(kind, 1)
        future.add_done_callback(lambda _: self._count(kind, -1))
        costs = [_cost(document, multi) for document in documents]
        # Rows of like length share a turn, so that little of it is padding.
        rows = sorted(range(len(documents)), key=costs.__getitem__)
        lane = self._short if sum(costs) <= SHORT_REQUEST else self._long
        if router.fitted.pipeline.table and not multi:
            lane = self._table_lanes[lane]
        lane.add(Work(router, documents, force, explain, multi, future, rows))
        return future

    async def run(self) -> None:
        """Route what is submitted, until cancelled."""
        lanes = (self._short, self._long, *self._table_lanes.values())
        await asyncio.gather(*(lane.run() for lane in lanes))

    def _count(self, kind: str, change: int) -> None:
        self._unanswered[kind] += change
        metrics.QUEUED.labels(kind).set(self._unanswered[kind])


def _route(router: Router, rows: list[Row], with_model: bool) -> None:
    """Route rows together. If that fails, find which are to blame and fail only those."""
    try:
        route = partial(router.route, multi=[work.multi for work, _ in rows])
        results = (route if with_model else router.route_without_model)(
            [work.documents[row] for work, row in rows],
            force=[work.force for work, _ in rows],
            explain=[work.explain for work, _ in rows],
        )
        for (work, row), result in zip(rows, results, strict=True):
            if result is None:
                work.deferred.append(row)
            else:
                work.results[row] = result
    except Exception as error:
        if len(rows) == 1:
            _fail(*rows[0], error)
            return
        for work, row in rows:
            if not work.error:
                _route(router, [(work, row)], with_model)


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


def _cost(document: Document, multi: bool) -> int:
    characters = len(document) if isinstance(document, str) else 0
    return _LEAST_COST + characters * (_MULTI_READINGS if multi else 1)
