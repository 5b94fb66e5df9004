"""What healthy cameras do to a scene: colour, exposure, focus and noise."""

import math
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from moetrack.training.data.shots import THERMAL, Pixels, Random

NOISE_SIDE = 1280


def recolouring(random: Random, amount: float) -> NDArray[np.float64]:
    """A random change of brightness, contrast and colour, as a matrix for cv2.transform."""
    mix = np.eye(4)
    mix[:THERMAL, :THERMAL] += random.normal(0, 0.15 * amount, (3, 3))
    mix[:THERMAL] *= math.exp(random.normal(0, 0.4 * amount))
    mix[THERMAL] *= math.exp(random.normal(0, 0.4 * amount))
    lift = random.normal(0, 35 * amount, 2)[[0, 0, 0, 1]]
    return np.column_stack([mix, 100 * (1 - mix.sum(1)) * 0.7 + lift])


def add_noise(random: Random, pixels: NDArray[Any], deviation: float) -> NDArray[Any]:
    height, width = pixels.shape[:2]
    top, left = random.integers(NOISE_SIDE - height), 4 * random.integers(NOISE_SIDE - width)
    noise = _noise()[top : top + height, left : left + pixels.size // height].reshape(pixels.shape)
    return cv2.addWeighted(pixels, 1, noise, deviation / 32, -4 * deviation)


@cache
def _noise() -> NDArray[np.uint8]:
    """Drawn once, because drawing it for each crop would cost more than all the rest."""
    return np.random.default_rng(0).normal(128.5, 32, (NOISE_SIDE, 4 * NOISE_SIDE)).clip(0, 255).astype(np.uint8)


class Cameras:
    """One scene's two cameras. What they do is mostly the same from shot to shot."""

    def __init__(self, random: Random, *, augmented: bool, may_be_thermal: bool, soften: bool) -> None:
        self._augmented = augmented
        self._colour = np.eye(4, 5)
        self._sharpness, self._noise = 1.0, 0.0
        if not augmented:
            return
        self._colour = recolouring(random, 0.6)
        kind = random.random()
        if kind < 0.3:
            self._colour[:THERMAL] = self._colour[random.permutation(THERMAL)]
        elif kind < 0.42:
            self._colour[:THERMAL] = self._colour[:THERMAL].mean(0)
        elif kind < 0.55 and may_be_thermal:  # a lone thermal video often arrives as the visible one
            self._colour[:THERMAL] = self._colour[THERMAL]
        if random.random() < (0.6 if soften else 0.25):
            self._sharpness = random.uniform(0.3, 0.9)
        self._noise = random.exponential(2.5)

    def record(self, random: Random, pixels: Pixels, change: float) -> Pixels:
        drift = np.vstack([recolouring(random, 0.08 + 0.25 * change), np.eye(5)[4]])
        pixels = cv2.transform(pixels, self._colour @ drift)
        if not self._augmented:
            return pixels
        if random.random() < 0.12:
            pixels = cv2.filter2D(pixels, -1, _streak(random, pixels.shape[0]))
        if self._noise > 1:
            pixels = add_noise(random, pixels, self._noise)
        # A target that comes closer or recedes is resolved differently from how it first was.
        sharpness = self._sharpness * math.exp(random.normal(0, 0.35 * change))
        if sharpness < 0.9:
            size = pixels.shape[0]
            coarse = cv2.resize(cv2.blur(pixels, (3, 3)), (max(round(size * sharpness), size // 4),) * 2)
            pixels = cv2.resize(coarse, (size, size))
        return pixels


def _streak(random: Random, size: int) -> NDArray[np.float32]:
    """The kernel of a motion blur."""
    reach = max(size // 32, 2)
    x, y = (int(value) for value in random.integers(-reach, reach + 1, 2))
    kernel = np.zeros((2 * reach + 1,) * 2, np.float32)
    cv2.line(kernel, (reach - x, reach - y), (reach + x, reach + y), (1.0,))
    return np.asarray(kernel / kernel.sum())
