"""What the MAVLink camera says about the newest view, and what a command's numbers mean in it.

Positions are in fractions of the visible picture, or of the thermal one if that is the only camera.
"""

import math
from collections.abc import Callable, Mapping
from time import monotonic
from typing import Any

import numpy as np
from pymavlink.dialects.v20 import common as mav

from moetrack.runtime.geometry import box_about
from moetrack.runtime.outputs.step import Phase
from moetrack.runtime.outputs.view import View
from moetrack.runtime.result import Box

_LEAST_RADIUS = 0.01
"""Of the picture's width. A radius of 0 means one pixel, which is nothing to track."""
_STATUS: dict[Phase, int] = {
    "idle": mav.CAMERA_TRACKING_STATUS_FLAGS_IDLE,
    "tracking": mav.CAMERA_TRACKING_STATUS_FLAGS_ACTIVE,
    "coasting": mav.CAMERA_TRACKING_STATUS_FLAGS_ACTIVE | mav.CAMERA_TRACKING_STATUS_FLAGS_COASTING,
    "lost": mav.CAMERA_TRACKING_STATUS_FLAGS_ERROR,
}


def share_of(command: Any, view: View) -> Box | None:
    """The target of a command to track a point or a rectangle. None if its numbers are outside 0 to 1."""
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


def _information(view: View | None) -> Any:
    width, height = view.size(view.modalities[0]) if view and view.pictures else (0, 0)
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
        flags=mav.CAMERA_CAP_FLAGS_HAS_TRACKING_POINT | mav.CAMERA_CAP_FLAGS_HAS_TRACKING_RECTANGLE,
        cam_definition_version=0,
        cam_definition_uri=b"",
    )


def _settings(view: View | None) -> Any:
    return mav.MAVLink_camera_settings_message(_uptime_ms(), mav.CAMERA_MODE_VIDEO, math.nan, math.nan)


def _status(view: View | None) -> Any:
    share = view.share(view.modalities[0]) if view else None
    x, y, w, h = share or (math.nan,) * 4
    return mav.MAVLink_camera_tracking_image_status_message(
        _STATUS[view.step.state if view else "idle"],
        mav.CAMERA_TRACKING_MODE_RECTANGLE if share else mav.CAMERA_TRACKING_MODE_NONE,
        mav.CAMERA_TRACKING_TARGET_DATA_IN_STATUS if share else 0,
        *np.clip([x + w / 2, y + h / 2, w / 2, x, y, x + w, y + h], 0, 1),
    )


def _uptime_ms() -> int:
    return int(1000 * monotonic()) % (1 << 32)


MESSAGES: Mapping[float, Callable[[View | None], Any]] = {
    mav.MAVLINK_MSG_ID_CAMERA_INFORMATION: _information,
    mav.MAVLINK_MSG_ID_CAMERA_SETTINGS: _settings,
    mav.MAVLINK_MSG_ID_CAMERA_TRACKING_IMAGE_STATUS: _status,
}
"""All that can be asked for, by id. Commands give ids as floats."""
