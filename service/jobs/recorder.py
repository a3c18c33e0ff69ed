"""Counting routed documents, and capturing their texts, with no I/O on the request's path."""

import logging
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime

from topictree.routing.errors import NotFound, TopicTreeError
from topictree.routing.router.results import RouteResult
from topictree.service.documents.capture import capture_texts
from topictree.service.jobs.background import BackgroundLoop
from topictree.service.store.catalog import require_tree
from topictree.service.store.database import Database, database_now
from topictree.service.store.traffic import TrafficKey, add_traffic

logger = logging.getLogger(__name__)

FLUSH_SECONDS = 1.0

# What may wait for a flush, in each tree. Capture is a sample, so the overflow is let go.
WAITING_TEXTS = 10_000
WAITING_CHARACTERS = 20_000_000


class _Waiting:
    """One tree's traffic since the last flush. `texts` gives when each was routed."""

    def __init__(self) -> None:
        self.counts: Counter[TrafficKey] = Counter()
        self.texts: dict[str, float] = {}
        self._characters = 0

    def keep(self, text: str, routed_at: float) -> None:
        if text not in self.texts:
            if len(self.texts) >= WAITING_TEXTS or self._characters >= WAITING_CHARACTERS:
                return
            self._characters += len(text)
        self.texts[text] = routed_at


class TrafficRecorder(BackgroundLoop):
    """What cannot be written waits for the next flush, so an outage loses no count."""

    def __init__(self, database: Database) -> None:
        super().__init__("traffic recorder", FLUSH_SECONDS)
        self._database = database
        self._waiting: defaultdict[str, _Waiting] = defaultdict(_Waiting)
        self._lock = threading.Lock()
        self._flushing = threading.Lock()

    def record(
        self, results: Sequence[RouteResult], documents: Sequence[object], *, forced: bool = False
    ) -> None:
        day, now = datetime.now(UTC).date(), time.monotonic()
        with self._lock:
            for result, document in zip(results, documents, strict=True):
                waiting = self._waiting[result.tree]
                waiting.counts[
                    TrafficKey(day, result.version, _leaf(result, forced), result.status)
                ] += 1
                if isinstance(document, str) and result.status not in ("empty", "error"):
                    waiting.keep(document, now)

    def step(self) -> None:
        self.flush()

    def stop(self) -> None:
        super().stop()
        try:
            self.flush()
        except TopicTreeError:
            logger.warning("The latest traffic was not recorded", exc_info=True)

    def flush(self) -> None:
        """When this returns, everything recorded before the call is in the database."""
        with self._flushing:
            with self._lock:
                unwritten, self._waiting = self._waiting, defaultdict(_Waiting)
            try:
                for tree in list(unwritten):
                    self._write(tree, unwritten[tree])
                    del unwritten[tree]
            except TopicTreeError:
                self._put_back(unwritten)
                raise

    def _write(self, tree: str, waiting: _Waiting) -> None:
        try:
            if waiting.counts:
                add_traffic(self._database, tree, waiting.counts)
                waiting.counts.clear()
            if texts := self._routed_under_capture(tree, waiting.texts):
                capture_texts(self._database, tree, texts)
        except NotFound:
            logger.info("The tree %s is gone, and its latest traffic with it", tree)

    def _routed_under_capture(self, tree: str, texts: dict[str, float]) -> list[str]:
        """Ages are compared, not times, as this machine's clock need not be the database's."""
        if not texts:
            return []
        with self._database.read() as connection:
            since = require_tree(connection, tree).capture_since
            if since is None:
                return []
            seconds_on = (database_now(connection) - since).total_seconds()
        turned_on_at = time.monotonic() - seconds_on
        return [text for text, routed_at in texts.items() if routed_at >= turned_on_at]

    def _put_back(self, unwritten: dict[str, _Waiting]) -> None:
        with self._lock:
            for tree, waiting in unwritten.items():
                if newer := self._waiting.get(tree):
                    waiting.counts.update(newer.counts)
                    for text, routed_at in newer.texts.items():
                        waiting.keep(text, routed_at)
                self._waiting[tree] = waiting


def _leaf(result: RouteResult, forced: bool) -> str:
    """Where a build would file the document, so that traffic and topic sizes can be compared. A
    walk that stopped early has that leaf as its first alternative.
    """
    if result.status == "routed" or (result.status == "ambiguous" and forced):
        return result.path[-1].id
    if result.status == "ambiguous" and result.alternatives:
        return result.alternatives[0].id
    return ""
