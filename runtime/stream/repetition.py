"""Tells a camera that has frozen from one that repeats its pictures by habit, or that watches a still scene."""

from collections import deque
from itertools import pairwise

from moetrack.runtime.stream.thumbnail import Thumbnail, compare

MAX_STALL = 0.25
"""In seconds. It is longer than a 9 Hz thermal camera repeats a picture."""
MIN_HISTORY, MAX_HISTORY = 8, 90
"""The pictures from which a camera's habit of repeating is judged."""
NOISE, MOVEMENT = 0.1, 4
"""In grey levels: the mean and the largest change of a thumbnail, either of which shows a live picture. An encoder that
is given a still scene tails off below both before it repeats."""
LIVE_CHANGES = 4
"""In a row. A key frame, and the next few that refine it, alter a still scene as much as noise does."""


class Repetition:
    def __init__(self) -> None:
        self.repeats = 0
        """Of the latest picture."""
        self._shown_at = self._stall = 0.0
        self._history: deque[int] = deque(maxlen=MAX_HISTORY)
        """The repeats of each earlier picture."""
        self._recent: deque[Thumbnail] = deque(maxlen=LIVE_CHANGES + 1)
        """The latest pictures since the scene was last still."""

    def add_picture(self, thumbnail: Thumbnail, time: float) -> None:
        if not self._has_stalled_long:
            self._history.append(self.repeats)
        elif not self._was_live:
            self._recent.clear()
        self._recent.append(thumbnail)
        self.repeats, self._shown_at, self._stall = 0, time, 0.0

    def add_repeat(self, time: float) -> None:
        self.repeats, self._stall = self.repeats + 1, time - self._shown_at

    @property
    def is_frozen(self) -> bool:
        """From the first repeat that is more than usual, which says nothing of where the target is now."""
        is_unusual = len(self._history) >= MIN_HISTORY and self.repeats > max(self._history)
        return (is_unusual or self._has_stalled_long) and self._was_live

    @property
    def _has_stalled_long(self) -> bool:
        return self.repeats > 1 and self._stall >= MAX_STALL

    @property
    def _was_live(self) -> bool:
        changes = (compare(*pair) for pair in pairwise(self._recent))
        return sum(one.mean_change >= NOISE or one.largest_change >= MOVEMENT for one in changes) == LIVE_CHANGES
