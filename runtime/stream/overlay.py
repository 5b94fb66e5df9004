"""Learns one camera's reticles and burnt-in text, a little at a time and only where the targets are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from moetrack.runtime.backends.interface import Device
from moetrack.runtime.geometry import Size, centre_of, centre_point, enclosing, size_of
from moetrack.runtime.pictures import PictureView, view_picture
from moetrack.runtime.result import Box
from moetrack.runtime.stream.overlay_mask import Area, OverlayMask
from moetrack.runtime.stream.overlay_strokes import (
    MIN_STROKE,
    Mask,
    Patch,
    find_reticle,
    find_still_strokes,
    grown,
    may_be_target,
)
from moetrack.runtime.stream.overlay_text import find_text
from moetrack.runtime.stream.similarity import Similarity

RADIUS = 64
"""Of the patches that are examined, in cells."""
CYCLE_FRAMES = 28
"""The middle of the picture and one target's surroundings are each examined once in so many frames."""
DOUBT_FRAMES = 4
"""The same for a reticle that may be a target. It must be settled before the target leaves it."""
NEAR_TEXT_FRAMES = 4
"""The same for text that the search would see, since its numbers change."""
TEXT_ASPECT = 2.5
"""Of the patches in which it is sought."""
LOOKS, MIN_MOVE = 3, 4
"""A stroke must be the same in so many patches, between which the scene has moved by so many cells."""
SEARCH_MARGIN = 1.5
"""On each side of a box, as a share of its size."""
MAX_KEPT_RADIUS = 256
"""In cells. Strokes are a small part of a larger template."""


@dataclass
class _Watch:
    """One area, looked at each time that the scene has moved."""

    area: Area
    point: complex
    """In the pixels of boxes."""
    to_cells: tuple[complex, complex]
    """Where a step across and a step down in those pixels lead."""
    patches: list[Patch]
    moved: complex = 0


class Overlay:
    """`lag` is in frames. Two cameras with different lags do their work on different frames."""

    def __init__(self, device: Device, size: Size, lag: int) -> None:
        self._mask, self._size, self._lag = OverlayMask(device, size), size, lag
        self._frames = self._turn = 0
        self._text_turn = self._text_due = self._looks_without_text = 0
        self._watch: _Watch | None = None
        self._doubted: Patch | None = None
        """The middle of the picture when it first showed a reticle that may be a target."""

    def advance(self, picture: PictureView, motion: Similarity | None, targets: Sequence[Box]) -> None:
        """Take a new picture, and the scene's motion since the last unless that was a jump or a cut."""
        is_first, phase = not self._frames, (self._frames - self._lag) % CYCLE_FRAMES
        self._frames += 1
        if targets and self._frames >= self._text_due:
            self._seek_text(picture, targets)
        if self._watch and motion:
            self._follow(self._watch, picture, motion, targets)
        else:
            self._watch = None
        if is_first or phase == 0 or (self._doubted is not None and phase % DOUBT_FRAMES == 0):
            self._seek_reticle(picture, targets)
        elif phase == 1 and targets:
            self._begin_watch(picture, targets)

    def _seek_reticle(self, picture: PictureView, targets: Sequence[Box]) -> None:
        mask, (width, height) = self._mask, self._size
        radius = min(RADIUS, mask.columns // 2, mask.rows // 2)
        boxes = [_in_picture(picture, box) for box in targets]
        is_near = any(
            math.dist(centre_of(box), (width / 2, height / 2)) < radius * mask.cell + 3 * max(box[2:]) for box in boxes
        )
        if not is_near:
            self._doubted = None
        elif area := mask.area_about(width / 2, height / 2, radius, radius):
            patch = mask.read(picture, area)
            reticle = find_reticle(patch)
            if reticle is not None and may_be_target(reticle, self._covered(area, boxes), patch, self._doubted):
                reticle, self._doubted = None, patch if self._doubted is None else self._doubted
            else:
                self._doubted = None
            mask.update(area, patch, reticle)

    def _seek_text(self, picture: PictureView, targets: Sequence[Box]) -> None:
        mask, boxes = self._mask, [_in_picture(picture, box) for box in targets]
        self._text_turn, self._looks_without_text = self._text_turn + 1, self._looks_without_text + 1
        box = boxes[self._text_turn % len(boxes)]
        down = max(RADIUS, min(mask.rows // 8, round(2 * size_of(box) / mask.cell)))  # Text grows with the picture.
        if area := mask.area_about(*centre_of(box), round(TEXT_ASPECT * down), down):
            patch = mask.read(picture, area)
            text = find_text(patch, [mask.in_area(area, one) for one in boxes])
            mask.update(area, patch, text)
            if text is not None and np.any(text & self._covered(area, [box], SEARCH_MARGIN)):
                self._looks_without_text = 0
        is_near = self._looks_without_text < len(boxes)
        self._text_due = self._frames + (NEAR_TEXT_FRAMES if is_near else CYCLE_FRAMES)

    def hide(self, picture: PictureView) -> PictureView:
        self._mask.apply(picture)
        return picture._replace(keep=partial(_keep, self._mask, picture))

    def _begin_watch(self, picture: PictureView, targets: Sequence[Box]) -> None:
        self._turn += 1
        box = targets[self._turn % len(targets)]
        if not (area := self._mask.area_about(*centre_of(_in_picture(picture, box)), RADIUS, RADIUS)):
            return
        patch = self._mask.read(picture, area)
        self._mask.update(area, patch, None)
        # A slow scene needs more than one cycle.
        if not (self._watch and len(self._watch.patches) > 1):
            (xx, xy, _), (yx, yy, _) = np.divide(picture.native.warp, self._mask.cell).tolist()
            self._watch = _Watch(area, centre_point(box), (complex(xx, yx), complex(xy, yy)), [patch])

    def _follow(self, watch: _Watch, picture: PictureView, motion: Similarity, targets: Sequence[Box]) -> None:
        watch.moved += (motion.linear - 1) * watch.point + motion.shift
        shift = watch.moved.real * watch.to_cells[0] + watch.moved.imag * watch.to_cells[1]
        if abs(shift) < MIN_MOVE:
            return
        watch.patches.append(self._mask.read(picture, watch.area))
        watch.moved = 0
        if len(watch.patches) == LOOKS:
            covered = self._covered(watch.area, [_in_picture(picture, box) for box in targets])
            strokes = find_still_strokes(watch.patches, (round(shift.real), round(shift.imag)), covered)
            self._mask.update(watch.area, watch.patches[-1], strokes)
            self._watch = None

    def _covered(self, area: Area, boxes: Sequence[Box], margin: float = 0) -> Mask:
        covered = np.zeros((area.bottom - area.top, area.right - area.left), np.uint8)
        for box in boxes:
            x, y, w, h = self._mask.in_area(area, box)
            across, down = margin * w + 1, margin * h + 1
            corners = (round(x - across), round(y - down)), (round(x + w + across), round(y + h + down))
            cv2.rectangle(covered, *corners, (255,), cv2.FILLED)
        return covered


class KeptPatch:
    """A copy of what a first template showed, from which to make it again once more of the overlay is known."""

    def __init__(self, mask: OverlayMask, picture: PictureView, area: Area, box: Box) -> None:
        self._mask, self._area, self._patch = mask, area, mask.read(picture, area)
        self._settings, self._palette = picture.exposed_for(box).native.copy(), picture.palette
        """Its pixels are never read again, but its palette is."""
        self._revision, self._hidden = mask.revision, cv2.countNonZero(mask.painted(area, self._patch))

    def __call__(self) -> PictureView | None:
        """The patch without its strokes, in the whole picture's coordinates. None unless more of them are known."""
        if self._revision == self._mask.revision:
            return None
        self._revision, strokes = self._mask.revision, self._mask.painted(self._area, self._patch)
        if cv2.countNonZero(strokes) < self._hidden + MIN_STROKE:
            return None
        self._hidden, cell = cv2.countNonZero(strokes), self._mask.cell
        clean = cv2.inpaint(self._patch, grown(strokes), 2, cv2.INPAINT_TELEA)
        view = view_picture(cv2.resize(clean, None, fx=cell, fy=cell), "rgb")
        view.native.stand_in_for(self._settings, self._area.left * cell, self._area.top * cell)
        return view


def _keep(mask: OverlayMask, picture: PictureView, box: Box) -> KeptPatch | None:
    own = _in_picture(picture, box)
    radius = math.ceil(1.5 * max(own[2:]) / mask.cell) + 2  # Enough for a template at any roll.
    area = mask.area_about(*centre_of(own), radius, radius)
    return KeptPatch(mask, picture, area, box) if area and radius <= MAX_KEPT_RADIUS else None


def _in_picture(picture: PictureView, box: Box) -> Box:
    return enclosing(box, picture.native.warp)
