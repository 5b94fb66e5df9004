"""Recognises a thermal picture's false colours, and has the crop turn them back into grey levels."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from moetrack.runtime import _native
from moetrack.runtime.backends.interface import Device
from moetrack.runtime.pictures import PictureView
from moetrack.runtime.stream.palette_colours import palettes

GREY, UNKNOWN = "grey", "unknown"
"""Grey is left as it is, and unknown colours give way to their brightness, which rises with heat in most palettes."""
GRID = 16, 12
TO_LUMA_AND_CHROMA = np.array([[0.114, 0.587, 0.299], [0.25, -0.166, -0.084], [-0.04, -0.21, 0.25]], np.float32).T
"""From B, G, R, to the space in which colours are compared. Chroma counts half, because video blurs it."""
MAX_DISTANCE = 30
"""No sample counts as further from a palette than this, so that coloured text has little say."""
TINT = 9
"""The mean distance from grey up to which a picture is grey, unless a palette fits it far better."""
MAX_MISFIT = 8
"""The mean distance from a palette beyond which a picture is not in it."""
MISFIT_CHANGE = 0.25
"""A change of that mean by 1 and this share of itself has the palette chosen again."""
RECHECK_FRAMES = 60
"""A view with few colours fits several palettes, so the choice is reviewed."""


class Palette:
    def __init__(self, device: Device) -> None:
        self._device = device
        self.name, self.has_seen = GREY, False
        self._tables: dict[str, NDArray[np.uint8]] = {}
        self._misfit, self._age = 0.0, 0
        """When the palette was chosen, and the frames since."""

    def update(self, picture: PictureView) -> None:
        self.has_seen = True
        if not _has_colours(picture):
            return
        self._age += 1
        is_due = self.name != GREY and self._age >= RECHECK_FRAMES
        if is_due or abs(self._misfit_of(picture) - self._misfit) > 1 + MISFIT_CHANGE * self._misfit:
            self.name = _choose(self._device.sample_colours(picture, (0, 0, *picture.size), *GRID), self.name)
            self._misfit, self._age = self._misfit_of(picture), 0

    def undo(self, picture: PictureView) -> None:
        if self.name != GREY and _has_colours(picture):
            picture.native.set_palette(self._table()[0].ctypes.data)

    def _misfit_of(self, picture: PictureView) -> float:
        """Read through the table of distances, a picture's brightness is its distance from the palette."""
        probe = picture.copy()
        probe.native.set_palette(self._table()[1].ctypes.data)
        distances = self._device.sample(probe, (0, 0, *picture.size), *GRID)
        return float(distances.sum()) / distances.size

    def _table(self) -> NDArray[np.uint8]:
        if self.name not in self._tables:
            table = _levels_and_distances(UNKNOWN if self.name == GREY else self.name)
            self._tables[self.name] = self._device.allocate_table(table.size).reshape(table.shape)
            self._tables[self.name][:] = table
        return self._tables[self.name]


def _has_colours(picture: PictureView) -> bool:
    return not (picture.is_deep or picture.native.is_grey)


def _choose(colours: NDArray[np.uint8], present: str) -> str:
    points = colours.reshape(-1, 3) @ TO_LUMA_AND_CHROMA
    misfits = {name: float(_nearest(points, name)[1].mean()) for name in palettes()}
    from_grey = float(_nearest(points, UNKNOWN)[1].mean())
    best = min(misfits, key=lambda name: misfits[name] * (0.8 if name == present else 1))
    if misfits[best] < min(MAX_MISFIT, from_grey / 2) and (from_grey > TINT or misfits[best] < from_grey / 3 - 1):
        return best
    return GREY if from_grey <= TINT else UNKNOWN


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
    levels, distances = _nearest(np.asarray(middles @ TO_LUMA_AND_CHROMA, np.float32), name)
    return np.array([levels, distances.round()], np.uint8)
