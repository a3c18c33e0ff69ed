"""Abandoning an endpoint's work when its client leaves."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends, Request
from starlette.requests import ClientDisconnect

from topictree.routing.progress import Progress


async def until_gone(request: Request) -> None:
    """Wait for the client to close its connection. The body must have been read."""
    while (await request.receive())["type"] != "http.disconnect":
        pass


async def _while_connected(request: Request) -> AsyncIterator[Progress]:
    watcher = asyncio.create_task(until_gone(request))

    def progress(stage: str, done: int = 0, total: int = 0) -> None:
        if watcher.done():
            raise ClientDisconnect

    try:
        yield progress
    finally:
        watcher.cancel()


WhileConnected = Annotated[Progress, Depends(_while_connected)]
