"""The direction from the camera to the target in north, east and down, and how fast that turns."""

import math
from collections import deque

import numpy as np

from moetrack.runtime.geo.attitude import Vector, rotated
from moetrack.runtime.pointing.delay import DelayEstimate, cost_of
from moetrack.runtime.pointing.direction_filter import DirectionFilter
from moetrack.runtime.telemetry.series import Series

_LEAST_SMOOTHING = 0.05
"""Seconds. With less, the jitter of the pictures' arrival shakes the gimbal, and the target is no better centred."""
_NOISE = 1 / 100
"""Of the field of view. A good box is this near to where it was expected, with 20 reports of the attitude a second."""


class LineOfSight:
    """It is filtered once for each delay that the video may have.

    A picture is older than its arrival by an unknown time. Paired with the wrong attitude, it shows the gimbal's own
    motion as the target's, and chasing that oscillates. The right delay gives the smoothest line of sight.
    """

    def __init__(self, attitudes: Series, delay: DelayEstimate) -> None:
        self._attitudes, self._delay = attitudes, delay
        self._filters: tuple[DirectionFilter, DirectionFilter] | None = None
        """One that is up to date, and one that waits for the gimbal's reports."""
        self._unjudged: deque[tuple[float, Vector, Vector]] = deque()

    def update(self, time: float, ray: Vector, field_of_view: float) -> bool:
        """`ray` is in the camera's axes. Returns whether the camera's attitude was known."""
        if (directions := self._directions(time, ray)) is None:
            return False
        if not self._filters:
            self._filters = DirectionFilter(time, directions), DirectionFilter(time, directions)
            return True
        prompt, hindsight = self._filters
        # Between its reports the gimbal's motion is a guess, whose error grows as the square of their interval.
        # Past the last report it is a worse one, and prompt video needs it for up to the interval less the delay.
        interval = self._attitudes.interval
        smoothing = max(_LEAST_SMOOTHING, 7 * interval**2, 1.5 * (interval - self._delay.seconds))
        noise = _NOISE * math.radians(field_of_view) * max(20 * interval, 1) ** 2
        # That guess would count against the short delays, so they are judged again once the reports are in.
        self._unjudged.append((time, ray, cost_of(*_discounted(*prompt.update(time, directions, smoothing), noise))))
        while self._unjudged and self._unjudged[0][0] - self._delay.candidates[0] <= self._attitudes.end:
            time, ray, _ = self._unjudged.popleft()
            if (directions := self._directions(time, ray)) is not None:
                self._delay.weigh(*_discounted(*hindsight.update(time, directions, _LEAST_SMOOTHING), noise))
        self._delay.provisional = sum(cost for _, _, cost in self._unjudged)
        return True

    def at(self, time: float) -> Vector:
        """`time` is on the clock of the gimbal's reports."""
        assert self._filters
        delay, candidates = self._delay.seconds, self._delay.candidates
        return np.array([np.interp(delay, candidates, axis) for axis in self._filters[0].predicted(time + delay).T])

    def _directions(self, time: float, ray: Vector) -> Vector | None:
        known = [self._attitudes.at(time - delay) for delay in self._delay.candidates.tolist()]
        return None if any(attitude is None for attitude in known) else rotated(np.array(known), ray)


def _discounted(innovations: Vector, seconds: float, noise: float) -> tuple[Vector, float]:
    """A jump that no delay explains, or the first box after a gap, would outweigh all that came before."""
    return innovations, min(seconds, 0.1) / (1 + float((innovations**2).sum(axis=1).min()) / noise**2)
