"""Brings 16-bit and float thermal pictures to the 8 bits that the network was trained on."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moetrack.runtime.backends.cpu import CpuDevice
from moetrack.runtime.backends.interface import Device
from moetrack.runtime.pictures import Gain, PictureView, view_picture
from moetrack.runtime.result import Box

TAIL = 0.005
"""The share of samples ignored at each end, so that a hot spot or a dead pixel does not set the range."""
HEADROOM = 0.1
"""Widens the range, because a small warm target often lies in the ignored tail."""
RATE = 0.1
SURVEY_SIDE, BOX_SIDE = 64, 8
"""Samples each way, over the picture and over a box."""
BOX_TAIL = 0.15
"""As `TAIL`, within a box. It is enough for a row of samples that falls on telemetry."""
BOX_REACH = 6
"""What lies further from a box's own levels than so many times its contrast does not set its gain."""
SCENE_REACH = 20
"""The same for the whole scene, in units of its spread."""
LARGEST = float(np.finfo(np.float32).max)

Range = tuple[float, float]


class Survey:
    """The finite samples of a fixed grid over one picture, in ascending order."""

    def __init__(self, device: Device, picture: PictureView) -> None:
        self._device = device
        self._ordered = _ordered(device.sample(picture, (0, 0, *picture.size), *[SURVEY_SIDE] * 2, invalid=np.nan))
        lower, self._median, upper = _quantiles(self._ordered, 0.25, 0.5, 0.75)
        # The narrower side, which a fire or a cold sky leaves as it is until it fills half of the picture.
        self._spread = 2 * min(upper - self._median, self._median - lower)

    def whole_range(self) -> Range | None:
        return _range_of(self._ordered)

    def scene_range(self) -> Range | None:
        """Without what is far hotter or colder than most of the picture."""
        return self._range_near(self._median, self._median, SCENE_REACH * self._spread)

    def gain_about(self, picture: PictureView, box: Box) -> Gain | None:
        """Shows that box well, and as much of the scene as is near it in temperature."""
        x, y, w, h = box
        around = self._device.sample(picture, (x - w, y - h, 3 * w, 3 * h), *[3 * BOX_SIDE] * 2, invalid=np.nan)
        if not (inside := _ordered(around[BOX_SIDE:-BOX_SIDE, BOX_SIDE:-BOX_SIDE])).size:
            return None
        levels = *_quantiles(inside, BOX_TAIL, 1 - BOX_TAIL), *_quantiles(_ordered(around), 0.5)
        low, high = min(levels), max(levels)
        near = self._range_near(low, high, BOX_REACH * max(high - low, self._spread))
        return near and _gain_for((min(low, near[0]), max(high, near[1])))

    def _range_near(self, low: float, high: float, reach: float) -> Range | None:
        first = self._ordered.searchsorted(np.float32(max(low - reach, -LARGEST)))
        last = self._ordered.searchsorted(np.float32(min(high + reach, LARGEST)), "right")
        return _range_of(self._ordered[first:last]) or self.whole_range()


class ThermalGain:
    """Percentile gain for one stream, smoothed over time so that brightness does not jump between frames."""

    def __init__(self, max_shrink: float = math.inf) -> None:
        self._max_shrink = max_shrink
        """A range that narrows by more than this factor, as after a corrupt frame, is followed at once."""
        self._range: Range | None = None

    def update(self, seen: Range | None) -> Gain:
        if seen:
            (low, high), (old_low, old_high) = seen, self._range or seen
            # After a shutter calibration the levels can leave the old range altogether; creeping there would be blind.
            has_jumped = low > old_high or high < old_low or old_high - old_low > self._max_shrink * (high - low)
            followed = old_low + RATE * (low - old_low), old_high + RATE * (high - old_high)
            self._range = seen if has_jumped else followed
        return _gain_for(self._range or (0.0, 1.0))

    def to_8_bit(self, picture: NDArray[Any]) -> NDArray[np.uint8]:
        """The whole picture, for showing to people. The tracker applies the gain to its crops only."""
        if picture.dtype == np.uint8:
            return picture
        black, gain = self.update(Survey(CpuDevice(), view_picture(picture, "tir")).whole_range())
        levels = np.nan_to_num((picture.astype(np.float32) - black) * gain)
        return np.asarray(np.clip(levels, 0, 255) + 0.5, np.uint8)


def _ordered(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    ordered = np.sort(samples, None)
    return ordered[: ordered.searchsorted(np.float32(np.inf))]


def _quantiles(ordered: NDArray[np.float32], *shares: float) -> list[float]:
    """Each is midway between two samples, so that a picture and its negative get the same gain."""
    places = [share * (ordered.size - 1) for share in shares]
    return [(ordered.item(math.floor(at)) + ordered.item(math.ceil(at))) / 2 if ordered.size else 0.0 for at in places]


def _range_of(ordered: NDArray[np.float32]) -> Range | None:
    if not ordered.size or ordered.item(0) == ordered.item(-1):
        return None
    tail = int(TAIL * ordered.size)
    low, high = ordered.item(tail), ordered.item(-1 - tail)
    # They are equal for a small target on a perfectly even background.
    return (low, high) if low < high else (ordered.item(0), ordered.item(-1))


def _gain_for(shown: Range) -> Gain:
    low, high = shown
    margin = HEADROOM * (high - low)
    return low - margin, 255 / (high - low + 2 * margin)
