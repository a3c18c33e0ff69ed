"""Work that repeats on a thread of its own, and outlasts the database being away."""

import logging
import threading
from abc import ABC, abstractmethod
from typing import Self

from topictree.routing.errors import TopicTreeError

logger = logging.getLogger(__name__)


class BackgroundLoop(ABC):
    def __init__(self, name: str, pause_seconds: float) -> None:
        self.stopping = threading.Event()
        self._pause_seconds = pause_seconds
        self._thread = threading.Thread(target=self._repeat, name=name, daemon=True)

    @abstractmethod
    def step(self) -> None:
        """Do what is waiting. After a failure it is simply called again."""

    def stop(self) -> None:
        self.stopping.set()
        self.join()

    def join(self) -> None:
        if self._thread.is_alive():
            self._thread.join()

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_error: object) -> None:
        self.stop()

    def _repeat(self) -> None:
        logged = None
        while not self.stopping.is_set():
            try:
                self.step()
                logged = None
            except Exception as error:
                # An outage is logged once, not twice a second.
                if str(error) != logged:
                    level = logging.WARNING if isinstance(error, TopicTreeError) else logging.ERROR
                    logger.log(level, "The %s is held up", self._thread.name, exc_info=True)
                logged = str(error)
            self.stopping.wait(self._pause_seconds)
