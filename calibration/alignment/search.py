"""Rough guesses at the mapping: every shift, at each zoom and roll, on thumbnails."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from moetrack.calibration.alignment.views import Matrix, View, correlation, scaling, shift, turn

THUMBNAIL = 64
"""The narrower view's side. At this size an edge still meets its partner half a step away in zoom and roll."""
MOST_ZOOM = 4.0
ZOOM_STEP = 1.06
ROLLS = (-6, -3, 0, 3, 6)
OVERHANG = THUMBNAIL // 3
"""How far the narrower view may reach outside the wider."""


def guesses(visible: View, thermal: View, count: int) -> list[Matrix]:
    """The likeliest mappings from visible to thermal, the best first."""
    scored = [*_placements(visible, thermal)]
    scored += [(score, np.linalg.inv(matrix)) for score, matrix in _placements(thermal, visible)]
    return [matrix for _, matrix in sorted(scored, key=lambda guess: -guess[0])[:count]]


def _placements(wide: View, narrow: View) -> Iterator[tuple[float, Matrix]]:
    """For each zoom, the best score and its mapping from `wide` to `narrow`."""
    shrink = THUMBNAIL / narrow.side
    width, height = (math.ceil(side * shrink) for side in narrow.size)
    centred = scaling(shrink) @ shift(-narrow.size[0] / 2, -narrow.size[1] / 2)
    rolled = [shift(width / 2, height / 2) @ turn(roll) @ centred for roll in ROLLS]
    templates = [narrow.edges(matrix, (width, height)) for matrix in rolled]

    for step in range(math.ceil(math.log(MOST_ZOOM, ZOOM_STEP)) + 1):
        scale = THUMBNAIL * ZOOM_STEP**step / wide.side
        to_canvas = shift(OVERHANG, OVERHANG) @ scaling(scale)
        across, down = (math.ceil(side * scale) + 2 * OVERHANG for side in wide.size)
        canvas = wide.edges(to_canvas, (max(across, width), max(down, height)))
        peaks = [cv2.minMaxLoc(correlation(canvas, template)) for template in templates]
        (_, score, _, (x, y)), matrix = max(zip(peaks, rolled, strict=True), key=lambda one: one[0][1])
        yield score, np.linalg.inv(matrix) @ shift(-x, -y) @ to_canvas
