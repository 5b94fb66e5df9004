"""The ways in which a modality becomes invalid. Each takes a severity from 0 to 1, at which the camera is blind."""

from collections.abc import Callable

import cv2
import numpy as np

from moetrack.runtime.geometry import centre_of
from moetrack.runtime.result import Box, Modality
from moetrack.runtime.sources.frames import Picture
from moetrack.training.data.cameras import add_noise
from moetrack.training.data.shots import Random

Fault = Callable[[Random, Picture, Box, float], Picture]
"""Pictures here are uint8 and square."""


def dark(random: Random, picture: Picture, box: Box, severity: float) -> Picture:
    dimmed = cv2.convertScaleAbs(picture, alpha=(1 - severity) ** 1.5, beta=random.uniform(0, 15))
    return add_noise(random, dimmed, random.uniform(0, 8))


def fog(random: Random, picture: Picture, box: Box, severity: float) -> Picture:
    veil = _clouds(random, picture, random.uniform(90, 240), random.uniform(0, 25))
    return add_noise(random, cv2.addWeighted(picture, 1 - severity, veil, severity, 0), random.uniform(0, 4))


def glare(random: Random, picture: Picture, box: Box, severity: float) -> Picture:
    return cover(picture, np.full_like(picture, random.integers(235, 256)), box, random.uniform(1.5, 5), severity)


def noise(random: Random, picture: Picture, box: Box, severity: float) -> Picture:
    washed = cv2.convertScaleAbs(picture, alpha=1 - severity, beta=severity * random.uniform(60, 190))
    return _grainy(random, washed, severity * random.uniform(20, 70))


def crossover(random: Random, picture: Picture, box: Box, severity: float) -> Picture:
    """Everything is at the same temperature, and the camera's gain brings up its own noise."""
    even = cv2.convertScaleAbs(picture, alpha=1 - severity, beta=severity * float(picture.mean()))
    return _grainy(random, even, random.uniform(0, 8))


def hidden(random: Random, picture: Picture, box: Box, severity: float) -> Picture:
    """The scene is clear but the target is not in it, as behind glass, foliage or a wall."""
    size = picture.shape[0]
    shift = random.permutation([size // 2, int(random.integers(size))]).tolist()
    return cover(picture, np.roll(picture, shift, (0, 1)), box, 1.2, severity)


FAULTS: dict[Modality, tuple[Fault, ...]] = {
    "rgb": (dark, fog, glare, noise, hidden),
    "tir": (crossover, dark, glare, noise, hidden),
}


def _clouds(random: Random, like: Picture, level: float, spread: float) -> Picture:
    knots = random.normal(level, spread, (4, 4, 1)) + random.normal(0, 6, np.atleast_3d(like).shape[2])
    return cv2.resize(knots.clip(0, 255).astype(np.uint8), like.shape[:2], interpolation=cv2.INTER_CUBIC)


def _grainy(random: Random, picture: Picture, deviation: float) -> Picture:
    """Noise whose grain is that of the sensor's pixels, which a small target's crop magnifies."""
    coarse = round(picture.shape[0] * random.uniform(0.3, 1))
    grain = add_noise(random, np.full((coarse, coarse, *picture.shape[2:]), 128, np.uint8), deviation)
    return cv2.addWeighted(picture, 1, cv2.resize(grain, picture.shape[:2]), 1, -128)


def cover(picture: Picture, layer: Picture, box: Box, reach: float, opacity: float) -> Picture:
    """`layer` over `reach` times the box, with a soft edge."""
    positions = np.arange(picture.shape[0], dtype=np.float32)
    across, down = (
        np.clip(1 + (reach * length / 2 - np.abs(positions - centre)) / (0.2 * reach * length), 0, 1)
        for centre, length in zip(centre_of(box), box[2:], strict=True)
    )
    weight = (np.outer(down, across) * opacity).astype(np.float32)
    return cv2.blendLinear(layer, picture, weight, 1 - weight)
