"""Regions that may be objects worth tracking: what moves against the scene, and what is warmer than it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from moetrack.runtime.geometry import Point
from moetrack.runtime.result import Box
from moetrack.runtime.sources.frames import Picture

WORKING_SIDE = 640
"""In pixels. Seeds are sought in a copy of at most this size."""
GAP = 2
"""Frames to the earlier and the later picture that a frame is compared with."""
MIN_MOTION, MIN_WARMTH = 10, 30
"""In grey levels."""
MIN_AREA = 24
"""In pixels of the copy."""


class Seed(NamedTuple):
    box: Box
    point: Point
    """Deep inside the region."""


def moving_regions(pictures: Sequence[Picture], index: int) -> list[Seed]:
    """Strongest first. What differs from both an earlier and a later frame is the object, and not its trail."""
    now, zoom = _working_copy(pictures[index])
    others = (pictures[max(index - GAP, 0)], pictures[min(index + GAP, len(pictures) - 1)])
    change = np.minimum(*(_unexplained(now, _working_copy(other)[0]) for other in others))
    return _regions(change, max(MIN_MOTION, 4 * float(np.median(change)), 0.25 * float(change.max())), zoom)


def warm_regions(picture: Picture) -> list[Seed]:
    """Strongest first, in a white-hot picture."""
    grey, zoom = _working_copy(picture)
    warmth = cv2.morphologyEx(grey, cv2.MORPH_TOPHAT, np.ones((41, 41), np.uint8))
    return _regions(warmth, max(MIN_WARMTH, 0.5 * float(warmth.max())), zoom)


def _working_copy(picture: Picture) -> tuple[NDArray[Any], float]:
    """In grey, and the picture's pixels for each of its own."""
    zoom = max(max(picture.shape) / WORKING_SIDE, 1)
    grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    grey = cv2.resize(grey, None, fx=1 / zoom, fy=1 / zoom, interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(grey, (0, 0), 1), zoom


def _unexplained(now: NDArray[Any], other: NDArray[Any]) -> NDArray[Any]:
    """How far each pixel is from the other frame's, once the camera's motion is undone."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    moved = cv2.warpPerspective(
        other, _camera_motion(now, other), now.shape[::-1], now.copy(), flags, cv2.BORDER_TRANSPARENT
    )
    # Within a pixel of a match is a match, since parallax would otherwise light up every edge. What is painted on
    # the picture does not move with the scene, so the frame as it was may explain a pixel too.
    near = np.ones((3, 3), np.uint8)
    residual = cv2.max(cv2.subtract(now, cv2.dilate(moved, near)), cv2.subtract(cv2.erode(moved, near), now))
    return np.asarray(cv2.min(residual, cv2.multiply(cv2.absdiff(now, other), np.full_like(now, 4))))


def _camera_motion(now: NDArray[Any], other: NDArray[Any]) -> NDArray[Any]:
    """A homography from `now` to `other`. The tracker's estimate, a similarity, is too coarse to subtract frames by."""
    height, width = now.shape
    grid = np.stack(np.meshgrid(np.linspace(0, width, 22)[1:-1], np.linspace(0, height, 16)[1:-1]), -1)
    points = grid.reshape(-1, 2).astype(np.float32)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(now, other, points, points.copy(), maxLevel=4)
    kept = found.ravel() > 0
    matrix = cv2.findHomography(points[kept], moved[kept], cv2.RANSAC, 1.5)[0] if kept.sum() >= 20 else None
    return np.eye(3) if matrix is None else np.asarray(matrix)  # An empty sky shows no motion.


def _regions(strength: NDArray[Any], threshold: float, zoom: float) -> list[Seed]:
    # Closing joins the limbs and edges of one object.
    inside = cv2.morphologyEx((strength > threshold).astype(np.uint8), cv2.MORPH_CLOSE, np.ones((11, 11), np.uint8))
    count, labels, statistics, _ = cv2.connectedComponentsWithStats(inside)
    totals = np.bincount(labels.ravel(), strength.ravel(), count)
    seeds = []
    for number in 1 + np.argsort(-totals[1:]):
        x, y, w, h, area = statistics[number].tolist()
        if area >= MIN_AREA and max(w, h) <= 6 * min(w, h):
            region = np.pad(labels[y : y + h, x : x + w] == number, 1).astype(np.uint8)
            across, down = cv2.minMaxLoc(cv2.distanceTransform(region, cv2.DIST_L2, 3))[3]
            point = (x + across - 0.5) * zoom, (y + down - 0.5) * zoom
            seeds.append(Seed((x * zoom, y * zoom, w * zoom, h * zoom), point))
    return seeds
