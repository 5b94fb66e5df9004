"""Looks for the target tile by tile, and confirms a candidate before offering it."""

import math
from collections.abc import Callable

from moetrack.runtime.config import ModelConfig
from moetrack.runtime.geometry import Peak, Size, box_about, centre_of
from moetrack.runtime.policy.selection import Sighting
from moetrack.runtime.policy.sweep import Point, Sweep
from moetrack.runtime.result import Box

Look = Callable[[Box], Sighting]
"""Searches this frame around a box."""

TILE_ZOOM = 1.25
"""Tiles are wider than a search by about as much as the network tolerates, which saves a third of them."""
CANDIDATE = 0.9
"""A tile's peak earns a centred look at this share of the trusted confidence."""
CONFIRM_FRAMES = 2
MOST_RESIZING = 1.6
"""Of a candidate from the remembered size. The target may have come nearer or receded, but clutter has any size."""
EDGE = 0.22
"""Of a tile. The network's scores fall off beyond it, and undoing the window there would raise only clutter."""


class Seeker:
    def __init__(self, home: Point, remembered: tuple[float, float], size: Size, config: ModelConfig) -> None:
        self._remembered, self._extent = remembered, math.sqrt(math.prod(remembered))
        self._promising = CANDIDATE * config.driving.trusted_confidence
        self.sweep = Sweep(home, TILE_ZOOM * config.search_factor * self._extent, size)
        self._tiles = iter(self.sweep)
        self._candidate: Box | None = None
        self._confirmations = 0

    def suggest(self, box: Box) -> None:
        self._candidate = box

    def step(self, look: Look, searches: int, bar: float, besides: Box | None = None) -> tuple[Sighting, Box | None]:
        """The best of at most `searches` sightings, and a box once one has reached `bar` on enough frames in a row."""
        candidate, self._candidate = self._candidate, None
        sightings = [look(candidate)] if candidate else []
        if sightings and sightings[0].confidence >= bar and (box := self._box_apart(sightings[0], besides)):
            self._confirmations += 1
            if self._confirmations < CONFIRM_FRAMES:
                self._candidate = box
                return sightings[0], None
            self._confirmations = 0
            return sightings[0], box

        self._confirmations, promise = 0, self._promising
        while len(sightings) < searches:
            tile = look(box_about(*next(self._tiles), *(TILE_ZOOM * length for length in self._remembered)))
            sightings.append(tile)
            if _as_if_centred(tile.peak) > promise and (box := self._box_apart(tile, besides)):
                self._candidate, promise = box, _as_if_centred(tile.peak)
        return max(sightings, key=lambda one: one.confidence), None

    def _box_apart(self, sighting: Sighting, besides: Box | None) -> Box | None:
        centre = centre_of(sighting.box)
        if besides and math.dist(centre, centre_of(besides)) < self._extent:
            return None
        w, h = (
            min(max(seen, known / MOST_RESIZING), known * MOST_RESIZING)
            for seen, known in zip(sighting.box[2:], self._remembered, strict=True)
        )
        return box_about(*centre, w, h)


def _as_if_centred(peak: Peak) -> float:
    """Roughly its confidence without the Hann window, which dims what is off centre."""
    across, down = (math.sin(math.pi * min(max(place, EDGE), 1 - EDGE)) for place in (peak.centre_x, peak.centre_y))
    return peak.confidence / (across * down) ** 2
