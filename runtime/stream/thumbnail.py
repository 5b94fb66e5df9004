"""A small grey copy of a picture, whose cost does not depend on the picture's size."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moetrack.runtime import _native
from moetrack.runtime.backends.interface import Device
from moetrack.runtime.geometry import Size
from moetrack.runtime.pictures import PictureView

Thumbnail = NDArray[np.uint8]

PIXELS = 128 * 80
MIN_SIDE, MAX_SIDE = 16, 256


class Sampler:
    def __init__(self, device: Device, size: Size) -> None:
        self._device = device
        self.step = max(min(math.sqrt(size[0] * size[1] / PIXELS), min(size) / MIN_SIDE), max(size) / MAX_SIDE)
        """Pixels of the picture for each of the thumbnail."""
        self._columns, self._rows = (max(int(side / self.step + 1e-6), 1) for side in size)
        self._region = (0, 0, self._columns * self.step, self._rows * self.step)

    def take(self, picture: PictureView, invalid: float = 0.0) -> tuple[Thumbnail, int]:
        """Also a hash of the samples before the gain, which a repeated picture shares."""
        samples = self._device.sample(picture, self._region, self._columns, self._rows, invalid=invalid)
        return _native.to_levels(samples, picture.native.black, picture.native.gain)


class Comparison(NamedTuple):
    """In grey levels, but for the correlation, which is 0 if either thumbnail is even."""

    old_mean: float
    new_mean: float
    least_deviation: float
    correlation: float
    mean_change: float
    largest_change: int


def compare(before: Thumbnail, after: Thumbnail) -> Comparison:
    return Comparison(*_native.compare(before, after))
