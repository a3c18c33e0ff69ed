"""The shardable stages on a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from routing.errors import Unavailable
from routing.executor import IN_PROCESS, Executor, Result, Shard, Shared
from routing.text.processors import THREADS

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
        cluster.await_worker(CONNECT_SECONDS)
        yield cluster
    finally:
        client.close()


@dataclass(frozen=True)
class Cluster:
    """An `Executor`. The scheduler keeps each task's input, so a lost worker's are run again."""

    client: "Client"
    address: str

    def map(
        self, task: Callable[[Shared, Shard], Result], shared: Shared, shards: Iterable[Shard]
    ) -> Iterator[Result]:
        # The result of a task, unlike scattered data, can be made again if its workers die.
        # Each worker fetches it once.
        sent = self._submit(_hold, _Opaque(shared))
        running: deque[Future] = deque()
        try:
            for shard in shards:
                running.append(self._submit(_run, task, sent, _Opaque(shard)))
                while len(running) >= SHARDS_PER_THREAD * max(1, self._threads()):
                    yield self._result(running.popleft())
            while running:
                yield self._result(running.popleft())
        finally:
            for future in (*running, sent):
                future.release()

    def await_worker(self, seconds: float) -> None:
        with self._connected():
            try:
                self.client.wait_for_workers(1, timeout=seconds)
            except TimeoutError as error:
                raise Unavailable(f"The Dask cluster at {self.address} has no workers.") from error

    def _threads(self) -> int:
        with self._connected():
            return sum(self.client.nthreads().values())

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> "Future":
        with self._connected():
            return self.client.submit(function, *arguments, key=f"topictree-{uuid4().hex}")

    def _result(self, future: "Future") -> Any:
        from distributed import KilledWorker

        while True:
            try:
                with self._connected():
                    outcome = future.result(timeout=POLL_SECONDS)
            except TimeoutError:
                self.await_worker(NO_WORKER_SECONDS)
            except KilledWorker as error:
                raise Unavailable(
                    f"Workers of the Dask cluster at {self.address} kept dying on one task. "
                    "They may need more memory."
                ) from error
            else:
                if isinstance(outcome, _Failure):
                    raise outcome.error
                return outcome

    @contextmanager
    def _connected(self) -> Iterator[None]:
        from concurrent.futures import CancelledError

        from distributed.client import ClosedClientError

        try:
            yield
        except Exception as error:
            lost = isinstance(error, OSError | CancelledError | ClosedClientError)
            if self.client.status != "running" or (lost and not isinstance(error, TimeoutError)):
                raise Unavailable(f"The Dask scheduler at {self.address} was lost.") from error
            raise


class _Opaque:
    """Keeps Dask from searching a value for tasks, and from showing its texts in a log."""

    def __init__(self, value: Any) -> None:
        self.value = value


@dataclass(frozen=True)
class _Failure:
    """A task's own error, so that it is never taken for the cluster's."""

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
