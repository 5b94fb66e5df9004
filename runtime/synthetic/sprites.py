"""Cars and trees, seen from above."""

import cv2
import numpy as np

from moetrack.runtime.sources.frames import Picture
from moetrack.runtime.synthetic.paint import SHADOW_DIRECTION, Paint, Sprite, fill, pose, rectangle, shade

CAR_SIZE = (42, 20)
"""Length and width in pixels of the terrain. A car points along +x."""

_OVERSAMPLING = 4
_GLASS = (58, 44, 34, 70)


def car(body: Paint, *, striped: bool = False) -> Sprite:
    length, width = CAR_SIZE
    size = (length + 4, width + 4)
    canvas = np.zeros((size[1] * _OVERSAMPLING, size[0] * _OVERSAMPLING, 4), np.uint8)
    centre = pose(((canvas.shape[1] - 1) / 2, (canvas.shape[0] - 1) / 2), scale=_OVERSAMPLING)

    def symmetric(side: list[tuple[float, float]], paint: Paint) -> None:
        outline = np.array(side + [(x, -y) for x, y in reversed(side)])
        fill(canvas, outline * _OVERSAMPLING + centre[:2, 2], paint)

    def pair(x: float, y: float, along: float, across: float, paint: Paint) -> None:
        for side in (-y, y):
            fill(canvas, rectangle(centre @ pose((x, side)), along, across), paint)

    for axle in (-12, 12):
        pair(axle, 8.7, 8, 2.6, (24, 24, 24, body[3] + 45))
    symmetric([(-21, 5), (-19.5, 8.3), (-16, 9.3), (14, 9.3), (19, 7.8), (21, 4)], shade(body, 0.72))
    symmetric([(-20, 4), (-18.5, 7.3), (14, 7.8), (18.5, 6.3), (20, 3)], body)
    symmetric([(9, 5.5), (18, 4.5), (19.5, 2)], shade(body, 1.06, heat=50))  # The engine warms the bonnet.
    if striped:
        pair(0, 1.9, 40, 2, (240, 240, 240, body[3] + 20))
    symmetric([(-16, 3), (-14.5, 6.8), (7, 7.6), (9.5, 3)], _GLASS)
    symmetric([(-11, 5), (-10, 5.9), (2, 6.1), (3.2, 3)], shade(body, 1.12, heat=-15))
    if striped:
        pair(-3.9, 1.9, 14, 2, (250, 250, 250, body[3] - 15))
    pair(5.5, 9, 1.6, 2, body)
    pair(19, 5.6, 1.6, 2.8, (225, 240, 245, body[3] + 30))
    pair(-20, 5.6, 1.2, 3, (30, 30, 150, body[3]))
    return _shrunk(canvas, size)


def tree(random: np.random.Generator, leaves: Paint) -> Sprite:
    """A crown 44 pixels across: a dome of leaf clumps, each lit on its sunny side."""
    side = 48 * _OVERSAMPLING
    canvas = np.zeros((side, side, 4), np.uint8)
    for distance in np.sqrt(np.linspace(1, 0, 70)):
        angle = random.uniform(0, 2 * np.pi)
        offset = np.array([np.cos(angle), np.sin(angle)]) * distance * random.uniform(0.8, 1)
        light = 1.05 - 0.4 * float(offset @ SHADOW_DIRECTION) - 0.2 * distance + random.uniform(-0.12, 0.12)
        radius = side * random.uniform(0.06, 0.11)
        for size, gain in ((1, 0.62), (0.8, 0.92), (0.45, 1.16)):
            x, y = side * (0.5 + 0.37 * offset) - (1 - size) * radius * SHADOW_DIRECTION
            paint = shade(leaves, light * gain, heat=26 * (light * gain - 1))
            cv2.circle(canvas, (int(x), int(y)), int(radius * size), paint, cv2.FILLED)
    return _shrunk(canvas, (48, 48))


def _shrunk(canvas: Picture, size: tuple[int, int]) -> Sprite:
    cover = (canvas[..., 3] > 0).astype(np.float32)
    return Sprite(
        paint=cv2.resize(canvas.astype(np.float32), size, interpolation=cv2.INTER_AREA),
        cover=cv2.resize(cover, size, interpolation=cv2.INTER_AREA),
    )
