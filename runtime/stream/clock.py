"""The stream's time. It starts at 0, so that frames with and without a time of their own can follow one another."""

import math
from numbers import Real

from moetrack.runtime.errors import InputError

DEFAULT_INTERVAL = 1 / 30
MIN_INTERVAL = 1e-3
"""Frames that arrive in a burst may carry almost one time."""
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
        self._repeats = 0
        """The frames since the given time last changed."""

    def tick(self, time: float | None) -> None:
        given, last = None if time is None else float(time), self._last_given
        if given is None or last is None:
            self.interval, self._repeats = self._usual_interval, 0
        elif given < last:
            raise InputError(f"the time went back from {last} to {given}; give seconds that increase")
        elif given == last:  # A coarse clock, such as one of whole seconds, gives many frames one time.
            self.interval, self._repeats = self._usual_interval, self._repeats + 1
        else:
            self.interval = max(given - last - self._repeats * self._usual_interval, MIN_INTERVAL)
            if MIN_INTERVAL < (mean := (given - last) / (self._repeats + 1)) <= MAX_USUAL_INTERVAL:
                self._usual_interval = mean
            self._repeats = 0
        self.now += self.interval * self._has_started
        self._last_given, self._has_started = given, True
