"""A drone follows a red car along a country road. Smoke blinds its visible camera, then crossover its thermal one."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from moetrack.runtime.geometry import Size
from moetrack.runtime.result import Box
from moetrack.runtime.sources.frames import Picture
from moetrack.runtime.synthetic import sprites, terrain
from moetrack.runtime.synthetic.cameras import Cameras
from moetrack.runtime.synthetic.paint import Paint, pose, rectangle, stamp

FPS = 30.0
SIZE = (640, 480)

# The share of the clip at which each begins, is complete, starts to lift, and is gone.
_SMOKE = (0.10, 0.24, 0.38, 0.52)
_CROSSOVER = (0.56, 0.64, 0.82, 0.90)


@dataclass(frozen=True)
class SceneFrame:
    rgb: Picture
    """(H, W, 3) uint8, in B, G, R order."""
    tir: Picture
    """(H, W) uint8, aligned with `rgb`."""
    box: Box
    """The truth."""


@dataclass(frozen=True)
class _Car:
    paint: Paint
    start: float
    speed: float
    """Eastwards, in terrain pixels a frame."""

    def x(self, time: float) -> float:
        return self.start + self.speed * time

    def placement(self, time: float, near: float) -> NDArray[np.float64]:
        """On whichever repeat of the terrain is closest to x = `near`."""
        x = near + (self.x(time) - near + terrain.WIDTH / 2) % terrain.WIDTH - terrain.WIDTH / 2
        lane, turn = (terrain.LANE, 0.0) if self.speed > 0 else (-terrain.LANE, np.pi)
        return pose(terrain.road(x, lane), float(terrain.road_heading(x)) + turn)


_TARGET = _Car((36, 40, 208, 195), start=330, speed=2.6)
_TRAFFIC = (
    _Car((218, 216, 212, 150), start=140, speed=2.6),
    _Car((150, 92, 44, 160), start=570, speed=2.6),
    _Car((60, 186, 222, 155), start=760, speed=-2.9),
    _Car((176, 172, 168, 165), start=1290, speed=-2.9),
    _Car((58, 54, 52, 150), start=1620, speed=-2.9),
    _Car((226, 226, 226, 160), start=2200, speed=-2.9),
)


def aerial_scene(frames: int, size: Size = SIZE, *, blinding: bool = True) -> Iterator[SceneFrame]:
    """The same pictures on every call. `size` is (width, height).

    Everything moves at one pace whatever the length; only the two blind spells stretch to fit the clip.
    """
    ground, cameras = terrain.paint_terrain(), Cameras(size)
    cars = {car: sprites.car(car.paint, striped=car is _TARGET) for car in (*_TRAFFIC, _TARGET)}
    for time in range(frames):
        view, here = _view(time, size), _TARGET.x(time)
        canvas = cv2.warpAffine(ground, view[:2], size, borderMode=cv2.BORDER_WRAP)
        for car, sprite in cars.items():
            stamp(canvas, sprite, view @ car.placement(time, here), shadow_length=4 * _zoom(size))

        smoke, crossover = _blindness(time / frames if blinding else 0)
        rgb, tir = cameras.visible(canvas, view, time, smoke), cameras.thermal(canvas, crossover)
        yield SceneFrame(rgb, tir, target_box(time, size))


def target_box(time: int, size: Size = SIZE) -> Box:
    corners = rectangle(_view(time, size) @ _TARGET.placement(time, _TARGET.x(time)), *sprites.CAR_SIZE)
    (left, top), (width, height) = corners.min(axis=0), np.ptp(corners, axis=0)
    # Drawing puts a pixel's centre at a whole number; boxes put its corner there.
    return float(left + 0.5), float(top + 0.5), float(width), float(height)


def blindness_note(progress: float) -> str:
    """Names the camera that is more than half blinded at this share of the clip, if there is one."""
    smoke, crossover = _blindness(progress)
    if 0.5 < smoke < 1.5:
        return "visible camera blind: smoke"
    return "thermal camera blind: crossover" if crossover > 0.5 else ""


def _blindness(progress: float) -> tuple[float, float]:
    return float(np.interp(progress, _SMOKE, (0, 1, 1, 2))), float(np.interp(progress, _CROSSOVER, (0, 1, 1, 0)))


def _view(time: int, size: Size) -> NDArray[np.float64]:
    """From terrain to picture. The drone keeps up only roughly, and yaws, climbs and trembles as it goes."""
    x = _TARGET.x(time) + 85 * np.sin(time / 83 + 2.4) + 0.7 * np.sin(time / 2.9)
    y = terrain.HEIGHT / 2 + 22 * np.sin(time / 57) + 0.7 * np.sin(time / 3.7)
    yaw = 0.16 * np.sin(time / 97 - 0.9)
    scale = _zoom(size) * (1.02 + 0.05 * np.sin(time / 71))
    return pose((size[0] / 2, size[1] / 2), yaw, scale) @ pose((-x, -y))


def _zoom(size: Size) -> float:
    return max(size[0] / 640, size[1] / 480)
