"""Keeping a camera or a link connected, on a thread of its own."""

import logging
import threading
from collections.abc import Callable, Generator
from contextlib import closing
from time import monotonic

from moetrack.runtime.errors import InputError

logger = logging.getLogger("moetrack")

OPEN_TIMEOUT, SILENCE_TIMEOUT = 10.0, 5.0
"""Seconds. A thermal camera's shutter calibration can silence it for 3."""
_FIRST_DELAY, _LONGEST_DELAY = 0.25, 4.0
_CLOSE_TIMEOUT = 2.0
"""Seconds. A pipeline gets one to release its camera. A thread that waits on a silent network is left behind."""


class Connection:
    """Runs `session` until closed, and again with back-off whenever it ends or raises OSError.

    A session yields each time it has done some work. Its messages are shown, so they must hold no password.
    """

    def __init__(
        self,
        name: str,
        session: Callable[[], Generator[None, None, None]],
        closing_event: threading.Event | None = None,
    ) -> None:
        """`close` sets `closing_event`, which a session can watch while it has nothing to yield."""
        self.name = name
        self.has_tried = False
        """The first session has worked or failed."""
        self._successes = 0
        self._failure: Exception | None = None
        self._session = session
        self._closing = closing_event or threading.Event()
        # A daemon, because a driver can block for good where no timeout reaches.
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    @property
    def reconnections(self) -> int:
        return max(self._successes - 1, 0)

    def check(self) -> None:
        """Raises whatever made the thread give up."""
        if self._failure:
            raise self._failure

    def close(self) -> None:
        self._closing.set()
        self._thread.join(_CLOSE_TIMEOUT)

    def _run(self) -> None:
        try:
            self._keep_connected()
        except Exception as error:
            self._failure = error

    def _keep_connected(self) -> None:
        delay, trouble = _FIRST_DELAY, None
        while True:
            since, cause = None, "the stream ended"
            try:
                with closing(self._session()) as session:
                    for _ in session:
                        if self._closing.is_set():
                            return
                        if since is None:
                            if trouble:
                                logger.warning("%s is connected", self.name)
                            since, trouble, self.has_tried = monotonic(), None, True
                            self._successes += 1
            except (OSError, InputError) as error:
                if isinstance(error, InputError) and not self._successes:  # Settings that have worked may again.
                    raise InputError(f"{self.name}: {error}") from None
                cause = str(error)
            self.has_tried = True
            if cause != trouble and not self._closing.is_set():
                logger.warning("%s is away (%s); trying again", self.name, cause)
            trouble = cause
            if since is not None and monotonic() - since > _LONGEST_DELAY:
                delay = _FIRST_DELAY
            if self._closing.wait(delay):
                return
            delay = min(2 * delay, _LONGEST_DELAY)
