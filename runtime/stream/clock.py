"""The stream's time. It starts at 0, so that frames with and without a time of their own can follow one another."""

import math
from numbers import Real

from moetrack.runtime.errors import InputError

DEFAULT_INTERVAL = 1 / 30
MIN_INTERVAL = 1e-3
"""Frames that arrive in a burst may carry one time."""
MAX_USUAL_INTERVAL = 1.0
"""Anything longer is a gap, and says nothing of the rate."""


def check_time(time: object) -> None:
    if time is not None and not (isinstance(time, Real) and math.isfinite(time)):
        raise InputError(f"the time is {time!r}; give a finite number of seconds, or None")


class Clock:
    def __init__(self) -> None:
        self.now, self.interval = 0.0, DEFAULT_INTERVAL
        self._usual_interval, self._has_started = DEFAULT_INTERVAL, False
        self._last_given: float | None = None

    def tick(self, time: float | None) -> None:
        given, last = None if time is None else float(time), self._last_given
        if given is not None and last is not None:
            if given < last:
                raise InputError(f"the time went back from {last} to {given}; give seconds that increase")
            self.interval = max(given - last, MIN_INTERVAL)
            if MIN_INTERVAL < self.interval <= MAX_USUAL_INTERVAL:
                self._usual_interval = self.interval
        else:
            self.interval = self._usual_interval
        self.now += self.interval * self._has_started
        self._last_given, self._has_started = given, True
