"""Where the thermal camera shows one target, compared with the visible camera: what any alignment has left over."""

import math

from moetrack.runtime.result import Box
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.tracking.motion_filter import box_at, centre_point
from moetrack.runtime.tracking.settings import Settings


class Registration:
    """It belongs to a target, and not to the stream, because parallax depends on the distance."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._offset, self._delay, self._scale = 0j, 0.0, 1.0
        """In pixels, in seconds, and in thermal pixels for each visible one."""
        self._anchor = self._velocity = 0j
        self._residual = 0.0
        self._count = 0

    @property
    def agrees(self) -> bool:
        return self._residual <= self._settings.disagreement

    @property
    def scale(self) -> float:
        return self._scale

    def predict(self, frame: Frame, centre: complex, velocity: complex) -> None:
        """`centre` is where the target is predicted to be, and `velocity` is its velocity in the picture."""
        if frame.thermal_motion:
            in_thermal = frame.thermal_motion(self._mapped(frame.camera_motion.inverse(centre)))
            self._scale *= frame.thermal_motion.zoom / frame.camera_motion.zoom
        else:
            in_thermal = self._mapped(centre)
        self._anchor, self._offset, self._velocity = centre, in_thermal - centre, velocity

    def to_thermal(self, box: Box) -> Box:
        centre = self._mapped(centre_point(box)) - self._delay * self._velocity
        return box_at(centre, box[2] * self._scale, box[3] * self._scale)

    def to_visible(self, box: Box) -> Box:
        from_anchor = centre_point(box) + self._delay * self._velocity - self._anchor - self._offset
        return box_at(self._anchor + from_anchor / self._scale, box[2] / self._scale, box[3] / self._scale)

    def update(self, visible: Box, thermal: Box) -> float:
        """Take the two experts' boxes, both in visible pixels, and give their distance in target sizes."""
        error = centre_point(thermal) - centre_point(visible)
        distance = math.hypot(error.real / visible[2], error.imag / visible[3])
        self._residual += 0.3 * (min(distance, 1) - self._residual)
        if distance < 1:
            self._count += 1
            rate = max(1 / (self._count + 2), 0.05)
            # Normalised least mean squares, with the velocity in target sizes a second as the delay's regressor.
            size = math.sqrt(visible[2] * visible[3])
            regressor = -0.2 * self._velocity / size
            step = rate * error * self._scale / (1 + abs(regressor) ** 2)
            self._offset += step
            self._delay += 0.2 * (step * regressor.conjugate()).real / size
        return distance

    def _mapped(self, point: complex) -> complex:
        return self._anchor + self._offset + self._scale * (point - self._anchor)
