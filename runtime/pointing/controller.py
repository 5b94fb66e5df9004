"""Turns the selected target's boxes into the angles that a gimbal should take. It sends nothing itself."""

import math
from typing import NamedTuple

import numpy as np

from moetrack.runtime.geo.attitude import Vector, quaternion_of, ray_through, rotated, wrapped
from moetrack.runtime.geometry import centre_of
from moetrack.runtime.outputs.view import View
from moetrack.runtime.pointing.delay import DelayEstimate
from moetrack.runtime.pointing.limits import Limits
from moetrack.runtime.pointing.line_of_sight import LineOfSight
from moetrack.runtime.telemetry.live import LiveTelemetry
from moetrack.runtime.telemetry.series import Series

_EASING = 0.5
"""Seconds in which the rate falls to about a third, once the target is not seen."""
_PATIENCE = 1.5
"""Seconds without seeing the target, after which the gimbal stops. No older picture is acted on."""
_STEEPEST = 89.5
"""Degrees. Autopilots turn a quaternion back into angles, which loses the yaw at 90."""
_AHEAD = np.array([1.0, 0, 0])


class Angles(NamedTuple):
    """Degrees clockwise from north, and up from level."""

    yaw: float
    pitch: float


class PointingController:
    def __init__(self, telemetry: LiveTelemetry, max_rate: float) -> None:
        """`max_rate` is in degrees a second, for each axis."""
        self.limits = Limits()
        self.video_delay = DelayEstimate(-0.1, 0.5, expected=0.1)
        """Of the pictures, behind the gimbal's reports."""
        self.gimbal_delay = DelayEstimate(0, 0.4, expected=0.1)
        """Of the gimbal's reports, behind the setpoints."""
        self._telemetry, self._max_rate = telemetry, max_rate
        self._sight: LineOfSight | None = None
        self._target: int | None = None
        self._frame_time = self._seen_at = self._sent_at = -math.inf
        self._field_of_view = 0.0
        self._setpoint: Angles | None = None
        self._setpoints = Series()

    def observe(self, view: View | None, now: float) -> None:
        """Only a box that is "tracking" is ever steered by."""
        step = view.step if view else None
        state, target = (step.target.state, step.selected) if step else ("idle", None)
        if state in ("idle", "lost") or target != self._target or now - self._seen_at > _PATIENCE:
            self._sight, self._target = None, target
        if not (view and step and view.pictures and state == "tracking" and step.target.box):
            return
        if (time := step.time) is None or time <= self._frame_time or now - time > _PATIENCE:
            return
        self._frame_time = time
        if (across := self._telemetry.field_of_view_at(time)) is not None:
            sight = self._sight or LineOfSight(self._telemetry.camera, self.video_delay)
            if sight.update(time, ray_through(centre_of(step.target.box), view.size("rgb"), across), across):
                self._sight, self._seen_at, self._field_of_view = sight, now, across
                self._telemetry.video_delay = self.video_delay.seconds

    @property
    def has_target(self) -> bool:
        return self._sight is not None

    @property
    def has_news(self) -> bool:
        """Whether the target has been seen since the last setpoint."""
        return self._seen_at > self._sent_at

    def setpoint(self, now: float) -> Angles | None:
        """None when the gimbal should stand still."""
        present, heading = self.present(now), self._telemetry.heading_at(now)
        if not self._sight or present is None or heading is None:
            self.rest()
            return None
        last, seconds = self._setpoint or present, min(now - self._sent_at, 0.1)
        self._weigh_gimbal_delay(present, now, seconds)
        eased = _EASING * (1 - math.exp((self._seen_at - now) / _EASING))
        direction = self._sight.at(self._seen_at + eased + self.gimbal_delay.seconds)
        wanted = self._yaw_along(direction, last.yaw)

        # Yaw is followed on from where the gimbal is, so that it waits at an end stop and does not swing right round.
        offset = wrapped(present.yaw - heading) - present.yaw
        last_yaw = present.yaw + wrapped(last.yaw - present.yaw)
        yaw = _within(present.yaw + wrapped(wanted - present.yaw) + offset, *self.limits.yaw) - offset
        pitch = _within(_within(_pitch_along(direction, yaw), *self.limits.pitch), -_STEEPEST, _STEEPEST)
        step = self._max_rate * seconds
        self._setpoint = Angles(
            wrapped(_within(yaw, last_yaw - step, last_yaw + step)),
            _within(pitch, last.pitch - step, last.pitch + step),
        )
        self._sent_at = now
        self._setpoints.add(now, _direction_of(self._setpoint))
        return self._setpoint

    def rest(self) -> None:
        """Someone else may move the gimbal now, so the next setpoint starts from wherever it then is."""
        if self._setpoint:
            self._setpoint, self._setpoints = None, Series()

    def present(self, now: float) -> Angles | None:
        if (attitude := self._telemetry.camera.at(now)) is None:
            return None
        # The picture's right side gives the yaw even when the camera looks straight down.
        right = rotated(attitude, np.array([0, 1.0, 0]))
        yaw = math.degrees(math.atan2(-right[0], right[1]))
        return Angles(yaw, _within(_pitch_along(rotated(attitude, _AHEAD), yaw), -_STEEPEST, _STEEPEST))

    def _yaw_along(self, direction: Vector, yaw: float) -> float:
        """Just below the drone, the least motion would spin the gimbal, and tilting alone is near enough."""
        north, east, down = direction
        if math.degrees(math.atan2(math.hypot(north, east), abs(down))) > self._field_of_view / 20:
            return math.degrees(math.atan2(east, north))
        return yaw

    def _weigh_gimbal_delay(self, present: Angles, now: float, seconds: float) -> None:
        asked = [self._setpoints.at(now - delay) for delay in self.gimbal_delay.candidates.tolist()]
        if all(direction is not None for direction in asked):
            self.gimbal_delay.weigh(np.array(asked) - _direction_of(present), seconds)


def _direction_of(angles: Angles) -> Vector:
    return rotated(quaternion_of(*angles, 0), _AHEAD)


def _pitch_along(direction: Vector, yaw: float) -> float:
    north, east, down = direction
    return math.degrees(math.atan2(-down, north * math.cos(math.radians(yaw)) + east * math.sin(math.radians(yaw))))


def _within(value: float, least: float, most: float) -> float:
    return min(max(value, least), most)
