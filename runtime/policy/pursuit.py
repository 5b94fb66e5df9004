"""Where to search on each frame, and what the answer means for the box and the state."""

from typing import Protocol

from moetrack.runtime.config import ModelConfig
from moetrack.runtime.geometry import Size, box_about, box_of_peak, centre_of, clip_box
from moetrack.runtime.policy.seeker import Look, Seeker
from moetrack.runtime.policy.selection import Sighting
from moetrack.runtime.policy.sweep import Point
from moetrack.runtime.result import Box, State

PAPER_FLOOR = 10.0
FIELD_FLOOR = 3.0
"""Aerial targets are often smaller than the paper's least box."""
COAST_FRAMES = 12
SEARCHES_WHILE_LOST = 2
VELOCITY_RATE = 0.3
COAST_DRAG = 0.9
MEMORY_RATE = 0.1
HINT = 0.25
"""Down to this share of the least confidence, a peak is more often the target than not, and steers the coasting."""
RESUME = 0.5
"""How far from least to trusted a confidence must be to end the coasting, so that clutter cannot keep a track alive."""
PATIENCE = 0.002
"""Each frame unseen forgives this much confidence, because the target's look goes on changing."""
PROBATION_FRAMES, SURE_FRAME_WORTH = 40, 9
"""What is found after a loss may be a look-alike. The search goes on for a while, or briefly if it looks as usual."""
NOTICEABLE, CLEARLY_BETTER = 0.02, 0.05
"""Differences in confidence."""


class Pursuit(Protocol):
    box: Box
    state: State

    @property
    def is_settled(self) -> bool:
        """Whether the box is surely on the target."""

    def step(self, look: Look) -> Sighting:
        """Advance by a frame, and return the sighting that decided it."""


class PaperPursuit:
    """Follows the peak, however weak."""

    is_settled = True

    def __init__(self, box: Box, size: Size) -> None:
        self.box, self._size = box, size
        self.state: State = "tracking"

    def step(self, look: Look) -> Sighting:
        sighting = look(self.box)
        # The released trackers ignore that the window was rounded to whole pixels.
        found = box_of_peak(sighting.peak, centre_of(self.box), sighting.window.side)
        self.box = clip_box(found, self._size, PAPER_FLOOR)
        return sighting


class FieldPursuit:
    """Follows the peak while it is credible, coasts when it is not, and then sweeps the picture for the target."""

    def __init__(self, box: Box, size: Size, config: ModelConfig) -> None:
        self.box, self._size, self._config, self._driving = box, size, config, config.driving
        self.state: State = "tracking"
        self._velocity = (0.0, 0.0)
        self._reckoned = centre_of(box)
        """Where the target would be had it kept its course, whatever faint peaks the box has followed since."""
        self._remembered = box[2], box[3]
        """The size over many good frames. The last box is often a sliver of a target that was leaving."""
        self._usual = 0.0
        """The confidence over many good frames."""
        self._frames_unseen = self._probation = 0
        self._seeker: Seeker | None = None

    @property
    def is_settled(self) -> bool:
        return self.state == "tracking" and not self._probation

    def step(self, look: Look) -> Sighting:
        least, trusted = self._driving.least_confidence, self._driving.trusted_confidence
        if self._seeker and self.state == "lost":
            self._frames_unseen += 1
            return self._take_if_found(*self._seeker.step(look, SEARCHES_WHILE_LOST, self._bar(trusted)))

        tracking = self.state == "tracking"
        sighting = look(self.box if tracking else self._centred_at(self._ahead_of(centre_of(self.box))))
        if sighting.confidence < (least if tracking else self._bar(least + RESUME * (trusted - least))):
            self._coast(sighting)
            return sighting
        self._follow(sighting)
        if self._seeker and self._probation:
            sure = sighting.confidence >= self._usual - NOTICEABLE
            self._probation = max(self._probation - (SURE_FRAME_WORTH if sure else 1), 0)
            rival, found = self._seeker.step(look, 1, max(trusted, sighting.confidence + CLEARLY_BETTER), self.box)
            return self._take_if_found(rival, found) if found else sighting
        self._usual += (MEMORY_RATE if self._usual else 1) * (sighting.confidence - self._usual)
        return sighting

    def _bar(self, floor: float) -> float:
        """To be taken back. A look-alike passes any fixed threshold, but seldom scores as well as the target did."""
        return max(floor, self._usual - self._driving.return_margin - PATIENCE * self._frames_unseen)

    def _follow(self, sighting: Sighting) -> None:
        (x, y), (old_x, old_y) = centre_of(sighting.box), centre_of(self.box)
        if self.state == "tracking":
            self._velocity = _towards(self._velocity, (x - old_x, y - old_y), VELOCITY_RATE)
        size = _towards(self.box[2:], sighting.box[2:], self._driving.size_rate)
        self.box = clip_box(box_about(x, y, *size), self._size, FIELD_FLOOR)
        if sighting.confidence >= self._driving.trusted_confidence:
            self._remembered = _towards(self._remembered, self.box[2:], MEMORY_RATE)
        self.state, self._frames_unseen, self._reckoned = "tracking", 0, centre_of(self.box)

    def _coast(self, sighting: Sighting) -> None:
        hinted = sighting.confidence >= HINT * self._driving.least_confidence
        self.box = self._centred_at(centre_of(sighting.box) if hinted else self._ahead_of(centre_of(self.box)))
        self._reckoned = self._ahead_of(self._reckoned)
        self._velocity = _towards((0, 0), self._velocity, COAST_DRAG)
        self._frames_unseen += 1
        self.state = "coasting"
        if self._frames_unseen > COAST_FRAMES:
            home = centre_of(self._centred_at(self._reckoned))
            self.state, self._seeker = "lost", Seeker(home, self._remembered, self._size, self._config)
            self._seeker.suggest(self.box)

    def _take_if_found(self, sighting: Sighting, found: Box | None) -> Sighting:
        if found:
            self.box, self._probation = found, PROBATION_FRAMES
            self._follow(sighting)
            self._velocity = (0.0, 0.0)
        return sighting

    def _ahead_of(self, point: Point) -> Point:
        return point[0] + self._velocity[0], point[1] + self._velocity[1]

    def _centred_at(self, centre: Point) -> Box:
        """With the size frozen, and the centre kept in the picture."""
        x, y = (min(max(value, 0), limit) for value, limit in zip(centre, self._size, strict=True))
        return box_about(x, y, *self.box[2:])


def _towards(old: tuple[float, float], new: tuple[float, float], rate: float) -> tuple[float, float]:
    return old[0] + rate * (new[0] - old[0]), old[1] + rate * (new[1] - old[1])
