"""Where the ray through a box meets level ground, and how far off that may be."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import pymap3d

from moetrack.runtime.geo.attitude import Vector, focal_length, quaternion_of, ray_through, rotated, wrapped
from moetrack.runtime.geo.position import EARTH_RADIUS, Accuracy, Pose, Position
from moetrack.runtime.geometry import Size, centre_of
from moetrack.runtime.result import Box

LEAST_DEPRESSION = 5
"""Degrees below level. There, a degree of tilt or a slope of one in sixty already moves the point by a quarter."""

Doubt = Sequence[tuple[float, Pose]]
"""One standard deviation of a pose's error, as a weighted sum of its differences from other poses."""


def ground_position(
    box: Box, size: Size, pose: Pose, accuracy: Accuracy, doubts: Iterable[Doubt] = ()
) -> Position | None:
    """None near the horizon."""
    ray, axis = _ray(box, size, pose)
    depression = math.degrees(math.asin(min(ray[2], 1)))
    if pose.height <= 0 or depression < max(LEAST_DEPRESSION, 4 * accuracy.tilt):
        return None
    # The ground falls away as the square of the distance, which makes the range the root of a quadratic.
    if (discriminant := ray[2] ** 2 - 2 * pose.height * (1 - ray[2] ** 2) / EARTH_RADIUS) < 0:
        return None
    distance = 2 * pose.height / (ray[2] + math.sqrt(discriminant))
    latitude, longitude, _ = pymap3d.ned2geodetic(*(distance * ray), *_origin(pose))

    north, east, down = ray
    # A box's centre is off by about a tenth of its size, and a target's middle is above the ground.
    pixel = 1 / focal_length(size, pose.field_of_view)
    tilt = math.hypot(math.radians(accuracy.tilt), pixel * max(box[2:]) / 10)
    height = math.hypot(accuracy.height, distance * pixel * box[3] / 3)
    turns = [
        math.radians(accuracy.yaw) * np.array([-east, north, 0]),
        tilt * np.array([down, 0, -north]),
        tilt * np.array([0, down, -east]),
        accuracy.lens * (ray @ axis) * axis,
    ]
    moves = [(accuracy.position, 0, 0), (0, accuracy.position, 0), (0, 0, height)]
    errors = [*(distance * turn for turn in turns), *moves]
    for doubt in doubts:
        ends = [_flown(pose, other) + distance * (_ray(box, size, other)[0] - ray) for _, other in doubt]
        errors.append(np.dot([weight for weight, _ in doubt], ends))
    # Each error moves the ray's end, which then slides along the ray back to the ground.
    shifts = np.array(errors) @ np.array([[1, 0], [0, 1], [-north / down, -east / down]])
    altitude = None if pose.altitude is None else pose.altitude - pose.height
    return Position(float(latitude), float(longitude), _radius_95(shifts.T @ shifts), float(distance), altitude)


def _ray(box: Box, size: Size, pose: Pose) -> tuple[Vector, Vector]:
    """The unit vectors through the box's centre and through the picture's, in north, east and down."""
    attitude = quaternion_of(pose.yaw, pose.pitch, pose.roll)
    ray = ray_through(centre_of(box), size, pose.field_of_view)
    return rotated(attitude, ray), rotated(attitude, np.array([1.0, 0, 0]))


def _origin(pose: Pose) -> tuple[float, float, float]:
    return pose.latitude, wrapped(pose.longitude), pose.height if pose.altitude is None else pose.altitude


def _flown(start: Pose, end: Pose) -> Vector:
    return np.array(pymap3d.geodetic2ned(*_origin(end), *_origin(start)))


def _radius_95(covariance: Vector) -> float:
    """It runs from 1.96 deviations for errors along a line to 2.45 for round ones. The fit between is good to 1%."""
    minor, major = np.sqrt(np.linalg.eigvalsh(covariance).clip(1e-12))
    return float(major * (1.960 + 0.488 * (minor / major) ** 2.75))
