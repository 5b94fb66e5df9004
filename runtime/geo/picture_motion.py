"""How the scene moves in the picture between two poses of the camera."""

import math

import numpy as np

from moetrack.runtime.geo.attitude import Vector, focal_length, wrapped
from moetrack.runtime.geo.position import EARTH_RADIUS, Orientation, Pose
from moetrack.runtime.geometry import Size
from moetrack.runtime.stream.similarity import Similarity

_SAMPLES = (-1 - 1j, 1 - 1j, -1 + 1j, 1 + 1j)
"""Where the motion is worked out, in quarters of the narrower view's width and height from the centre."""
_LEAST_DEPTH = 0.5
"""The cosine of the angle from the camera's axis, beyond which a similarity does not describe the motion."""


def picture_motion(before: Orientation, after: Orientation, size: Size) -> Similarity | None:
    """The best similarity for level ground, and for a distant scene above the horizon. None after a turn of 60 degrees.

    Only two `Pose`s tell of the flight between them.
    """
    old_focal, new_focal = focal_length(size, before.field_of_view), focal_length(size, after.field_of_view)
    reach = min(old_focal / new_focal, 1) / 4
    old = [complex(one.real * size[0], one.imag * size[1]) * reach for one in _SAMPLES]
    rays = np.array([(old_focal, point.real, point.imag) for point in old]) @ _axes(before)
    # A ray meets the ground at height / down times its length, so this is the flight in the ray's own units.
    rays -= rays[:, 2:].clip(0) * _flight_over_height(before, after)
    seen = (rays @ _axes(after).T).tolist()
    if any(ray[0] < _LEAST_DEPTH * math.hypot(*ray) for ray in seen):
        return None
    new = [complex(right, down) * new_focal / ahead for ahead, right, down in seen]
    linear = sum(b * a.conjugate() for a, b in zip(old, new, strict=True)) / sum(abs(a) ** 2 for a in old)
    centre = complex(*size) / 2
    return Similarity(linear, sum(new) / len(new) + centre - linear * centre)


def _axes(camera: Orientation) -> Vector:
    """Rows of the camera's ahead, right and down, in north, east and down."""
    angles = [math.radians(angle) for angle in (camera.yaw, camera.pitch, camera.roll)]
    (cy, cp, cr), (sy, sp, sr) = map(math.cos, angles), map(math.sin, angles)
    return np.array(
        [
            (cp * cy, cp * sy, -sp),
            (sr * sp * cy - cr * sy, sr * sp * sy + cr * cy, sr * cp),
            (cr * sp * cy + sr * sy, cr * sp * sy - sr * cy, cr * cp),
        ]
    )


def _flight_over_height(before: Orientation, after: Orientation) -> Vector:
    """Over one frame the earth is flat."""
    if not (isinstance(before, Pose) and isinstance(after, Pose) and min(before.height, after.height) > 0):
        return np.zeros(3)
    north = math.radians(after.latitude - before.latitude)
    east = math.radians(wrapped(after.longitude - before.longitude)) * math.cos(math.radians(before.latitude))
    flight: Vector = np.array([EARTH_RADIUS * north, EARTH_RADIUS * east, before.height - after.height])
    return flight / before.height
