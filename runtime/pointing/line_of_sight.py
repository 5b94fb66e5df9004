"""The direction from the camera to the target in north, east and down, and how fast that turns."""

import math
from collections import deque

import numpy as np

from moetrack.runtime.geo.attitude import Vector, rotated
from moetrack.runtime.pointing.delay import DelayEstimate, cost_of
from moetrack.runtime.telemetry.series import Series

_VELOCITY_SECONDS = np.array([0.15, 2.0])[:, None, None]
"""The velocity is the mean of two running averages. In aerial video, about half of a sudden motion lasts."""
_LEAST_SMOOTHING = 0.05
"""Seconds. With less, a delay that is wrong by one candidate can make the loop oscillate."""


class LineOfSight:
    """It is filtered once for each delay that the video may have.

    A picture is older than its arrival by an unknown time. Paired with the wrong attitude, it shows the gimbal's own
    motion as the target's, and chasing that oscillates. The right delay gives the smoothest line of sight.
    """

    def __init__(self, attitudes: Series, delay: DelayEstimate) -> None:
        self._attitudes, self._delay = attitudes, delay
        self._prompt, self._hindsight = _Filter(), _Filter()
        self._unjudged: deque[tuple[float, Vector, Vector]] = deque()

    def update(self, time: float, ray: Vector) -> bool:
        """`ray` is in the camera's axes. Returns whether the camera's attitude was known."""
        if (directions := self._directions(time, ray)) is None:
            return False
        # Between its reports the gimbal's motion is a guess, whose error grows as the square of their interval.
        smoothing = max(_LEAST_SMOOTHING, 7 * self._attitudes.interval**2)
        # That guess would count against the short delays, so they are judged again once the reports are in.
        self._unjudged.append((time, ray, cost_of(*self._prompt.update(time, directions, smoothing))))
        while self._unjudged and self._unjudged[0][0] - self._delay.candidates[0] <= self._attitudes.end:
            time, ray, _ = self._unjudged.popleft()
            if (directions := self._directions(time, ray)) is not None:
                self._delay.weigh(*self._hindsight.update(time, directions, _LEAST_SMOOTHING))
        self._delay.provisional = sum(cost for _, _, cost in self._unjudged)
        return True

    def at(self, time: float) -> Vector:
        """`time` is on the clock of the gimbal's reports."""
        return np.asarray(self._prompt.predicted(time + self._delay.seconds)[self._delay.index])

    def _directions(self, time: float, ray: Vector) -> Vector | None:
        known = [self._attitudes.at(time - delay) for delay in self._delay.candidates.tolist()]
        return None if any(attitude is None for attitude in known) else rotated(np.array(known), ray)


class _Filter:
    def __init__(self) -> None:
        self._time: float | None = None
        self._directions, self._velocities = np.zeros((1, 3)), np.zeros((len(_VELOCITY_SECONDS), 1, 3))

    def predicted(self, time: float) -> Vector:
        return np.asarray(self._directions + (time - (self._time or 0)) * self._velocities.mean(axis=0))

    def update(self, time: float, seen: Vector, smoothing: float) -> tuple[Vector, float]:
        """Gives the prediction's errors, and the seconds since the last update. Motion within `smoothing` is damped."""
        if self._time is None:
            self._time, self._directions = time, seen
            return np.zeros_like(seen), 0
        seconds, errors = time - self._time, seen - self.predicted(time)
        directions = seen - math.exp(-seconds / smoothing) * errors
        gains = 1 - np.exp(-seconds / np.maximum(_VELOCITY_SECONDS, 4 * smoothing))
        self._velocities = self._velocities + gains * ((directions - self._directions) / seconds - self._velocities)
        self._time, self._directions = time, directions
        return errors, seconds
