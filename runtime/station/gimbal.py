"""Points a gimbal through its manager, by MAVLink's gimbal protocol v2. It never commands the vehicle.

It sends angles and no rates, so a gimbal that hears no more stands still. On a rate, PX4 turns on for 2 s and
ArduPilot for 3.

    free --- a target is chosen ---> asking --- the status names us ---> ours
      ^                                 | refused                          | the status names another
      +-- an operator chooses -- given way <-------------------------------+
"""

import logging
import math
from typing import Any, Literal

from pymavlink.dialects.v20 import common as mav

from moetrack.runtime.commands import SessionHandle
from moetrack.runtime.geo.attitude import quaternion_of
from moetrack.runtime.pointing.controller import Angles, PointingController
from moetrack.runtime.pointing.limits import Limits
from moetrack.runtime.station.mavlink_client import Subscriptions, send_command
from moetrack.runtime.telemetry.live import LiveTelemetry

logger = logging.getLogger("moetrack")

_SETPOINT_SECONDS = 0.04
"""A new box is acted on after half of this."""
_RETRY_SECONDS = 1.0
_STATUS_RATE = 5
_MAX_STATUS_AGE = 2.0
"""Seconds. Without a newer status, another controller may have the gimbal."""
_COMPLAINT_SECONDS = 5.0
"""For which a chosen target has not been followed, before the cause is reported."""
_MOST_ASKS = 5
_UNCHANGED, _RELEASE = -1, -3
_TILTS, _PANS = mav.GIMBAL_MANAGER_CAP_FLAGS_HAS_PITCH_AXIS, mav.GIMBAL_MANAGER_CAP_FLAGS_HAS_YAW_AXIS
_PARKED = mav.GIMBAL_DEVICE_FLAGS_RETRACT | mav.GIMBAL_DEVICE_FLAGS_NEUTRAL

_Identity = tuple[int, int]
"""A system and a component."""
_NOBODY = 0, 0


class GimbalClient:
    """A client of the MAVLink camera's link. Only `stop` is for other threads."""

    def __init__(
        self, handle: SessionHandle, telemetry: LiveTelemetry, max_rate: float, gimbal_id: int | None = None
    ) -> None:
        self.controller = PointingController(telemetry, max_rate)
        self._handle, self._telemetry, self._gimbal_id = handle, telemetry, gimbal_id
        self._subscriptions = Subscriptions({mav.MAVLINK_MSG_ID_GIMBAL_MANAGER_STATUS: _STATUS_RATE})
        self._managers: dict[int, Any] = {}
        """Each gimbal's GIMBAL_MANAGER_INFORMATION, by its id."""
        self._state: Literal["free", "asking", "ours", "given way"] = "free"
        self._us: _Identity | None = None
        self._owner: _Identity | None = None
        self._target: int | None = None
        self._choice: int | None = 0
        self._asks = self._flags = 0
        self._status_at = self._next_command = self._steered_at = self._was_well_at = -math.inf
        self._is_moving = self._is_stopped = False
        self._reported: set[str] = set()

    def stop(self) -> None:
        """For good."""
        self._is_stopped = True

    def hear(self, message: Any, now: float) -> None:
        kind, manager = message.get_type(), self._manager
        if kind == "GIMBAL_MANAGER_INFORMATION" and self._gimbal_id in (None, message.gimbal_device_id):
            self._managers[message.gimbal_device_id] = message
            self.controller.limits = _limits_of(message)
        elif manager and message.get_srcComponent() == manager.get_srcComponent():
            if kind == "GIMBAL_MANAGER_STATUS" and message.gimbal_device_id == manager.gimbal_device_id:
                self._subscriptions.hear(message, now)
                self._hear_owner((message.primary_control_sysid, message.primary_control_compid), now)
            elif kind == "COMMAND_ACK" and self._state == "asking" and self._is_refusal(message):
                self._give_way("its manager refuses control")
        # ArduPilot parks a gimbal at the flick of a switch without changing its owner, and a setpoint would undo that.
        flags = self._telemetry.gimbal_flags
        if flags & ~self._flags & _PARKED and self._state == "ours":
            self._give_way("it has been parked")
        self._flags = flags

    def send_what_is_due(self, protocol: Any, now: float) -> None:
        self._us, view = (protocol.srcSystem, protocol.srcComponent), None if self._is_stopped else self._handle.view
        view = view if view and view.choice is not None else None
        self.controller.observe(view, now)
        if view and view.choice != self._choice:
            self._choice = view.choice
            self._state = "free" if self._state == "given way" else self._state
        if (target := view.step.selected if view else None) != self._target:
            self._target, self._was_well_at = target, now
        obstacle = self._obstacle(now)
        self._report(obstacle, now)

        if self._state == "ours" and now - self._steered_at >= _SETPOINT_SECONDS / (1 + self.controller.has_news):
            self._steered_at = now
            self._steer(protocol, None if obstacle else self.controller.setpoint(now), now)
        if target is None and self._state in ("asking", "ours") and not self._is_moving:
            self._state, self._next_command = "free", now
        elif self._state == "free" and self.controller.has_target and not obstacle:
            self._state, self._asks, self._next_command = "asking", 0, now
        if now >= self._next_command:
            self._next_command = now + _RETRY_SECONDS
            self._command(protocol, now)
        if self._manager:
            self._subscriptions.renew(protocol, self._manager.get_srcComponent(), now)

    def leave(self, protocol: Any, now: float) -> bool:
        if self._state == "ours":
            self._steer(protocol, None, now)
        if holds := self._state == "asking" or (self._owner is not None and self._owner == self._us):
            self._configure(protocol, _RELEASE, _RELEASE)
        return holds

    @property
    def _manager(self) -> Any:
        return next(iter(self._managers.values())) if len(self._managers) == 1 else None

    def _hear_owner(self, owner: _Identity, now: float) -> None:
        """An operator's choice takes the gimbal from whoever had it then, but not from anyone who takes it later."""
        if self._state == "asking" and owner == self._us:
            self._state = "ours"
        elif self._state == "ours" and owner == _NOBODY:
            self._give_way("its control was released")
        elif owner not in (_NOBODY, self._us, self._owner or owner) and self._state != "given way":
            self._give_way("{}/{} has taken it".format(*owner))
        self._owner, self._status_at = owner, now

    def _is_refusal(self, answer: Any) -> bool:
        is_ours = (answer.target_system, answer.target_component) == self._us
        is_final = answer.result in (mav.MAV_RESULT_DENIED, mav.MAV_RESULT_UNSUPPORTED, mav.MAV_RESULT_FAILED)
        return bool(is_ours and is_final and answer.command == mav.MAV_CMD_DO_GIMBAL_MANAGER_CONFIGURE)

    def _give_way(self, cause: str) -> None:
        """Not even a last setpoint follows, since ArduPilot obeys those from anyone."""
        self._state, self._is_moving = "given way", False
        self.controller.rest()
        logger.warning("the gimbal is left alone, because %s; choose a target again to point it", cause)

    def _obstacle(self, now: float) -> str | None:
        if len(self._managers) > 1:
            return f"there are gimbals {sorted(self._managers)} (give --gimbal-id)"
        if not self._managers:
            return "no gimbal manager sends GIMBAL_MANAGER_INFORMATION"
        if now - self._status_at > _MAX_STATUS_AGE:
            return "its manager sends no GIMBAL_MANAGER_STATUS"
        if self._flags & mav.GIMBAL_DEVICE_FLAGS_RETRACT:
            return "it is retracted"
        return self._telemetry.what_pointing_lacks(now)

    def _report(self, obstacle: str | None, now: float) -> None:
        if not obstacle or self._target is None:
            self._was_well_at = now
        elif now - self._was_well_at > _COMPLAINT_SECONDS and obstacle not in self._reported:
            self._reported.add(obstacle)
            logger.warning("the gimbal is not pointed while %s", obstacle)

    def _command(self, protocol: Any, now: float) -> None:
        if not self._managers:
            send_command(protocol, 0, mav.MAV_CMD_REQUEST_MESSAGE, mav.MAVLINK_MSG_ID_GIMBAL_MANAGER_INFORMATION)
        elif self._state == "asking" and self._asks == _MOST_ASKS:
            self._give_way("its manager does not hand over control")
        elif self._state == "asking":
            # The shorthand for "the sender", -2, would make PX4 name itself.
            self._asks += 1
            self._configure(protocol, protocol.srcSystem, protocol.srcComponent)
        elif self._state != "ours" and self._owner == self._us and now - self._status_at < _MAX_STATUS_AGE:
            # Only while it is ours, since PX4 clears the system of any other owner on the same vehicle.
            self._configure(protocol, _RELEASE, _RELEASE)

    def _configure(self, protocol: Any, system: int, component: int) -> None:
        if manager := self._manager:
            parameters = system, component, _UNCHANGED, _UNCHANGED, 0, 0, manager.gimbal_device_id
            send_command(protocol, manager.get_srcComponent(), mav.MAV_CMD_DO_GIMBAL_MANAGER_CONFIGURE, *parameters)

    def _steer(self, protocol: Any, setpoint: Angles | None, now: float) -> None:
        """Without a setpoint, a moving gimbal is told once to stay where it is, which may be short of the last one."""
        if setpoint:
            self._send(protocol, setpoint, now)
        else:
            self.controller.rest()
            may_command = now - self._status_at < _MAX_STATUS_AGE and not self._flags & _PARKED
            if self._is_moving and may_command and (present := self.controller.present(now)):
                self._send(protocol, present, now)
        self._is_moving = setpoint is not None

    def _send(self, protocol: Any, angles: Angles, now: float) -> None:
        manager, heading = self._manager, self._telemetry.heading_at(now)
        if not manager or heading is None:
            return
        flags, yaw = mav.GIMBAL_MANAGER_FLAGS_ROLL_LOCK | mav.GIMBAL_MANAGER_FLAGS_PITCH_LOCK, angles.yaw
        if manager.cap_flags & mav.GIMBAL_MANAGER_CAP_FLAGS_HAS_YAW_LOCK:
            flags |= mav.GIMBAL_MANAGER_FLAGS_YAW_LOCK
        else:
            yaw -= heading
        # ArduPilot drops a message that has both angles and rates.
        attitude, no_rates = quaternion_of(yaw, angles.pitch, 0).tolist(), [math.nan] * 3
        address = protocol.srcSystem, manager.get_srcComponent()
        protocol.gimbal_manager_set_attitude_send(*address, flags, manager.gimbal_device_id, attitude, *no_rates)


def _limits_of(information: Any) -> Limits:
    """A range that is empty or NaN has not been stated."""
    pitch = math.degrees(information.pitch_min), math.degrees(information.pitch_max)
    yaw = math.degrees(information.yaw_min), math.degrees(information.yaw_max)
    if information.cap_flags & (_TILTS | _PANS) == _TILTS:
        yaw = 0, 0
    elif not 0 < yaw[1] - yaw[0] < 359:
        yaw = Limits.yaw
    return Limits(pitch if pitch[0] < pitch[1] else Limits.pitch, yaw)
