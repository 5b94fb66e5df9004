"""Between two searches, an easy target is followed by normalised cross-correlation."""

from dataclasses import replace

from moetrack.runtime import _native
from moetrack.runtime.geometry import box_at, centre_point
from moetrack.runtime.result import MODALITIES_OF, Box
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.tracking.candidates import Candidate, Search
from moetrack.runtime.tracking.registration import Registration
from moetrack.runtime.tracking.settings import Settings

SAMPLES, MARGIN = 16, 4
"""Each way across the box, and beyond each of its sides for the area that is searched."""


class Keyframe:
    """The target as one camera showed it when the network last found it. It is never updated, so it cannot drift."""

    def __init__(
        self, match: Candidate, box: Box, frame: Frame, registration: Registration, settings: Settings
    ) -> None:
        assert frame.device
        camera = max(MODALITIES_OF[match.expert], key=lambda one: match.scores.get(one, 0))
        self._match, self._camera, self._time = match, camera, frame.time
        self._cameras = set(frame.pictures)
        self._registration, self._settings = registration, settings
        self._patch = frame.device.sample(
            frame.pictures[camera], registration.in_camera(camera, box), SAMPLES, SAMPLES, supersampled=True
        )

    def follow(self, predicted: Box, frame: Frame) -> Candidate | None:
        """The last match at its new place, unless the keyframe is too old or the target no longer looks like it."""
        settings, camera = self._settings, self._camera
        if frame.time - self._time > settings.keyframe_seconds or frame.continuity != "continuous":
            return None
        if not frame.device or frame.pictures.keys() != self._cameras or camera in frame.repeating:
            return None
        x, y, w, h = self._registration.in_camera(camera, predicted)
        across, down, side = w / SAMPLES, h / SAMPLES, SAMPLES + 2 * MARGIN
        region = x - MARGIN * across, y - MARGIN * down, side * across, side * down
        area = frame.device.sample(frame.pictures[camera], region, side, side, supersampled=True)
        peak, right, lower = _native.correlate(self._patch, area)
        if peak < settings.min_correlation:
            return None
        shift = complex(right * predicted[2], lower * predicted[3]) / SAMPLES
        box = box_at(centre_point(predicted) + shift, *predicted[2:])
        scores = {self._match.expert: self._match.score}
        return replace(self._match, box=box, scores=scores, search=Search("correlate", predicted))
