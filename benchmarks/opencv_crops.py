"""The tracker's crops as one would write them with OpenCV and NumPy, avoiding every copy that can be avoided."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from moetrack.runtime.config import Normalisation
from moetrack.runtime.geometry import Window
from moetrack.runtime.sources.frames import Picture


def crop(picture: Picture, window: Window, size: int) -> Picture:
    """In the picture's own channels. As in the released trackers, its last row and column count as outside."""
    left, top, side = window
    height, width = picture.shape[:2]
    inside = picture[max(top, 0) : min(top + side, height - 1), max(left, 0) : min(left + side, width - 1)]
    margins = max(-top, 0), max(top + side - height + 1, 0), max(-left, 0), max(left + side - width + 1, 0)
    square = cv2.copyMakeBorder(inside, *margins, cv2.BORDER_CONSTANT) if any(margins) else inside
    return cv2.resize(square, (size, size))


def normalise(levels: Picture, normalisation: Normalisation, out: NDArray[Any]) -> None:
    """A B, G, R or grey crop into R, G, B planes. Plane by plane is several times as fast as broadcasting."""
    planes = cv2.split(levels)[::-1] if levels.ndim == 3 else (levels,) * 3
    for plane, mean, deviation, result in zip(planes, normalisation.mean, normalisation.deviation, out, strict=False):
        np.multiply(plane, np.float32(1 / (255 * deviation)), out=result, dtype=np.float32)
        result -= np.float32(mean / deviation)
