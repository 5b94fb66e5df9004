"""The target's box, and what its past says of its speed and size."""

import math

from moetrack.runtime.geometry import Point, Size, box_about, centre_of, clip_box
from moetrack.runtime.result import Box

FLOOR = 3.0
"""Aerial targets are often smaller than the paper's least box."""
VELOCITY_RATE, BOLTING_RATE = 0.3, 0.7
COAST_DRAG = 0.9
MEMORY_RATE = 0.1
STRAY = 0.6
"""In target extents: a neighbour is at least this far off."""


class Course:
    def __init__(self, box: Box, size: Size, size_rate: float) -> None:
        self.box, self._size, self._size_rate = box, size, size_rate
        self.remembered = box[2], box[3]
        """The size over many good frames. The last box is often a sliver of a target that was leaving."""
        self._velocity = (0.0, 0.0)
        self._reckoned = centre_of(box)
        """Where the target would be had it kept its course, whatever faint peaks the box has followed since."""

    @property
    def home(self) -> Point:
        return centre_of(self._centred_at(self._reckoned))

    @property
    def ahead(self) -> Box:
        return self._centred_at(self._moved(centre_of(self.box)))

    def strays(self, box: Box) -> bool:
        """Whether it is too far from where the target should now be for its place to vouch for it."""
        return math.dist(centre_of(box), self._moved(self._reckoned)) > STRAY * math.sqrt(math.prod(self.remembered))

    def follow(self, seen: Box, *, unbroken: bool) -> None:
        if unbroken:
            self._learn_speed(self.box, seen, VELOCITY_RATE)
        size = _towards(self.box[2:], seen[2:], self._size_rate)
        self.box = clip_box(box_about(*centre_of(seen), *size), self._size, FLOOR)
        self._reckoned = centre_of(self.box)

    def remember_size(self) -> None:
        self.remembered = _towards(self.remembered, self.box[2:], MEMORY_RATE)

    def coast(self, hint: Box | None, *, unbroken: bool) -> None:
        """An `unbroken` run of clear hints gives a speed, or else a target that bolted would stay off centre."""
        self._reckoned = self._moved(self._reckoned)
        old, self.box = self.box, self._centred_at(centre_of(hint)) if hint else self.ahead
        if unbroken:
            self._learn_speed(old, self.box, BOLTING_RATE)
        else:
            self._velocity = _towards((0, 0), self._velocity, COAST_DRAG)

    def restart(self, box: Box) -> None:
        self.box, self._velocity = box, (0.0, 0.0)

    def _learn_speed(self, old: Box, new: Box, rate: float) -> None:
        (x, y), (old_x, old_y) = centre_of(new), centre_of(old)
        self._velocity = _towards(self._velocity, (x - old_x, y - old_y), rate)

    def _moved(self, point: Point) -> Point:
        return point[0] + self._velocity[0], point[1] + self._velocity[1]

    def _centred_at(self, centre: Point) -> Box:
        """With the size frozen, and the centre kept in the picture."""
        x, y = (min(max(value, 0), limit) for value, limit in zip(centre, self._size, strict=True))
        return box_about(x, y, *self.box[2:])


def _towards(old: tuple[float, float], new: tuple[float, float], rate: float) -> tuple[float, float]:
    return old[0] + rate * (new[0] - old[0]), old[1] + rate * (new[1] - old[1])
