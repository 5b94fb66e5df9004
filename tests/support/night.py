"""Warm walkers on cold ground, under a thermal camera that may pan."""

from functools import cache

import cv2
import numpy as np

RATE = 10
SIZE = (320, 240)


@cache
def ground():
    random = np.random.default_rng(0)
    layers = [cv2.resize(random.normal(0, 7, (cells, 4 * cells)), (960, 240), interpolation=2) for cells in (10, 40)]
    return (80 + sum(layers)).astype(np.uint8)


def walker(number, x=60, y=100, speed=3):
    """The box on that frame."""
    return x + speed * number, y, 14, 26


def picture(*boxes, pan=0):
    """`pan` is how far the scene has gone to the left. The boxes are in the picture."""
    grey = ground()[:, pan : pan + SIZE[0]].copy()
    for x, y, w, h in boxes:
        cv2.ellipse(grey, ((x + w / 2 - 0.5, y + 0.6 * h), (w - 2, 0.75 * h), 0), 215, -1)
        cv2.circle(grey, (x + w // 2, y + 4), 4, 240, -1)
    return cv2.GaussianBlur(grey, (0, 0), 0.8)
