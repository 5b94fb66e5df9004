"""A constant-velocity Kalman filter in stabilised coordinates, whose process noise adapts to the target."""

import math

from moetrack.runtime.geometry import box_about, centre_of
from moetrack.runtime.result import Box
from moetrack.runtime.stream.similarity import Similarity
from moetrack.runtime.tracking.settings import Settings


def centre_point(box: Box) -> complex:
    return complex(*centre_of(box))


def box_at(centre: complex, w: float, h: float) -> Box:
    return box_about(centre.real, centre.imag, w, h)


class MotionFilter:
    """Position and velocity are in pixels. The two axes share one covariance, which is in target sizes."""

    def __init__(self, box: Box, settings: Settings) -> None:
        self._settings = settings
        self.centre, self.velocity, self.w, self.h = centre_point(box), 0j, box[2], box[3]
        self._position_variance, self._covariance = settings.measurement_noise**2, 0.0
        self._velocity_variance = settings.start_speed**2
        self._process_noise = settings.start_acceleration**2 / 30

    @property
    def box(self) -> Box:
        return box_at(self.centre, self.w, self.h)

    @property
    def size(self) -> float:
        return math.sqrt(self.w * self.h)

    @property
    def spread(self) -> float:
        """The standard deviation of the position, in target sizes."""
        return math.sqrt(self._position_variance)

    def predict(self, seconds: float, camera_motion: Similarity, *, unseen: bool = False) -> None:
        zoom, noise = camera_motion.zoom, self._process_noise
        self.velocity *= camera_motion.linear
        moving, damping = seconds, self._settings.damping_seconds
        if unseen:  # The longer a target goes unseen, the less its last velocity says.
            moving = -damping * math.expm1(-seconds / damping)
        self.centre = camera_motion(self.centre) + self.velocity * moving
        self.velocity *= math.exp(-seconds / damping) if unseen else 1
        if abs(zoom - 1) > self._settings.zoom_dead:
            self.w, self.h = self.w * zoom, self.h * zoom
        self._position_variance += seconds * (
            2 * self._covariance + seconds * (self._velocity_variance + noise * seconds / 3)
        )
        self._covariance += seconds * (self._velocity_variance + noise * seconds / 2)
        self._velocity_variance += noise * seconds

    def widen(self, spread: float) -> None:
        self._position_variance += spread**2

    def closeness(self, box: Box) -> float:
        """A Gaussian of the distance from the prediction: 1 on it, and near 0 outside the gate."""
        gate, size = self._settings.gate, self.size
        uncertain = self._settings.gate_sigmas**2 * self._position_variance * size**2
        away = centre_point(box) - self.centre
        across, down = uncertain + (gate * self.w) ** 2, uncertain + (gate * self.h) ** 2
        return math.exp(-(away.real**2 / across + away.imag**2 / down) / 2)

    def likelihood(self, box: Box) -> float:
        """`closeness` as a density, for comparing filters."""
        return self.closeness(box) / (self._settings.gate**2 + self._settings.gate_sigmas**2 * self._position_variance)

    def update(self, box: Box) -> None:
        settings = self._settings
        innovation = centre_point(box) - self.centre
        variance = self._position_variance + settings.measurement_noise**2
        position_gain, velocity_gain = self._position_variance / variance, self._covariance / variance
        self.centre += position_gain * innovation
        self.velocity += velocity_gain * innovation
        self._velocity_variance -= velocity_gain * self._covariance
        self._covariance *= 1 - position_gain
        self._position_variance *= 1 - position_gain

        # The normalised innovation squared is 1 on average when the process noise is right.
        surprise = min(abs(innovation / self.size) ** 2 / (2 * variance), 10)
        noise = self._process_noise * math.exp(settings.adaptation * (surprise - 1))
        self._process_noise = min(max(noise, settings.min_acceleration**2 / 30), settings.max_acceleration**2 / 30)
        self.w = max(self.w + settings.size_rate * (box[2] - self.w), settings.min_side)
        self.h = max(self.h + settings.size_rate * (box[3] - self.h), settings.min_side)
