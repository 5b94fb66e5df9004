"""Finds burnt-in text in one patch: a row of white or vivid shapes that share their top and their baseline."""

from collections.abc import Iterator, Sequence
from typing import cast

import cv2
import numpy as np

from moetrack.runtime.geometry import iou, overlaps_any
from moetrack.runtime.result import Box
from moetrack.runtime.stream.overlay_strokes import Mask, Patch

WHITE, VIVID = 200, 128
"""Ink's weakest channel is above the first, or its channels span the second."""
FULL = 240
"""Somewhere, text is at full strength in some channel, which signs and zebra crossings seldom are."""
MIN_GLYPHS, MIN_HEIGHT = 4, 6
REACH = 4
"""In heights: from a glyph to the others that make it text, and past the last to any that touch the scene."""
THICKNESS = 0.45
"""In heights. What is thicker is the scene."""
SAME_OBJECT = 0.35
"""The IoU with a target from which a shape may be that target, and its row people or cars."""


def find_text(patch: Patch, targets: Sequence[Box]) -> Mask | None:
    """The targets are in the patch's pixels."""
    blue, green, red = cv2.split(patch)
    least, most = cv2.min(cv2.min(blue, green), red), cv2.max(cv2.max(blue, green), red)
    found = np.zeros(patch.shape[:2], np.uint8)
    for ink in ((least > WHITE).view(np.uint8), (most - least > VIVID).view(np.uint8)):
        outlines = cv2.findContours(ink, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        shapes = cast(list[Box], [cv2.boundingRect(outline) for outline in outlines])
        if lines := list(_lines(shapes, len(ink), targets)):
            # A small hot target that is level with the text would be wiped out with it.
            own = [one for one, box in zip(outlines, shapes, strict=True) if overlaps_any(box, targets, SAME_OBJECT)]
            cv2.drawContours(ink, own, -1, (0,), cv2.FILLED)
        for left, top, right, height in lines:
            if np.count_nonzero(most[top : top + height, left:right] > FULL) < height:
                continue
            margin, side = 1 + height // 8, int(THICKNESS * height) | 1
            rows = slice(max(top - margin, 0), top + height + margin)
            band = rows, slice(max(left - REACH * height, 0), right + REACH * height)
            found[band] |= cast(Mask, cv2.morphologyEx(ink[band], cv2.MORPH_TOPHAT, np.ones((side, side), np.uint8)))
    return cast(Mask, 255 * found) if found.any() else None


def _lines(shapes: Sequence[Box], rows: int, targets: Sequence[Box]) -> Iterator[tuple[int, int, int, int]]:
    glyphs = np.array(shapes, np.int16).reshape(-1, 4)
    _, y, _, h = glyphs.T
    glyphs = glyphs[(h >= MIN_HEIGHT) & (y > 0) & (y + h < rows)]
    if len(glyphs) < MIN_GLYPHS:
        return
    # A lit facade has thousands of shapes in dozens of rows, so each pair is compared only once.
    x, y, w, h = glyphs.T.copy()
    slack = 1 + h[:, None] // 24
    in_line = (np.abs(y[:, None] - y) <= slack) & (np.abs((y + h)[:, None] - (y + h)) <= slack)
    is_near = in_line & (np.abs(x[:, None] - x) <= REACH * h[:, None])
    neighbours, is_free = is_near.sum(axis=1), np.ones(len(glyphs), bool)
    while neighbours[best := neighbours.argmax()] >= MIN_GLYPHS:
        members = in_line[best] & is_free
        line = int(x[members].min()), int(y[best]), int((x + w)[members].max()), int(h[best])
        if not any(_may_be_target(line, glyphs[members].tolist(), box) for box in targets):
            yield line
        is_free &= ~members
        neighbours = is_free * (neighbours - is_near[:, members].sum(axis=1))


def _may_be_target(line: tuple[int, int, int, int], glyphs: Sequence[Box], target: Box) -> bool:
    """Lettering on a target, or a row of which the target is one."""
    (left, top, right, height), (x, y, w, h) = line, target
    is_inside = x <= left and right <= x + w and y <= top and top + height <= y + h
    return is_inside or any(iou(glyph, target) > SAME_OBJECT for glyph in glyphs)
