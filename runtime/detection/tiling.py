"""Sliced inference: a detector sees the whole picture and enlarged tiles of it, and their boxes are merged."""

import math
from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray

from moetrack.runtime.geometry import Size

Tile = tuple[int, int, int, int]
"""x, y, w, h in the picture."""

TILE_OVERLAP = 0.2
"""Of a tile's side. An object up to this size lies whole in some tile."""
CUT_MARGIN = 0.01
"""Of a tile's side. A box that ends this near to the tile's edge is taken to be cut by it."""
SAME_OBJECT = 0.3
"""The IoU above which the weaker of two boxes is suppressed."""


def tile_pyramid(size: Size, across: int) -> list[Tile]:
    """The whole picture, then nearly square tiles: `across` along its longer side, and half as many, and so on."""
    if across <= 1:
        return [(0, 0, *size)]
    side = max(size) / _reach(across)
    columns, rows = (_spans(length, round((length / side - TILE_OVERLAP) / (1 - TILE_OVERLAP))) for length in size)
    return [*tile_pyramid(size, across // 2), *((x, y, w, h) for (y, h), (x, w) in product(rows, columns))]


def _reach(count: int) -> float:
    """Of so many tiles in a row, in tile sides."""
    return count - (count - 1) * TILE_OVERLAP


def _spans(length: int, count: int) -> list[tuple[int, int]]:
    """The start and the side of each of `count` tiles that cover `length` px."""
    side = math.ceil(length / _reach(count := max(count, 1)))
    return [(round(start), side) for start in np.linspace(0, length - side, count).tolist()]


def in_picture(boxes: NDArray[np.float32], tile: Tile, size: Size) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """From centre, width and height in fractions of the tile, to x, y, w, h in the picture; and which are whole.

    A box that the tile cuts holds only part of an object, which a neighbouring or a wider tile shows whole.
    """
    origin, sides = np.array(tile[:2]), np.array(tile[2:])
    near, far = boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2
    cut = ((near < CUT_MARGIN) & (origin > 0)) | ((far > 1 - CUT_MARGIN) & (origin + sides < size))
    near, far = (origin + corner.clip(0, 1) * sides for corner in (near, far))
    return np.hstack([near, far - near]), ~cut.any(axis=1) & (far - near >= 1).all(axis=1)


def local_maxima(boxes: NDArray[np.float64], scores: NDArray[np.float32], most: int) -> NDArray[np.intp]:
    """Non-maximum suppression among the `most` best boxes. Returns the indices of those that stay, best first."""
    best = np.argsort(-scores, kind="stable")[:most]
    return best[np.array(cv2.dnn.NMSBoxes(boxes[best].tolist(), scores[best].tolist(), 0, SAME_OBJECT), np.intp)]
