"""Takes a tracker through a feed, starting and stopping it as its operators ask."""

import logging
from collections.abc import Callable, Iterator
from time import monotonic, perf_counter

from moetrack.runtime.errors import InputError
from moetrack.runtime.outputs.step import Phase, Step
from moetrack.runtime.outputs.view import View
from moetrack.runtime.result import Box, Result
from moetrack.runtime.sources.feed import Capture, Feed
from moetrack.runtime.sources.pairs import Pair
from moetrack.runtime.station.desk import Desk, Order
from moetrack.runtime.tracker import Tracker

logger = logging.getLogger("moetrack")

_PAUSE_SECONDS = 0.1
_ANY_BOX = (0, 0, 2, 2)


class Follower:
    """With no target, cameras run on and a recording waits on its current frame."""

    def __init__(self, tracker: Tracker, feed: Feed, first_box: Box | None, desk: Desk | None = None) -> None:
        self.tracker, self.feed = tracker, feed
        self._first_box, self._desk = first_box, desk or Desk()
        self._has_target = False
        self._given: tuple[Pair, Box] | None = None
        """A start that no view has followed yet."""
        self._index = 0
        self._rehearsed = False
        self._refusal = ""

    def views(self, stopped: Callable[[], bool]) -> Iterator[View]:
        """One for each capture that has a picture. The desk sees the others too."""
        for capture in self.feed.captures:
            pictures = sum(picture is not None for picture in capture.pair)
            if self._first_box and pictures:
                self._start(capture.pair, self._first_box)
                self._first_box = None
            elif not self._has_target and not self._rehearsed and pictures == len(self.feed.modalities):
                self._rehearse(capture.pair)
            self._obey(self._desk.next_order())
            while not (self._has_target or self.feed.is_live or stopped()):
                self._desk.view = self._view(capture)
                self._obey(self._desk.next_order(_PAUSE_SECONDS))
            if stopped():
                return
            self._desk.view = view = self._view(capture)
            if pictures:
                yield view
                self._index += 1

    def _start(self, pair: Pair, box: Box) -> None:
        self.tracker.init(*pair, box)
        self._has_target, self._given = True, (pair, box)

    def _rehearse(self, pair: Pair) -> None:
        """Pictures that the tracker cannot use are refused now, on the ground, and not at the first order."""
        self.tracker.init(*pair, _ANY_BOX)
        self._rehearsed = True

    def _obey(self, order: Order | None) -> None:
        if order is None:
            return
        try:
            if order.target:
                self._start(*order.target)
            else:
                self._has_target = False
        except InputError as error:
            order.done.set_exception(error)
        else:
            self._first_box = None
            order.done.set_result(None)

    def _view(self, capture: Capture) -> View:
        started = perf_counter()
        state, box, result = self._locate(capture.pair)
        seconds = perf_counter() - started
        latency = None if capture.time is None else monotonic() - capture.time
        step = Step(self._index, state, box, result, seconds, capture.time, latency, capture.cameras)
        return View(capture.pair, step, self.feed.modalities, self.tracker.alignment)

    def _locate(self, pair: Pair) -> tuple[Phase, Box | None, Result | None]:
        given, self._given = self._given, None
        if not self._has_target:
            return "idle", None, None
        if given and given[0] is pair:
            return "tracking", given[1], None
        if all(picture is None for picture in pair):
            return "lost", None, None
        try:
            result = self.tracker.update(*pair)
        except InputError as error:
            if not self.feed.is_live:
                raise
            # Say the camera that a pinned expert needs is away. The track is intact, and waits for it.
            if str(error) != self._refusal:
                self._refusal = str(error)
                logger.warning("the tracker cannot use the pictures for now: %s", error)
            return "lost", None, None
        return result.state, result.box, result
