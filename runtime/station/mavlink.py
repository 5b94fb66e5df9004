"""A MAVLink camera component that tracks what a ground station points at. It sends no command of its own."""

import logging
import math
from collections.abc import Generator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from time import monotonic
from typing import Any

from pymavlink.dialects.v20 import common as mav

from moetrack.runtime.commands import Remove, SessionHandle
from moetrack.runtime.sources.reconnection import Connection
from moetrack.runtime.station.clips import ClipRecorder
from moetrack.runtime.station.mavlink_client import Client
from moetrack.runtime.station.mavlink_link import Link, link_opener
from moetrack.runtime.station.mavlink_messages import MESSAGES, tracking_command

logger = logging.getLogger("moetrack")

_POLL_SECONDS = 0.01
_DRAIN_SECONDS = 0.2
"""For last messages to leave a serial port, which drops what it holds when it is closed."""
_DEFAULT_SECONDS: dict[float, float] = {mav.MAVLINK_MSG_ID_CAMERA_TRACKING_IMAGE_STATUS: 0.2}
"""Between the messages that are sent unasked."""
_GEO_SECONDS: dict[float, float] = {
    mav.MAVLINK_MSG_ID_CAMERA_TRACKING_GEO_STATUS: 0.2,
    mav.MAVLINK_MSG_ID_CAMERA_FOV_STATUS: 1.0,
}
"""Likewise, with telemetry."""
_INT32_MAX = (1 << 31) - 1
_CAMERA_ID_FIELDS = {
    mav.MAV_CMD_CAMERA_TRACK_POINT: "param4",
    mav.MAV_CMD_CAMERA_TRACK_RECTANGLE: "param5",
    mav.MAV_CMD_CAMERA_STOP_TRACKING: "param1",
    mav.MAV_CMD_VIDEO_START_CAPTURE: "param3",
    mav.MAV_CMD_VIDEO_STOP_CAPTURE: "param2",
}
_ABOUT_A_MESSAGE = (mav.MAV_CMD_REQUEST_MESSAGE, mav.MAV_CMD_SET_MESSAGE_INTERVAL, mav.MAV_CMD_GET_MESSAGE_INTERVAL)
_OLDER_REQUESTS = {
    mav.MAV_CMD_REQUEST_CAMERA_INFORMATION: mav.MAVLINK_MSG_ID_CAMERA_INFORMATION,
    mav.MAV_CMD_REQUEST_CAMERA_SETTINGS: mav.MAVLINK_MSG_ID_CAMERA_SETTINGS,
    mav.MAV_CMD_REQUEST_CAMERA_CAPTURE_STATUS: mav.MAVLINK_MSG_ID_CAMERA_CAPTURE_STATUS,
}


def open_mavlink(
    handle: SessionHandle,
    clips: ClipRecorder,
    endpoint: str,
    system: int,
    component: int,
    clients: Sequence[Client] = (),
    *,
    locates: bool = False,
) -> Connection:
    """Starts to send heartbeats at once, and keeps the link up until closed."""
    open_link = link_opener(endpoint)

    def serve() -> Generator[None, None, None]:
        with open_link() as link:
            camera = _Camera(handle, clips, link, system, component, clients, locates)
            try:
                while True:
                    camera.send_what_is_due()
                    camera.receive(link.read(_POLL_SECONDS))
                    yield
            finally:
                with suppress(OSError):  # It may be the link that has failed.
                    camera.leave()

    return Connection("the MAVLink link", serve)


class _Camera:
    def __init__(
        self,
        handle: SessionHandle,
        clips: ClipRecorder,
        link: Link,
        system: int,
        component: int,
        clients: Sequence[Client] = (),
        locates: bool = False,
    ) -> None:
        self._handle, self._clips, self._link, self._clients = handle, clips, link, clients
        self._protocol = mav.MAVLink(link, system, component)
        self._parser = _new_parser()
        self._next_heartbeat = monotonic()
        self._locates, self._defaults = locates, _DEFAULT_SECONDS | (_GEO_SECONDS if locates else {})
        self._intervals = dict(self._defaults)
        self._due: dict[float, float] = {}
        self._pending: dict[Future[None], tuple[Any, int]] = {}
        """Commands being carried out, each with the answer to give if it fails."""
        self._has_met_autopilot = False

    def send_what_is_due(self) -> None:
        now = monotonic()
        if now >= self._next_heartbeat:
            self._next_heartbeat = now + 1
            self._protocol.heartbeat_send(mav.MAV_TYPE_CAMERA, mav.MAV_AUTOPILOT_INVALID, 0, 0, mav.MAV_STATE_ACTIVE)
        for done in list(filter(Future.done, self._pending)):
            command, refusal = self._pending.pop(done)
            self._acknowledge(command, refusal if done.exception() else mav.MAV_RESULT_ACCEPTED)
        for client in self._clients:
            if not self._link.is_busy:
                client.send_what_is_due(self._protocol, now)
        for message, seconds in self._intervals.items():
            # On a slow link it waits here, where it stays up to date, and not in front of the acknowledgements.
            if (late := now - self._due.get(message, now)) >= 0 and not self._link.is_busy:
                self._due[message] = now + seconds - late % seconds  # Lateness must not add up, nor cause a burst.
                self._send(message)

    def leave(self) -> None:
        now = monotonic()
        if [client for client in self._clients if client.leave(self._protocol, now)]:
            while monotonic() < now + _DRAIN_SECONDS:
                self._link.read(_POLL_SECONDS)

    def receive(self, data: bytes) -> None:
        # Serial bridges split messages across datagrams, so a part is given up only when a whole message follows it.
        if self._parser.buf_len() and _starts_with_a_message(data):
            self._parser = _new_parser()
        for message in self._parser.parse_buffer(data) or ():
            if message.get_type() == "HEARTBEAT" and message.autopilot != mav.MAV_AUTOPILOT_INVALID:
                self._meet_autopilot(message.get_srcSystem())
            elif message.get_type() in ("COMMAND_LONG", "COMMAND_INT") and self._is_for_us(message):
                self._obey(message)
            if self._is_from_our_vehicle(message):
                for client in self._clients:
                    client.hear(message, monotonic())

    def _is_from_our_vehicle(self, message: Any) -> bool:
        system, component = message.get_srcSystem(), message.get_srcComponent()
        return bool(system == self._protocol.srcSystem and component != self._protocol.srcComponent)

    def _is_for_us(self, command: Any) -> bool:
        component = command.target_component or _camera_named_in(command)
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
                self._pending[self._handle.submit(Remove())] = command, mav.MAV_RESULT_DENIED
            case mav.MAV_CMD_VIDEO_START_CAPTURE:
                self._start_clip(command)
            case mav.MAV_CMD_VIDEO_STOP_CAPTURE:
                self._pending[self._clips.stop()] = command, mav.MAV_RESULT_FAILED
                self._set_interval(mav.MAVLINK_MSG_ID_CAMERA_CAPTURE_STATUS, 0)
            case mav.MAV_CMD_REQUEST_MESSAGE if command.param1 in MESSAGES:
                self._acknowledge(command, mav.MAV_RESULT_ACCEPTED)
                self._send(command.param1)
            case request if request in _OLDER_REQUESTS:
                self._acknowledge(command, mav.MAV_RESULT_ACCEPTED)
                self._send(_OLDER_REQUESTS[request])
            case mav.MAV_CMD_SET_MESSAGE_INTERVAL if command.param1 in MESSAGES and math.isfinite(command.param2):
                self._set_interval(command.param1, command.param2 / 1e6)
                self._acknowledge(command, mav.MAV_RESULT_ACCEPTED)
            case mav.MAV_CMD_GET_MESSAGE_INTERVAL if command.param1 in MESSAGES:
                self._acknowledge(command, mav.MAV_RESULT_ACCEPTED)
                self._send_interval(int(command.param1))
            case other if command.target_component:  # Refusing a broadcast would answer for the autopilot.
                known = other in _ABOUT_A_MESSAGE
                self._acknowledge(command, mav.MAV_RESULT_DENIED if known else mav.MAV_RESULT_UNSUPPORTED)

    def _start(self, command: Any) -> None:
        view = self._handle.view
        if not view or not view.pictures:
            self._acknowledge(command, mav.MAV_RESULT_TEMPORARILY_REJECTED)
        # A position in a picture that the tracker does not get would start it on something else.
        elif view.stream.modalities[0] not in view.step.ignored and (asked := tracking_command(command, view)):
            self._pending[self._handle.submit(asked)] = command, mav.MAV_RESULT_DENIED
        else:
            self._acknowledge(command, mav.MAV_RESULT_DENIED)

    def _start_clip(self, command: Any) -> None:
        view = self._handle.view
        if not view or not view.pictures:
            self._acknowledge(command, mav.MAV_RESULT_TEMPORARILY_REJECTED)
            return
        self._pending[self._clips.start(view)] = command, mav.MAV_RESULT_FAILED
        if command.param2 > 0:  # The status is wanted this many times a second.
            self._set_interval(mav.MAVLINK_MSG_ID_CAMERA_CAPTURE_STATUS, 1 / command.param2)

    def _acknowledge(self, command: Any, result: int) -> None:
        asker = {"target_system": command.get_srcSystem(), "target_component": command.get_srcComponent()}
        self._protocol.command_ack_send(command.command, result, **asker)

    def _send(self, message: float) -> None:
        made = MESSAGES[message](self._handle.view, self._clips)
        if message == mav.MAVLINK_MSG_ID_CAMERA_INFORMATION and self._locates:
            made.flags |= mav.CAMERA_CAP_FLAGS_HAS_TRACKING_GEO_STATUS
        self._protocol.send(made)

    def _set_interval(self, message: float, seconds: float) -> None:
        """0 asks for the default, and less for none."""
        self._intervals.pop(message, None)
        self._due.pop(message, None)
        if (seconds := seconds or self._defaults.get(message, 0)) > 0:
            self._intervals[message] = max(seconds, _POLL_SECONDS)

    def _send_interval(self, message: int) -> None:
        seconds = self._intervals.get(message)
        self._protocol.message_interval_send(message, min(round(1e6 * seconds), _INT32_MAX) if seconds else -1)


def _new_parser() -> Any:
    parser = mav.MAVLink(None)
    parser.robust_parsing = True  # Noise on the line is skipped.
    return parser


def _starts_with_a_message(data: bytes) -> bool:
    first = _new_parser().parse_char(data)
    return first is not None and first.get_msgId() >= 0  # Noise and unchecked messages have negative ids.


def _camera_named_in(command: Any) -> float:
    """A broadcast can still be for one camera. 0 if it is for all."""
    field = _CAMERA_ID_FIELDS.get(command.command, "")
    if field == "param5" and command.get_type() == "COMMAND_INT":
        field = "x"
    camera: float = getattr(command, field, 0)
    return camera if 0 < camera < _INT32_MAX else 0  # That and NaN mark a parameter as unused.
