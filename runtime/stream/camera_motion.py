"""Global motion compensation: how the scene moved between two thumbnails of one camera."""

import math
from collections.abc import Iterable
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from moetrack.runtime.result import Box
from moetrack.runtime.stream.similarity import Similarity

Thumbnail = NDArray[np.uint8]

GRID = 8, 6
"""Points followed by optical flow, along the picture's longer and shorter side."""
FLOW_WINDOW, FLOW_LEVELS = 9, 3
MIN_TEXTURE = 1e-3
"""OpenCV's least eigenvalue. It leaves out the points on empty sky."""
INLIER_PIXELS = 0.7
MIN_INLIERS = 8
"""Unrelated pictures give up to 3 by chance."""
INLIERS_FOR_ZOOM = 16
"""With fewer, errors in zoom and roll would add up, so only the shift is taken."""


def estimate_motion(before: Thumbnail, after: Thumbnail, ignored: Iterable[Box] = ()) -> Similarity | None:
    """Sparse Lucas-Kanade flow and RANSAC, in thumbnail pixels. None if too few points agree."""
    points = _grid(*before.shape)
    for x, y, w, h in ignored:
        if w * h * math.prod(GRID) > before.size:  # RANSAC is enough for one that covers a point or two.
            points = points[(np.abs(points - (x + w / 2, y + h / 2)) > (w / 2, h / 2)).any(1)]
    if len(points) < MIN_INLIERS:
        return None
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before,
        after,
        points,
        np.empty_like(points),
        winSize=(FLOW_WINDOW, FLOW_WINDOW),
        maxLevel=FLOW_LEVELS,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03),
        minEigThreshold=MIN_TEXTURE,
    )
    followed = found.ravel().view(bool)
    if np.count_nonzero(followed) < MIN_INLIERS:
        return None
    matrix, inliers = cv2.estimateAffinePartial2D(
        points[followed], moved[followed], ransacReprojThreshold=INLIER_PIXELS, maxIters=100, refineIters=2
    )
    if (count := np.count_nonzero(inliers)) < MIN_INLIERS:
        return None
    if count < INLIERS_FOR_ZOOM:
        return Similarity(1, complex(*(moved - points)[followed][inliers.ravel().view(bool)].mean(0).tolist()))
    (cos, _, right), (sin, _, down) = matrix.tolist()
    # OpenCV's origin is the centre of the first pixel, and ours is its corner.
    linear, half = complex(cos, sin), 0.5 + 0.5j
    return Similarity(linear, complex(right, down) + half - linear * half) if 0.5 < math.hypot(cos, sin) < 2 else None


@cache
def _grid(height: int, width: int) -> NDArray[np.float32]:
    columns, rows = GRID if width >= height else GRID[::-1]
    cells = np.mgrid[:columns, :rows].reshape(2, -1).T
    return np.ascontiguousarray((cells + 0.5) * (width / columns, height / rows), np.float32)
