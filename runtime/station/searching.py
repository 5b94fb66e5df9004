"""A page's request for a detector's candidates. Loading a model or looking takes seconds, so it has its own thread."""

import logging
import threading
from collections.abc import Callable
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import Field

from moetrack.runtime.detection.detector import Detector
from moetrack.runtime.errors import InputError, MoETrackError
from moetrack.runtime.record import Record

T = TypeVar("T")
OpenDetector = Callable[[str | None], Detector]
"""For a description, or for warm spots if there is none."""
Asked = Literal["words", "warm spots"] | None
"""What the operator has asked for, and can clear."""
Frame = Annotated[int, Field(ge=0)]

MAX_WORDS = 120
"""In characters."""


class Find(Record):
    do: Literal["find"]
    frame: Frame
    words: Annotated[str, Field(max_length=MAX_WORDS)] | None
    """None asks for warm spots."""


class Pick(Record):
    do: Literal["pick"]
    frame: Frame
    candidate: int | None
    """Its id. None is all of them."""


class Search(Generic[T]):
    """Runs `work`, which gives a result and a line for the operator. The process does not wait for it to end."""

    def __init__(self) -> None:
        self.result: T | None = None
        self.is_running, self._news = False, ""

    def start(self, work: Callable[[], tuple[T, str]]) -> None:
        if self.is_running:
            raise InputError("the last search is still going on; wait for it")
        self.result, self.is_running = None, True
        threading.Thread(target=self._run, args=(work,), name="search", daemon=True).start()

    def take_news(self) -> str:
        if self.is_running:
            return ""
        news, self._news = self._news, ""
        return news

    def _run(self, work: Callable[[], tuple[T, str]]) -> None:
        try:
            self.result, self._news = work()
        except Exception as error:
            if not isinstance(error, MoETrackError):
                logging.getLogger("moetrack").exception("the search failed")
            self._news = f"the search failed: {error}"
        self.is_running = False
