"""The turn and squeeze that show a target to the network as its first template did, and whole."""

import cmath
import math

from moetrack.runtime.geometry import Peak, box_at, box_of_peak, centre_point, window_around
from moetrack.runtime.pictures import PictureView
from moetrack.runtime.result import Box
from moetrack.runtime.stream.similarity import Similarity
from moetrack.runtime.tracking.settings import Settings


class View:
    """A track's boxes keep the target's own width and height however the camera rolls; `upright` encloses one."""

    def __init__(self, box: Box, settings: Settings) -> None:
        self._settings, aspect = settings, box[2] / box[3]
        self._squeeze = max(aspect / settings.max_aspect, 1), max(1 / aspect / settings.max_aspect, 1)
        self._roll = 0.0

    @property
    def roll(self) -> float:
        """In radians. A small one is left to the network, which is quicker."""
        return self._roll if abs(self._roll) >= self._settings.min_roll else 0.0

    def turn(self, camera_motion: Similarity) -> None:
        self._roll = math.remainder(self._roll + camera_motion.roll, math.tau)

    def straighten(self) -> None:
        self._roll = 0.0

    def upright(self, box: Box) -> Box:
        if not self.roll:
            return box
        cos, sin = abs(math.cos(self.roll)), abs(math.sin(self.roll))
        return box_at(centre_point(box), cos * box[2] + sin * box[3], sin * box[2] + cos * box[3])

    def about(self, box: Box, *, upright: bool = False) -> "Projection":
        return Projection(box, 0.0 if upright else self.roll, self._squeeze, self._settings.search_factor)


class Projection:
    """A view that is centred on one box, whose centre it leaves where it is."""

    def __init__(self, box: Box, roll: float, squeeze: tuple[float, float], search_factor: float) -> None:
        self._centre, self._turn, self._squeeze = centre_point(box), cmath.rect(1, roll), squeeze
        self._is_plain = not roll and squeeze == (1, 1)
        self.box = self.to_view(box)
        self.window = window_around(self.box, search_factor)

    def picture(self, picture: PictureView) -> PictureView:
        if self._is_plain:
            return picture
        across, down = self._turn * self._squeeze[0], self._turn * self._squeeze[1] * 1j
        origin = self._centre - across * self._centre.real - down * self._centre.imag
        return picture.transformed([(across.real, down.real, origin.real), (across.imag, down.imag, origin.imag)])

    def to_view(self, box: Box) -> Box:
        if self._is_plain:
            return box
        (across, down), away = self._squeeze, (centre_point(box) - self._centre) / self._turn
        return box_at(self._centre + complex(away.real / across, away.imag / down), box[2] / across, box[3] / down)

    def box_of(self, peak: Peak) -> Box:
        left, top, side = self.window
        box = box_of_peak(peak, (left + side / 2, top + side / 2), side)
        if self._is_plain:
            return box
        (across, down), away = self._squeeze, centre_point(box) - self._centre
        centre = self._centre + self._turn * complex(away.real * across, away.imag * down)
        return box_at(centre, box[2] * across, box[3] * down)
