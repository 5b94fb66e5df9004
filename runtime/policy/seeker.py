"""Looks for the target tile by tile, and confirms a candidate before offering it."""

import math
from dataclasses import dataclass

from moetrack.runtime.config import ModelConfig
from moetrack.runtime.geometry import Point, Size, box_about, centre_of
from moetrack.runtime.policy.clutter import Clutter
from moetrack.runtime.policy.selection import Eyes, Sighting
from moetrack.runtime.policy.sweep import Sweep
from moetrack.runtime.result import Box

LEAD = 0.5
"""A summit in a tile earns a centred look at this share of the trusted confidence."""
SAME_PLACE = 0.7
"""In target extents."""
MOST_WAITING = 3
CONFIRM_FRAMES, MOST_MISSES = 2, 1
MOST_RESIZING = 2.0
"""Of a candidate from the remembered size. The target may have come nearer or receded, but clutter has any size."""


@dataclass
class Candidate:
    box: Box
    first_only: bool = False
    confirmations: int = 0
    misses: int = 0


class Seeker:
    def __init__(self, home: Point, remembered: tuple[float, float], size: Size, config: ModelConfig) -> None:
        self._remembered, self._extent, self._driving = remembered, math.sqrt(math.prod(remembered)), config.driving
        self.sweep = Sweep(home, config.search_factor * self._extent, config.driving.sweep_zoom, size)
        self.clutter = Clutter()
        self._tiles = iter(self.sweep)
        self._candidates: list[Candidate] = []

    def suggest(self, box: Box) -> None:
        self._candidates.append(Candidate(box))

    def step(self, eyes: Eyes, searches: int, bar: float, besides: Box | None = None) -> tuple[Sighting, Box | None]:
        """The best of at most `searches` sightings, and a box once one has reached `bar` on enough frames."""
        sightings, checked = [], None
        for _ in range(searches):
            if not self._candidates or self._candidates[0] is checked:
                sightings.append(self._scan(eyes, besides))
                continue
            checked = self._candidates[0]
            sightings.append(self._check(eyes, checked, bar, besides))
            if checked.confirmations == CONFIRM_FRAMES:
                self._candidates.clear()
                return sightings[-1], checked.box
        if any(one.scores for one in sightings):  # An outage says nothing of the scene.
            self.clutter.count_frame()
        return max(sightings, key=lambda one: one.confidence), None

    def _scan(self, eyes: Eyes, besides: Box | None) -> Sighting:
        """Search the next tile, and make a candidate of the best in it that is new."""
        centre, zoom, first_only = next(self._tiles)
        tile = eyes.look(box_about(*centre, *(zoom * length for length in self._remembered)), first_only)
        known = self.clutter.shunned + [centre_of(candidate.box) for candidate in self._candidates]
        for box in eyes.leads(tile, LEAD * self._driving.trusted_confidence):
            is_new = all(math.dist(centre_of(box), place) > SAME_PLACE * self._extent for place in known)
            if is_new and self._is_apart(box, besides):
                self._candidates.append(Candidate(self._plausible(box), first_only))
                del self._candidates[1:-MOST_WAITING]
                break
        return tile

    def _check(self, eyes: Eyes, candidate: Candidate, bar: float, besides: Box | None) -> Sighting:
        sighting = eyes.look(candidate.box, candidate.first_only)
        has_lives = candidate.misses < MOST_MISSES + candidate.confirmations
        if not sighting.scores:  # No camera showed the place, which is nothing against it.
            candidate.misses += 1
            if not has_lives:
                self._candidates.pop(0)
            return sighting
        self.clutter.note(sighting.confidence)
        apart = self._is_apart(sighting.box, besides)
        hopeful = sighting.confidence >= self._driving.least_confidence
        if apart and sighting.confidence >= bar:
            candidate.confirmations += 1
        elif apart and hopeful and has_lives:
            # A tile gives only a rough box, and the other templates may know the target better.
            candidate.misses += 1
            candidate.first_only ^= not candidate.confirmations
        else:
            self.clutter.shun(centre_of(self._candidates.pop(0).box))
        candidate.box = self._plausible(sighting.box)
        return sighting

    def _is_apart(self, box: Box, besides: Box | None) -> bool:
        return not besides or math.dist(centre_of(box), centre_of(besides)) >= self._extent

    def _plausible(self, box: Box) -> Box:
        w, h = (
            min(max(seen, known / MOST_RESIZING), known * MOST_RESIZING)
            for seen, known in zip(box[2:], self._remembered, strict=True)
        )
        return box_about(*centre_of(box), w, h)
