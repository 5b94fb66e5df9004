"""Measures a delay by trying a range of them."""

import math

import numpy as np

from moetrack.runtime.geo.attitude import Vector

_STEP = 0.025
_MEMORY = 60.0
"""Seconds after which evidence counts for about a third."""
_PRIOR_WEIGHT = 1e-6
"""It only breaks ties, while nothing has moved."""


class DelayEstimate:
    """The best candidate is the one that has left the least squared error."""

    def __init__(self, least: float, most: float, expected: float) -> None:
        self.candidates = np.arange(least, most + _STEP / 2, _STEP)
        self._prior = _PRIOR_WEIGHT * (self.candidates - expected) ** 2
        self._costs = np.zeros_like(self.candidates)
        self.provisional: Vector | float = 0
        """Costs that count until they can be weighed properly."""

    @property
    def seconds(self) -> float:
        """The low point of a parabola through the best candidate and its neighbours."""
        costs = self._costs + self.provisional + self._prior
        best = int(costs.argmin())
        if best in (0, len(costs) - 1):
            return float(self.candidates[best])
        before, after = costs[best - 1] - costs[best], costs[best + 1] - costs[best]
        return float(self.candidates[best] + _STEP / 2 * (before - after) / (before + after))

    def weigh(self, errors: Vector, seconds: float) -> None:
        self._costs = self._costs * math.exp(-seconds / _MEMORY) + cost_of(errors, seconds)


def cost_of(errors: Vector, seconds: float) -> Vector:
    """`errors` is (candidates, 3), in radians, and stands for so many `seconds`."""
    return np.asarray(seconds * (errors**2).sum(axis=1))
