"""What one server process holds from its start to its end."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Annotated

from anyio import from_thread
from fastapi import Depends, Request

from topictree.service.api.batching import Batcher
from topictree.service.api.live import LiveVersions
from topictree.service.jobs.recorder import TrafficRecorder
from topictree.service.settings import Settings
from topictree.service.store.database import Database


@dataclass(frozen=True)
class Runtime:
    settings: Settings
    database: Database
    live: LiveVersions
    batcher: Batcher
    recorder: TrafficRecorder

    def follow(self, tree: str) -> None:
        """From an endpoint's thread: make this process route with what was just published."""
        from_thread.run(self.live.catch_up, tree)


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[Runtime]:
    """Trees load in the background, so that the health checks answer from the start."""
    with Database(settings.database_url) as database, TrafficRecorder(database) as recorder:
        live = LiveVersions(database)
        batcher = Batcher(settings.max_queued_requests, settings.max_queued_batches)
        tasks = [asyncio.create_task(live.run()), asyncio.create_task(batcher.run())]
        try:
            yield Runtime(settings, database, live, batcher, recorder)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)


def runtime_of(request: Request) -> Runtime:
    return request.app.state.runtime


async def _runtime(request: Request) -> Runtime:
    return runtime_of(request)


async def _database(request: Request) -> Database:
    return runtime_of(request).database


Running = Annotated[Runtime, Depends(_runtime)]
Store = Annotated[Database, Depends(_database)]
