"""The versions that this process routes with, held in memory and kept in step with the database."""

import asyncio
import logging
import time
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

from topictree.routing.errors import NotFound, TopicTreeError, Unavailable, explained
from topictree.routing.router.router import Router
from topictree.service.api import metrics
from topictree.service.store.database import Database
from topictree.service.store.engines import DatabaseSilent
from topictree.service.store.timeouts import quick_timeouts
from topictree.service.versions.loading import (
    LoadedVersion,
    VersionKey,
    active_versions,
    load_version,
    note_requested,
    version_stamps,
)

# A switch must be followed within two seconds, loading included.
POLL_SECONDS = 0.5
MAX_REQUESTED = 8
# How long a request waits for a database that does not answer.
_PATIENCE_SECONDS = 5
_LONGEST_RETRY_SECONDS = 60
_NOTE_REQUESTS_EVERY_SECONDS = 3600

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Served:
    version: LoadedVersion
    router: Router


@dataclass
class _Switch:
    """The move to the version that the database last called active. It retries until it is done."""

    key: VersionKey
    task: asyncio.Task[None] = field(init=False)
    tried: asyncio.Event = field(default_factory=asyncio.Event)


class LiveVersions:
    """Its state belongs to the event loop. Reading and loading happen on other threads.

    Versions are compared by stamp, not by number: a restored backup uses numbers again.
    """

    def __init__(self, database: Database) -> None:
        self.active: dict[str, Served] = {}
        self.outage: str | None = "The database has not been read yet."
        self._database = database
        self._switches: dict[str, _Switch] = {}
        self._failures: dict[str, str] = {}
        self._requested: OrderedDict[tuple[str, int], Served] = OrderedDict()
        self._loading_requested = asyncio.Lock()
        self._requests_to_note: set[tuple[str, int]] = set()
        self._wake = asyncio.Event()
        self._next_poll = asyncio.Event()
        self._started = False
        self._cut_off = False

    async def run(self) -> None:
        """Follow the database until cancelled."""
        try:
            await asyncio.gather(self._follow(), self._note_requests())
        finally:
            for switch in self._switches.values():
                switch.task.cancel()

    def why_not_ready(self) -> str | None:
        """Once warm, a process is ready while it can route for any tree and is not cut off.

        A database that is stopped or locked can publish nothing, and fails every replica alike, so
        they stay ready. One that is silent may be publishing to the others.
        """
        if not self._started:
            if self.outage:
                return "The database has not answered yet."
            if not all(switch.tried.is_set() for switch in self._switches.values()):
                return "The trees and their models are still loading."
            self._started = True
        if self._cut_off:
            return "The database does not answer, so the versions in memory may be out of date."
        if self._failures and not self.active:
            return "No tree could be loaded. The log says why."
        return None

    @property
    def is_current(self) -> bool:
        """Whether the last look at the database worked, and no active version failed to load."""
        return not self.outage and not self._failures

    async def router(self, tree: str, version: int | None = None) -> Router:
        """It waits only for a tree or a requested version that is not in memory yet."""
        if tree not in self.active:
            await self.catch_up(tree)
        if (served := self.active.get(tree)) is None:
            if reason := self._failures.get(tree) or self.outage:
                raise Unavailable(reason)
            raise NotFound(f"There is no tree named {tree!r} with a version to route with.")
        if version is not None:
            if version != served.version.number:
                served = await self._load_requested(tree, version)
            self._requests_to_note.add((tree, version))
        return served.router

    async def catch_up(self, tree: str) -> None:
        """Wait until whatever was published before this call is what the tree routes with."""
        self._wake.set()
        try:
            await asyncio.wait_for(self._next_poll.wait(), _PATIENCE_SECONDS)
        except TimeoutError:
            self.outage = "The database is not answering."
        while (switch := self._switches.get(tree)) and not switch.tried.is_set():
            await switch.tried.wait()

    async def _follow(self) -> None:
        loop = asyncio.get_running_loop()
        # A thread of its own, so that slow loads and edits never delay the news of a switch.
        poller = ThreadPoolExecutor(1, "versions")
        while True:
            self._wake.clear()
            polled, self._next_poll = self._next_poll, asyncio.Event()
            try:
                requested_trees = {tree for tree, _ in self._requested}
                self._apply(*await loop.run_in_executor(poller, self._read, requested_trees))
                if self.outage:
                    logger.info("Following the database.")
                self.outage, self._cut_off = None, False
            except Exception as error:
                if self.outage != _reason(error):
                    logger.error("The database cannot be read.", exc_info=error)
                self.outage, self._cut_off = _reason(error), isinstance(error, DatabaseSilent)
            metrics.DATABASE_UP.set(self.outage is None)
            polled.set()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wake.wait(), POLL_SECONDS)

    @quick_timeouts()
    def _read(self, trees: set[str]) -> tuple[dict[str, VersionKey], dict[str, dict[int, str]]]:
        keys = active_versions(self._database)
        return keys, {tree: version_stamps(self._database, tree) for tree in trees & keys.keys()}

    def _apply(self, keys: dict[str, VersionKey], stamps: dict[str, dict[int, str]]) -> None:
        for tree, switch in list(self._switches.items()):
            if keys.get(tree) != switch.key:
                switch.task.cancel()
                switch.tried.set()
                del self._switches[tree]
                self._failures.pop(tree, None)
        for tree in self.active.keys() - keys.keys():
            del self.active[tree]
            metrics.ACTIVE_VERSION.labels(tree).set(0)
        for tree in keys.keys() - self._switches.keys():
            self._switches[tree] = switch = _Switch(keys[tree])
            switch.task = asyncio.create_task(self._switch(tree, switch))
        for (tree, number), served in list(self._requested.items()):
            is_stale = tree in stamps and stamps[tree].get(number) != served.version.stamp
            if is_stale or tree not in keys:
                del self._requested[tree, number]

    async def _switch(self, tree: str, switch: _Switch) -> None:
        delay = POLL_SECONDS
        fields = {"fields": {"tree": tree, "version": switch.key.number}}
        while True:
            try:
                self.active[tree] = await asyncio.to_thread(self._load, tree, switch.key.number)
            except Exception as error:
                logger.error("The active version cannot be loaded.", exc_info=error, extra=fields)
                self._failures[tree] = _reason(explained(error))
            else:
                logger.info("Routing with a new version.", extra=fields)
                self._failures.pop(tree, None)
                metrics.ACTIVE_VERSION.labels(tree).set(switch.key.number)
                return
            finally:
                switch.tried.set()
            await asyncio.sleep(delay)
            delay = min(2 * delay, _LONGEST_RETRY_SECONDS)

    def _load(self, tree: str, number: int) -> Served:
        version = load_version(self._database, tree, number)
        router = Router(version.fitted, tree, number)
        router.warm()
        return Served(version, router)

    async def _load_requested(self, tree: str, number: int) -> Served:
        if (tree, number) not in self._requested:
            async with self._loading_requested:
                if (tree, number) not in self._requested:
                    if self.outage:
                        raise Unavailable(self.outage)
                    self._requested[tree, number] = await asyncio.to_thread(
                        self._load, tree, number
                    )
                    if len(self._requested) > MAX_REQUESTED:
                        self._requested.popitem(last=False)
        self._requested.move_to_end((tree, number))
        return self._requested[tree, number]

    async def _note_requests(self) -> None:
        """Tell the database which versions are asked for by number, so that pruning spares them."""
        noted: dict[tuple[str, int], float] = {}
        while True:
            await asyncio.sleep(POLL_SECONDS)
            now = time.monotonic()
            noted = {
                key: at for key, at in noted.items() if now - at < _NOTE_REQUESTS_EVERY_SECONDS
            }
            keys, self._requests_to_note = self._requests_to_note - noted.keys(), set()
            for key in keys:
                try:
                    with suppress(NotFound):
                        await asyncio.to_thread(note_requested, self._database, *key)
                    noted[key] = now
                except TopicTreeError:
                    self._requests_to_note.add(key)


def _reason(error: Exception) -> str:
    if isinstance(error, TopicTreeError):
        return str(error)
    return "The version could not be read. The server's log says why."
