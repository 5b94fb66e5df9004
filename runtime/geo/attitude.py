"""Rotations from the camera's axes (ahead, right, down) to north, east and down, as MAVLink has them.

Angles are in degrees, and apply in the order yaw, pitch, roll. SciPy's `Rotation` would do, but is slow to load.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from moetrack.runtime.geometry import Point, Size

Vector = NDArray[np.float64]


def quaternion_of(yaw: ArrayLike, pitch: ArrayLike, roll: ArrayLike) -> Vector:
    """(..., 4) of w, x, y, z."""
    halves = np.radians(np.broadcast_arrays(yaw, pitch, roll)) / 2
    (cy, cp, cr), (sy, sp, sr) = np.cos(halves), np.sin(halves)
    w, x = cy * cp * cr + sy * sp * sr, cy * cp * sr - sy * sp * cr
    return np.stack([w, x, cy * sp * cr + sy * cp * sr, sy * cp * cr - cy * sp * sr], axis=-1)


def product(outer: Vector, inner: Vector) -> Vector:
    """The quaternion of a part that is turned by `inner` on a body that is turned by `outer`."""
    w, x, y, z = outer
    return np.asarray(np.array([[w, -x, -y, -z], [x, w, -z, y], [y, z, w, -x], [z, -y, x, w]]) @ inner)


def rotated(quaternion: Vector, vector: Vector) -> Vector:
    """For one quaternion or (N, 4) of them, of any length."""
    (w, x, y, z), (a, b, c) = quaternion.T, vector
    scale = 2 / (w * w + x * x + y * y + z * z)
    i, j, k = scale * (y * c - z * b), scale * (z * a - x * c), scale * (x * b - y * a)
    return np.array([a + w * i + y * k - z * j, b + w * j + z * i - x * k, c + w * k + x * j - y * i]).T


def angles_of(quaternion: Vector) -> tuple[float, float, float]:
    """Yaw, pitch and roll. Straight down, where yaw and roll are one motion, it is all yaw."""
    ahead, right, down = (rotated(quaternion, axis).tolist() for axis in np.eye(3))
    level = math.hypot(ahead[0], ahead[1])
    if level < 1e-5:
        yaw, roll = math.atan2(-right[0], right[1]), 0.0
    else:
        yaw, roll = math.atan2(ahead[1], ahead[0]), math.atan2(right[2], down[2])
    return math.degrees(yaw), math.degrees(math.atan2(-ahead[2], level)), math.degrees(roll)


def wrapped(degrees: float) -> float:
    """The same angle, from -180 to 180."""
    return (degrees + 180) % 360 - 180


def focal_length(size: Size, field_of_view: float) -> float:
    """In pixels."""
    return size[0] / 2 / math.tan(math.radians(field_of_view / 2))


def zoomed(field_of_view: ArrayLike, magnification: ArrayLike) -> Vector:
    return np.asarray(2 * np.degrees(np.arctan(np.tan(np.radians(field_of_view) / 2) / magnification)))


def ray_through(point: Point, size: Size, field_of_view: float) -> Vector:
    """A unit vector in the axes of a pinhole camera."""
    ray = focal_length(size, field_of_view), point[0] - size[0] / 2, point[1] - size[1] / 2
    return np.asarray(np.array(ray) / math.hypot(*ray))
