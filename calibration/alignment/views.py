"""One camera's pictures, resampled and reduced to what the two cameras have in common: the direction of edges."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from moetrack.runtime.geometry import Size
from moetrack.runtime.result import Box
from moetrack.runtime.sources.frames import Picture
from moetrack.runtime.stream.gain import ThermalGain

Matrix = NDArray[np.floating[Any]]
"""3x3 and affine, in coordinates whose origin is a picture's top-left corner."""
Points = NDArray[np.floating[Any]]
"""x and y along the last axis."""
Edges = NDArray[np.float32]
"""[height, width, 2]"""
_EDGE_REACH = 3
"""Pixels over which the filters spread an edge."""


def shift(right: float, down: float) -> Matrix:
    return np.array([[1, 0, right], [0, 1, down], [0, 0, 1]], float)


def scaling(across: float, down: float | None = None) -> Matrix:
    return np.diag([across, down or across, 1.0])


def turn(degrees: float) -> Matrix:
    return np.vstack([cv2.getRotationMatrix2D((0, 0), degrees, 1), (0, 0, 1)])


def mapped(matrix: Matrix, points: Points) -> Points:
    return np.asarray(points @ matrix[:2, :2].T + matrix[:2, 2])


def zoom_of(matrix: Matrix) -> float:
    return math.sqrt(abs(np.linalg.det(matrix)))


def corners_of(size: Size) -> Points:
    return np.array([(0, 0), (size[0], 0), size, (0, size[1])], float)


def shared_area(matrix: Matrix, rgb_size: Size, tir_size: Size) -> tuple[Points, Points]:
    """The top-left and bottom-right corners of what both cameras see, in visible pixels."""
    footprint = mapped(np.linalg.inv(matrix), corners_of(tir_size))
    return np.maximum(footprint.min(axis=0), 0), np.minimum(footprint.max(axis=0), rgb_size)


def grey_of(picture: Picture) -> NDArray[np.uint8]:
    levels = ThermalGain().to_8_bit(picture)
    return levels if levels.ndim == 2 else np.asarray(cv2.cvtColor(levels, cv2.COLOR_BGR2GRAY), np.uint8)


def resampled(picture: Picture, matrix: Matrix, size: Size, border: int = cv2.BORDER_CONSTANT) -> Picture:
    """`matrix` leads from the picture to the result."""
    if (zoom := zoom_of(matrix)) < 1:  # warpAffine alone would alias
        height, width = picture.shape[:2]
        smaller = math.ceil(width * zoom), math.ceil(height * zoom)
        picture = cv2.resize(picture, smaller, interpolation=cv2.INTER_AREA)
        matrix = matrix @ scaling(width / smaller[0], height / smaller[1])
    return cv2.warpAffine(picture, (shift(-0.5, -0.5) @ matrix @ shift(0.5, 0.5))[:2], size, borderMode=border)


class View:
    """Several pictures from one camera, all of one size."""

    def __init__(self, pictures: Sequence[Picture], inset: Box | None = None) -> None:
        """`inset` is where the other camera's picture covers this one."""
        self._inset = inset
        self.size: Size = pictures[0].shape[1], pictures[0].shape[0]
        self.side = math.sqrt(math.prod(self.size))
        self._greys = [grey_of(picture) for picture in pictures]

    def edges(self, matrix: Matrix, size: Size) -> list[Edges]:
        """Of each picture, once it is resampled. They are zero outside it and in the inset."""
        inside = np.zeros((size[1], size[0], 1), np.uint8)
        cv2.fillConvexPoly(inside, mapped(matrix, corners_of(self.size)).round().astype(np.int32), (1,))
        if self._inset:
            x, y, w, h = self._inset
            corners = mapped(matrix @ shift(x, y) @ scaling(w, h), corners_of((1, 1))).round().astype(np.int32)
            cv2.fillConvexPoly(inside, corners, (0,))
            cv2.polylines(inside, [corners], True, (0,), 2 * _EDGE_REACH)
        return [_edges(resampled(grey, matrix, size, cv2.BORDER_REPLICATE)) * inside for grey in self._greys]


def _edges(grey: Picture) -> Edges:
    """Unit vectors at twice the gradient's angle, so that dark on light matches light on dark."""
    across, down = cv2.Scharr(grey, cv2.CV_32F, 1, 0), cv2.Scharr(grey, cv2.CV_32F, 0, 1)
    tensor = cv2.merge([across**2 - down**2, 2 * across * down, across**2 + down**2])
    tensor = cv2.GaussianBlur(tensor, (5, 5), 0.8)
    energy = tensor[..., 2:]
    # The floor keeps noise in even areas from counting as edges.
    directions = tensor[..., :2] / (energy + 0.1 * energy.mean() + 1)
    # Most scenes have a prevailing direction, which would match anywhere.
    return np.asarray(directions - cv2.blur(directions, (9, 9)), np.float32)


def correlation(larger: Sequence[Edges], smaller: Sequence[Edges]) -> NDArray[np.float32]:
    """At each place of the smaller in the larger. One mapping holds for all the pairs, so their evidence adds up."""
    surfaces = [cv2.matchTemplate(*pair, cv2.TM_CCORR) for pair in zip(larger, smaller, strict=True)]
    return np.asarray(np.sum(surfaces, axis=0), np.float32)
