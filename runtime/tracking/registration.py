"""Where the thermal camera shows one target, against the visible camera: what any alignment has left over."""

import math

import numpy as np

from moetrack.runtime.geometry import box_at, centre_point, size_of
from moetrack.runtime.result import Box, Modality
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.tracking.settings import Settings


def distance(box: Box, other: Box) -> float:
    """Between their centres, in the first one's widths and heights."""
    away = centre_point(other) - centre_point(box)
    return math.hypot(away.real / box[2], away.imag / box[3])


class Registration:
    """An offset, a scale and a delay. They belong to a target, not to the stream, since parallax follows distance."""

    def __init__(self, box: Box, settings: Settings) -> None:
        self._settings = settings
        self.anchor, self._offset = centre_point(box), 0j
        """The target's place in the visible picture, and the way from there to its place in the thermal one."""
        self._scale, self._delay = 1.0, 0.0
        self._velocity = 0j
        """In the picture, which is what a delay turns into an offset."""
        self._covariance = np.diag(
            np.square([settings.typical_offset, settings.typical_offset, settings.typical_delay])
        )
        self._drift = self._covariance * settings.registration_drift
        self._residual, self._close_samples = 0.0, 0

    @property
    def is_late(self) -> bool:
        return self._delay > self._settings.tolerable_delay

    @property
    def agrees(self) -> bool:
        """A delayed camera's box is extrapolated, and so never as good as the visible one's."""
        return self._residual <= self._settings.disagreement and abs(self._delay) <= self._settings.tolerable_delay

    @property
    def is_close(self) -> bool:
        """Whether the cameras have agreed so well, and for so long, that one can speak for both."""
        return self.agrees and self._close_samples >= self._settings.close_frames

    def trails(self, visible: Box, thermal: Box) -> bool:
        """Whether the thermal box lies back along the target's path, where a late camera would show it."""
        behind = centre_point(visible) - centre_point(thermal)
        lag = behind / self._velocity if self._velocity else 0j
        return abs(lag.imag) < lag.real / 2 and lag.real < self._settings.max_delay

    def predict(self, frame: Frame, centre: complex) -> None:
        """Take the target's predicted centre."""
        in_thermal = self._to_thermal(centre)
        if frame.thermal_motion:
            in_thermal = frame.thermal_motion(self._to_thermal(frame.camera_motion.inverse(centre)))
            scale, most = self._scale * frame.thermal_motion.zoom / frame.camera_motion.zoom, self._settings.max_zoom
            self._scale = min(max(scale, 1 / most), most)
        elif frame.continuity == "continuous":
            # Slower than the delay, or else a box that was extrapolated with this velocity would feed it.
            rate = min(frame.interval / (self._settings.typical_delay + abs(self._delay)), 1)
            self._velocity += rate * ((centre - self.anchor) / frame.interval - self._velocity)
        self.anchor, self._offset = centre, in_thermal - centre

    def in_camera(self, modality: Modality, box: Box) -> Box:
        return self.to_thermal(box) if modality == "tir" else box

    def to_thermal(self, box: Box) -> Box:
        centre = self._to_thermal(centre_point(box)) - self._delay * self._velocity
        return box_at(centre, box[2] * self._scale, box[3] * self._scale)

    def to_visible(self, box: Box) -> Box:
        from_anchor = centre_point(box) + self._delay * self._velocity - self.anchor - self._offset
        return box_at(self.anchor + from_anchor / self._scale, box[2] / self._scale, box[3] / self._scale)

    def update(self, visible: Box, thermal: Box) -> None:
        """Take the two experts' boxes, both in visible pixels."""
        settings, error = self._settings, centre_point(thermal) - centre_point(visible)
        apart = distance(visible, thermal)
        self._residual += settings.disagreement_rate * (min(apart, 1) - self._residual)
        self._close_samples = min(self._close_samples + 1, settings.close_frames) if apart <= settings.close else 0
        if apart >= settings.unrelated:
            return
        # A Kalman update of the offset, in target sizes, and the delay. A large error is trusted less.
        size = size_of(visible) * self._scale
        lag, error = -self._velocity / size, error * self._scale / size
        observed = np.array([(1, 0, lag.real), (0, 1, lag.imag)])
        self._covariance += self._drift
        shared = self._covariance @ observed.T
        noise = settings.registration_noise**2 * (1 + apart / settings.disagreement)
        gain = shared @ np.linalg.inv(observed @ shared + noise * np.eye(2))
        right, down, later = (gain @ (error.real, error.imag)).tolist()
        self._covariance -= gain @ shared.T
        self._offset, self._delay = self._offset + complex(right, down) * size, self._delay + later

    def _to_thermal(self, point: complex) -> complex:
        return self.anchor + self._offset + self._scale * (point - self.anchor)
