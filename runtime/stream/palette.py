"""Recognises a thermal picture's false colours, and has the crop turn them back into grey levels."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from moetrack.runtime import _native
from moetrack.runtime.backends.interface import Device
from moetrack.runtime.pictures import PictureView
from moetrack.runtime.result import Box
from moetrack.runtime.stream.palette_colours import palettes

GREY, ISOTHERM, UNKNOWN = "grey", "isotherm", "unknown"
"""Grey is left as it is. An isotherm is grey with colours for some temperatures, of which all but blue count as hot.
Unknown colours give way to their brightness, which rises with heat in most palettes."""
WATCH_GRID, TARGET_GRID, CHOICE_GRID = (16, 12), (6, 6), (64, 48)
TO_LUMA_AND_CHROMA = np.array([[0.114, 0.587, 0.299], [0.25, -0.166, -0.084], [-0.04, -0.21, 0.25]], np.float32).T
"""From B, G, R, to the space in which colours are compared. Chroma counts half, because video blurs it."""
MAX_DISTANCE = 30
"""No sample counts as further from a palette than this, so that coloured text has little say."""
TINT = 9
"""The distance from grey from which a colour is more than a tint."""
MAX_MISFIT = 0.2
"""The mean distance from a palette, as a share of the colours' spread, beyond which a picture is not in it."""
LIKENESS, MIN_AGREEMENT = 0.7, 0.9
"""If brightness leaves under that share of a palette's misfit, the palette's levels need that correlation with it."""
LOYALTY = 0.8
"""The factor on the present palette's misfit, which keeps the choice from wavering."""
MIN_NEUTRAL = 0.3
"""The share of an isotherm that is grey."""
MISFIT_CHANGE = 0.25
"""A change of the mean distance by 1 and this share of itself has the palette chosen again."""
RECHECK_FRAMES = 60
"""A view with few colours fits several palettes, so the choice is reviewed."""


class Palette:
    def __init__(self, device: Device) -> None:
        self._device = device
        self.name, self.has_seen = GREY, False
        self._tables: dict[str, NDArray[np.uint8]] = {}
        self._distances = _levels_and_distances(UNKNOWN)[1]
        """Of each colour, from the palette."""
        self._misfit, self._age = 0.0, 0
        """When the palette was chosen, and the frames since."""

    def update(self, picture: PictureView, targets: Sequence[Box] = ()) -> bool:
        """Whether the palette has changed. The targets are in its own pixels."""
        was, self.has_seen = self.name if self.has_seen else None, True
        if not _has_colours(picture):
            return False
        self._age += 1
        whole = (0, 0, *picture.size)
        colours = self._device.sample_colours(picture, whole, *WATCH_GRID)
        change = abs(_native.mean_entry(colours, self._distances) - self._misfit)
        if change > 1 + MISFIT_CHANGE * self._misfit or (self.name != GREY and self._age >= RECHECK_FRAMES):
            self.name = _choose(self._device.sample_colours(picture, whole, *CHOICE_GRID), self.name)
            self._distances = _levels_and_distances(self.name if self.name in palettes() else UNKNOWN)[1]
            self._misfit, self._age = _native.mean_entry(colours, self._distances), 0
        if self.name == GREY and targets:  # The grid can miss an isotherm that covers only a small target.
            colours = self._device.sample_colours(picture, targets[self._age % len(targets)], *TARGET_GRID)
            if _native.mean_entry(colours, self._distances) > self._misfit + TINT / 4:
                self.name, self._age = ISOTHERM, 0
        return was not in (None, self.name)

    def undo(self, picture: PictureView) -> None:
        if self.name == GREY or not _has_colours(picture):
            return
        if self.name not in self._tables:
            levels = _levels_and_distances(self.name)[0]
            self._tables[self.name] = self._device.allocate_table(levels.size)
            self._tables[self.name][:] = levels
        picture.native.set_palette(self._tables[self.name].ctypes.data)


def _has_colours(picture: PictureView) -> bool:
    return not (picture.native.is_grey or picture.is_deep)


def _choose(colours: NDArray[np.uint8], present: str) -> str:
    samples = colours.reshape(-1, 3)
    _, firsts, counts = np.unique((samples >> 3) @ (1, 1 << 5, 1 << 10), return_index=True, return_counts=True)
    points = samples[firsts] @ TO_LUMA_AND_CHROMA
    # Most of a picture is a few colours that many palettes have. The rare ones tell which it is.
    weights = np.sqrt(counts) / np.sqrt(counts).sum()
    chromas = _nearest(points, UNKNOWN)[1]
    if chromas.max() < TINT:
        return GREY
    fits = {name: _nearest(points, name) for name in palettes()}
    misfits = {name: weights @ fit[1] * (LOYALTY if name == present else 1) for name, fit in fits.items()}
    spread = np.sqrt((weights @ (points - weights @ points) ** 2).sum())
    by_brightness = _brightness_misfit(points, weights)
    for name in sorted(misfits, key=misfits.__getitem__):
        if misfits[name] >= MAX_MISFIT * spread:
            break
        if by_brightness > LIKENESS * misfits[name] or _rises_with(fits[name][0], points[:, 0], weights):
            return name
    is_neutral = chromas < 1 + points[:, 0] / 10
    return ISOTHERM if counts @ is_neutral >= MIN_NEUTRAL * len(samples) else UNKNOWN


def _rises_with(levels: NDArray[np.intp], lumas: NDArray[np.float32], weights: NDArray[np.float64]) -> bool:
    (one, shared), (_, other) = np.cov(levels, lumas, aweights=weights)
    return bool(shared > MIN_AGREEMENT * np.sqrt(one * other))


def _brightness_misfit(points: NDArray[np.float32], weights: NDArray[np.float64]) -> float:
    """The mean distance from the best palette in which brightness rises with heat."""
    _, steps = np.unique(points[:, 0] // 8, return_inverse=True)
    sums = np.column_stack([np.bincount(steps, weights * part) for part in points.T[1:]])
    means = sums / np.bincount(steps, weights)[:, None]
    return float(weights @ np.hypot(*(points[:, 1:] - means[steps]).T))


def _nearest(points: NDArray[np.float32], name: str) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """The level of the palette's nearest colour to each point, and the distance to it."""
    if name == UNKNOWN:
        return points[:, 0].round().astype(np.intp), np.minimum(np.hypot(points[:, 1], points[:, 2]), MAX_DISTANCE)
    levels, distances = _native.nearest(points, palettes()[name] @ TO_LUMA_AND_CHROMA)
    return levels.astype(np.intp), np.minimum(distances, MAX_DISTANCE)


@cache
def _levels_and_distances(name: str) -> NDArray[np.uint8]:
    """Two tables in the order of csrc/picture.h's `palette_index`."""
    cells = 1 << _native.PALETTE_BITS
    middles = (np.indices((cells,) * 3, np.float32).reshape(3, -1).T[:, ::-1] + 0.5) * (256 / cells) - 0.5
    points = np.asarray(middles @ TO_LUMA_AND_CHROMA, np.float32)
    levels, distances = _nearest(points, UNKNOWN if name == ISOTHERM else name)
    if name == ISOTHERM:
        levels = middles[:, 1:].max(axis=1).astype(np.intp)
    elif name != UNKNOWN:
        # A cell's middle may lie off a palette that runs along the cube's edge, so its own colours speak for it.
        own = (palettes()[name] >> 8 - _native.PALETTE_BITS) @ (1, cells, cells**2)
        levels[own] = (np.bincount(own, np.arange(256))[own] / np.bincount(own)[own]).round()
    return np.array([levels, distances.round()], np.uint8)
