"""A MAVLink camera component that tracks what a ground station points at. It never sends a command."""

import logging
import math
import re
from collections.abc import Callable, Generator
from concurrent.futures import Future
from contextlib import closing
from time import monotonic
from typing import Any, NoReturn

import numpy as np
from pymavlink import mavutil
from pymavlink.dialects.v20 import common as mav

from moetrack.runtime.errors import InputError
from moetrack.runtime.geometry import box_about
from moetrack.runtime.outputs.step import Phase
from moetrack.runtime.outputs.view import View
from moetrack.runtime.result import Box
from moetrack.runtime.sources.reconnection import Connection
from moetrack.runtime.station.desk import Desk

logger = logging.getLogger("moetrack")

# pymavlink takes more than these, and would run a program or replay a log if given its path.
_ENDPOINT = re.compile(r"(udpin|udpout|tcp):[\w.-]+:(?P<port>\d{1,5})|/dev/(?!.*bin/)[\w/.-]+,\d+")
_POLL_SECONDS = 0.01
_STATUS_SECONDS = 0.2
_LEAST_RADIUS = 0.01
"""Of the picture's width. A radius of 0 means one pixel, which is nothing to track."""
_STATUS: dict[Phase, int] = {
    "idle": mav.CAMERA_TRACKING_STATUS_FLAGS_IDLE,
    "tracking": mav.CAMERA_TRACKING_STATUS_FLAGS_ACTIVE,
    "coasting": mav.CAMERA_TRACKING_STATUS_FLAGS_ACTIVE | mav.CAMERA_TRACKING_STATUS_FLAGS_COASTING,
    "lost": mav.CAMERA_TRACKING_STATUS_FLAGS_ERROR,
}
_CAMERA_ID_FIELDS = {
    mav.MAV_CMD_CAMERA_TRACK_POINT: "param4",
    mav.MAV_CMD_CAMERA_TRACK_RECTANGLE: "param5",
    mav.MAV_CMD_CAMERA_STOP_TRACKING: "param1",
}
_OLDER_REQUESTS = {
    mav.MAV_CMD_REQUEST_CAMERA_INFORMATION: mav.MAVLINK_MSG_ID_CAMERA_INFORMATION,
    mav.MAV_CMD_REQUEST_CAMERA_SETTINGS: mav.MAVLINK_MSG_ID_CAMERA_SETTINGS,
}


def open_mavlink(desk: Desk, endpoint: str, system: int, component: int) -> Connection:
    """Starts to send heartbeats at once, and keeps the link up until closed."""
    found = _ENDPOINT.fullmatch(endpoint)
    if not found or not 0 < int(found["port"] or 1) < 1 << 16:
        raise InputError(
            f"--mavlink {endpoint!r} is not an endpoint; give udpin:HOST:PORT, udpout:HOST:PORT, tcp:HOST:PORT "
            "or /dev/DEVICE,BAUD"
        )

    def session() -> Generator[None, None, None]:
        with closing(mavutil.mavlink_connection(endpoint, retries=1)) as link:
            link.handle_eof = link.handle_disconnect = _hang_up  # pymavlink would print, and spin.
            camera = _Camera(desk, mav.MAVLink(link, system, component))
            while True:
                camera.send_what_is_due()
                if link.select(_POLL_SECONDS):
                    camera.receive(link.recv(4096) or b"")
                yield

    return Connection("the MAVLink link", session)


def _hang_up() -> NoReturn:
    raise ConnectionError("the other end hung up")


class _Camera:
    """Positions are in fractions of the visible picture, or of the thermal one if that is the only camera."""

    def __init__(self, desk: Desk, protocol: Any) -> None:
        self._desk, self._protocol = desk, protocol
        protocol.robust_parsing = True  # Noise on the line is skipped.
        self._started = self._next_heartbeat = self._next_status = monotonic()
        self._status_seconds = _STATUS_SECONDS
        self._pending: list[tuple[Any, Future[None]]] = []
        self._has_met_autopilot = False
        self._senders: dict[float, Callable[[], None]] = {
            mav.MAVLINK_MSG_ID_CAMERA_INFORMATION: self._send_information,
            mav.MAVLINK_MSG_ID_CAMERA_SETTINGS: self._send_settings,
            mav.MAVLINK_MSG_ID_CAMERA_TRACKING_IMAGE_STATUS: self._send_status,
        }

    def send_what_is_due(self) -> None:
        now = monotonic()
        if now >= self._next_heartbeat:
            self._next_heartbeat = now + 1
            self._protocol.heartbeat_send(mav.MAV_TYPE_CAMERA, mav.MAV_AUTOPILOT_INVALID, 0, 0, mav.MAV_STATE_ACTIVE)
        while self._pending and self._pending[0][1].done():
            command, done = self._pending.pop(0)
            self._acknowledge(command, mav.MAV_RESULT_DENIED if done.exception() else mav.MAV_RESULT_ACCEPTED)
        if now >= self._next_status:
            self._next_status = now + self._status_seconds
            self._send_status()

    def receive(self, data: bytes) -> None:
        for message in self._protocol.parse_buffer(data) or ():
            if message.get_type() == "HEARTBEAT" and message.autopilot != mav.MAV_AUTOPILOT_INVALID:
                self._meet_autopilot(message.get_srcSystem())
            elif message.get_type() in ("COMMAND_LONG", "COMMAND_INT") and self._is_for_us(message):
                self._obey(message)

    def _is_for_us(self, command: Any) -> bool:
        """A broadcast can still name one camera, in a parameter."""
        camera = getattr(command, _CAMERA_ID_FIELDS.get(command.command, ""), 0)
        component = command.target_component or (camera if camera > 0 else 0)
        return command.target_system in (0, self._protocol.srcSystem) and component in (0, self._protocol.srcComponent)

    def _meet_autopilot(self, system: int) -> None:
        if not self._has_met_autopilot and system != self._protocol.srcSystem:
            logger.warning(
                "the autopilot is MAVLink system %d; to be its camera, give --mavlink-system %d", system, system
            )
        self._has_met_autopilot = True

    def _obey(self, command: Any) -> None:
        match command.command:
            case mav.MAV_CMD_CAMERA_TRACK_RECTANGLE | mav.MAV_CMD_CAMERA_TRACK_POINT:
                self._start(command)
            case mav.MAV_CMD_CAMERA_STOP_TRACKING:
                self._pending.append((command, self._desk.stop()))
            case mav.MAV_CMD_REQUEST_MESSAGE if command.param1 in self._senders:
                self._acknowledge(command, mav.MAV_RESULT_ACCEPTED)
                self._senders[command.param1]()
            case request if request in _OLDER_REQUESTS:
                self._acknowledge(command, mav.MAV_RESULT_ACCEPTED)
                self._senders[_OLDER_REQUESTS[request]]()
            case mav.MAV_CMD_SET_MESSAGE_INTERVAL if (
                command.param1 == mav.MAVLINK_MSG_ID_CAMERA_TRACKING_IMAGE_STATUS and math.isfinite(command.param2)
            ):
                self._status_seconds = command.param2 / 1e6 or _STATUS_SECONDS
                self._next_status = math.inf if command.param2 < 0 else monotonic()
                self._acknowledge(command, mav.MAV_RESULT_ACCEPTED)
            case _ if command.target_component:  # Refusing a broadcast would answer for the autopilot.
                known = command.command in (mav.MAV_CMD_REQUEST_MESSAGE, mav.MAV_CMD_SET_MESSAGE_INTERVAL)
                self._acknowledge(command, mav.MAV_RESULT_DENIED if known else mav.MAV_RESULT_UNSUPPORTED)

    def _start(self, command: Any) -> None:
        view = self._desk.view
        if not view or not view.pictures:
            self._acknowledge(command, mav.MAV_RESULT_TEMPORARILY_REJECTED)
        elif share := _share_of(command, view):
            self._pending.append((command, self._desk.start(view, share, view.modalities[0])))
        else:
            self._acknowledge(command, mav.MAV_RESULT_DENIED)

    def _acknowledge(self, command: Any, result: int) -> None:
        asker = {"target_system": command.get_srcSystem(), "target_component": command.get_srcComponent()}
        self._protocol.command_ack_send(command.command, result, **asker)

    def _send_information(self) -> None:
        view = self._desk.view
        width, height = view.size(view.modalities[0]) if view and view.pictures else (0, 0)
        self._protocol.camera_information_send(
            time_boot_ms=self._uptime_ms(),
            vendor_name=b"moetrack".ljust(32, b"\0"),
            model_name=b"RGB-T tracker".ljust(32, b"\0"),
            firmware_version=0,
            focal_length=math.nan,
            sensor_size_h=math.nan,
            sensor_size_v=math.nan,
            resolution_h=width,
            resolution_v=height,
            lens_id=0,
            flags=mav.CAMERA_CAP_FLAGS_HAS_TRACKING_POINT | mav.CAMERA_CAP_FLAGS_HAS_TRACKING_RECTANGLE,
            cam_definition_version=0,
            cam_definition_uri=b"",
        )

    def _send_settings(self) -> None:
        self._protocol.camera_settings_send(self._uptime_ms(), mav.CAMERA_MODE_VIDEO, math.nan, math.nan)

    def _send_status(self) -> None:
        view = self._desk.view
        share = view.share(view.modalities[0]) if view else None
        x, y, w, h = share or (math.nan,) * 4
        self._protocol.camera_tracking_image_status_send(
            _STATUS[view.step.state if view else "idle"],
            mav.CAMERA_TRACKING_MODE_RECTANGLE if share else mav.CAMERA_TRACKING_MODE_NONE,
            mav.CAMERA_TRACKING_TARGET_DATA_IN_STATUS if share else 0,
            *np.clip([x + w / 2, y + h / 2, w / 2, x, y, x + w, y + h], 0, 1),
        )

    def _uptime_ms(self) -> int:
        return int(1000 * (monotonic() - self._started)) % (1 << 32)


def _share_of(command: Any, view: View) -> Box | None:
    """None if the command's numbers are outside 0 to 1."""
    is_point = command.command == mav.MAV_CMD_CAMERA_TRACK_POINT
    numbers = [command.param1, command.param2, command.param3, *([] if is_point else [command.param4])]
    if not all(0 <= number <= 1 for number in numbers):
        return None
    if is_point:
        (x, y, radius), (width, height) = numbers, view.size(view.modalities[0])
        side = 2 * max(radius, _LEAST_RADIUS)
        return box_about(x, y, side, side * width / height)
    (left, right), (top, bottom) = sorted(numbers[0::2]), sorted(numbers[1::2])
    return left, top, right - left, bottom - top
