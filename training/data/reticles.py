"""A gimbal burns its reticle into the picture, over the target. It is sharper than any target, and must not be one."""

import math

import cv2
import numpy as np

from moetrack.runtime.geometry import centre_of
from moetrack.training.data.shots import Random, Shot

COLOURS = ((255, 255, 255), (255, 255, 255), (0, 0, 0), (0, 255, 0), (0, 0, 255), (0, 255, 255))
ARMS = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])
CORNERS = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])
SUBPIXEL_BITS = 4


def burn_reticle(random: Random, shots: list[Shot]) -> None:
    """Draws one reticle over the target in the templates, and in the search where the target may have left it."""
    strokes = _any_shape(random) * math.exp(random.uniform(math.log(0.25), math.log(1.3)))
    visible = COLOURS[random.integers(len(COLOURS))]
    colour, width = (*visible, max(visible)), random.uniform(0.02, 0.09)
    aim, slide = random.normal(0, 0.1, 2), random.normal(0, random.choice([0.15, 0.5, 0.9]), 2)
    places = [aim, *[aim + slide * random.uniform(0.3, 1)] * (len(shots) - 2), aim + slide]
    for shot, place in zip(shots, places, strict=True):
        if random.random() < 0.9:
            extent = math.sqrt(shot.box[2] * shot.box[3])
            points = np.rint(((strokes + place) * extent + centre_of(shot.box)) * 2**SUBPIXEL_BITS).astype(np.int32)
            thickness = max(round(width * extent), 1)
            cv2.polylines(shot.pixels, list(points), False, colour, thickness, cv2.LINE_AA, SUBPIXEL_BITS)


def _any_shape(random: Random) -> np.ndarray:
    """[strokes, points, 2], within a unit of the centre."""
    kind = random.random()
    if kind < 0.6:  # a cross, which may be open in the middle or turned
        arms = ARMS if kind < 0.5 else CORNERS * 0.7
        return np.stack([arms * random.choice([0, 0, 0.3, 0.5]), arms], 1)
    if kind < 0.85:  # brackets, or a whole square
        gap = random.choice([0, 0.5, 0.7])
        return np.stack([CORNERS * (gap, 1), CORNERS, CORNERS * (1, gap)], 1)
    angles = np.linspace(0, math.tau, 25)
    return np.stack([np.cos(angles), np.sin(angles)], -1)[None]
