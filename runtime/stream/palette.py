"""Recognises a thermal picture's false colours, and has the crop turn them back into grey levels."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from moetrack.runtime import _native
from moetrack.runtime.backends.interface import Device
from moetrack.runtime.geometry import window_around
from moetrack.runtime.pictures import PictureView
from moetrack.runtime.result import Box
from moetrack.runtime.stream.palette_colours import palettes
from moetrack.runtime.stream.palette_learning import Floats, Ramp, aligned, by_brightness, joined, learn, trace

SCENE_GRID, TARGET_GRID, TARGET_FACTOR = (48, 36), (32, 32), 3
SCENE_FRAMES = 4
"""The whole scene is sampled once in so many frames, and a target's surroundings on each."""
TO_LUMA_AND_CHROMA = np.array([[0.114, 0.587, 0.299], [0.25, -0.166, -0.084], [-0.04, -0.21, 0.25]], np.float32).T
"""From B, G, R, to the space in which colours are compared. Chroma counts half, because video blurs it."""
LEVELS = np.arange(256, dtype=np.float32)
GREY = Ramp(np.outer(LEVELS, np.array([1, 0, 0], np.float32)), LEVELS)
MARKS = np.array([(0, 0, 255), (0, 128, 255), (0, 255, 255), (0, 255, 0), (255, 0, 0)], np.float32) @ TO_LUMA_AND_CHROMA
ISOTHERM = Ramp(np.vstack([GREY.colours, MARKS]), np.append(LEVELS, np.array([255, 255, 255, 255, 0], np.float32)))
"""Grey, with red, orange, yellow and green for hot, and blue for cold."""
MAX_DISTANCE = 30
"""No sample counts as further from a palette than this, so that coloured text has little say."""
TINT = 9
"""The distance from grey from which a colour is more than a tint."""
MAX_MISFIT = 0.2
"""The mean distance from a palette, as a share of the colours' spread, beyond which a picture is in none."""
MARGIN = 0.05
"""A known palette, or brightness, is taken if its misfit is within this of the traced one's."""
MISFIT_CHANGE = 0.5
"""A change of the misfit by this, and by this share of itself, has the palette chosen again."""
SAME_SCENE = 0.6
"""The correlation of learnt levels with the frame before that shows the two to be of one scene."""
SAME_LEVELS = 2
"""The further error, in levels, that a known palette may have. Unlike a learnt one, it has the colours not yet seen."""

Colours = NDArray[np.uint8]
Grid = tuple[int, int]
View = tuple[Box, Colours]


class Palette:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._ramp, self._misfits = GREY, _grey_tables()[1]
        self._table: NDArray[np.uint8] | None = None
        """None while the picture is grey, and left as it is."""
        self._views: dict[Grid, View] = {}
        self._usual = dict.fromkeys((SCENE_GRID, TARGET_GRID), 0.0)
        """The misfits when the palette was chosen."""
        self._frames = 0

    def update(self, picture: PictureView, target: Box | None = None) -> None:
        """The target is in the picture's own pixels."""
        is_due, self._frames = self._frames % SCENE_FRAMES == 0, self._frames + 1
        if picture.is_deep or (picture.native.is_grey and not is_due):
            return
        views = {}
        if is_due or not target or not self._views:
            views[SCENE_GRID] = self._view(picture, SCENE_GRID, (0, 0, *picture.size))
        if target:
            left, top, side = window_around(target, TARGET_FACTOR)
            views[TARGET_GRID] = self._view(picture, TARGET_GRID, (left, top, side, side))
        else:
            self._views.pop(TARGET_GRID, None)
        for grid, (_, colours) in views.items():
            rise = _native.mean_entry(colours, self._misfits) - self._usual[grid]
            # The target need not be the one that the palette was chosen for, so only a rise counts there.
            if (abs(rise) if grid == SCENE_GRID else rise) > MISFIT_CHANGE * (1 + self._usual[grid]):
                self._change(picture, views)
                return
        self._views.update(views)

    def undo(self, picture: PictureView) -> PictureView:
        if self._table is None or picture.native.is_grey or picture.is_deep:
            return picture
        picture.native.set_palette(self._table.ctypes.data)
        return picture._replace(palette=self._table)

    def _view(self, picture: PictureView, grid: Grid, region: Box) -> View:
        return region, self._device.sample_colours(picture, region, *grid)

    def _change(self, picture: PictureView, views: dict[Grid, View]) -> None:
        """Looks again at the regions that were last seen, so that all that is kept is in the new palette."""
        again = {grid: self._view(picture, grid, region) for grid, (region, _) in self._views.items()}
        self._choose([colours for _, colours in (again or views).values()])
        self._views = again | views
        misfits = {grid: _native.mean_entry(colours, self._misfits) for grid, (_, colours) in self._views.items()}
        self._usual = {SCENE_GRID: misfits[SCENE_GRID], TARGET_GRID: max(misfits.values())}

    def _choose(self, grids: Sequence[Colours]) -> None:
        now = [grid @ TO_LUMA_AND_CHROMA for grid in grids]
        if _chromas(now).max() < TINT:
            self._ramp, self._table, self._misfits = GREY, None, _grey_tables()[1]
            return
        before = [self._ramp.nearest(colours @ TO_LUMA_AND_CHROMA)[0] for _, colours in self._views.values()]
        self._ramp = (before and _continuing(now, before, self._ramp)) or _by_itself(now)
        levels, self._misfits = _tables(self._ramp)
        self._table = self._device.allocate_table(levels.size)
        self._table[:] = levels


def _continuing(now: Sequence[Floats], before: Sequence[Floats], old: Ramp) -> Ramp | None:
    """The palette that gives the levels of the frame before. None if that showed another scene."""
    before = [aligned(levels.reshape(grid.shape[:2]), grid).ravel() for levels, grid in zip(before, now, strict=True)]
    learnt = learn(now, np.concatenate(before))
    pairs = list(zip(now, before, strict=True))
    if max(_correlation(learnt.nearest(grid)[0], levels) for grid, levels in pairs) < SAME_SCENE:
        return None

    def errors(ramp: Ramp) -> Floats:
        return np.array([np.sqrt(np.mean((ramp.nearest(grid)[0] - levels) ** 2)) for grid, levels in pairs])

    if np.all(errors(known := _closest_known(*_distinct(now))) < errors(learnt) + SAME_LEVELS):
        return known
    # Levels that are not in view keep their colours, as they do under an isotherm or text.
    unseen = (old.levels < learnt.levels[0]) | (old.levels > learnt.levels[-1])
    return Ramp(*(np.concatenate([new, kept[unseen]]) for new, kept in zip(learnt, old, strict=True)))


def _by_itself(now: Sequence[Floats]) -> Ramp:
    """A traced palette fits as well as any can, but text or compression may have put its colours out of order."""
    distinct, traced = _distinct(now), trace(now)
    least = _misfit(traced, *distinct)
    allowed = min(least + MARGIN, MAX_MISFIT)
    if _misfit(known := _closest_known(*distinct), *distinct) < allowed:
        return known
    if np.median(_chromas(now)) < TINT / 2:
        return ISOTHERM
    return GREY if least > MAX_MISFIT or _misfit(by_brightness(now), *distinct) < allowed else traced


def _closest_known(points: Floats, weights: Floats) -> Ramp:
    ramps = (Ramp(colours @ TO_LUMA_AND_CHROMA, LEVELS) for colours in palettes().values())
    return min(ramps, key=lambda ramp: _misfit(ramp, points, weights))


def _misfit(ramp: Ramp, points: Floats, weights: Floats) -> float:
    spread = np.sqrt((weights @ (points - weights @ points) ** 2).sum())
    return float(weights @ np.minimum(ramp.nearest(points)[1], MAX_DISTANCE) / max(spread, 1))


def _distinct(grids: Sequence[Floats]) -> tuple[Floats, Floats]:
    """Colours, and their weights. Most of a picture is a few colours that many palettes have; the rare ones tell."""
    points = joined(grids)
    _, firsts, counts = np.unique(points // 4 @ (1, 1 << 8, 1 << 16), return_index=True, return_counts=True)
    return points[firsts], np.sqrt(counts) / np.sqrt(counts).sum()


def _chromas(grids: Sequence[Floats]) -> Floats:
    return np.asarray(np.hypot(*joined(grids).T[1:]))


def _correlation(one: Floats, other: Floats) -> float:
    (first, shared), (_, second) = np.cov(one, other)
    return float(shared / np.sqrt((first + 1) * (second + 1)))


@cache
def _grey_tables() -> NDArray[np.uint8]:
    return _tables(GREY)


def _tables(ramp: Ramp) -> NDArray[np.uint8]:
    """Each colour's level and misfit, in the order of csrc/picture.h's `palette_index`.

    A misfit is a quarter of the squared distance, so that a few pixels of an isotherm outweigh a tint of them all.
    """
    cells = 1 << _native.PALETTE_BITS
    middles = (np.indices((cells,) * 3, np.float32).reshape(3, -1).T[:, ::-1] + 0.5) * (256 / cells) - 0.5
    levels, distances = ramp.nearest(np.asarray(middles @ TO_LUMA_AND_CHROMA, np.float32))
    # A cell's middle may lie off a palette that runs along the cube's edge, so its own colours speak for it.
    colours = (ramp.colours @ np.linalg.inv(TO_LUMA_AND_CHROMA)).round().astype(np.intp)
    own = (colours >> 8 - _native.PALETTE_BITS) @ (1, cells, cells**2)
    levels[own] = np.bincount(own, ramp.levels)[own] / np.bincount(own)[own]
    return np.array([levels, np.minimum(distances, MAX_DISTANCE) ** 2 / 4]).round().astype(np.uint8)
