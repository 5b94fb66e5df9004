"""The pixels of one camera that are known to be painted over, and the table by which the crop fills them in."""

from typing import NamedTuple

import cv2
import numpy as np

from moetrack.runtime import _native
from moetrack.runtime.backends.interface import Device
from moetrack.runtime.geometry import Size
from moetrack.runtime.pictures import PictureView
from moetrack.runtime.result import Box
from moetrack.runtime.stream.overlay_strokes import CONTRAST, Mask, Patch, grown, matches

MAX_CELLS = 2048
"""Along a side. A larger picture has thicker strokes, and cells of several pixels."""
MAX_STEP = _native.MAX_OVERLAY_STEP


class Area(NamedTuple):
    """In cells."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def cells(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)


class OverlayMask:
    def __init__(self, device: Device, size: Size) -> None:
        self._device, self._size = device, size
        self._shift = ((max(size) - 1) // MAX_CELLS).bit_length()
        self.cell = 1 << self._shift
        """In pixels."""
        self.columns, self.rows = (-(-side // self.cell) for side in size)
        # Pages that are never written take no memory.
        self._strokes = np.zeros((self.rows, self.columns), np.uint8)
        self._paint = np.zeros((self.rows, self.columns, 3), np.uint8)
        self._steps: Mask | None = None
        self._edges = (*size, 0, 0)
        self.revision = 0

    def area_about(self, x: float, y: float, across: int, down: int) -> Area | None:
        """About a point in pixels, by so many cells each way. None if too little of it is in the picture."""
        x, y = int(x // self.cell), int(y // self.cell)
        area = Area(max(x - across, 0), max(y - down, 0), min(x + across, self.columns), min(y + down, self.rows))
        return area if min(area.right - area.left, area.bottom - area.top) > MAX_STEP else None

    def in_area(self, area: Area, box: Box) -> Box:
        x, y, w, h = (length / self.cell for length in box)
        return x - area.left, y - area.top, w, h

    def read(self, picture: PictureView, area: Area) -> Patch:
        columns, rows, cell = area.right - area.left, area.bottom - area.top, self.cell
        region = (area.left * cell, area.top * cell, columns * cell, rows * cell)
        return self._device.sample_colours(picture, region, columns, rows)

    def painted(self, area: Area, patch: Patch) -> Mask:
        """The known strokes that this patch shows."""
        strokes = self._strokes[area.cells]
        if not cv2.countNonZero(strokes):
            return strokes.copy()
        return strokes & matches(patch, self._paint[area.cells], CONTRAST)

    def update(self, area: Area, patch: Patch, found: Mask | None) -> None:
        """Add those strokes, and forget any that the patch no longer shows."""
        if found is None and self._steps is None:
            return
        strokes = self.painted(area, patch)
        if found is not None:
            strokes |= found
        if not cv2.norm(strokes, self._strokes[area.cells], cv2.NORM_INF):
            return
        self._strokes[area.cells], self._paint[area.cells] = strokes, patch
        if self._steps is None:
            self._steps = self._device.allocate_table(self._strokes.size).reshape(self._strokes.shape)
        self._steps[area.cells] = _steps_to_clean(grown(strokes))  # With their outline, or their blur.
        if cv2.countNonZero(strokes):
            x, y, w, h = cv2.boundingRect(self._steps[area.cells])
            left, top, right, bottom = self._edges
            x, y, w, h = (self.cell * length for length in (area.left + x, area.top + y, w, h))
            self._edges = min(left, x), min(top, y), max(right, x + w), max(bottom, y + h)
        self.revision += 1

    def apply(self, picture: PictureView) -> None:
        if self._steps is not None:
            picture.native.set_overlay(self._steps.ctypes.data, self.columns, self._shift, self._edges)


def _steps_to_clean(mask: Mask) -> Mask:
    """The cells of csrc/picture.h's `Overlay`."""
    steps = np.zeros_like(mask)
    clean, painted = np.flatnonzero(mask == 0), np.flatnonzero(mask > 0)
    if clean.size and painted.size:
        # Labels count the clean pixels in the order of rows.
        _, labels = cv2.distanceTransformWithLabels(mask, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
        sources = clean[labels.ravel()[painted].astype(np.intp) - 1]
        width = mask.shape[1]
        down, across = np.subtract(np.divmod(sources, width), np.divmod(painted, width)).clip(-MAX_STEP, MAX_STEP) + 8
        steps.ravel()[painted] = across << 4 | down
    return steps
