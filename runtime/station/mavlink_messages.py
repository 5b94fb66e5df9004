"""What the MAVLink camera says about the newest view's selected target, and what a command's numbers mean in it.

Positions are in fractions of the visible picture, or of the thermal one if that is the only camera.
"""

import math
from collections.abc import Callable, Mapping
from time import monotonic
from typing import Any

import numpy as np
from pymavlink.dialects.v20 import common as mav

from moetrack.runtime.commands import Add, Select
from moetrack.runtime.geo.attitude import quaternion_of, wrapped, zoomed
from moetrack.runtime.geo.position import Accuracy, Pose, Position
from moetrack.runtime.geometry import Point, box_about, centre_of
from moetrack.runtime.outputs.step import NO_TARGET, Phase
from moetrack.runtime.outputs.view import View
from moetrack.runtime.result import Box
from moetrack.runtime.station.clips import ClipRecorder

_LEAST_RADIUS = 0.01
"""Of the picture's width. A radius of 0 means one pixel, which is nothing to track."""
_UNKNOWN, _AT_INFINITY = (1 << 31) - 1, -(1 << 31)
_CAPABILITIES = (
    mav.CAMERA_CAP_FLAGS_HAS_TRACKING_POINT
    | mav.CAMERA_CAP_FLAGS_HAS_TRACKING_RECTANGLE
    | mav.CAMERA_CAP_FLAGS_CAPTURE_VIDEO  # Without it, older QGroundControl hides the panel with the tracking button.
)
_STATUS: dict[Phase, int] = {
    "idle": mav.CAMERA_TRACKING_STATUS_FLAGS_IDLE,
    "tracking": mav.CAMERA_TRACKING_STATUS_FLAGS_ACTIVE,
    "coasting": mav.CAMERA_TRACKING_STATUS_FLAGS_ACTIVE | mav.CAMERA_TRACKING_STATUS_FLAGS_COASTING,
    "lost": mav.CAMERA_TRACKING_STATUS_FLAGS_ERROR,
}


def tracking_command(command: Any, view: View) -> Add | Select | None:
    """What a command to track a point or a rectangle asks for. None if its numbers are outside 0 to 1.

    Pointing at another of the targets selects it. Anything else takes the place of the selected one.
    """
    is_point, camera = command.command == mav.MAV_CMD_CAMERA_TRACK_POINT, view.stream.modalities[0]
    if not (drawn := _normalised_box(command, view, is_point)):
        return None
    centre, distances = centre_of(drawn), {}
    for number, target in view.step.targets.items():
        box = view.normalised(target.box, camera)
        if box and _holds(box, centre) and (is_point or _holds(drawn, centre_of(box))):
            distances[number] = math.dist(centre, centre_of(box))
    nearest = min(distances, key=distances.__getitem__, default=None)
    if nearest is None or nearest == view.step.selected:
        point = view.point_of(centre, camera) if is_point else None
        return Add(view, view.box_of(drawn, camera), replaces_selected=True, point=point)
    return Select(nearest)


def _holds(box: Box, point: Point) -> bool:
    return 0 <= point[0] - box[0] <= box[2] and 0 <= point[1] - box[1] <= box[3]


def _normalised_box(command: Any, view: View, is_point: bool) -> Box | None:
    numbers = [command.param1, command.param2, command.param3, *([] if is_point else [command.param4])]
    if not all(0 <= number <= 1 for number in numbers):
        return None
    if is_point:
        (x, y, radius), (width, height) = numbers, view.size(view.stream.modalities[0])
        side = 2 * max(radius, _LEAST_RADIUS)
        return box_about(x, y, side, side * width / height)
    (left, right), (top, bottom) = sorted(numbers[0::2]), sorted(numbers[1::2])
    return left, top, right - left, bottom - top


def _information(view: View | None, clips: ClipRecorder) -> Any:
    width, height = view.size(view.stream.modalities[0]) if view and view.pictures else (0, 0)
    return mav.MAVLink_camera_information_message(
        time_boot_ms=_uptime_ms(),
        vendor_name=b"moetrack".ljust(32, b"\0"),
        model_name=b"RGB-T tracker".ljust(32, b"\0"),
        firmware_version=0,
        focal_length=math.nan,
        sensor_size_h=math.nan,
        sensor_size_v=math.nan,
        resolution_h=width,
        resolution_v=height,
        lens_id=0,
        flags=_CAPABILITIES,
        cam_definition_version=0,
        cam_definition_uri=b"",
    )


def _settings(view: View | None, clips: ClipRecorder) -> Any:
    return mav.MAVLink_camera_settings_message(_uptime_ms(), mav.CAMERA_MODE_VIDEO, math.nan, math.nan)


def _status(view: View | None, clips: ClipRecorder) -> Any:
    box = view.normalised(view.step.target.box, view.stream.modalities[0]) if view else None
    x, y, w, h = box or (math.nan,) * 4
    return mav.MAVLink_camera_tracking_image_status_message(
        _STATUS[view.step.target.state if view else "idle"],
        mav.CAMERA_TRACKING_MODE_RECTANGLE if box else mav.CAMERA_TRACKING_MODE_NONE,
        mav.CAMERA_TRACKING_TARGET_DATA_IN_STATUS if box else 0,
        *np.clip([x + w / 2, y + h / 2, w / 2, x, y, x + w, y + h], 0, 1),
    )


def _geo_status(view: View | None, clips: ClipRecorder) -> Any:
    """A status with no position is never "active", since its coordinates would be taken for a place."""
    target, nan = view.step.target if view else NO_TARGET, math.nan
    if not (at := target.position):
        status = _STATUS["idle" if target.state == "idle" else "lost"]
        return mav.MAVLink_camera_tracking_geo_status_message(status, _UNKNOWN, _UNKNOWN, *[nan] * 10)
    speed, heading = (nan, nan) if at.speed is None else (at.speed, math.radians(wrapped(at.heading or 0)))
    return mav.MAVLink_camera_tracking_geo_status_message(
        tracking_status=_STATUS[target.state],
        lat=round(1e7 * at.latitude),
        lon=round(1e7 * at.longitude),
        alt=nan if at.altitude is None else at.altitude,
        h_acc=at.error_radius,
        v_acc=nan,
        vel_n=speed * math.cos(heading),
        vel_e=speed * math.sin(heading),
        vel_d=nan,
        vel_acc=nan,
        dist=at.distance,
        hdg=heading,
        hdg_acc=nan,
    )


def _fov_status(view: View | None, clips: ClipRecorder) -> Any:
    if not view or not (pose := view.step.pose):
        return mav.MAVLink_camera_fov_status_message(_uptime_ms(), *[_UNKNOWN] * 6, [math.nan] * 4, math.nan, math.nan)
    from moetrack.runtime.geo.ground import ground_position  # Runs without telemetry need not load it.

    width, height = size = view.size("rgb")
    centre = ground_position(box_about(width / 2, height / 2, 0, 0), size, pose, Accuracy())
    without_centre = [_AT_INFINITY if pose.pitch >= 0 else _UNKNOWN] * 3
    return mav.MAVLink_camera_fov_status_message(
        _uptime_ms(),
        *_coordinates(pose),
        *(_coordinates(centre) if centre else without_centre),
        quaternion_of(pose.yaw, pose.pitch, pose.roll).tolist(),
        pose.field_of_view,
        float(zoomed(pose.field_of_view, width / height)),
    )


def _coordinates(place: Pose | Position) -> tuple[int, int, int]:
    millimetres = _UNKNOWN if place.altitude is None else min(max(round(1e3 * place.altitude), -_UNKNOWN), _UNKNOWN)
    return round(1e7 * place.latitude), round(1e7 * place.longitude), millimetres


def _capture_status(view: View | None, clips: ClipRecorder) -> Any:
    seconds = clips.seconds
    return mav.MAVLink_camera_capture_status_message(
        time_boot_ms=_uptime_ms(),
        image_status=0,
        video_status=int(seconds is not None),
        image_interval=0,
        recording_time_ms=int(1000 * (seconds or 0)) % (1 << 32),
        available_capacity=clips.free_bytes / (1 << 20),
    )


def _uptime_ms() -> int:
    return int(1000 * monotonic()) % (1 << 32)


MESSAGES: Mapping[float, Callable[[View | None, ClipRecorder], Any]] = {
    mav.MAVLINK_MSG_ID_CAMERA_INFORMATION: _information,
    mav.MAVLINK_MSG_ID_CAMERA_SETTINGS: _settings,
    mav.MAVLINK_MSG_ID_CAMERA_CAPTURE_STATUS: _capture_status,
    mav.MAVLINK_MSG_ID_CAMERA_TRACKING_IMAGE_STATUS: _status,
    mav.MAVLINK_MSG_ID_CAMERA_TRACKING_GEO_STATUS: _geo_status,
    mav.MAVLINK_MSG_ID_CAMERA_FOV_STATUS: _fov_status,
}
"""All that can be asked for, by id. Commands give ids as floats."""
