"""A detector of small things that are warmer than their surroundings, such as people seen from the air at night."""

from dataclasses import dataclass
from numbers import Real
from typing import ClassVar, NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from moetrack.runtime.detection.detections import Detections
from moetrack.runtime.detection.detector import Snapshot, check_snapshot
from moetrack.runtime.errors import InputError
from moetrack.runtime.result import Box

LONG_SIDE = 640
"""A larger picture is shrunk to this. The lengths below are in its pixels."""
MAX_SIDE, PATCH_RADIUS, RING = 48, 32, (2, 8)
"""The largest spot; what is examined around a peak; and the distances from a spot that are its surroundings."""
MARGIN = 2.5
"""From a spot's outline to its box, which is to hold the cooler limbs and clothes too."""
OUTLINE = 0.45
"""The share of its height by which a spot's outline lies under its peak."""
NOISE, EVEN_CONTRAST = 40, 1.35
"""Grey levels that are added to the surroundings' spread, and the contrast over that sum which scores 0.5."""
WARM_SCENE = 90
"""A percentile of the picture. A spot is held against this as much as against its surroundings."""
MAX_SLENDERNESS = 15
"""Area over the square of half the thickness. More is a stroke: a letter, a reticle, a kerb."""
MAX_PEAKS = 300

Grey = NDArray[np.uint8]


class _Blob(NamedTuple):
    box: Box
    score: float
    is_stroke: bool


@dataclass(frozen=True)
class WarmSpots:
    """Scores are from 0 to 1. A lower `min_score` finds fainter things, and more that are not wanted."""

    min_score: float = 0.5
    sightings: ClassVar[int] = 3
    """A tracker starts a target only on a spot that persists in the scene through so many runs."""

    def __post_init__(self) -> None:
        if isinstance(self.min_score, Snapshot):
            raise InputError("the class was given as the detector; give WarmSpots(), with the brackets")
        if not (isinstance(self.min_score, Real) and 0 < self.min_score < 1):
            raise InputError(f"min_score is {self.min_score!r}; give a number between 0 and 1")

    def __call__(self, snapshot: Snapshot) -> Detections | None:
        check_snapshot(snapshot)
        if (grey := snapshot.tir) is None:
            return None
        if (shrink := max(max(grey.shape) / LONG_SIDE, 1)) > 1:
            size = [max(round(side / shrink), 1) for side in grey.shape[::-1]]
            grey = cast(Grey, cv2.resize(grey, size, interpolation=cv2.INTER_AREA))
        blobs = _blobs(grey, self.min_score)
        strokes = [one.box for one in blobs if one.is_stroke]
        spots = [
            one
            for one in blobs
            if one.score >= self.min_score and not any(_is_in_line(one.box, stroke) for stroke in strokes)
        ]
        boxes = np.array([one.box for one in spots]).reshape(-1, 4) + np.multiply(MARGIN, (-1, -1, 2, 2))
        boxes_seen = [snapshot.from_thermal(box) for box in (shrink * boxes).tolist()]
        return Detections(boxes_seen, [one.score for one in spots], ("warm spot",) * len(spots)).best_first()


def _blobs(sharp: Grey, min_score: float) -> list[_Blob]:
    """Around each peak that is high enough to score that much."""
    grey = cast(Grey, cv2.GaussianBlur(sharp, (0, 0), 1))
    warm = float(np.percentile(grey[::4, ::4], WARM_SCENE))
    heights = cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, np.ones((PATCH_RADIUS - 1,) * 2, np.uint8))
    least = NOISE * EVEN_CONTRAST * min_score / (1 - min_score)
    is_high = cv2.addWeighted(heights, 0.5, grey, 0.5, -warm / 2) >= least
    rows, columns = np.nonzero(is_high & (heights > 0) & (grey == cv2.dilate(grey, np.ones((5, 5), np.uint8))))
    order = np.argsort(-heights[rows, columns].astype(int), kind="stable")
    taken, blobs, tried = np.zeros_like(grey), [], 0
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if not taken[row, column] and (tried := tried + 1) <= MAX_PEAKS:
            blobs.append(_blob_at(grey, sharp, (column, row), int(heights[row, column]), warm, taken))
    return [one for one in blobs if one]


def _blob_at(grey: Grey, sharp: Grey, at: tuple[int, int], height: float, warm: float, taken: Grey) -> _Blob | None:
    """Marks its pixels as `taken`. None if it has no surroundings."""
    column, row = at
    left, top = max(column - PATCH_RADIUS, 0), max(row - PATCH_RADIUS, 0)
    around = np.s_[top : row + PATCH_RADIUS + 1, left : column + PATCH_RADIUS + 1]
    patch, peak = grey[around].copy(), int(grey[row, column])
    drop = OUTLINE * max(min(height, peak - _quartiles(patch.ravel())[1]), 0)
    padded = np.zeros(np.add(patch.shape, 2), np.uint8)
    flags = 8 | cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY | 1 << 8
    x, y, w, h = cv2.floodFill(patch, padded, (column - left, row - top), [0], [int(drop)], [255], flags)[3]
    mask = padded[1:-1, 1:-1]
    is_known = (taken[around] & mask).any()
    taken[around] |= mask
    away = cv2.distanceTransform(1 - mask, cv2.DIST_L2, 3)
    if not (ring := patch[(away > RING[0]) & (away <= RING[1])]).size:
        return None
    low, middle, high = _quartiles(ring)
    contrast = max(peak - (middle + warm) / 2, 0) / (high - low + NOISE)
    is_stroke = _is_stroke(sharp[around][y : y + h, x : x + w], middle)
    reach = max(column - left - x, x + w - 1 + left - column, row - top - y, y + h - 1 + top - row)
    is_spot = not (is_known or is_stroke or max(w, h) > MAX_SIDE or reach == PATCH_RADIUS)
    return _Blob((left + x, top + y, w, h), is_spot * contrast / (contrast + EVEN_CONTRAST), is_stroke)


def _is_stroke(levels: Grey, background: float) -> bool:
    """These levels are not blurred, since that would close the gaps in small letters."""
    peak = float(levels.max())
    bright = np.pad(levels > peak - OUTLINE * (peak - background), 1).view(np.uint8)
    return bool(bright.sum() > MAX_SLENDERNESS * cv2.distanceTransform(bright, cv2.DIST_L2, 3).max() ** 2)


def _quartiles(levels: Grey) -> list[int]:
    """In a tenth of np.percentile's time."""
    return cast(list[int], np.sort(levels, kind="stable")[np.arange(1, 4) * len(levels) // 4].tolist())


def _is_in_line(box: Box, stroke: Box) -> bool:
    """As a dot or a 1 is among letters: within their height, and no more than two letters off."""
    (x, y, w, h), (left, top, width, height) = box, stroke
    gap = max(left - x - w, x - left - width)
    return top - 2 <= y and y + h <= top + height + 2 and gap <= 2 * height and height <= MAX_SIDE / 2
