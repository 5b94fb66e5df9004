"""The turn and squeeze that show a target to the network as its first template did, and whole."""

import cmath
import math

from moetrack.runtime.geometry import Peak, box_at, box_of_peak, centre_point, window_around
from moetrack.runtime.pictures import PictureView
from moetrack.runtime.result import Box
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.tracking.settings import Settings


class View:
    """A track's boxes keep the target's own width and height however the camera rolls; `upright` encloses one."""

    def __init__(self, box: Box, settings: Settings) -> None:
        self._settings, aspect = settings, box[2] / box[3]
        longer = max(aspect, 1 / aspect)
        squeeze = longer / settings.squeezed_aspect if longer > settings.max_aspect else 1
        self._squeeze = (squeeze, 1.0) if aspect > 1 else (1.0, squeeze)
        self._roll = 0.0
        """In radians, since the target was last seen to stand as it did at first."""
        self._is_following = True
        """Whether the target turns with the picture. One that the camera turns with does not."""
        self._calm_seconds = math.inf
        """Since the picture last rolled."""

    @property
    def roll(self) -> float:
        return self._roll if self._is_following and self.is_in_doubt else 0.0

    @property
    def is_in_doubt(self) -> bool:
        """Whether the picture has rolled, so that a check should try both a turned crop and an upright one."""
        return abs(self._roll) >= self._settings.min_roll

    @property
    def margin(self) -> float:
        """In score, that the other view must gain. An error in a roll that has ended would stay, so it gets none."""
        return self._settings.roll_margin if self._calm_seconds < self._settings.roll_seconds else 0.0

    def turn(self, frame: Frame) -> None:
        self._calm_seconds = 0.0 if frame.roll else self._calm_seconds + frame.interval
        if frame.roll:
            self._roll = math.remainder(self._roll + frame.roll, math.tau)
        elif self._calm_seconds >= self._settings.roll_seconds and not self.roll:
            self._roll, self._is_following = 0.0, True

    def switch(self) -> None:
        self._roll *= not self._is_following
        self._is_following = not self._is_following

    def upright(self, box: Box) -> Box:
        if not self.roll:
            return box
        cos, sin = abs(math.cos(self.roll)), abs(math.sin(self.roll))
        return box_at(centre_point(box), cos * box[2] + sin * box[3], sin * box[2] + cos * box[3])

    def about(self, box: Box, *, other_view: bool = False) -> "Projection":
        roll = self._roll - self.roll if other_view else self.roll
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
        return self.to_picture(box_of_peak(peak, (left + side / 2, top + side / 2), side))

    def to_picture(self, box: Box) -> Box:
        if self._is_plain:
            return box
        (across, down), away = self._squeeze, centre_point(box) - self._centre
        centre = self._centre + self._turn * complex(away.real * across, away.imag * down)
        return box_at(centre, box[2] * across, box[3] * down)
