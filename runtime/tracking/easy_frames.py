"""Less work for a target that the network has just found surely: a narrow search, or none."""

from dataclasses import replace

from moetrack.runtime.result import MODALITIES
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.tracking.association import Claim
from moetrack.runtime.tracking.candidates import Candidate, Search
from moetrack.runtime.tracking.correlation import Correlation
from moetrack.runtime.tracking.settings import Settings


class EasyFrames:
    def __init__(self, settings: Settings, *, resting: bool) -> None:
        self._settings = settings
        self._sure_score = settings.sure_score if resting else None
        """A model that has not been calibrated gets the whole search on every frame."""
        self._keyframe: tuple[Candidate, Frame] | None = None
        self._was_sure = False
        self.correlated = 0
        """The frames followed by correlation since the network last looked."""

    def stand_in(self, found: Correlation | None, frame: Frame) -> Candidate | None:
        """The network's last match at its new place, unless that is too old or the target's look has changed."""
        if not (self._keyframe and found):
            return None
        (match, then), settings = self._keyframe, self._settings
        both_saw = all(match.scores.get(one, 0) >= settings.high_score for one in MODALITIES)
        if found.peak < (settings.paired_easy_peak if both_saw else settings.easy_peak):
            return None
        is_old = frame.time - then.time > settings.keyframe_seconds or self.correlated >= settings.keyframe_frames
        if is_old or frame.continuity != "continuous":
            return None
        if frame.pictures.keys() != then.pictures.keys() or frame.repeating.keys() & {found.camera, match.expert}:
            return None
        return replace(match, box=found.box, scores={match.expert: match.score}, search=Search("correlate", found.box))

    def may_narrow(self, spread: float) -> bool:
        """`spread` is the standard deviation of the prediction, in target sizes."""
        return self._was_sure and spread < self._settings.narrow_spread

    def update(self, match: Claim | None, frame: Frame) -> None:
        """Take the match of a frame on which the network looked, if the track is settled on it."""
        self._keyframe, self._was_sure, self.correlated = None, False, 0
        if match and self._sure_score and match.support >= self._settings.on_course:
            found = match.candidate
            self._was_sure = found.score >= self._sure_score - self._settings.narrow_margin
            if found.score >= self._sure_score:
                self._keyframe = found, frame
