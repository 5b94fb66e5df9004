"""Where the thermal camera shows one target, against the visible camera: what any alignment has left over."""

import math

from moetrack.runtime.geometry import box_at, centre_point, size_of
from moetrack.runtime.result import Box
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.tracking.settings import Settings


def distance(box: Box, other: Box) -> float:
    """Between their centres, in the first one's widths and heights."""
    away = centre_point(other) - centre_point(box)
    return math.hypot(away.real / box[2], away.imag / box[3])


class Registration:
    """An offset, a scale and a delay. They belong to a target, not to the stream, since parallax follows distance."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._anchor = self._offset = 0j
        """The target's place in the visible picture, and the way from there to its place in the thermal one."""
        self._scale, self._delay = 1.0, 0.0
        self._velocity = 0j
        """In the picture, which is what a delay turns into an offset."""
        self._residual, self._samples, self._close_samples = 0.0, 0, 0

    @property
    def agrees(self) -> bool:
        return self._residual <= self._settings.disagreement

    @property
    def is_close(self) -> bool:
        """Whether the cameras have agreed so well, and for so long, that one can speak for both."""
        return self._close_samples >= self._settings.close_frames

    def predict(self, frame: Frame, centre: complex, velocity: complex) -> None:
        """Take the target's predicted centre, and its velocity against the scene."""
        before = frame.camera_motion.inverse(centre)
        in_thermal = self._to_thermal(centre)
        if frame.thermal_motion:
            in_thermal = frame.thermal_motion(self._to_thermal(before))
            self._scale *= frame.thermal_motion.zoom / frame.camera_motion.zoom
        self._anchor, self._offset = centre, in_thermal - centre
        if frame.continuity == "continuous":
            in_picture = velocity + (centre - before) / frame.interval
            self._velocity += min(frame.interval / self._settings.typical_delay, 1) * (in_picture - self._velocity)

    def to_thermal(self, box: Box) -> Box:
        if not (self._offset or self._delay) and self._scale == 1:
            return box
        centre = self._to_thermal(centre_point(box)) - self._delay * self._velocity
        return box_at(centre, box[2] * self._scale, box[3] * self._scale)

    def to_visible(self, box: Box) -> Box:
        from_anchor = centre_point(box) + self._delay * self._velocity - self._anchor - self._offset
        return box_at(self._anchor + from_anchor / self._scale, box[2] / self._scale, box[3] / self._scale)

    def update(self, visible: Box, thermal: Box) -> None:
        """Take the two experts' boxes, both in visible pixels."""
        settings, error = self._settings, centre_point(thermal) - centre_point(visible)
        apart = distance(visible, thermal)
        self._residual += settings.disagreement_rate * (min(apart, 1) - self._residual)
        self._close_samples = min(self._close_samples + 1, settings.close_frames) if apart <= settings.close else 0
        if apart < 2:  # Any further, and they are on two objects.
            self._samples += 1
            rate = max(1 / (self._samples + 2), settings.min_registration_rate)
            # Normalised least mean squares shares the error between the offset and the delay.
            lag = -settings.typical_delay * self._velocity / size_of(visible)
            step = rate * error / max(apart, 1) * self._scale / (1 + abs(lag) ** 2)
            self._offset += step
            self._delay += settings.typical_delay * (step * lag.conjugate()).real / size_of(visible)

    def _to_thermal(self, point: complex) -> complex:
        return self._anchor + self._offset + self._scale * (point - self._anchor)
