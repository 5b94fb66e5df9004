"""What a search for a lost target has learnt about the things that are not it."""

from collections import deque

from moetrack.runtime.geometry import Point

SURVEY_FRAMES = 10
"""About one pass over the neighbourhood."""
SHUNNED_FRAMES = 10


class Clutter:
    def __init__(self) -> None:
        self._frame, self._best = 0, 0.0
        self._fresh: deque[tuple[int, float]] = deque()
        self._shunned: deque[tuple[int, Point]] = deque()

    @property
    def best(self) -> float:
        """The highest confidence of any candidate, or the most there is until the survey is done.

        Later ones count only once they are SURVEY_FRAMES old, since each may be the target coming back.
        """
        return self._best if self._frame >= SURVEY_FRAMES else 1.0

    @property
    def shunned(self) -> list[Point]:
        """Where candidates have just failed. Checking them again would keep the next best from its turn."""
        return [place for _, place in self._shunned]

    def count_frame(self) -> None:
        self._frame += 1
        while self._fresh and self._fresh[0][0] <= max(self._frame - SURVEY_FRAMES, SURVEY_FRAMES):
            self._best = max(self._best, self._fresh.popleft()[1])
        while self._shunned and self._shunned[0][0] <= self._frame - SHUNNED_FRAMES:
            self._shunned.popleft()

    def note(self, confidence: float) -> None:
        self._fresh.append((self._frame, confidence))

    def shun(self, place: Point) -> None:
        self._shunned.append((self._frame, place))
