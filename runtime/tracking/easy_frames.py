"""Less work for a target that the network has just found surely: a narrow search, or none."""

from moetrack.runtime.result import Box
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.tracking.association import Claim
from moetrack.runtime.tracking.candidates import Candidate
from moetrack.runtime.tracking.correlation import Keyframe
from moetrack.runtime.tracking.registration import Registration
from moetrack.runtime.tracking.settings import Settings


class EasyFrames:
    def __init__(self, registration: Registration, settings: Settings, *, resting: bool) -> None:
        self._settings, self._registration = settings, registration
        self._sure_score = settings.sure_score if resting else None
        """A model that has not been calibrated gets the whole search on every frame."""
        self._keyframe: Keyframe | None = None
        self._was_sure = False
        self.correlated = 0
        """The frames followed by correlation since the network last looked."""

    def correlate(self, predicted: Box, frame: Frame) -> Candidate | None:
        return self._keyframe.follow(predicted, frame) if self._keyframe else None

    def may_narrow(self, spread: float) -> bool:
        """`spread` is the standard deviation of the prediction, in target sizes."""
        return self._was_sure and spread < self._settings.narrow_spread

    def update(self, match: Claim | None, box: Box, frame: Frame) -> None:
        """Take the match of a frame on which the network looked, if the track is settled on it."""
        self._keyframe, self._was_sure, self.correlated = None, False, 0
        if match and self._sure_score and match.support >= self._settings.on_course:
            found = match.candidate
            self._was_sure = found.score >= self._sure_score - self._settings.narrow_margin
            if frame.device and found.score >= self._sure_score:
                self._keyframe = Keyframe(found, box, frame, self._registration, self._settings)
