"""Things drawn on the picture: reticles, and targets of awkward shapes."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from moetrack.benchmarks.disturbing.clip import Clip, direction, onset
from moetrack.evaluation.measures import Floats
from moetrack.runtime.sources.frames import Picture

_CIRCLE = [(np.cos(angle), np.sin(angle)) for angle in np.linspace(0, np.pi / 2, 9)]
RETICLES: dict[str, list[list[tuple[float, float]]]] = {
    "cross": [[(0, 0), (1, 0)]],
    "open cross": [[(0.3, 0), (1, 0)]],
    "tilted cross": [[(0, 0), (1, 1)]],
    "corners": [[(1, 0.5), (1, 1), (0.5, 1)]],
    "ring and cross": [_CIRCLE, [(0, 0), (0.4, 0)]],
}
"""The lines of one quarter, for a radius of 1."""
COLOURS = [(255, 255, 255), (0, 255, 0), (0, 0, 255), (0, 0, 0)]
_QUARTER_TURN = np.array([[0, 1], [-1, 0]])


def reticle(clip: Clip, random: Generator) -> Clip:
    """The gimbal holds the target under a burnt-in reticle, and then the target slides off it."""
    middle, since = np.array(clip.size) // 2, np.maximum(np.arange(len(clip)) - onset(random), 0)
    slide = np.outer(since, direction(random)) * clip.target_size * random.uniform(0.04, 0.08)
    quarter, radius = RETICLES[random.choice(list(RETICLES))], random.uniform(14, 30)
    lines = [
        np.round(middle + radius * np.array(line) @ np.linalg.matrix_power(_QUARTER_TURN, turns)).astype(np.int32)
        for line in quarter
        for turns in range(4)
    ]
    colour, thickness = random.choice(COLOURS).tolist(), int(random.integers(1, 4))

    def draw(picture: Picture, number: int) -> Picture:
        return cv2.polylines(picture.copy(), lines, False, colour if picture.ndim == 3 else [max(colour)], thickness)

    return clip.shifted(middle - clip.centres + slide).changed(draw)


def text(clip: Clip, random: Generator) -> Clip:
    """A line of burnt-in text with a running number lies across the target's path, and the camera pans slowly."""
    pan = np.outer(np.arange(len(clip)), direction(random)) * 0.002 * min(clip.size)
    clip, scale = clip.shifted(pan), random.uniform(1, 2) * min(clip.size) / 720
    origin = (clip.centres[len(clip) // 2] + np.multiply((-130, 10), scale)).astype(int).tolist()
    colour, thickness = random.choice(COLOURS[:2]).tolist(), int(random.integers(1, 3))

    def write(picture: Picture, number: int) -> Picture:
        words, ink = f"ALT {120 + number // 10} m  N47", colour if picture.ndim == 3 else [255]
        return cv2.putText(picture.copy(), words, origin, cv2.FONT_HERSHEY_SIMPLEX, scale, ink, thickness, cv2.LINE_AA)

    return clip.changed(write)


def thin_target(clip: Clip, random: Generator) -> Clip:
    """A bar 12 to 20 times as long as it is wide, lying or upright, crosses the scene and is the target."""
    return _pasted(clip, random, _bar(clip, random))


def square_target(clip: Clip, random: Generator) -> Clip:
    """The control for `thin_target`: a square of the bar's area, on its path."""
    return _pasted(clip, random, np.full(2, np.sqrt(_bar(clip, random).prod())))


def _bar(clip: Clip, random: Generator) -> Floats:
    length = min(200, 0.6 * min(clip.size))
    return random.permutation([length, length / random.uniform(12, 20)])


def _pasted(clip: Clip, random: Generator, sides: Floats) -> Clip:
    width, height = np.maximum(sides.round(), 1).astype(int)
    path = np.outer(np.linspace(-1, 1, len(clip)), direction(random)) * 0.15 * min(clip.size)
    corners = (np.subtract(clip.size, (width, height)) / 2 + path).round().astype(int)
    body = np.add(random.integers(150, 216, 3), random.integers(-40, 41, (6, 6, 1))).astype(np.uint8)
    sprite = cv2.rectangle(cv2.resize(body, (width, height)), (0, 0, width, height), (30, 30, 30))

    def paste(picture: Picture, number: int) -> Picture:
        (x, y), picture = corners[number], picture.copy()
        picture[y : y + height, x : x + width] = sprite if picture.ndim == 3 else sprite[..., 0]
        return picture

    boxes, always = np.hstack([corners, np.tile((width, height), (len(clip), 1))]), np.ones(len(clip), bool)
    return replace(clip.changed(paste), boxes=boxes.astype(float), present=always, scored=always)
