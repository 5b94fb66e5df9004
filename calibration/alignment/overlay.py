"""A picture to check an alignment by: the thermal camera's edges and border, drawn on the visible picture."""

import cv2
import numpy as np

from moetrack.calibration.alignment.views import corners_of, grey_of, mapped, resampled, scaling
from moetrack.runtime.alignment import Alignment
from moetrack.runtime.sources.frames import Picture

LONGER_SIDE = 1600
EDGE_COLOUR, BORDER_COLOUR = (0, 170, 255), (255, 200, 0)
EDGE_PERCENTILES = (80, 93)
ABOVE_NOISE = (3, 6)
"""Times the median slope. In a picture that is mostly even, the percentiles alone would draw its noise."""


def draw_overlay(alignment: Alignment, rgb: Picture, tir: Picture) -> Picture:
    scale = LONGER_SIDE / max(alignment.rgb_size)
    size = round(alignment.rgb_size[0] * scale), round(alignment.rgb_size[1] * scale)
    from_thermal = scaling(scale) @ np.linalg.inv([*alignment.matrix, (0, 0, 1)])
    overlay = cv2.cvtColor(resampled(grey_of(rgb), scaling(scale), size, cv2.BORDER_REPLICATE), cv2.COLOR_GRAY2BGR)

    # In floating point, or each step of a faint picture's few grey levels would be an edge.
    levels = cv2.GaussianBlur(grey_of(tir).astype(np.float32), (0, 0), 1)
    thermal = cv2.GaussianBlur(resampled(levels, from_thermal, size, cv2.BORDER_REPLICATE), (0, 0), 2)
    inside = resampled(np.ones(tir.shape[:2], np.uint8), from_thermal, size) > 0
    slopes = np.stack([cv2.Scharr(thermal, cv2.CV_32F, 1, 0), cv2.Scharr(thermal, cv2.CV_32F, 0, 1)])
    across, down = (slopes * 10_000 / max(np.abs(slopes).max(), 1)).astype(np.int16)  # As Canny takes them.
    steepness = np.hypot(across, down)[inside]
    weak, strong = np.maximum(np.percentile(steepness, EDGE_PERCENTILES), np.median(steepness) * np.array(ABOVE_NOISE))
    overlay[inside & (cv2.Canny(across, down, weak, strong, L2gradient=True) > 0)] = EDGE_COLOUR

    border = mapped(from_thermal, corners_of(alignment.tir_size)).round().astype(np.int32)
    return cv2.polylines(overlay, [border], True, BORDER_COLOUR, 2, cv2.LINE_AA)
