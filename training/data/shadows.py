"""Seen from above, a shadow is as large as its owner and moves with it, so a box tends to swallow it."""

import math

import cv2
import numpy as np

from moetrack.runtime.result import Box
from moetrack.training.data.cutouts import Cutout
from moetrack.training.data.shots import THERMAL, Pixels, Random


class Sun:
    def __init__(self, random: Random) -> None:
        self._direction, self._length = random.uniform(0, math.tau), random.uniform(0.4, 1.3)
        self._darkness = random.uniform(0.35, 0.85)

    def shade(self, random: Random, canvas: Pixels, cutout: Cutout, box: Box, change: float) -> None:
        """Lay the outline on the ground from the foot of `box`. The camera circles, so the direction drifts."""
        x, y, w, h = box
        rows, columns = cutout.opacity.shape
        direction = self._direction + random.normal(0, 1.2 * change)
        along = np.array([math.cos(direction), math.sin(direction)])
        across = np.array([along[1], -along[0]]) * w
        tip = np.array([x + w / 2, y + 0.9 * h]) + along * self._length * h
        warp = np.column_stack([across / columns, -along * self._length * h / rows, tip - across / 2])
        outline = cv2.blur(cv2.warpAffine(cutout.opacity, warp, canvas.shape[:2]), (2, 2))
        light = 1 - outline[..., None] * np.float32(self._darkness / 255)
        canvas[..., :THERMAL] = canvas[..., :THERMAL] * light
