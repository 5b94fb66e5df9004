"""Where the target would be had it kept its course, since a track may leave with whatever passed in front of it."""

from copy import copy

from moetrack.runtime.geometry import iou
from moetrack.runtime.result import Box
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.tracking.candidates import Search
from moetrack.runtime.tracking.motion_filter import MotionFilter
from moetrack.runtime.tracking.settings import Settings


class DeadReckoning:
    def __init__(self, motion: MotionFilter, frame: Frame, settings: Settings) -> None:
        self._settings, self._fixed_at, self._searched_at = settings, frame.time, frame.time
        self.motion = copy(motion)
        """From the last *fix*: a frame that showed the target plainly, and on this course."""

    def predict(self, frame: Frame) -> None:
        self.motion.predict(frame.interval, frame.camera_motion)

    def fix(self, motion: MotionFilter, frame: Frame, *, is_plain: bool) -> bool:
        """Start again from the track's own filter, if this frame is a fix or the last is of no more use."""
        is_over = frame.time - self._fixed_at > self._settings.reckoning_seconds or frame.continuity != "continuous"
        if is_fixed := is_over or (is_plain and self.leads_to(motion.box)):
            self.restart(motion, frame)
        return is_fixed

    def restart(self, motion: MotionFilter, frame: Frame) -> None:
        self.motion, self._fixed_at = copy(motion), frame.time

    def leads_to(self, box: Box) -> bool:
        return self.motion.closeness(box) > self._settings.reckoned_closeness

    def search(self, match: Box, frame: Frame) -> Search | None:
        """Along the course, if the match has left it and a search is due."""
        is_due = frame.time + frame.interval / 2 >= self._searched_at + self._settings.rescan_seconds
        if not is_due or iou(self.motion.box, match) >= self._settings.overlapping:
            return None
        self._searched_at = frame.time
        return Search("scan", self.motion.box, first_only=True, masked=match)
