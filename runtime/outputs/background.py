"""Writing on a thread of its own, so that a slow disk or reader is felt only where that is wanted."""

import logging
import threading
from collections.abc import Callable
from queue import Queue
from typing import Generic, TypeVar

from moetrack.runtime.errors import writing

logger = logging.getLogger("moetrack")

T = TypeVar("T")


class BackgroundWriter(Generic[T]):
    """Hands items to `write` in order, holding at most `backlog` of them.

    For a recording, `put` waits for room and raises what `write` raised. For cameras, which will not wait, it leaves
    items out instead, and a failure ends only this output. Either way `close` raises the failure.
    """

    def __init__(self, name: str, write: Callable[[T], object], backlog: int, *, live: bool) -> None:
        self._name, self._write, self._live = name, write, live
        self._queue: Queue[T | None] = Queue(backlog)
        self._left_out = 0
        self.failure: Exception | None = None
        self._thread = threading.Thread(target=self._drain, name=name, daemon=True)
        self._thread.start()

    def put(self, item: T) -> None:
        if self.failure and not self._live:
            raise self.failure
        if self._live and self._queue.full():
            self._left_out += 1
        else:
            self._queue.put(item)

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join()
        if self._left_out:
            logger.warning("%s lacks %d frames, which came faster than it could be written", self._name, self._left_out)
        if self.failure:
            raise self.failure

    def _drain(self) -> None:
        while (item := self._queue.get()) is not None:
            try:
                if not self.failure:
                    with writing(self._name):
                        self._write(item)
            except Exception as error:
                self.failure = error
                if self._live:
                    logger.warning("tracking goes on without %s: %s", self._name, error)
