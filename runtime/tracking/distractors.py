"""Look-alikes near a target, followed as tracks of their own from the maxima that its searches give anyway."""

from collections.abc import Iterable
from dataclasses import dataclass

from moetrack.runtime.geometry import iou
from moetrack.runtime.result import Box
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.tracking.candidates import Candidate
from moetrack.runtime.tracking.motion_filter import MotionFilter
from moetrack.runtime.tracking.settings import Settings


@dataclass
class Distractor:
    motion: MotionFilter
    seen_at: float


class Distractors:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._known: list[Distractor] = []

    def predict(self, frame: Frame) -> None:
        oldest = frame.time - self._settings.distractor_seconds
        self._known = [one for one in self._known if one.seen_at >= oldest and frame.continuity != "cut"]
        for one in self._known:
            one.motion.predict(frame.interval, frame.camera_motion)

    def likelihood(self, box: Box) -> float:
        """Of a distractor being there."""
        return self._settings.distractor_weight * sum(one.motion.likelihood(box) for one in self._known)

    def update(self, candidates: Iterable[Candidate], target: Box | None, time: float) -> None:
        """Only what is seen together with the `target` is known not to be it, and starts a new distractor."""
        settings, taken = self._settings, [target] if target else []
        for candidate in candidates:
            box = candidate.box
            if candidate.score < settings.distractor_score or any(iou(box, one) > 0.3 for one in taken):
                continue
            taken.append(box)
            waiting = [one for one in self._known if one.seen_at < time]
            nearest = max(waiting, key=lambda one: one.motion.likelihood(box), default=None)
            if nearest and nearest.motion.closeness(box) > 0.2:
                nearest.motion.update(box)
                nearest.seen_at = time
            elif target and len(self._known) < settings.max_distractors:
                self._known.append(Distractor(MotionFilter(box, settings), time))
