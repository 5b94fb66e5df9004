"""Tells a camera that turns about its axis from one that pans or circles over slanting ground.

All three make the ground turn in the picture, but only the first turns what stands on it. Circling also shears the
ground, and a pan turns it about a point far outside the picture.
"""

import math

from moetrack.runtime.geometry import Size
from moetrack.runtime.stream.frame import CameraMotion

MIN_RATE = 0.25
"""In radians a second. The recent template keeps up with a slower roll."""
MAX_SHEAR = 0.1
"""As a share of the roll. A camera that circles a target has more, unless it looks down at over 65 degrees."""
MAX_PIVOT = 0.7
"""In diagonals from the picture's centre."""
HYSTERESIS = 2
"""The factor by which those three limits are relaxed once a roll has begun."""
MEMORY = 0.25
"""In seconds: the time constant of the means, and how long a roll goes on over pictures that tell nothing."""


class Roll:
    def __init__(self, size: Size) -> None:
        self._centre = complex(*size) / 2
        self._rate, self._shear_rate, self._velocity = 0.0, 0.0, 0j
        """Recent means, in radians and in pixels a second."""
        self._untold_seconds, self._is_rolling = 0.0, False

    def advance(self, seen: CameraMotion, seconds: float) -> float:
        """The radians, clockwise, by which the whole picture has turned since the frame before."""
        if motion := seen.motion:
            roll, weight, self._untold_seconds = motion.roll, 1 - math.exp(-seconds / MEMORY), 0.0
            self._rate += weight * (roll / seconds - self._rate)
            self._shear_rate += weight * (seen.shear / seconds - self._shear_rate)
            self._velocity += weight * ((motion(self._centre) - self._centre) / seconds - self._velocity)
        else:
            self._untold_seconds += seconds
            roll = self._rate * seconds if self._untold_seconds <= MEMORY else 0.0
        slack = HYSTERESIS if self._is_rolling else 1
        rate = slack * abs(self._rate)
        self._is_rolling = (
            slack * abs(roll) >= MIN_RATE * seconds
            and abs(self._shear_rate) < MAX_SHEAR * rate
            and abs(self._velocity) < MAX_PIVOT * abs(2 * self._centre) * rate
        )
        return roll if self._is_rolling else 0.0
