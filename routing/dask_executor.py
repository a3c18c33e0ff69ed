"""The shardable stages on a Dask cluster."""

import os
import time
import warnings
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from topictree.routing.embedding.processors import THREADS
from topictree.routing.errors import Unavailable
from topictree.routing.executor import IN_PROCESS, Executor, Result, Shard, Shared

if TYPE_CHECKING:
    from distributed import Client, Future

# How long the scheduler may take to answer, and a first worker to be there.
CONNECT_SECONDS = 10.0
# How long work waits when its last worker has gone: long enough for one to be restarted.
NO_WORKER_SECONDS = 60.0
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
class _Assigned:
    """A shard in flight on one worker, and the call that can run it on any other."""

    worker: str
    future: "Future"
    resubmit: Callable[[], "Future"]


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
        # The result of a task, unlike scattered data, can be made again if its worker dies.
        original = self._submit(_hold, _Opaque(shared))
        copies: dict[str, Future] = {}
        running: deque[_Assigned] = deque()
        for shard in map(_Opaque, shards):
            threads = self.await_workers(NO_WORKER_SECONDS)
            busy = Counter(each.worker for each in running if not each.future.done())
            worker = min(threads, key=lambda worker: busy[worker] / threads[worker])
            if worker not in copies:
                copies[worker] = self._submit(_hold, original, worker=worker)
            future = self._submit(_run, task, copies[worker], shard, worker=worker)
            running.append(
                _Assigned(worker, future, partial(self._submit, _run, task, original, shard))
            )
            while len(running) >= SHARDS_PER_THREAD * sum(threads.values()):
                yield self._result(running.popleft())
        while running:
            yield self._result(running.popleft())

    def await_workers(self, seconds: float) -> dict[str, int]:
        """The threads of each worker, by its address, as soon as there is one."""
        deadline = time.monotonic() + seconds
        while True:
            with self._explained():
                if threads := self.client.nthreads():
                    return threads
            if time.monotonic() > deadline:
                raise Unavailable(f"The Dask cluster at {self.address} has no workers.")
            time.sleep(POLL_SECONDS / 10)

    def _submit(
        self, function: Callable[..., Any], *arguments: Any, worker: str | None = None
    ) -> "Future":
        with self._explained(), warnings.catch_warnings():
            # Inputs pass through the scheduler on purpose, however large.
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(function, *arguments, pure=False, workers=worker)

    def _result(self, assigned: _Assigned) -> Any:
        future = assigned.future
        while True:
            with self._explained(), suppress(TimeoutError):
                outcome = future.result(timeout=POLL_SECONDS)
                break
            workers = self.await_workers(NO_WORKER_SECONDS)
            if assigned.worker not in workers and future is assigned.future:
                future = assigned.resubmit()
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
