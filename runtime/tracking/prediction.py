"""Where a target is expected, and at what size, while it is seen and while it is not."""

from copy import copy

from moetrack.runtime.geometry import box_at, nearest_inside, touches_edge
from moetrack.runtime.result import Box
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.stream.similarity import Similarity
from moetrack.runtime.tracking.motion_filter import MotionFilter
from moetrack.runtime.tracking.settings import Settings


class Prediction:
    def __init__(self, box: Box, frame: Frame, settings: Settings) -> None:
        self._settings, self.motion = settings, MotionFilter(box, settings)
        """Of the target as it was last confirmed."""
        self.motion.predict(0, frame.camera_motion)
        self.second_guess: MotionFilter | None = None
        """On a frame whose camera motion is in doubt."""
        self._usual_sides = complex(self.motion.w, self.motion.h)
        """Over many good frames. The last box is often a sliver of a target that was leaving."""
        self._zoom = 1.0
        """The camera's, since the target was last confirmed."""

    def advance(self, frame: Frame, *, unseen: bool) -> None:
        self.second_guess = None
        if frame.second_guess:
            self.second_guess = copy(self.motion)
            self.second_guess.predict(frame.interval, frame.second_guess)
            self.second_guess.widen(self._settings.jump_spread)
        self.motion.predict(frame.interval, self._limited(frame.camera_motion), unseen=unseen)
        self.motion.confine(frame.size)
        if frame.continuity == "jump":
            self.motion.widen(self._settings.jump_spread)

    def take_second_guess(self) -> None:
        assert self.second_guess
        self._zoom *= self.second_guess.size / self.motion.size
        self.motion = self.second_guess

    def confirm(self, motion: MotionFilter, frame: Frame, *, is_good: bool) -> None:
        self.motion, self._usual_sides, self._zoom = motion, self._usual_sides * self._zoom, 1.0
        if is_good and not touches_edge(motion.box, frame.size):
            rate = min(frame.interval / self._settings.usual_seconds, 1)
            self._usual_sides += rate * (complex(motion.w, motion.h) - self._usual_sides)

    def home(self, frame: Frame, unseen_seconds: float) -> Box:
        """Where to look for it. The scene's zoom changes its size unless it kept its distance, so both take turns."""
        is_zoomed = unseen_seconds // self._settings.size_turn_seconds % 2 == 0
        sides = self._usual_sides * (self._zoom if is_zoomed else 1)
        return box_at(nearest_inside(self.motion.centre, frame.size), sides.real, sides.imag)

    def _limited(self, motion: Similarity) -> Similarity:
        """A camera that flies forward zooms for ever. Past a lens's range, that says nothing of an unseen target."""
        if 1 / self._settings.max_zoom <= self._zoom * motion.zoom <= self._settings.max_zoom:
            self._zoom *= motion.zoom
            return motion
        linear = motion.linear / motion.zoom
        return Similarity(linear, motion(self.motion.centre) - linear * self.motion.centre)
