"""A Kalman filter for directions, whose velocity has a steady part and a manoeuvre that fades."""

import math

import numpy as np

from moetrack.runtime.geo.attitude import Vector

MANOEUVRE_SECONDS = 0.2
"""In which a sudden change of velocity falls to about a third. In aerial video, most of them do not last."""
STEADY_SHARE = 0.015
"""The steady velocity's process noise, over the manoeuvre's."""
FIRST_VARIANCE = 0.5
"""Of the steady velocity, in seconds of the manoeuvre's process noise."""


class DirectionFilter:
    """It filters N directions at once. They are measured at the same times, so they share one covariance."""

    def __init__(self, time: float, directions: Vector) -> None:
        """`directions` is [N, 3]."""
        self._time = time
        self._state = np.stack([directions, 0 * directions, 0 * directions], axis=-1)
        """[N, 3, 3]: the direction, its steady velocity and its manoeuvre."""
        self._covariance = np.diag([0, FIRST_VARIANCE, MANOEUVRE_SECONDS / 2])

    def predicted(self, time: float) -> Vector:
        return np.asarray(self._state @ _transition(time - self._time)[0])

    def update(self, time: float, seen: Vector, smoothing: float) -> tuple[Vector, float]:
        """Gives the innovations, and the seconds since the last update. Motion within `smoothing` seconds is damped."""
        seconds, self._time = time - self._time, time
        transition, half = _transition(seconds), _transition(seconds / 2)
        noise = (half * (0, STEADY_SHARE * seconds, seconds)) @ half.T
        state, covariance = self._state @ transition.T, transition @ self._covariance @ transition.T + noise
        # This measurement noise puts the filter's corner at 1 / smoothing radians a second, at any frame rate.
        gain = covariance[0] / (covariance[0, 0] + smoothing**4 / seconds)
        innovations = seen - state[..., 0]
        self._state = state + innovations[..., None] * gain
        self._covariance = covariance - np.outer(gain, covariance[0])
        return innovations, seconds


def _transition(seconds: float) -> Vector:
    left = math.exp(-seconds / MANOEUVRE_SECONDS)
    return np.array([[1, seconds, MANOEUVRE_SECONDS * (1 - left)], [0, 1, 0], [0, 0, left]])
