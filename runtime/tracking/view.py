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
        """In radians, since the target was last seen to stand as it did at first."""
        self.is_turned = False

    @property
    def roll(self) -> float:
        return self._roll if self.is_turned else 0.0

    @property
    def is_in_doubt(self) -> bool:
        """The scene has rolled, but a camera that turns with its target leaves that upright. A check tries both."""
        return self.is_turned or abs(self._roll) >= self._settings.min_roll

    def turn(self, camera_motion: Similarity, seconds: float) -> None:
        if abs(camera_motion.roll) >= self._settings.min_roll_rate * seconds:
            self._roll = math.remainder(self._roll + camera_motion.roll, math.tau)

    def switch(self) -> None:
        self._roll *= not self.is_turned
        self.is_turned = not self.is_turned

    def upright(self, box: Box) -> Box:
        if not self.roll:
            return box
        cos, sin = abs(math.cos(self.roll)), abs(math.sin(self.roll))
        return box_at(centre_point(box), cos * box[2] + sin * box[3], sin * box[2] + cos * box[3])

    def about(self, box: Box, *, other_view: bool = False) -> "Projection":
        roll = self._roll if self.is_turned != other_view else 0.0
        return Projection(box, roll, self._squeeze, self._settings.search_factor)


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
