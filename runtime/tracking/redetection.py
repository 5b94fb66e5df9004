"""Re-detection: a tiled search of the picture, whose best maxima each get a centred search."""

import math
from collections import deque
from collections.abc import Iterable, Sequence

from moetrack.runtime.geometry import centre_of, iou
from moetrack.runtime.result import Box
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.stream.similarity import IDENTITY
from moetrack.runtime.tracking.candidates import Candidate, Search
from moetrack.runtime.tracking.motion_filter import box_at, centre_point
from moetrack.runtime.tracking.settings import Settings
from moetrack.runtime.tracking.tiles import TileOrder

SAME_PLACE = 0.7
MOST_WAITING = 3


class Redetection:
    def __init__(self, home: Box, frame: Frame, settings: Settings) -> None:
        self._settings, self._shape, self._began, self._time = settings, home[2:], frame.time, frame.time
        self._size = math.sqrt(home[2] * home[3])
        self._home = centre_point(home)
        self._tiles = iter(
            TileOrder(centre_of(home), settings.search_factor * self._size, settings.tile_zoom, frame.size)
        )
        self._waiting: deque[tuple[Search, bool]] = deque(maxlen=MOST_WAITING)
        """Centred searches to make, each with whether it is a second try."""
        self._is_retry = False
        self._rejected: deque[tuple[float, complex]] = deque()
        self._scores: deque[tuple[float, float]] = deque()
        self._clutter = 0.0
        self._moved = IDENTITY

    @property
    def clutter_score(self) -> float:
        """The best score of anything rejected, or 1 until the neighbourhood has been surveyed."""
        return self._clutter if self._time - self._began >= self._settings.survey_seconds else 1.0

    def predict(self, frame: Frame) -> None:
        survey, motion = self._settings.survey_seconds, frame.camera_motion
        if not frame.pictures:  # An outage says nothing of the scene.
            self._began += frame.interval
        self._time = frame.time
        # Later scores count only once they are old, since each may be the target coming back.
        while self._scores and self._scores[0][0] <= max(frame.time - survey, self._began + survey):
            self._clutter = max(self._clutter, self._scores.popleft()[1])
        self._rejected = deque((time, motion(place)) for time, place in self._rejected if time > frame.time - survey)
        for index, (search, is_retry) in enumerate(self._waiting):
            moved = box_at(motion(centre_point(search.around)), *search.around[2:])
            self._waiting[index] = search._replace(around=moved), is_retry

    def next_search(self, home: complex) -> Search:
        if self._waiting:
            search, self._is_retry = self._waiting.popleft()
            return search
        centre, zoom, first_only = next(self._tiles)
        is_home, self._is_retry = complex(*centre) == self._home and zoom <= 1, False
        around = box_at(home if is_home else complex(*centre), zoom * self._shape[0], zoom * self._shape[1])
        return Search(around, first_only, is_tile=not (is_home and zoom == 1))

    def observe(self, search: Search, candidates: Sequence[Candidate], occupied: Iterable[Box]) -> None:
        """Take a search's candidates, of which none was accepted."""
        settings, taken = self._settings, list(occupied)
        free = [one for one in candidates if all(iou(one.box, box) <= 0.3 for box in taken)]
        if search.is_tile:
            known = [place for _, place in self._rejected] + [centre_point(one.around) for one, _ in self._waiting]
            for one in free:
                is_new = all(abs(centre_point(one.box) - place) > SAME_PLACE * self._size for place in known)
                if is_new and one.score >= settings.high_score / 2:
                    self._waiting.append((Search(self.plausible(one.box), search.first_only), False))
                    break
            return
        best = free[0] if free else None
        if best:
            self._scores.append((self._time, best.score))
        if best and best.score >= settings.low_score and not self._is_retry:
            # A tile gives only a rough box, and the other templates may know the target better.
            self._waiting.appendleft((Search(self.plausible(best.box), not search.first_only), True))
        else:
            self._rejected.append((self._time, centre_point(best.box if best and self._is_retry else search.around)))

    def plausible(self, box: Box) -> Box:
        """The target may have come nearer or receded, but clutter has any size."""
        most = self._settings.max_resizing
        w, h = (min(max(seen, known / most), known * most) for seen, known in zip(box[2:], self._shape, strict=True))
        return box_at(centre_point(box), w, h)
