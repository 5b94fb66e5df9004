"""All that one track knows of its target. Planning, gating, learning and reporting each read it."""

from moetrack.runtime.geometry import box_at, centre_point, nearest_inside
from moetrack.runtime.result import Box, Expert
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.tracking.appearance import Appearance
from moetrack.runtime.tracking.colour_model import ColourModel
from moetrack.runtime.tracking.correlation import CorrelationTracker
from moetrack.runtime.tracking.dead_reckoning import DeadReckoning
from moetrack.runtime.tracking.distractors import Distractors
from moetrack.runtime.tracking.easy_frames import EasyFrames
from moetrack.runtime.tracking.findings import Findings
from moetrack.runtime.tracking.identity import Identity
from moetrack.runtime.tracking.motion_filter import MotionFilter
from moetrack.runtime.tracking.prediction import Prediction
from moetrack.runtime.tracking.redetection import Redetection
from moetrack.runtime.tracking.registration import Registration
from moetrack.runtime.tracking.settings import Settings
from moetrack.runtime.tracking.states import Phase
from moetrack.runtime.tracking.tentative import Tentative


class TargetModel:
    def __init__(self, box: Box, frame: Frame, settings: Settings, pinned: Expert | None, *, resting: bool) -> None:
        self.settings, self.phase = settings, Phase.CONFIRMED
        self._registration = Registration(box, settings)
        self.appearance = Appearance(box, frame, settings, pinned, resting, self._registration)
        self.correlation = CorrelationTracker(self.appearance.view, self._registration, settings)
        self.correlation.learn(box, [camera for camera, _, _ in self.appearance.wanted_templates()], frame)
        self.colours = ColourModel(box, frame, settings)
        self.identity, self.distractors = Identity(settings), Distractors(frame.time, settings)
        self.easy = EasyFrames(settings, resting=resting)

        self.prediction = Prediction(box, frame, settings)
        self.reckoning = DeadReckoning(self.prediction.motion, frame, settings)
        self.box = self.prediction.motion.box
        self.steering = 0j
        """From the prediction to where faint candidates have led a coasting box."""
        self.tentative: Tentative | None = None
        self.redetection: Redetection | None = None
        """While lost or tentative."""

        self.findings = Findings()
        self.unmatched_seconds = 0.0
        self.first_only = False
        """How the last match was found, which is how an unconfirmed track looks first."""

    @property
    def followed(self) -> MotionFilter:
        return self.tentative.motion if self.tentative else self.prediction.motion

    def predict(self, frame: Frame) -> None:
        """Move everything on to this frame."""
        self.findings = Findings()
        self.unmatched_seconds += frame.interval
        self.identity.predict(frame)
        self.prediction.advance(frame, unseen=self.phase is not Phase.CONFIRMED)
        self.reckoning.predict(frame)
        self.distractors.predict(frame)
        if self.tentative:
            self.tentative.motion.predict(frame.interval, frame.camera_motion)
        self.steering *= frame.camera_motion.linear
        followed = self.followed
        centre = followed.centre + self.steering
        self.box = box_at(nearest_inside(centre, frame.size), followed.w, followed.h)
        self.appearance.view.turn(frame)
        self._registration.predict(frame, centre)
        if self.redetection:
            self.redetection.predict(self._home(frame), frame)
        self._correlate(frame)

    def start_redetection(self, frame: Frame) -> Redetection:
        self.redetection = self.redetection or Redetection(self._home(frame), frame, self.settings)
        return self.redetection

    def _correlate(self, frame: Frame) -> None:
        # What a filter finds after it has once let go is as often a passer-by.
        has_let_go = self.phase is Phase.COASTING and not self.correlation.held
        self.correlation.let_go()
        if self.phase is Phase.LOST or has_let_go or self.identity.cuts:
            return
        self.correlation.locate(self.box, self.appearance.cameras.ranked(frame), frame)
        if clear := self.correlation.clear:
            self.box = box_at(nearest_inside(centre_point(clear.box), frame.size), *clear.box[2:])

    def _home(self, frame: Frame) -> Box:
        return self.prediction.home(frame, self.identity.unseen_seconds)
