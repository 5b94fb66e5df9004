"""Shift, zoom and roll of the picture plane. Points are complex numbers, x + iy, which keeps the arithmetic short."""

import cmath
from typing import NamedTuple


class Similarity(NamedTuple):
    linear: complex = 1
    shift: complex = 0

    def __call__(self, point: complex) -> complex:
        return self.linear * point + self.shift

    @property
    def zoom(self) -> float:
        return abs(self.linear)

    @property
    def roll(self) -> float:
        """Radians, clockwise on the screen."""
        return cmath.phase(self.linear)

    @property
    def inverse(self) -> "Similarity":
        return Similarity(1 / self.linear, -self.shift / self.linear)

    def after(self, first: "Similarity") -> "Similarity":
        return Similarity(self.linear * first.linear, self(first.shift))


IDENTITY = Similarity()
