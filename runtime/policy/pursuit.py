"""Where to search on each frame, and what the answer means for the box and the state."""

import math
from collections.abc import Callable
from typing import Protocol

from moetrack.runtime.config import Driving
from moetrack.runtime.geometry import Size, box_about, box_of_peak, centre_of, clip_box
from moetrack.runtime.policy.selection import Sighting
from moetrack.runtime.policy.sweep import Sweep
from moetrack.runtime.result import Box, State

Look = Callable[[Box], Sighting]
"""Searches this frame around a box."""

PAPER_FLOOR = 10.0
FIELD_FLOOR = 3.0
"""Aerial targets are often smaller than the paper's least box."""
COAST_FRAMES = 12
CONFIRM_FRAMES = 2
VELOCITY_RATE = 0.3
COAST_DRAG = 0.9
MEMORY_RATE = 0.1
HINT = 0.25
"""Down to this share of the least confidence, a peak is more often the target than not, and steers the coasting."""
RESUME = 0.5
"""How far from least to trusted a confidence must be to end the coasting, so that clutter cannot keep a track alive."""
CANDIDATE = 0.6
"""A tile's peak earns a centred look at this share of it, because the Hann window dims what is off centre."""
TILE_ZOOM = 1.25
"""Tiles are wider than a search by about as much as the network tolerates, which saves a third of them."""


class Pursuit(Protocol):
    box: Box
    state: State

    def step(self, look: Look) -> Sighting:
        """Advance by a frame, and return the sighting that decided it."""


class PaperPursuit:
    """Follows the peak, however weak."""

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

    def __init__(self, box: Box, size: Size, driving: Driving, search_factor: float) -> None:
        self.box, self._size, self._driving, self._search_factor = box, size, driving, search_factor
        self.state: State = "tracking"
        self._velocity = (0.0, 0.0)
        self._frames_unseen = 0
        self._remembered = box[2], box[3]
        """The size over many good frames. The last box is often a sliver of a target that was leaving."""
        self._sweep: Sweep | None = None
        self._candidate: Box | None = None
        self._confirmations = 0

    def step(self, look: Look) -> Sighting:
        if self._sweep:
            return self._seek(look, self._sweep)
        sighting = look(self.box if self.state == "tracking" else self._predicted())
        least, trusted = self._driving.least_confidence, self._driving.trusted_confidence
        if sighting.confidence >= (least if self.state == "tracking" else least + RESUME * (trusted - least)):
            self._follow(sighting)
        else:
            self._coast(sighting)
        return sighting

    def _follow(self, sighting: Sighting) -> None:
        found = _box_of(sighting)
        moved = [new - old for new, old in zip(centre_of(found), centre_of(self.box), strict=True)]
        if self.state == "tracking":
            self._velocity = _towards(self._velocity, (moved[0], moved[1]), VELOCITY_RATE)
        size = _towards(self.box[2:], found[2:], self._driving.size_rate)
        self.box = clip_box(box_about(*centre_of(found), *size), self._size, FIELD_FLOOR)
        if sighting.confidence >= self._driving.trusted_confidence:
            self._remembered = _towards(self._remembered, self.box[2:], MEMORY_RATE)
        self.state, self._frames_unseen = "tracking", 0

    def _coast(self, sighting: Sighting) -> None:
        hinted = sighting.confidence >= HINT * self._driving.least_confidence
        self.box = self._centred_at(centre_of(_box_of(sighting))) if hinted else self._predicted()
        self._velocity = _towards((0, 0), self._velocity, COAST_DRAG)
        self._frames_unseen += 1
        self.state = "coasting"
        if self._frames_unseen > COAST_FRAMES:
            self.state, self._sweep = "lost", self.plan_sweep()

    def plan_sweep(self) -> Sweep:
        side = TILE_ZOOM * self._search_factor * math.sqrt(math.prod(self._remembered))
        return Sweep(centre_of(self.box), side, self._size)

    def _seek(self, look: Look, sweep: Sweep) -> Sighting:
        """At most two searches a frame: a candidate or a tile nearby, then a tile of the whole picture."""
        tiles = [sweep.next_far]
        if self._candidate:
            sighting = look(self._candidate)
            if sighting.confidence >= self._driving.trusted_confidence:
                self._confirm(sighting)
                return sighting
        else:
            tiles.append(sweep.next_near)
        w, h = (TILE_ZOOM * length for length in self._remembered)
        sighting = max((look(box_about(*tile(), w, h)) for tile in tiles), key=lambda one: one.confidence)
        promising = sighting.confidence >= CANDIDATE * self._driving.least_confidence
        self._candidate, self._confirmations = self._remembered_at(sighting) if promising else None, 0
        return sighting

    def _confirm(self, sighting: Sighting) -> None:
        self._candidate = self._remembered_at(sighting)
        self._confirmations += 1
        if self._confirmations >= CONFIRM_FRAMES:
            self.box, self._velocity, self._sweep, self._candidate = self._candidate, (0.0, 0.0), None, None
            self._follow(sighting)

    def _remembered_at(self, sighting: Sighting) -> Box:
        return box_about(*centre_of(_box_of(sighting)), *self._remembered)

    def _predicted(self) -> Box:
        x, y = centre_of(self.box)
        return self._centred_at((x + self._velocity[0], y + self._velocity[1]))

    def _centred_at(self, centre: tuple[float, float]) -> Box:
        """With the size frozen, and the centre kept in the picture."""
        x, y = (min(max(value, 0), limit) for value, limit in zip(centre, self._size, strict=True))
        return box_about(x, y, *self.box[2:])


def _box_of(sighting: Sighting) -> Box:
    left, top, side = sighting.window
    return box_of_peak(sighting.peak, (left + side / 2, top + side / 2), side)


def _towards(old: tuple[float, float], new: tuple[float, float], rate: float) -> tuple[float, float]:
    return old[0] + rate * (new[0] - old[0]), old[1] + rate * (new[1] - old[1])
