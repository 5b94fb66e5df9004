"""A rendered flight over a driving car, with its true telemetry. It shares no geometry with the runtime."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
import pymap3d
from scipy.spatial.transform import Rotation

from moetrack.runtime.geo.attitude import Vector
from moetrack.runtime.result import Box
from moetrack.runtime.sources.frames import Picture
from moetrack.runtime.synthetic import sprites, terrain
from moetrack.runtime.synthetic.paint import pose, rectangle, stamp

HOME = 47.3977, 8.5456, 430.0
"""Latitude, longitude and altitude of the terrain's top-left corner. Its x runs east, and its y south."""
HEIGHT = 100.0
SPEED = 8.0
"""The car's, eastwards, in metres a second."""
_METRES = 0.1
"""For each pixel of the terrain."""


@dataclass(frozen=True)
class Flight:
    """The drone circles the car, 100 m up, while its camera sways, rolls and zooms in."""

    pitch: float = -60
    size: tuple[int, int] = (640, 480)

    def car(self, time: float) -> Vector:
        """Metres north and east of home."""
        x, y = terrain.road(330 + SPEED / _METRES * time, terrain.LANE)
        return np.array([-y * _METRES, x * _METRES])

    def error(self, time: float, latitude: float, longitude: float) -> float:
        """Metres from the car."""
        north, east, _ = pymap3d.geodetic2ned(latitude, longitude, HOME[2], *HOME)
        return float(np.hypot(*(self.car(time) - (north, east))))

    def telemetry(self, time: float) -> dict[str, float]:
        """A row of a CSV file."""
        place, (yaw, pitch, roll), across = self._camera(time)
        latitude, longitude, _ = pymap3d.ned2geodetic(*place, *HOME)
        where = {"time": time, "latitude": latitude, "longitude": longitude, "height": HEIGHT}
        return where | {"camera_yaw": yaw, "camera_pitch": pitch, "camera_roll": roll, "field_of_view": across}

    def box(self, time: float) -> Box:
        corners = rectangle(self._placement(time), *sprites.CAR_SIZE)
        seen = cv2.perspectiveTransform(corners[None], self._homography(time))[0]
        (left, top), (width, height) = seen.min(axis=0) + 0.5, np.ptp(seen, axis=0)
        return float(left), float(top), float(width), float(height)

    def pictures(self, times: Vector) -> Iterator[Picture]:
        ground, car = terrain.paint_terrain(), sprites.car((36, 40, 208, 195), striped=True)
        for time in times:
            placement = self._placement(time)
            placement[0, 2] %= terrain.WIDTH
            stamp(canvas := ground.copy(), car, placement, shadow_length=0)
            seen = cv2.warpPerspective(canvas, self._homography(time), self.size, borderMode=cv2.BORDER_WRAP)
            yield np.ascontiguousarray(seen[..., :3])

    def _placement(self, time: float) -> Vector:
        north, east = self.car(time) / _METRES
        return pose((east, -north), float(terrain.road_heading(east)))

    def _camera(self, time: float) -> tuple[Vector, Vector, float]:
        """Its north, east and down; its yaw, pitch and roll; and its field of view."""
        bearing, reach = 170 + 3 * time, HEIGHT / np.tan(np.radians(-self.pitch))
        place = self.car(time) - reach * np.array([np.cos(np.radians(bearing)), np.sin(np.radians(bearing))])
        across = (32 + 6 * np.cos(time / 3)) * np.sin(np.radians(-self.pitch))
        sway = across * np.array([0.2 * np.sin(time / 1.3), 0.15 * np.sin(time / 1.7), 0.1 * np.sin(time / 2.3)])
        return np.append(place, -HEIGHT), np.add(sway, (bearing, self.pitch, 0)), float(across)

    def _homography(self, time: float) -> Vector:
        """From the terrain's pixels to the picture's, where a pixel's centre is at a whole number."""
        (place, angles, across), (width, height) = self._camera(time), self.size
        focal = width / 2 / np.tan(np.radians(across / 2))
        lens = np.array([[(width - 1) / 2, focal, 0], [(height - 1) / 2, 0, focal], [1, 0, 0]])
        from_terrain = np.column_stack([(0, _METRES, 0), (-_METRES, 0, 0), -place])
        return np.asarray(lens @ Rotation.from_euler("ZYX", angles, degrees=True).as_matrix().T @ from_terrain)
