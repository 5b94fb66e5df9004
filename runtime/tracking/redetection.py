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


class Redetection:
    """*Home* is the target's usual box, at the place that the motion filter predicts."""

    def __init__(self, home: Box, frame: Frame, settings: Settings) -> None:
        self._settings, self._home, self._time = settings, home, frame.time
        self._lay_tiles(frame)
        self._home_turns = cycle((False, None, True, None))
        """Whether to look at home with the first template alone, or None to go on with the tiles."""
        self._waiting: deque[Search] = deque(maxlen=settings.max_waiting)
        self._rejected: deque[tuple[float, complex]] = deque()

    def predict(self, home: Box, frame: Frame) -> None:
        oldest, motion = frame.time - self._settings.rejected_seconds, frame.camera_motion
        self._home, self._time = home, frame.time
        self._rejected = deque((time, motion(place)) for time, place in self._rejected if time > oldest)
        for index, search in enumerate(self._waiting):
            self._waiting[index] = search._replace(
                around=box_at(motion(centre_point(search.around)), *search.around[2:])
            )
        moved = abs(centre_point(home) - centre_point(self._tiled)) / size_of(home) > self._settings.search_factor
        most = self._settings.retiling_zoom
        if moved or not 1 / most < size_of(home) / size_of(self._tiled) < most:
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
                if one.score >= settings.tile_share * settings.high_score and all(
                    abs(centre_point(one.box) - at) > reach for at in known
                ):
                    self._waiting.append(Search("verify", one.box, search.first_only))
                    break
        elif not free or free[0].score < settings.low_score:
            self.reject(search.around)
        elif search.purpose == "retry":
            self.reject(free[0].box)
        else:  # A tile gives only a rough box, and the other templates may know the target better.
            self._waiting.appendleft(Search("retry", free[0].box, not search.first_only))

    def reject(self, box: Box) -> None:
        """Searching it again at once would keep the next best from its turn."""
        self._rejected.append((self._time, centre_point(box)))

    def _lay_tiles(self, frame: Frame) -> None:
        self._tiled, settings = self._home, self._settings
        side = settings.search_factor * size_of(self._home)
        self._tiles = iter(TileOrder(centre_of(self._home), side, settings, frame.size))
