"""The shardable stages on a Dask cluster."""

import os
import time
import warnings
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from topictree.routing.embedding.processors import THREADS
from topictree.routing.errors import Unavailable
from topictree.routing.executor import IN_PROCESS, Executor, Result, Shard, Shared

if TYPE_CHECKING:
    from distributed import Client, Future

# How long the scheduler may take to answer, and a first worker to be there.
CONNECT_SECONDS = 10.0
# How long work waits when its last worker has gone or paused: long enough for one to be restarted.
NO_WORKER_SECONDS = 60.0
# A busy scheduler answers within seconds, so one that is silent for this long is gone.
NO_ANSWER_SECONDS = 60.0
POLL_SECONDS = 1.0
# Shards in flight for each worker thread: one running, and two ready while the oldest is awaited.
SHARDS_PER_THREAD = 3


@contextmanager
def connect(address: str | None) -> Iterator[Executor]:
    """The cluster whose scheduler is at `address`, or with no address this process."""
    if address is None:
        yield IN_PROCESS
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise Unavailable(
            "A Dask scheduler is set, but Dask is not installed. Install topictree[cluster]."
        ) from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Unavailable(f"The Dask scheduler at {address} cannot be reached.") from error
    try:
        cluster = Cluster(client, address)
        cluster.await_workers(CONNECT_SECONDS)
        yield cluster
    finally:
        client.close()


@dataclass(frozen=True)
class _Task:
    """`attempts` holds a future for each worker that it was given to, and `submit` makes one."""

    submit: Callable[[str], "Future"]
    attempts: dict[str, "Future"] = field(default_factory=dict)


@dataclass(frozen=True)
class Cluster:
    """An `Executor` that sends `shared` to each worker once.

    Left to itself, Dask would crowd the tasks onto the first worker that has `shared`, and drop the
    others' replicas whenever they idle. So each worker gets its own copy, and its own shards.
    """

    client: "Client"
    address: str

    def map(
        self, task: Callable[[Shared, Shard], Result], shared: Shared, shards: Iterable[Shard]
    ) -> Iterator[Result]:
        original = self._upload(shared)
        copies: dict[str, Future] = {}

        def submit(shard: _Opaque, worker: str) -> "Future":
            if worker not in copies:
                copies[worker] = self._submit(_hold, original, worker=worker)
            return self._submit(_run, task, copies[worker], shard, worker=worker)

        running: deque[_Task] = deque()
        for shard in shards:
            running.append(_Task(partial(submit, _Opaque(shard))))
            threads = self._assign(running[-1], running)
            while len(running) >= SHARDS_PER_THREAD * threads:
                yield self._result(running.popleft(), running)
        while running:
            yield self._result(running.popleft(), running)

    def await_workers(self, seconds: float) -> dict[str, int]:
        """The threads of each worker that takes tasks, by its address, as soon as there is one.

        Dask pauses a worker that is short of memory, and it may never resume.
        """
        deadline = time.monotonic() + seconds
        while True:
            with self._explained():
                ask = self.client.scheduler.ncores_running
                if threads := self.client.sync(ask, callback_timeout=NO_ANSWER_SECONDS):
                    return threads
            if time.monotonic() > deadline:
                raise Unavailable(
                    f"The Dask cluster at {self.address} has no workers, or all are paused for "
                    "want of memory."
                )
            time.sleep(POLL_SECONDS / 10)

    def _assign(self, task: _Task, others: Iterable[_Task]) -> int:
        """Give a task that no running worker has to the least busy, and count their threads."""
        threads = self.await_workers(NO_WORKER_SECONDS)
        if threads.keys().isdisjoint(task.attempts):
            attempts = (attempt for each in others for attempt in each.attempts.items())
            busy = Counter(worker for worker, future in attempts if not future.done())
            worker = min(threads, key=lambda worker: busy[worker] / threads[worker])
            task.attempts[worker] = task.submit(worker)
        return sum(threads.values())

    def _upload(self, value: Any) -> "Future":
        """The result of a task, unlike scattered data, can be made again if its worker dies. It is
        sent again if a worker pauses meanwhile, since Dask would leave it queued there.
        """
        while True:
            workers = self.await_workers(NO_WORKER_SECONDS).keys()
            future = self._submit(_hold, _Opaque(value))
            while workers <= self.await_workers(NO_WORKER_SECONDS).keys():
                with self._explained(), suppress(TimeoutError):
                    future.exception(timeout=POLL_SECONDS)
                    return future

    def _submit(
        self, function: Callable[..., Any], *arguments: Any, worker: str | None = None
    ) -> "Future":
        with self._explained(), warnings.catch_warnings():
            # Inputs pass through the scheduler on purpose, however large.
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(function, *arguments, pure=False, workers=worker)

    def _result(self, task: _Task, others: Iterable[_Task]) -> Any:
        """A paused worker finishes the task that it has begun, so earlier attempts still count."""
        while True:
            latest = [*task.attempts.values()][-1]
            future = next((each for each in task.attempts.values() if each.done()), latest)
            with self._explained(), suppress(TimeoutError):
                outcome = future.result(timeout=POLL_SECONDS)
                break
            self._assign(task, others)
        if isinstance(outcome, _Failure):
            raise outcome.error
        return outcome

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """A task's own errors come back as results, so whatever is raised is the cluster's."""
        from distributed import KilledWorker

        try:
            yield
        except Exception as error:
            if isinstance(error, KilledWorker):
                cause = "its workers kept dying on one task, and may need more memory"
            elif self.client.status != "running" or isinstance(error, OSError | CancelledError):
                cause = "the connection to its scheduler was lost"
            else:
                cause = (
                    f"it raised {type(error).__name__}. Its scheduler and workers need the same "
                    "release of topictree as this process"
                )
            raise Unavailable(f"The Dask cluster at {self.address} failed: {cause}.") from error


class _Opaque:
    """Keeps Dask from searching a value for tasks, and from showing its texts in a log."""

    def __init__(self, value: Any) -> None:
        self.value = value


@dataclass(frozen=True)
class _Failure:
    error: Exception


def _hold(sent: _Opaque) -> _Opaque:
    return sent


def _run(task: Callable[[Any, Any], Any], shared: _Opaque, shard: _Opaque) -> Any:
    from distributed import get_worker

    # Dask sets this to 1 since tasks run side by side, but a worker's tasks share one model.
    os.environ[THREADS] = str(get_worker().state.nthreads)
    try:
        return task(shared.value, shard.value)
    except Exception as error:
        return _Failure(error)
