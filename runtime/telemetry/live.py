"""The camera's pose from a vehicle's MAVLink messages, timed by their arrival."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from pymavlink.dialects.v20 import common as mav

from moetrack.runtime.geo.attitude import Vector, angles_of, product, quaternion_of, wrapped
from moetrack.runtime.geo.position import Orientation, Pose
from moetrack.runtime.station.mavlink_client import Subscriptions
from moetrack.runtime.telemetry.lens import LiveLens
from moetrack.runtime.telemetry.series import Series
from moetrack.runtime.telemetry.source import Telemetry

_ATTITUDE_RATE, _POSITION_RATE, _ZOOM_RATE = 20, 5, 2
"""Messages a second."""


@dataclass(frozen=True, kw_only=True)
class LiveSettings:
    """As `track`'s options."""

    offset: float | None = None
    ground_height: float | None = None
    ground_altitude: float | None = None
    field_of_view: float | None = None
    max_zoom: float | None = None
    mount_pitch: float | None = None
    gimbal_id: int | None = None


class LiveTelemetry(Telemetry):
    """A client of the MAVLink camera's link. Other threads may read it."""

    def __init__(self, settings: LiveSettings, *, needs_position: bool = True) -> None:
        self._settings = settings
        self.vehicle, self.camera, self._place = Series("quaternion"), Series("quaternion"), Series("place")
        self.gimbal_flags = 0
        self.video_delay = 0.0
        """Seconds, as whoever steers the gimbal has measured it. It stands in for an offset."""
        self._autopilot: int | None = None
        self._has_fix = True
        self._gimbals: frozenset[int] = frozenset()
        self._lens = LiveLens(settings.field_of_view, settings.max_zoom)
        rates = {mav.MAVLINK_MSG_ID_ATTITUDE: _ATTITUDE_RATE}
        if settings.mount_pitch is None:
            rates[mav.MAVLINK_MSG_ID_GIMBAL_DEVICE_ATTITUDE_STATUS] = _ATTITUDE_RATE
        if needs_position:
            rates |= {mav.MAVLINK_MSG_ID_GLOBAL_POSITION_INT: _POSITION_RATE, mav.MAVLINK_MSG_ID_GPS_RAW_INT: 1}
        if not settings.field_of_view:
            rates[mav.MAVLINK_MSG_ID_CAMERA_FOV_STATUS] = _ZOOM_RATE
        if settings.max_zoom != 1:
            rates[mav.MAVLINK_MSG_ID_CAMERA_SETTINGS] = _ZOOM_RATE
        self._subscriptions = Subscriptions(rates)

    def hear(self, message: Any, now: float) -> None:
        self._subscriptions.hear(message, now)
        sender, settings = message.get_srcComponent(), self._settings
        match message.get_type():
            case "HEARTBEAT" if message.autopilot != mav.MAV_AUTOPILOT_INVALID:
                self._autopilot = sender
            case "GPS_RAW_INT" if sender == self._autopilot:
                self._has_fix = message.fix_type >= mav.GPS_FIX_TYPE_3D_FIX
            case "GLOBAL_POSITION_INT" if sender == self._autopilot and self._has_fix:
                if (message.lat or message.lon) and abs(message.lat) <= 90e7:
                    place = message.lat / 1e7, message.lon / 1e7, message.alt / 1e3, message.relative_alt / 1e3
                    self._place.add(now, np.array(place))
            case "ATTITUDE" if sender == self._autopilot and math.isfinite(message.yaw + message.pitch + message.roll):
                attitude = quaternion_of(*np.degrees([message.yaw, message.pitch, message.roll]))
                self.vehicle.add(now, attitude)
                if settings.mount_pitch is not None:
                    self.camera.add(now, product(attitude, quaternion_of(0, settings.mount_pitch, 0)))
            case "GIMBAL_DEVICE_ATTITUDE_STATUS" if settings.mount_pitch is None:
                self._hear_gimbal(message, now)
            case "CAMERA_FOV_STATUS" if 0 < message.hfov < 180:
                # ArduPilot sends its parameter CAM1_HFOV, whatever the zoom.
                follows_zoom = self._autopilot not in (None, sender)
                self._lens.hear_view(message.camera_device_id or sender, message.hfov, now, follows_zoom=follows_zoom)
            case "CAMERA_SETTINGS" if 0 <= message.zoomLevel <= 100:
                self._lens.hear_zoom(message.camera_device_id or sender, message.zoomLevel, now)

    def send_what_is_due(self, protocol: Any, now: float) -> None:
        if self._autopilot is not None:
            self._subscriptions.renew(protocol, self._autopilot, now)

    def leave(self, protocol: Any, now: float) -> bool:
        return False

    def heading_at(self, time: float) -> float | None:
        """The vehicle's, in degrees."""
        attitude = self.vehicle.at(time)
        return None if attitude is None else angles_of(attitude)[0]

    def field_of_view_at(self, time: float) -> float | None:
        across = self._lens.at(time)
        return None if isinstance(across, str) else across

    def pose_at(self, time: float) -> Pose | None:
        return self._pose_at(self._taken_at(time))

    def _taken_at(self, time: float) -> float:
        return time - self.video_delay if self._settings.offset is None else time + self._settings.offset

    def _pose_at(self, time: float) -> Pose | None:
        settings = self._settings
        place, attitude, across = self._place.at(time), self.camera.at(time), self.field_of_view_at(time)
        if place is None or attitude is None or across is None or abs(place[0]) > 90:
            return None
        (latitude, longitude, altitude, height), (yaw, pitch, roll) = place.tolist(), angles_of(attitude)
        if settings.ground_altitude is not None:
            height = altitude - settings.ground_altitude
        return Pose(
            latitude=latitude,
            longitude=wrapped(longitude),
            height=height - (settings.ground_height or 0),
            yaw=yaw,
            pitch=pitch,
            roll=roll,
            field_of_view=across,
            altitude=altitude,
        )

    def orientation_at(self, time: float) -> Orientation | None:
        """The measured delay is left out, since each change of it would pass for a motion of the camera."""
        time += self._settings.offset or 0
        if pose := self._pose_at(time):
            return pose
        if (attitude := self.camera.at(time)) is None or (across := self.field_of_view_at(time)) is None:
            return None
        yaw, pitch, roll = angles_of(attitude)
        return Orientation(yaw=yaw, pitch=pitch, roll=roll, field_of_view=across)

    def what_is_missing(self, time: float) -> str:
        lack = self.what_pointing_lacks(self._taken_at(time))
        return lack or "the autopilot sends no GLOBAL_POSITION_INT with a satellite fix"

    def what_pointing_lacks(self, time: float) -> str | None:
        if self.vehicle.at(time) is None:
            return "the autopilot sends no ATTITUDE"
        if len(self._gimbals) > 1:
            return f"gimbals {sorted(self._gimbals)} all report (give --gimbal-id)"
        if self.camera.at(time) is None:
            return "no gimbal sends GIMBAL_DEVICE_ATTITUDE_STATUS (for a fixed camera, give --mount-pitch)"
        across = self._lens.at(time)
        return across if isinstance(across, str) else None

    def _hear_gimbal(self, message: Any, now: float) -> None:
        gimbal = message.gimbal_device_id or message.get_srcComponent()
        if self._settings.gimbal_id not in (None, gimbal):
            return
        self._gimbals |= {gimbal}
        attitude: Vector = np.array(message.q)
        if len(self._gimbals) > 1 or not 0.9 < attitude @ attitude < 1.1:
            return
        self.gimbal_flags = message.flags
        if not _is_from_north(message.flags):
            if (heading := self.heading_at(now)) is None:
                return
            attitude = product(quaternion_of(heading, 0, 0), attitude)
        self.camera.add(now, attitude)


def _is_from_north(flags: int) -> bool:
    """ArduPilot reports yaw from the vehicle's heading even when it is locked. Only older gimbals go by the lock."""
    if flags & mav.GIMBAL_DEVICE_FLAGS_YAW_IN_VEHICLE_FRAME:
        return False
    return bool(flags & (mav.GIMBAL_DEVICE_FLAGS_YAW_IN_EARTH_FRAME | mav.GIMBAL_DEVICE_FLAGS_YAW_LOCK))
