"""Where the shardable stages run."""

from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, TypeVar

Shared = TypeVar("Shared")
Shard = TypeVar("Shard")
Result = TypeVar("Result")


class Executor(Protocol):
    def map(
        self, task: Callable[[Shared, Shard], Result], shared: Shared, shards: Iterable[Shard]
    ) -> Iterator[Result]:
        """Yield `task(shared, shard)` for each shard, in order, reading `shards` lazily.

        `task` is a module-level function with no side effects, since it may run twice.
        """
        ...


class InProcess:
    """Runs each task here, when its result is asked for."""

    def map(
        self, task: Callable[[Shared, Shard], Result], shared: Shared, shards: Iterable[Shard]
    ) -> Iterator[Result]:
        return (task(shared, shard) for shard in shards)


IN_PROCESS: Executor = InProcess()
