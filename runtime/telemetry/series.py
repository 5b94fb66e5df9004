"""A quantity that was sampled now and then, read at any time."""

import math
from bisect import bisect_right
from collections.abc import Iterable
from typing import Literal

import numpy as np

from moetrack.runtime.geo.attitude import Vector, wrapped

MAX_GAP = 2.5
"""Seconds. The slowest telemetry has a sample a second, and one of those may be missing."""
MAX_REACH = 1.0
"""Seconds past the last sample."""

Kind = Literal["plain", "place", "quaternion"]
"""A place starts with a latitude and a longitude."""


class Series:
    """Linear between samples, and for `reach` seconds after the last. One thread may add while others read."""

    def __init__(
        self, kind: Kind = "plain", samples: Iterable[tuple[float, Vector]] = (), reach: float = MAX_REACH
    ) -> None:
        self._kind, self._reach, self._samples = kind, reach, list(samples)

    def add(self, time: float, value: Vector) -> None:
        """For live data, of which only the recent past is kept."""
        if not self._samples or time > self._samples[-1][0]:
            self._samples = [*self._samples[-255:], (time, value)]

    @property
    def end(self) -> float:
        """The last sample's time."""
        return self._samples[-1][0] if self._samples else -math.inf

    @property
    def interval(self) -> float:
        """The mean seconds between the last few samples."""
        recent = self._samples[-10:]
        return (recent[-1][0] - recent[0][0]) / (len(recent) - 1) if recent[1:] else MAX_GAP

    def nearest(self, time: float) -> float:
        """The nearest sample's time."""
        index = bisect_right(self._samples, time, key=_time_of)
        around = map(_time_of, self._samples[max(index - 1, 0) : index + 1])
        return min(around, key=lambda one: abs(one - time), default=time)

    def at(self, time: float) -> Vector | None:
        """A quaternion comes back with any length, and a longitude may be past 180."""
        samples = self._samples
        index = bisect_right(samples, time, key=_time_of) - 1
        if index < 0:
            return None
        start, value = samples[index]
        if time - start < 1e-3:  # Subtitles are timed in milliseconds.
            return value
        if index + 1 < len(samples):
            end, other = samples[index + 1]
            if end - time < 1e-3:
                return other
        elif time - start <= self._reach:
            # The slope is taken over at least as long as it is used for, so that it magnifies no noise.
            end, other = samples[max(bisect_right(samples, 2 * start - time, key=_time_of) - 1, 0)]
        else:
            return None
        if not (time - start) / 2 <= abs(end - start) <= MAX_GAP:
            return None
        return value + self._change(value, other) * (time - start) / (end - start)

    def _change(self, start: Vector, end: Vector) -> Vector:
        """The short way round."""
        change = (-end if self._kind == "quaternion" and start @ end < 0 else end) - start
        if self._kind == "place":
            change[1] = wrapped(change[1])
        return np.asarray(change)


def _time_of(sample: tuple[float, Vector]) -> float:
    return sample[0]
