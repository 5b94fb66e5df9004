"""Refines a guess by matching small tiles, each on its own. How many then agree says whether the guess was right."""

import math
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray

from moetrack.calibration.alignment.views import Matrix, View, correlation, mapped, scaling, shared_area, shift

TILE, REACH = 24, 8
"""In pixels of the working picture, as are the stride and tolerance below."""


@dataclass(frozen=True)
class Pass:
    side: int
    """Of the working picture, which holds the area that both cameras see."""
    stride: int = TILE
    tolerance: float = 1.5
    """At 1.5, about 3 in 100 tiles that match by chance agree."""
    stretch: bool = False
    """Whether the two axes may scale apart."""


@dataclass(frozen=True)
class Consensus:
    matrix: Matrix
    """From visible to thermal."""
    agreeing: int = 0
    tiles: int = 0
    spread: float = 0
    """The area among the agreeing tiles, as a share of that among all."""


def refine(visible: View, thermal: View, guess: Matrix, how: Pass) -> Consensus:
    low, high = shared_area(guess, visible.size, thermal.size)
    if (high - low).min() < 1:
        return Consensus(guess)
    scale = how.side / math.sqrt((high - low).prod())
    width, height = (math.ceil(length * scale) + 2 * REACH for length in high - low)
    from_visible = shift(REACH, REACH) @ scaling(scale) @ shift(*-low)
    from_thermal = from_visible @ np.linalg.inv(guess)
    seen, felt = visible.edges(from_visible, (width, height)), thermal.edges(from_thermal, (width, height))

    matches, tiles = [], list(product(_starts(width, how.stride), _starts(height, how.stride)))
    for x, y in tiles:
        around = [edges[y - REACH : y + TILE + REACH, x - REACH : x + TILE + REACH] for edges in felt]
        if offset := _peak(correlation(around, [edges[y : y + TILE, x : x + TILE] for edges in seen])):
            matches.append(np.array([(x, y), (x + offset[0], y + offset[1])]) + TILE / 2)
    if len(matches) < 3:
        return Consensus(guess, 0, len(tiles))

    places, found = np.array(matches, np.float32).transpose(1, 0, 2).copy()
    estimate = cv2.estimateAffine2D if how.stretch else cv2.estimateAffinePartial2D
    fitted, _ = estimate(places, found, ransacReprojThreshold=how.tolerance, confidence=0.9999)
    if fitted is None or not 0.5 < np.linalg.det(correction := np.vstack([fitted, np.array([0.0, 0, 1])])) < 2:
        return Consensus(guess, 0, len(tiles))
    agreeing = places[np.linalg.norm(mapped(correction, places) - found, axis=1) < how.tolerance]
    spread = _area_among(agreeing) / max(_area_among(np.array(tiles, np.float32)), 1)
    return Consensus(np.linalg.inv(from_thermal) @ correction @ from_visible, len(agreeing), len(tiles), spread)


def _starts(length: int, stride: int) -> range:
    last = length - REACH - TILE
    return range(REACH + (last - REACH) % stride // 2, last + 1, stride)


def _peak(surface: NDArray[np.float32]) -> tuple[float, float] | None:
    """From the middle, to a fraction of a pixel. None if it is on the rim, and so may lie beyond."""
    _, _, _, (x, y) = cv2.minMaxLoc(surface)
    if not (0 < x < 2 * REACH and 0 < y < 2 * REACH):
        return None
    return x - REACH + _vertex(*surface[y, x - 1 : x + 2]), y - REACH + _vertex(*surface[y - 1 : y + 2, x])


def _vertex(before: float, peak: float, after: float) -> float:
    return float((after - before) / (2 * (2 * peak - before - after) + 1e-9))


def _area_among(points: NDArray[np.float32]) -> float:
    return cv2.contourArea(cv2.convexHull(points)) if len(points) >= 3 else 0
