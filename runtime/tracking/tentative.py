"""A find that may be a look-alike, followed while a sequential test decides."""

from moetrack.runtime.result import Box
from moetrack.runtime.tracking.motion_filter import MotionFilter
from moetrack.runtime.tracking.settings import Settings


class Tentative:
    def __init__(self, box: Box, score: float, vouching: float, crowding: float, settings: Settings) -> None:
        """`vouching` and `crowding`, from 0 to 1, are how far its place speaks for it and its neighbours against."""
        self._settings, self.motion, self.score = settings, MotionFilter(box, settings), score
        self._margin = settings.confirm_margin + vouching * settings.vouched_margin
        self._seconds_left = (settings.tentative_seconds + crowding * settings.crowded_tentative_seconds) * (
            1 - vouching
        )
        self._evidence, self._rivalry_left = 0.0, settings.rivalry_seconds * (1 - vouching)
        self.advantage = settings.rival_margin + vouching * settings.support_weight * settings.on_course
        """In score, over a rival."""

    @property
    def is_credible(self) -> bool:
        """Enough to report it as the target, though a better candidate may still replace it."""
        return self._evidence >= self._settings.evidence_to_confirm and self._seconds_left <= 0

    @property
    def is_confirmed(self) -> bool:
        return self.is_credible and self._rivalry_left <= 0

    @property
    def is_rejected(self) -> bool:
        return self._evidence <= -self._settings.evidence_to_reject

    def continues_as(self, box: Box) -> bool:
        return self.motion.closeness(box) > self._settings.tentative_closeness

    def weigh(self, score: float, threshold: float, seconds: float) -> None:
        self.score += self._settings.tentative_rate * (score - self.score)
        self._seconds_left -= seconds
        self._rivalry_left -= seconds
        self._evidence += (score - threshold + self._margin) * min(seconds, self._settings.max_look_seconds)
