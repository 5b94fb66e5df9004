"""What thermal cameras do: palettes, polarity, raw counts, and pictures that are late or out of line."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from moetrack.benchmarks.disturbing.clip import Clip, Pair, direction, grey, onset
from moetrack.runtime.sources.frames import Picture

PALETTES = [cv2.COLORMAP_JET, cv2.COLORMAP_TURBO, cv2.COLORMAP_RAINBOW, cv2.COLORMAP_INFERNO, cv2.COLORMAP_HOT]
LEVELS = np.arange(256, dtype=np.uint8)[:, None]
SMALL_CORE = (160, 120)


def palette(clip: Clip, random: Generator, since: int = 0) -> Clip:
    """False colour, from the first frame."""
    return _coloured(clip, cv2.applyColorMap(LEVELS, int(random.choice(PALETTES))), since)


def palette_switch(clip: Clip, random: Generator) -> Clip:
    """From white-hot to false colour in flight."""
    return palette(clip, random, onset(random))


def odd_palette(clip: Clip, random: Generator) -> Clip:
    """From white-hot to a palette that no list has, in flight. It runs through four to six random colours."""
    stops = random.integers(0, 256, (3, random.integers(4, 7)))
    channels = [np.interp(LEVELS, np.linspace(0, 255, len(channel)), channel) for channel in stops]
    return _coloured(clip, np.dstack(channels).astype(np.uint8), onset(random))


def isotherm(clip: Clip, random: Generator) -> Clip:
    """From some frame on, the warmer part of the target and all that is as warm turn red and yellow."""
    x, y, w, h = clip.boxes[0].clip(0).round().astype(int)
    _, first = next(iter(clip.frames()))
    assert first is not None
    level = min(int(np.quantile(grey(first)[y : y + h + 1, x : x + w + 1], random.uniform(0.4, 0.8))), 250)
    colours = np.dstack([LEVELS] * 3)
    colours[level:, 0] = np.linspace((0, 0, 255), (0, 255, 255), 256 - level)
    return _coloured(clip, colours, onset(random))


def black_hot(clip: Clip, random: Generator, since: int = 0) -> Clip:
    """Hot things are dark, and the tracker is not told."""
    return clip.changed(lambda picture, number: ~picture if number >= since else picture, "tir")


def polarity_switch(clip: Clip, random: Generator) -> Clip:
    """From white-hot to black-hot in flight."""
    return black_hot(clip, random, onset(random))


def hot_corner(clip: Clip, random: Generator) -> Clip:
    """In a 16-bit scene that spans 5 K, a fire of 100 to 350 degrees Celsius starts in the farthest corner."""
    since, level = onset(random), random.integers(37_315, 62_315)
    sides = (np.array(clip.size) * random.uniform(0.08, 0.2)).astype(int)
    x, y = np.where(clip.centres.mean(axis=0) < np.divide(clip.size, 2), clip.size - sides, 0)

    def burn(picture: Picture, number: int) -> Picture:
        counts = _centikelvin(picture)
        if number >= since:
            counts[y : y + sides[1], x : x + sides[0]] = level
        return counts

    return clip.changed(burn, "tir")


def telemetry_rows(clip: Clip, random: Generator) -> Clip:
    """A 160x120 core adds one to three rows of counters, below its 16-bit picture or above it."""
    count, above = random.integers(1, 4), random.random() < 0.3
    rows = np.zeros((count, SMALL_CORE[0]), np.uint16)
    rows[:, :60] = random.integers(0, 1 << 16, (count, 60))

    def append(picture: Picture, number: int) -> Picture:
        counters = rows.copy()
        counters[0, 1] = number
        counts = _centikelvin(cv2.resize(picture, SMALL_CORE, interpolation=cv2.INTER_AREA))
        return np.vstack([counters, counts] if above else [counts, counters])

    boxes = clip.boxes * np.tile(np.divide(SMALL_CORE, clip.size), 2) + [0, count * above, 0, 0]
    return replace(clip.changed(append, "tir"), boxes=boxes, size=(SMALL_CORE[0], SMALL_CORE[1] + int(count)))


def late_thermal(clip: Clip, random: Generator) -> Clip:
    """By 3 to 8 frames."""
    delay = int(random.integers(3, 9))

    def frames() -> Iterator[Pair]:
        waiting: deque[Picture | None] = deque(maxlen=delay + 1)
        for rgb, tir in clip.frames():
            waiting.append(tir)
            yield rgb, waiting[0]

    return replace(clip, frames=frames)


def offset_thermal(clip: Clip, random: Generator) -> Clip:
    """By 6 to 14 pixels."""
    return clip.shifted(np.tile(np.round(direction(random) * random.uniform(6, 14)), (len(clip), 1)), "tir")


def _coloured(clip: Clip, colours: Picture, since: int) -> Clip:
    return clip.changed(
        lambda picture, number: cv2.applyColorMap(grey(picture), colours) if number >= since else picture, "tir"
    )


def _centikelvin(picture: Picture) -> Picture:
    return 29_000 + 2 * grey(picture).astype(np.uint16)
