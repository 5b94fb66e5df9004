"""What the two cameras make of the light and heat that reach them, and how each goes blind."""

import cv2
import numpy as np
from numpy.typing import NDArray

from moetrack.runtime.sources.frames import Picture
from moetrack.runtime.synthetic.paint import SHADOW_DIRECTION, clouds, pose

_GRAIN_MARGIN = 64
_SMOKE_COARSENESS = 4  # Smoke has no fine detail, so it is drawn small and enlarged.
_SMOKE_COLOUR = np.array([0.95, 0.98, 1.0], np.float32)


class Cameras:
    def __init__(self, size: tuple[int, int]) -> None:
        self._size = width, height = size
        self._random = np.random.default_rng(2)
        self._grain = self._random.standard_normal((height + _GRAIN_MARGIN, width + _GRAIN_MARGIN), np.float32)
        self._columns = self._random.standard_normal(width, np.float32)  # A microbolometer's fixed pattern.
        self._billows = clouds(self._random, (256, 256), feature=34, falloff=2.1)

    def visible(self, canvas: Picture, view: NDArray[np.float64], time: int, smoke: float) -> Picture:
        """(H, W, 3) uint8. Smoke rolls in from the right as `smoke` goes from 0 to 1, and leaves by 2."""
        picture = cv2.cvtColor(canvas, cv2.COLOR_BGRA2BGR)
        if not 0 < smoke < 2:
            return picture
        # Two layers at different heights slide over each other, and over the ground.
        low = self._smoke_layer(view @ pose((-1.2 * time, 0.5 * time), 0.3, 4.0))
        high = self._smoke_layer(view @ pose((-2.6 * time, -0.4 * time), 1.1, 6.5))
        billows = 0.75 * low + 0.65 * high
        across = np.linspace(-0.5, 0.5, billows.shape[1], dtype=np.float32)
        depth = 1 - np.abs(smoke - 1 + 0.3 * across)
        edge = min(1.0, 5 * smoke, 5 * (2 - smoke))
        opacity = edge * (0.5 + 0.5 * np.tanh(6.5 * (depth - 0.45) + 0.6 * billows))
        relief = cv2.Sobel(billows, -1, 1, 0) * SHADOW_DIRECTION[0] + cv2.Sobel(billows, -1, 0, 1) * SHADOW_DIRECTION[1]
        brightness = np.clip(178 + 13 * billows + 5 * relief, 0, 255)
        veil = cv2.resize(cv2.convertScaleAbs((brightness * opacity)[..., None] * _SMOKE_COLOUR), self._size)
        clarity = cv2.resize(cv2.convertScaleAbs(1 - opacity, alpha=255), self._size)
        return cv2.add(cv2.multiply(picture, cv2.cvtColor(clarity, cv2.COLOR_GRAY2BGR), scale=1 / 255), veil)

    def thermal(self, canvas: Picture, crossover: float) -> Picture:
        """(H, W) uint8. At `crossover` 1 all is at one temperature, and the camera's gain shows only its own noise."""
        width, height = self._size
        heat = cv2.GaussianBlur(cv2.extractChannel(canvas, 3), (0, 0), 0.9)
        left, top = self._random.integers(_GRAIN_MARGIN, size=2)
        noise = self._grain[top : top + height, left : left + width] + 0.5 * self._columns
        contrast = 1.15 * (1 - crossover)
        return cv2.addWeighted(heat, contrast, noise, 1.5 + 3 * crossover, 108 - 100 * contrast, dtype=cv2.CV_8U)

    def _smoke_layer(self, placement: NDArray[np.float64]) -> Picture:
        width, height = (-(-side // _SMOKE_COARSENESS) for side in self._size)
        shrunk = pose((0, 0), scale=1 / _SMOKE_COARSENESS) @ placement
        return cv2.warpAffine(self._billows, shrunk[:2], (width, height), borderMode=cv2.BORDER_WRAP)
