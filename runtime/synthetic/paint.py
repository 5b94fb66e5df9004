"""Drawing for both cameras at once: a canvas has four channels, blue, green, red and heat."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from moetrack.runtime.sources.frames import Picture

Paint = tuple[float, float, float, float]
"""Blue, green, red and heat, from 0 to 255."""

SHADOW_DIRECTION = np.array([0.75, 0.66])
SHADOW_TINT = np.array([0.62, 0.53, 0.48, 0.85], np.float32)  # Lit by the sky alone: bluer, and a little cooler.

_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Sprite:
    paint: Picture
    """(H, W, 4) float32, already multiplied by `cover`."""
    cover: Picture
    """(H, W) float32, from 0 to 1."""


def pose(position: ArrayLike, angle: float = 0.0, scale: float = 1.0) -> NDArray[np.float64]:
    """The 3 x 3 matrix that scales, turns clockwise by `angle` radians, then moves the origin to `position`."""
    x, y = np.asarray(position, float)
    cos, sin = scale * np.cos(angle), scale * np.sin(angle)
    return np.array([[cos, -sin, x], [sin, cos, y], [0, 0, 1]])


def rectangle(placement: NDArray[np.float64], width: float, height: float) -> NDArray[np.float64]:
    """The (4, 2) corners of a rectangle centred on the origin of `placement`."""
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * (width / 2, height / 2)
    return np.asarray(corners @ placement[:2, :2].T + placement[:2, 2])


def fill(canvas: Picture, points: ArrayLike, paint: Paint) -> None:
    cv2.fillPoly(canvas, [_fixed_point(points)], paint, cv2.LINE_AA, _SUBPIXEL_BITS)


def stroke(canvas: Picture, points: ArrayLike, paint: Paint, width: int = 1) -> None:
    cv2.polylines(canvas, [_fixed_point(points)], False, paint, width, cv2.LINE_AA, _SUBPIXEL_BITS)


def shade(paint: Paint, light: float, heat: float = 0.0) -> Paint:
    return paint[0] * light, paint[1] * light, paint[2] * light, paint[3] + heat


def stamp(canvas: Picture, sprite: Sprite, placement: NDArray[np.float64], shadow_length: float) -> None:
    """Draw the sprite and its shadow, centred on the origin of `placement`."""
    height, width = sprite.cover.shape
    corners = rectangle(placement, width, height)
    shadow = shadow_length * SHADOW_DIRECTION
    left, top = np.maximum(corners.min(axis=0), 0).astype(int)
    right, bottom = np.maximum(corners.max(axis=0) + shadow + 2, 0).astype(int)
    region = canvas[top:bottom, left:right]
    if not region.size:
        return
    to_region = pose((-left, -top)) @ placement @ pose(((1 - width) / 2, (1 - height) / 2))
    size = region.shape[1], region.shape[0]
    shaded = cv2.blur(cv2.warpAffine(sprite.cover, (pose(shadow) @ to_region)[:2], size), (3, 3))[..., None]
    cover = cv2.warpAffine(sprite.cover, to_region[:2], size)[..., None]
    behind = region * (1 - shaded * (1 - SHADOW_TINT)) * (1 - cover)
    region[:] = np.minimum(behind + cv2.warpAffine(sprite.paint, to_region[:2], size) + 0.5, 255)


def clouds(random: np.random.Generator, size: tuple[int, int], feature: float, falloff: float = 1.5) -> Picture:
    """(H, W) float32 noise that tiles, with mean 0, deviation 1 and blobs up to about `feature` pixels across."""
    width, height = size
    frequency = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width))
    spectrum = np.fft.rfft2(random.standard_normal((height, width))) / np.hypot(frequency, 0.5 / feature) ** falloff
    noise = np.fft.irfft2(spectrum, (height, width))
    return np.asarray((noise - noise.mean()) / noise.std(), np.float32)


def _fixed_point(points: ArrayLike) -> NDArray[np.int32]:
    return np.asarray(np.rint(np.multiply(points, 2**_SUBPIXEL_BITS)), np.int32)
