"""An autopilot with a gimbal, which speaks MAVLink as ArduPilot's or PX4's sources do, on any clock."""

import math
from collections import deque
from typing import Any, Literal

import numpy as np
from pymavlink.dialects.v20 import common as mav
from scipy.spatial.transform import Rotation

Firmware = Literal["ardupilot", "px4"]

_SERVO_SECONDS = 0.05
_ATTITUDE, _GIMBAL = mav.MAVLINK_MSG_ID_ATTITUDE, mav.MAVLINK_MSG_ID_GIMBAL_DEVICE_ATTITUDE_STATUS
_STATUS, _POSITION = mav.MAVLINK_MSG_ID_GIMBAL_MANAGER_STATUS, mav.MAVLINK_MSG_ID_GLOBAL_POSITION_INT
_LOCKS = mav.GIMBAL_DEVICE_FLAGS_ROLL_LOCK | mav.GIMBAL_DEVICE_FLAGS_PITCH_LOCK | mav.GIMBAL_DEVICE_FLAGS_YAW_LOCK


class SimulatedGimbal:
    """It hovers 100 m above its home. Angles are in degrees, and yaw is from north."""

    def __init__(self, firmware: Firmware, delay: float = 0) -> None:
        """`delay` is the seconds before a setpoint takes effect."""
        self.firmware, self._delay, self.id = firmware, delay, 1 if firmware == "ardupilot" else 154
        self.place(0, -45)
        self.heading, self.rate = 30.0, 120.0
        self.pitch_range, self.yaw_range = (-90.0, 20.0), (-180.0, 180.0)
        self.can_lock_yaw, self.flags, self.owner = True, 0, (0, 0)
        self.least_interval = 0.0
        """Seconds between two messages of a kind, whatever is asked for."""
        self.heard: list[tuple[float, Any]] = []
        self.intervals = {mav.MAVLINK_MSG_ID_HEARTBEAT: 1.0, _ATTITUDE: 0.25, _GIMBAL: 0.25, _STATUS: 5.0}
        self._on_the_way = deque[tuple[float, tuple[float, float]]]()
        self._due: dict[int, float] = {}
        self._time: float | None = None
        self._unsent = bytearray()
        self._autopilot, self._parser = mav.MAVLink(self, 1, 1), mav.MAVLink(None)
        self._device = self._autopilot if firmware == "ardupilot" else mav.MAVLink(self, 1, self.id)

    def place(self, yaw: float, pitch: float) -> None:
        """As a pilot would, with no message."""
        self.angles = self._setpoint = np.array([yaw, pitch], float)

    def write(self, data: bytes) -> None:
        self._unsent += data

    def advance(self, now: float) -> bytes:
        """Moves on to `now`, and gives what it has sent since the last call."""
        seconds, self._time = 0 if self._time is None else now - self._time, now
        while self._on_the_way and self._on_the_way[0][0] <= now:
            self._setpoint = np.array(self._on_the_way.popleft()[1])
        move = ((self._setpoint - self.angles + 180) % 360 - 180) * (1 - math.exp(-seconds / _SERVO_SECONDS))
        self.angles = self.angles + move.clip(-self.rate * seconds, self.rate * seconds)
        for message, interval in self.intervals.items():
            if now >= self._due.get(message, now):
                self._due[message] = now + interval - 1e-6
                self._send(message)
        sent, self._unsent = bytes(self._unsent), bytearray()
        return sent

    def receive(self, data: bytes, now: float) -> None:
        for message in self._parser.parse_buffer(data) or ():
            self.heard.append((now, message))
            sender = message.get_srcSystem(), message.get_srcComponent()
            if getattr(message, "target_system", None) != 1 or message.target_component not in (0, 1):
                continue
            if message.get_type() == "COMMAND_LONG":
                self._autopilot.command_ack_send(message.command, self._obey(message, sender), 0, 0, *sender)
            elif message.get_type() == "GIMBAL_MANAGER_SET_ATTITUDE" and self._accepts(message, sender):
                yaw, pitch, _ = Rotation.from_quat(np.roll(message.q, -1)).as_euler("ZYX", degrees=True)
                yaw += 0 if message.flags & mav.GIMBAL_MANAGER_FLAGS_YAW_LOCK else self.heading
                self._on_the_way.append((now + self._delay, (yaw, pitch)))

    def _accepts(self, setpoint: Any, sender: tuple[int, int]) -> bool:
        if self.firmware == "px4":
            return sender == self.owner
        return math.isnan(setpoint.angular_velocity_z) and setpoint.gimbal_device_id in (0, self.id)

    def _obey(self, command: Any, sender: tuple[int, int]) -> int:
        first, second = round(command.param1), round(command.param2) if math.isfinite(command.param2) else 0
        match command.command:
            case mav.MAV_CMD_REQUEST_MESSAGE:
                self._send(first)
            case mav.MAV_CMD_SET_MESSAGE_INTERVAL:
                self.intervals[first], self._due[first] = max(second / 1e6, self.least_interval), 0
            case mav.MAV_CMD_DO_GIMBAL_MANAGER_CONFIGURE:
                itself = sender if self.firmware == "ardupilot" else (1, 1)
                released = (0, 0) if sender == self.owner else self.owner
                if self.firmware == "px4":
                    released = (
                        self.owner[0] * (self.owner[0] != sender[0]),
                        self.owner[1] * (self.owner[1] != sender[1]),
                    )
                self.owner = {-1: self.owner, -2: itself, -3: released}.get(first, (first, second))
                if self.firmware == "ardupilot":
                    self._send(_STATUS)
            case _:
                return int(mav.MAV_RESULT_UNSUPPORTED)
        return int(mav.MAV_RESULT_ACCEPTED)

    def _send(self, message: int) -> None:
        is_ardupilot, nan = self.firmware == "ardupilot", math.nan
        if message == mav.MAVLINK_MSG_ID_HEARTBEAT:
            kind = mav.MAV_AUTOPILOT_ARDUPILOTMEGA if is_ardupilot else mav.MAV_AUTOPILOT_PX4
            self._autopilot.heartbeat_send(mav.MAV_TYPE_QUADROTOR, kind, 0, 0, mav.MAV_STATE_ACTIVE)
        elif message == _ATTITUDE:
            self._autopilot.attitude_send(0, 0.1, -0.2, math.radians(self.heading), 0, 0, 0)
        elif message == _POSITION:
            self._autopilot.global_position_int_send(0, 473977000, 85456000, 530_000, 100_000, 0, 0, 0, 0)
        elif message == _STATUS:
            self._autopilot.gimbal_manager_status_send(0, 0, self.id, *self.owner, 0, 0)
        elif message == mav.MAVLINK_MSG_ID_GIMBAL_MANAGER_INFORMATION:
            abilities = mav.GIMBAL_MANAGER_CAP_FLAGS_HAS_PITCH_AXIS
            if self.yaw_range[0] < self.yaw_range[1]:
                abilities |= mav.GIMBAL_MANAGER_CAP_FLAGS_HAS_YAW_AXIS
                abilities |= mav.GIMBAL_MANAGER_CAP_FLAGS_HAS_YAW_LOCK * self.can_lock_yaw
            ranges = np.radians([0, 0, *self.pitch_range, *self.yaw_range])
            self._autopilot.gimbal_manager_information_send(0, abilities, self.id, *ranges)
        elif message == _GIMBAL:
            angles = self.angles[0] - self.heading * is_ardupilot, self.angles[1]
            attitude = np.roll(Rotation.from_euler("ZY", angles, degrees=True).as_quat(), 1).tolist()
            flags = self.flags | _LOCKS | mav.GIMBAL_DEVICE_FLAGS_YAW_IN_VEHICLE_FRAME * is_ardupilot
            rest = nan, nan, nan, 0, nan, nan, self.id * is_ardupilot
            self._device.gimbal_device_attitude_status_send(0, 0, 0, flags, attitude, *rest)
