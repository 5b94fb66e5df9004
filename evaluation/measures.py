"""How far a box is from the truth. Arrays have one x, y, w, h row per frame; sizes are (width, height)."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]


def has_area(boxes: Floats) -> Flags:
    return np.asarray((boxes[..., 2] > 0) & (boxes[..., 3] > 0))


def centres(boxes: Floats) -> Floats:
    return boxes[:, :2] + boxes[:, 2:] / 2


def overlap(boxes: Floats, truth: Floats) -> Floats:
    """Intersection over union; 0 where either has no area. Leading axes broadcast."""
    x, y, w, h = np.moveaxis(boxes, -1, 0)
    true_x, true_y, true_w, true_h = np.moveaxis(truth, -1, 0)
    across = np.minimum(x + w, true_x + true_w) - np.maximum(x, true_x)
    down = np.minimum(y + h, true_y + true_h) - np.maximum(y, true_y)
    shared = np.maximum(across, 0) * np.maximum(down, 0)
    union = w * h + true_w * true_h - shared
    ratio = np.divide(shared, union, out=np.zeros(shared.shape), where=has_area(boxes) & has_area(truth))
    return np.asarray(np.minimum(ratio, 1))  # Rounding can pass 1, which would count as a hit at the last threshold.


def centre_error(boxes: Floats, truth: Floats) -> Floats:
    """In pixels."""
    return _lengths(centres(boxes) - centres(truth))


def normalised_error(boxes: Floats, truth: Floats) -> Floats:
    """The centre error in widths and heights of the true box; infinite where that has no area."""
    offsets = centres(boxes) - centres(truth)
    return _lengths(np.divide(offsets, truth[:, 2:], out=np.full_like(offsets, np.inf), where=truth[:, 2:] > 0))


def distance_outside(boxes: Floats, truth: Floats) -> Floats:
    """From each box's centre to the nearest point of the true box."""
    return _lengths(np.maximum(np.abs(centres(boxes) - centres(truth)) - truth[:, 2:] / 2, 0))


def picture_normalised_error(boxes: Floats, truth: Floats, size: tuple[int, int]) -> Floats:
    """VideoCube's N-PRE error: 0 on the true centre, 1 in the worst corner of the picture."""

    def penalised(guesses: Floats) -> Floats:
        return centre_error(guesses, truth) + distance_outside(guesses, truth)

    corners = [np.array([[x, y, 0.0, 0.0]]) for x in (0, size[0]) for y in (0, size[1])]
    return np.asarray(penalised(boxes) / np.max([penalised(corner) for corner in corners], axis=0))


def clip_to_picture(boxes: Floats, size: tuple[int, int]) -> Floats:
    low, high = np.clip(boxes[:, :2], 0, size), np.clip(boxes[:, :2] + boxes[:, 2:], 0, size)
    return np.hstack([low, high - low])


def round_half_away(values: Floats) -> Floats:
    """MATLAB's round; NumPy's takes halves to the even side."""
    return np.asarray(np.trunc(values + np.copysign(0.5, values)))


def stretches(flags: Flags) -> list[range]:
    """Each run of consecutive True values."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [range(start, stop) for start, stop in edges.reshape(-1, 2)]


def _lengths(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt(vectors[:, 0] ** 2 + vectors[:, 1] ** 2))
