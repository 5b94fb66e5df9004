"""The countryside, painted once. A road winds from west to east, and the map repeats in that direction."""

from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from moetrack.runtime.sources.frames import Picture
from moetrack.runtime.synthetic import sprites
from moetrack.runtime.synthetic.paint import (
    SHADOW_DIRECTION,
    clouds,
    fill,
    pose,
    rectangle,
    shade,
    stamp,
    stroke,
)

WIDTH, HEIGHT = 2048, 1024
LANE = 14
"""From the middle of the road to the middle of a lane."""

_GRASS = (66, 122, 98, 88)
_CROPS = [(92, 168, 192, 122), (58, 128, 92, 76), (84, 112, 140, 132), (70, 150, 136, 94), (112, 170, 184, 116)]
_LEAVES = [(44, 104, 62, 58), (40, 116, 84, 64), (50, 92, 52, 54), (42, 122, 116, 68)]
_ROOFS = [(70, 96, 176, 150), (118, 112, 110, 128), (78, 104, 150, 142), (186, 184, 178, 84)]
_ASPHALT = (98, 95, 94, 112)
_GRAVEL = (132, 158, 172, 124)
_WATER = (104, 96, 52, 36)
_FIELD_EDGES = (0, 250, 520, 800, 1040, 1330, 1560, 1810, WIDTH)
_VILLAGES = ((170, 520), (1400, 1700))
_TRACKS = (520, 1330, 1810)


def road(x: ArrayLike, offset: float = 0.0) -> NDArray[np.float64]:
    """(..., 2) points `offset` to the right of the road's centre line, looking east."""
    x = np.asarray(x, float)
    heading = road_heading(x)
    return np.stack([x - offset * np.sin(heading), _road_y(x) + offset * np.cos(heading)], axis=-1)


def road_heading(x: ArrayLike) -> NDArray[np.float64]:
    x = np.asarray(x, float)
    return np.asarray(np.arctan(_road_y(x + 0.5) - _road_y(x - 0.5)))


def paint_terrain() -> Picture:
    """(HEIGHT, WIDTH, 4) uint8: blue, green, red and heat."""
    random = np.random.default_rng(1)
    canvas = np.tile(np.full((1, WIDTH, 4), _GRASS, np.uint8), (HEIGHT, 1, 1))
    hedges = _paint_fields(canvas, random)
    _paint_river(canvas)
    _paint_tracks(canvas)
    _weather(canvas, random, strength=0.07)
    _paint_road(canvas)
    _paint_villages(canvas, random)
    _weather(canvas, random, strength=0.025)
    _paint_trees(canvas, random, hedges)
    return canvas


def _road_y(x: NDArray[np.float64]) -> NDArray[np.float64]:
    phase = 2 * np.pi * x / WIDTH
    return np.asarray(HEIGHT / 2 + 62 * np.sin(2 * phase + 0.4) + 26 * np.sin(3 * phase + 2))


def _river_x(y: ArrayLike) -> NDArray[np.float64]:
    y = np.asarray(y, float)
    return np.asarray(1040 + 48 * np.sin(y / 105) + 14 * np.sin(y / 43))


def _paint_fields(canvas: Picture, random: np.random.Generator) -> list[NDArray[np.float64]]:
    """Strips that follow the road on both sides. Returns points along their hedges."""
    hedges = []
    for side in (-1, 1):
        for west, east in pairwise(_FIELD_EDGES):
            x = np.linspace(west + 5, east - 5, 16)
            built_up = any(start < (west + east) / 2 < end for start, end in _VILLAGES)
            for near, far in pairwise((135 if built_up else 46, random.uniform(210, 280), 420, 640)):
                crop = shade(_CROPS[random.integers(len(_CROPS))], random.uniform(0.9, 1.05))
                inner, outer = (np.stack([x, _road_y(x) + side * distance], 1) for distance in (near, far - 9))
                fill(canvas, np.concatenate([inner, outer[::-1]]), crop)
                if random.random() < 0.5:
                    rows = np.linspace(inner, outer, int((far - near) / 7))
                else:
                    rows = np.linspace([inner[0], outer[0]], [inner[-1], outer[-1]], (east - west) // 7)
                    rows[..., 1] = _road_y(rows[..., 0]) + side * np.array([near, far - 9])
                for row in rows:
                    stroke(canvas, row, shade(crop, random.uniform(0.8, 0.93), heat=-7))
                if random.random() < 0.6:
                    hedges.append(outer[random.random(len(outer)) < 0.8])
                if random.random() < 0.5:
                    hedges.append(np.linspace(inner[0], outer[0], int((far - near) / 22)))
    return hedges


def _paint_river(canvas: Picture) -> None:
    y = np.arange(-16, HEIGHT + 32, 16)
    course = np.stack([_river_x(y), y], 1)
    stroke(canvas, course, _GRASS, 170)
    stroke(canvas, course, _GRAVEL, 66)
    for depth in np.linspace(0, 1, 5):
        stroke(canvas, course, shade(_WATER, 1.3 - 0.35 * depth, heat=14 * (1 - depth)), int(58 - 30 * depth))


def _paint_tracks(canvas: Picture) -> None:
    for x in _TRACKS:
        stroke(canvas, [(x, 0), (x, HEIGHT)], _GRAVEL, 17)
        stroke(canvas, [(x, 0), (x, HEIGHT)], (96, 142, 136, 104), 2)


def _paint_road(canvas: Picture) -> None:
    x = np.arange(-32, WIDTH + 48, 16)
    line = (214, 218, 218, 98)
    stroke(canvas, road(x), shade(_GRAVEL, 0.85), 4 * LANE + 10)
    stroke(canvas, road(x), _ASPHALT, 4 * LANE + 2)
    for side in (-1, 1):
        for wheel in (-7, 7):
            stroke(canvas, road(x, side * LANE + wheel), shade(_ASPHALT, 0.94, heat=4), 4)
        stroke(canvas, road(x, side * (2 * LANE - 1)), line)
        parapet = road(_river_x(_road_y(np.array(1040.0))) + np.linspace(-62, 62, 9), side * (2 * LANE + 5))
        stroke(canvas, parapet + 5 * SHADOW_DIRECTION, (52, 50, 38, 50), 4)
        stroke(canvas, parapet, (186, 194, 198, 140), 4)
    for dash in x[::2]:
        stroke(canvas, road([dash, dash + 14]), line)


def _paint_villages(canvas: Picture, random: np.random.Generator) -> None:
    for west, east in _VILLAGES:
        for side in (-1, 1):
            for x in np.arange(west + random.uniform(0, 30), east - 50, 98):
                plot = pose(road(x, side * random.uniform(82, 96)), float(road_heading(x)))
                stroke(canvas, [road(x + 10, side * 41), plot[:2, 2]], (150, 160, 166, 126), 15)
                _paint_house(canvas, plot, random)


def _paint_house(canvas: Picture, plot: NDArray[np.float64], random: np.random.Generator) -> None:
    length, depth = random.uniform(56, 74), random.uniform(40, 48)
    roof = _ROOFS[random.integers(len(_ROOFS))]
    eaves = rectangle(plot, length, depth)
    ridge = rectangle(plot, length - depth * random.choice([0, 0.8]), 0)
    outline = np.concatenate([eaves, eaves + 15 * SHADOW_DIRECTION]).astype(np.float32)
    fill(canvas, cv2.convexHull(outline)[:, 0], (46, 66, 50, 68))
    for corner, light in enumerate((1.14, 0.8, 0.68, 1.0)):
        ends = [corner, (corner + 1) % 4]
        slope = shade(roof, light, heat=50 * (light - 1))
        fill(canvas, np.concatenate([eaves[ends], ridge[ends][::-1]]), slope)
        for tiles in np.linspace(eaves[ends], ridge[ends], 7):
            stroke(canvas, tiles, shade(slope, 0.9))
    chimney = plot @ pose((random.uniform(-12, 12), 7))
    fill(canvas, rectangle(chimney, 6, 6) + 3 * SHADOW_DIRECTION, shade(roof, 0.45))
    fill(canvas, rectangle(chimney, 6, 6), (150, 160, 172, 215))


def _paint_trees(canvas: Picture, random: np.random.Generator, hedges: list[NDArray[np.float64]]) -> None:
    bank_y = random.uniform(0, HEIGHT, 130)
    banks = np.stack([_river_x(bank_y) + random.choice([-1, 1], 130) * random.uniform(42, 105, 130), bank_y], 1)
    copses = [random.normal(centre, (52, 42), (45, 2)) for centre in ((690, 300), (1250, 690), (90, 720))]
    verges = [road(random.uniform(0, WIDTH, 16), side * 58) for side in (-1, 1)]
    spots = np.concatenate([*hedges, banks, *copses, *verges])
    spots += random.normal(0, 3, spots.shape)
    x, y = spots.T
    clear = (np.abs(y - _road_y(x)) > 60) & (np.abs(x - _river_x(y)) > 34) & (np.abs(x - WIDTH / 2) < WIDTH / 2 - 40)
    for west, east in _VILLAGES:
        clear &= (np.abs(y - _road_y(x)) > 135) | (x < west - 50) | (x > east)
    crowns = [sprites.tree(random, leaves) for leaves in _LEAVES * 2]
    # Far from the sun first, so that each shadow falls on the trees behind it.
    for spot in sorted(spots[clear], key=lambda spot: -float(spot @ SHADOW_DIRECTION)):
        scale = random.uniform(0.55, 1.1)
        stamp(canvas, crowns[random.integers(len(crowns))], pose(spot, scale=scale), shadow_length=14 * scale)


def _weather(canvas: Picture, random: np.random.Generator, strength: float) -> None:
    """Mottle everything painted so far, as soil, damp and wear do."""
    light = clouds(random, (512, 256), feature=70, falloff=1.1)
    dryness = clouds(random, (512, 256), feature=90)
    channels = [light - 0.2 * dryness, light, light + 0.6 * dryness, 0.5 * light + 0.7 * dryness]
    gain = np.clip(128 * (1 + strength * np.dstack(channels)), 0, 255).astype(np.uint8)
    cv2.multiply(canvas, np.tile(gain, (HEIGHT // 256, WIDTH // 512, 1)), canvas, 1 / 128)
