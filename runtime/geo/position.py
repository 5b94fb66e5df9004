"""Where a camera is, where a target is, and how well that is known."""

import math
from dataclasses import dataclass

from moetrack.runtime.errors import InputError

EARTH_RADIUS = 6_371_000
"""Metres."""


@dataclass(frozen=True, kw_only=True)
class Orientation:
    """Where a camera looks at one moment, in degrees."""

    yaw: float
    """Clockwise from true north."""
    pitch: float
    """0 is level, and -90 is straight down."""
    roll: float = 0
    """Positive with the picture's right side down."""
    field_of_view: float
    """Across the picture."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and not math.isfinite(value):
                raise InputError(f"the pose's {name} is {value}; give a finite number")
        if not 0 < self.field_of_view < 180:
            raise InputError(f"the field of view is {self.field_of_view}; give the degrees across, between 0 and 180")


@dataclass(frozen=True, kw_only=True)
class Pose(Orientation):
    """An orientation, and the camera's place. Lengths are in metres."""

    latitude: float
    longitude: float
    height: float
    """Above the ground that the targets are on."""
    altitude: float | None = None
    """Above sea level, if known."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if abs(self.latitude) > 90:
            raise InputError(f"the latitude is {self.latitude}; give -90 to 90, and check that it is not the longitude")


def check_pose(pose: object) -> None:
    if not isinstance(pose, Orientation | None):
        raise InputError(f"the pose is a {type(pose).__name__}; give a Pose or Orientation from moetrack.geo, or None")


@dataclass(frozen=True, kw_only=True)
class Accuracy:
    """Standard deviations of a pose's errors. The defaults are for a drone with plain GNSS and a compass."""

    position: float = 2
    """Metres, in each of north and east."""
    height: float = 3
    """Metres. It includes how far the ground is from level."""
    yaw: float = 2
    """Degrees."""
    tilt: float = 0.7
    """Degrees, in each of pitch and roll."""
    lens: float = 0.03
    """A fraction of the focal length."""
    time: float = 0.1
    """Seconds between a frame and the telemetry that is matched to it."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not 0 <= value < math.inf:
                raise InputError(f"the accuracy of {name} is {value}; give a standard deviation of 0 or more")


@dataclass(frozen=True)
class Position:
    latitude: float
    longitude: float
    """Degrees, on WGS 84."""
    error_radius: float
    """Metres. The circle holds the target 95% of the time, if the telemetry is as accurate as stated."""
    distance: float
    """Metres from the camera."""
    altitude: float | None = None
    """Of the ground, in metres above sea level, if the camera's is known."""
    speed: float | None = None
    """Metres a second over the ground. None until the target has been seen for a second."""
    heading: float | None = None
    """Degrees clockwise from true north. None without a speed."""
