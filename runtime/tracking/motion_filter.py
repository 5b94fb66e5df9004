"""A constant-velocity Kalman filter in stabilised coordinates, whose process noise adapts to the target."""

import math

from moetrack.runtime.geometry import Size, box_at, centre_point, nearest_inside
from moetrack.runtime.result import Box
from moetrack.runtime.stream.similarity import Similarity
from moetrack.runtime.tracking.settings import Settings


class MotionFilter:
    """Position and velocity are in pixels. The two axes share one covariance, which is in target sizes."""

    def __init__(self, box: Box, settings: Settings) -> None:
        self._settings = settings
        self.centre, self.velocity, self.w, self.h = centre_point(box), 0j, box[2], box[3]
        self._position_variance, self._covariance = settings.measurement_noise**2, 0.0
        self._velocity_variance = settings.start_speed**2
        self._process_noise = settings.start_process_noise
        self._seconds = 0.0
        """Since the last update."""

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
        """The longer a target goes `unseen`, the less its last velocity says."""
        self.centre, self.velocity = camera_motion(self.centre), camera_motion.linear * self.velocity
        self.w, self.h = self.w * camera_motion.zoom, self.h * camera_motion.zoom
        damping = self._settings.damping_seconds
        kept = math.exp(-seconds / damping) if unseen else 1
        moving = damping * (1 - kept) if unseen else seconds
        self.centre += self.velocity * moving
        self.velocity *= kept

        self._seconds += seconds
        noise = self._process_noise * moving
        # A damped velocity is an Ornstein-Uhlenbeck process, whose position goes on diffusing.
        diffusion = damping**2 * (seconds - moving * (3 - kept) / 2) if unseen else seconds**3 / 3
        self._position_variance += moving * (2 * self._covariance + moving * self._velocity_variance)
        self._position_variance += self._process_noise * diffusion
        self._covariance = kept * (self._covariance + moving * (self._velocity_variance + noise / 2))
        self._velocity_variance = kept * (kept * self._velocity_variance + noise)

    def confine(self, size: Size) -> None:
        """Keep a long prediction within one picture of the picture, however the camera goes on moving."""
        picture = complex(*size)
        self.centre = nearest_inside(self.centre + picture, (3 * size[0], 3 * size[1])) - picture

    def restarted_at(self, box: Box) -> "MotionFilter":
        """A jump says nothing of the velocity, but an erratic target stays erratic."""
        motion = MotionFilter(box, self._settings)
        motion._process_noise = max(self._process_noise, motion._process_noise)
        return motion

    def widen(self, spread: float) -> None:
        self._position_variance += spread**2

    def closeness(self, box: Box) -> float:
        """A Gaussian of the distance from the prediction: 1 on it, and near 0 outside the gate."""
        settings, away = self._settings, centre_point(box) - self.centre
        uncertain = settings.gate_sigmas**2 * self._position_variance * self.w * self.h
        across, down = uncertain + (settings.gate * self.w) ** 2, uncertain + (settings.gate * self.h) ** 2
        return math.exp(-(away.real**2 / across + away.imag**2 / down) / 2)

    def support(self, box: Box) -> float:
        """From 0 to 1: how far the box's place vouches for it. A vague prediction vouches for nothing."""
        return self.closeness(box) / (1 + self._position_variance / self._settings.vague_spread**2)

    def remoteness(self, box: Box) -> float:
        """The logarithm of the distance from the prediction. Unlike support, it tells two far places apart."""
        return math.log1p(abs(centre_point(box) - self.centre) / self.size / (self.spread + self._settings.gate))

    def update(self, box: Box, frames: int = 1) -> None:
        settings, innovation = self._settings, centre_point(box) - self.centre
        # The normalised innovation squared averages 1 when the process noise is right.
        squared = abs(innovation / self.size) ** 2 / 2
        surprise = squared / (self._position_variance + settings.measurement_noise**2)
        noise = self._process_noise * math.exp(settings.noise_adaptation * (min(surprise, settings.manoeuvre) - 1))
        self._process_noise = min(max(noise, settings.min_process_noise), settings.max_process_noise)
        if surprise > settings.manoeuvre and self._seconds:  # Half of the jump is put down to a new velocity.
            seconds = max(self._seconds, settings.manoeuvre_seconds)
            self._position_variance += squared
            self._covariance += squared / seconds / 2
            self._velocity_variance += squared / seconds**2
        self._seconds = 0.0

        variance = self._position_variance + settings.measurement_noise**2
        position_gain, velocity_gain = self._position_variance / variance, self._covariance / variance
        self.centre += position_gain * innovation
        self.velocity += velocity_gain * innovation
        self._velocity_variance -= velocity_gain * self._covariance
        self._covariance *= 1 - position_gain
        self._position_variance *= 1 - position_gain
        rate = 1 - (1 - settings.size_rate) ** frames
        self.w = max(self.w + rate * (box[2] - self.w), settings.min_side)
        self.h = max(self.h + rate * (box[3] - self.h), settings.min_side)
