"""Brings 16-bit and float thermal pictures to the 8 bits that the network was trained on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from moetrack.runtime import _native
from moetrack.runtime.pictures import PictureView, view_picture

TAIL = 0.005
"""The share of samples ignored at each end, so that a hot spot or a dead pixel does not set the range."""
HEADROOM = 0.1
"""Widens the range, because a small warm target often lies in the ignored tail."""
RATE = 0.1


def survey(picture: PictureView) -> NDArray[np.float32]:
    """Raw samples from a fixed grid over a picture in host memory."""
    return _native.sample(picture.native, _native.Grid((0, 0, *picture.size), 64, 64, False, np.nan)).ravel()


class ThermalGain:
    """Percentile gain for one stream, smoothed over time so that brightness does not jump between frames."""

    def __init__(self) -> None:
        self._range: tuple[float, float] | None = None

    def update(self, samples: NDArray[np.float32]) -> tuple[float, float]:
        """Take a picture's survey; return the sample that is black, and the grey levels for each unit above it."""
        ordered = np.sort(samples[np.isfinite(samples)])
        if ordered.size and ordered[0] < ordered[-1]:
            tail = int(TAIL * ordered.size)
            low, high = float(ordered[tail]), float(ordered[-1 - tail])
            if low == high:  # a small target on a perfectly even background
                low, high = float(ordered[0]), float(ordered[-1])
            self._follow(low, high)
        low, high = self._range or (0.0, 1.0)
        margin = HEADROOM * (high - low)
        return low - margin, 255 / (high - low + 2 * margin)

    def to_8_bit(self, picture: NDArray[Any]) -> NDArray[np.uint8]:
        """The whole picture, for showing to people. The tracker applies the gain to its crops only."""
        if picture.dtype == np.uint8:
            return picture
        black, gain = self.update(survey(view_picture(picture, "tir")))
        levels = np.nan_to_num((picture.astype(np.float32) - black) * gain)
        return np.asarray(np.clip(levels, 0, 255) + 0.5, np.uint8)

    def _follow(self, low: float, high: float) -> None:
        old_low, old_high = self._range or (low, high)
        # After a shutter calibration the levels can leave the old range altogether; creeping there would be blind.
        rate = 1.0 if low > old_high or high < old_low else RATE
        self._range = old_low + rate * (low - old_low), old_high + rate * (high - old_high)
