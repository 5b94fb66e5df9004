"""Global motion compensation: how the scene moved between two thumbnails of one camera."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moetrack.runtime import _native
from moetrack.runtime.stream.similarity import Similarity
from moetrack.runtime.stream.thumbnail import MIN_SIDE, Thumbnail


class Grid(NamedTuple):
    """The points that the flow follows."""

    long_side: int
    short_side: int
    enough: int
    """The inliers that fix the zoom and the roll too."""


SPARSE, DENSE = Grid(8, 6, 16), Grid(16, 12, 40)
"""The second is for a picture with little texture, or much that moves."""
MIN_INLIERS = 14
"""Of the dense grid. Unrelated pictures give fewer, and so does a small target under an empty sky."""
MIN_TEXTURE = 1.0
"""The least mean squared gradient, in grey levels a pixel. It leaves out the points on empty sky."""
INLIER_PIXELS = 0.7
CLEAR_TURN = 0.025
"""In radians, or as a share of the scale. From few inliers, less zoom or roll may be an error, which would add up."""


def estimate_motion(before: Thumbnail, after: Thumbnail) -> Similarity | None:
    return measure_flow(before, after)[0]


def measure_flow(before: Thumbnail, after: Thumbnail) -> tuple[Similarity | None, float]:
    """Sparse Lucas-Kanade flow and RANSAC: the motion in thumbnail pixels, if enough points agree, and the shear."""
    if min(before.shape) < MIN_SIDE:
        return None, 0.0
    for grid in (SPARSE, DENSE):
        points = _points(grid, *before.shape)
        moved = _native.optical_flow(before, after, points, MIN_TEXTURE)
        inliers, linear, shift, centre, shear = _native.fit_similarity(points, moved, INLIER_PIXELS)
        if inliers >= grid.enough:
            break
    if inliers < MIN_INLIERS or not 0.5 < abs(linear) < 2:
        return None, 0.0
    if inliers >= grid.enough or abs(linear - 1) > CLEAR_TURN:
        return Similarity(linear, shift), shear
    return Similarity(1, (linear - 1) * centre + shift), 0.0


@cache
def _points(grid: Grid, height: int, width: int) -> NDArray[np.complex64]:
    """On the corners of pixels, where the flow's windows have their centres."""
    columns, rows = grid[:2] if width >= height else grid[1::-1]
    across, down = (np.arange(columns) + 0.5) * width / columns, (np.arange(rows) + 0.5) * height / rows
    return np.asarray(np.add.outer(1j * down, across).round().ravel(), np.complex64)
