"""Re-detection: a tiled search of the picture, whose best maxima each get a centred search."""

from collections import deque
from collections.abc import Sequence
from itertools import cycle

from moetrack.runtime.geometry import box_at, centre_of, centre_point, overlaps_any, size_of
from moetrack.runtime.result import Box
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.tracking.candidates import Candidate, Search
from moetrack.runtime.tracking.settings import Settings
from moetrack.runtime.tracking.tiles import TileOrder

RETILING_ZOOM = 1.3


class Redetection:
    """*Home* is the target's usual box, at the place that the motion filter predicts."""

    def __init__(self, home: Box, frame: Frame, settings: Settings) -> None:
        self._settings, self._home, self._began, self._time = settings, home, frame.time, frame.time
        self._lay_tiles(frame)
        self._home_turns = cycle((False, None, True, None))
        """Whether to look at home with the first template alone, or None to go on with the tiles."""
        self._waiting: deque[Search] = deque(maxlen=settings.max_waiting)
        self._rejected: deque[tuple[float, complex]] = deque()
        self._scores: deque[tuple[float, float]] = deque()
        self._clutter = 0.0

    @property
    def clutter_score(self) -> float:
        """The best score of anything rejected, or 1 until the neighbourhood has been surveyed."""
        return self._clutter if self._time - self._began >= self._settings.survey_seconds else 1.0

    def predict(self, home: Box, frame: Frame) -> None:
        survey, motion = self._settings.survey_seconds, frame.camera_motion
        self._home, self._time = home, frame.time
        if not frame.pictures:  # An outage says nothing of the scene.
            self._began += frame.interval
        # Later scores count only once they are old, since each may be the target coming back.
        while self._scores and self._scores[0][0] <= max(frame.time - survey, self._began + survey):
            self._clutter = max(self._clutter, self._scores.popleft()[1])
        self._rejected = deque((time, motion(place)) for time, place in self._rejected if time > frame.time - survey)
        for index, search in enumerate(self._waiting):
            self._waiting[index] = search._replace(
                around=box_at(motion(centre_point(search.around)), *search.around[2:])
            )
        moved = abs(centre_point(home) - centre_point(self._tiled)) / size_of(home) > self._settings.search_factor
        if moved or not 1 / RETILING_ZOOM < size_of(home) / size_of(self._tiled) < RETILING_ZOOM:
            self._lay_tiles(frame)

    def next_search(self, spread: float) -> Search:
        """`spread` is the standard deviation of the prediction, in target sizes."""
        if spread < self._settings.home_spread and (first_only := next(self._home_turns)) is not None:
            return Search("verify", self._home, first_only)
        if self._waiting:
            return self._waiting.popleft()
        centre, zoom, first_only = next(self._tiles)
        is_home = centre == centre_of(self._tiled) and zoom <= 1
        place = centre_point(self._home) if is_home else complex(*centre)
        around = box_at(place, zoom * self._home[2], zoom * self._home[3])
        return Search("verify" if is_home and zoom == 1 else "tile", around, first_only)

    def observe(self, candidates: Sequence[Candidate], occupied: Sequence[Box]) -> None:
        """Take the candidates of one of its searches, of which none was matched."""
        settings, search = self._settings, candidates[0].search
        free = [one for one in candidates if not overlaps_any(one.box, occupied, settings.overlapping)]
        if search.purpose == "tile":
            known = [place for _, place in self._rejected] + [centre_point(one.around) for one in self._waiting]
            reach = settings.same_place * size_of(self._home)
            for one in free:
                if one.score >= settings.high_score / 2 and all(
                    abs(centre_point(one.box) - at) > reach for at in known
                ):
                    self._waiting.append(Search("verify", self.plausible(one.box), search.first_only))
                    break
        elif free and free[0].score >= settings.low_score and search.purpose != "retry":
            # A tile gives only a rough box, and the other templates may know the target better.
            self._scores.append((self._time, free[0].score))
            self._waiting.appendleft(Search("retry", self.plausible(free[0].box), not search.first_only))
        elif free and free[0].score >= settings.low_score:
            self.reject(free[0].box, free[0].score)
        else:
            self.reject(search.around, free[0].score if free else 0)

    def reject(self, box: Box, score: float) -> None:
        self._rejected.append((self._time, centre_point(box)))
        self._scores.append((self._time, score))

    def plausible(self, box: Box) -> Box:
        """The target may have come nearer or receded, but clutter has any size."""
        most = self._settings.max_resizing
        w, h = (min(max(seen, usual / most), usual * most) for seen, usual in zip(box[2:], self._home[2:], strict=True))
        return box_at(centre_point(box), w, h)

    def _lay_tiles(self, frame: Frame) -> None:
        self._tiled, settings = self._home, self._settings
        side = settings.search_factor * size_of(self._home)
        self._tiles = iter(TileOrder(centre_of(self._home), side, settings.tile_zoom, frame.size))
