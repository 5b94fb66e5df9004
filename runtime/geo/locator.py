"""One target's position and velocity over the ground."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pymap3d

from moetrack.runtime.errors import InputError
from moetrack.runtime.geo.attitude import Vector
from moetrack.runtime.geo.ground import Doubt, ground_position
from moetrack.runtime.geo.position import Accuracy, Position
from moetrack.runtime.geometry import Size
from moetrack.runtime.result import Box
from moetrack.runtime.telemetry.source import Telemetry

_LEAST_SPAN, _VELOCITY_SPAN = 1.0, 2.0
"""Seconds of positions that a velocity is fitted to."""
_DENSE = 0.05
"""Seconds from a sample, within which interpolation is not doubted."""


class Locator:
    """Make one for each target, and give it that target's boxes in order of time."""

    def __init__(self, telemetry: Telemetry, accuracy: Accuracy | None = None) -> None:
        self._telemetry, self._accuracy = telemetry, accuracy or Accuracy()
        self._seen: deque[tuple[float, ...]] = deque()
        """Times, each with the earth-centred x, y and z of where the target was seen."""

    def locate(self, box: Box | None, size: Size, time: float, *, predicted: bool = False) -> Position | None:
        """None without a box, without telemetry for `time`, or near the horizon. `size` is (width, height).

        A coasting target's box is `predicted`. Its error radius then also holds the place where it was last seen.
        """
        if self._seen and time < self._seen[-1][0]:
            raise InputError(f"the time {time:g} s is before the last one given; use a new Locator to go back")
        if box is None or not (pose := self._telemetry.pose_at(time)):
            return None
        self._telemetry.check_picture(size)
        if not (position := ground_position(box, size, pose, self._accuracy, self._doubts(time))):
            return None
        point: Vector = np.array(pymap3d.geodetic2ecef(position.latitude, position.longitude, 0))
        if predicted:
            if not self._seen:
                return None
            return replace(position, error_radius=position.error_radius + math.dist(point, self._seen[-1][1:]))
        if not self._seen or time > self._seen[-1][0]:
            self._seen.append((time, *point.tolist()))
        while time - self._seen[0][0] > _VELOCITY_SPAN:
            self._seen.popleft()
        return self._with_velocity(position) if time - self._seen[0][0] >= _LEAST_SPAN else position

    def _doubts(self, time: float) -> Iterator[Doubt]:
        """What a wrong time costs, and what the camera may have done between two samples."""
        pose_at, step = self._telemetry.pose_at, self._accuracy.time
        if nearby := pose_at(time - step) or pose_at(time + step):
            yield [(1, nearby)]
        sampled = self._telemetry.sampled_near(time)
        if abs(sampled - time) > _DENSE and (sample := pose_at(sampled)):
            # The motion on the sample's other side may have gone on, and this is how far off that would be.
            yield [(2, sample), (-1, pose_at(2 * sampled - time) or sample)]

    def _with_velocity(self, position: Position) -> Position:
        """By least squares."""
        seen = np.array(self._seen)
        seen -= seen.mean(axis=0)
        slope = seen[:, 0] @ seen[:, 1:] / (seen[:, 0] @ seen[:, 0])
        east, north, _ = pymap3d.ecef2enuv(*slope, position.latitude, position.longitude)
        return replace(position, speed=math.hypot(east, north), heading=math.degrees(math.atan2(east, north)) % 360)
