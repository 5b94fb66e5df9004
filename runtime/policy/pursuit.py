"""Where to search on each frame, and what the answer means for the box and the state."""

from typing import Protocol

from moetrack.runtime.config import ModelConfig
from moetrack.runtime.geometry import Size, box_of_peak, centre_of, clip_box
from moetrack.runtime.policy.course import Course
from moetrack.runtime.policy.probation import Probation
from moetrack.runtime.policy.seeker import Seeker
from moetrack.runtime.policy.selection import Eyes, Sighting
from moetrack.runtime.result import Box, State

PAPER_FLOOR = 10.0
COAST_FRAMES = 12
MOST_SEARCHES = 2
"""In a frame. Whenever one follows the box, the other is free for the other templates or for the sweep."""
USUAL_RATE = 0.1
HINT = 0.25
"""Down to this share of the least confidence, a peak is more often the target than not, and steers the coasting."""
PATIENCE = 0.003
"""Each frame unseen forgives this much confidence, because the target's look goes on changing."""
STRANGER = 0.08
"""What turns up off course, or in a sweep, has no place to vouch for it and must be this much surer."""
OUTSTANDING = 0.05
"""A target that has changed scores less than it did, but may still be this far above all else in the scene."""


class Pursuit(Protocol):
    state: State

    @property
    def box(self) -> Box: ...

    @property
    def is_settled(self) -> bool:
        """Whether the box is surely on the target."""

    def step(self, eyes: Eyes, first_only: bool) -> Sighting:
        """Advance by a frame, and return the sighting that decided it. `first_only` is the way to look first."""


class PaperPursuit:
    """Follows the peak, however weak."""

    is_settled = True

    def __init__(self, box: Box, size: Size) -> None:
        self.box, self._size = box, size
        self.state: State = "tracking"

    def step(self, eyes: Eyes, first_only: bool) -> Sighting:
        sighting = eyes.look(self.box, first_only)
        # The released trackers ignore that the window was rounded to whole pixels.
        found = box_of_peak(sighting.peak, centre_of(self.box), sighting.window.side)
        self.box = clip_box(found, self._size, PAPER_FLOOR)
        return sighting


class FieldPursuit:
    """Follows the peak while it is credible, coasts when it is not, and then sweeps the picture for the target."""

    def __init__(self, box: Box, size: Size, config: ModelConfig) -> None:
        self._size, self._config, self._course = size, config, Course(box, size, config.driving.size_rate)
        self._least, self._trusted = config.driving.least_confidence, config.driving.trusted_confidence
        self._fair = (self._least + self._trusted) / 2
        """The least that takes a target back, so that clutter cannot keep a track alive."""
        self.state: State = "tracking"
        self._usual = 0.0
        """The confidence over many good frames."""
        self._frames_seen = self._frames_unseen = 0
        self._last_faint = 0.0
        """The confidence on the last frame of coasting."""
        self._probation: Probation | None = None
        self._seeker: Seeker | None = None
        """While lost, or on probation."""

    @property
    def box(self) -> Box:
        return self._course.box

    @property
    def is_settled(self) -> bool:
        return self.state == "tracking" and not self._seeker

    def step(self, eyes: Eyes, first_only: bool) -> Sighting:
        seeker, was = self._seeker, self.state
        if seeker and was == "lost":
            self._frames_unseen += 1
            bar = min(self._bar(self._trusted, STRANGER), max(self._trusted, seeker.clutter.best + OUTSTANDING))
            sighting, found = seeker.step(eyes, MOST_SEARCHES, bar)
            return self._take(sighting, found) if found else sighting

        place = self.box if was == "tracking" else self._course.ahead
        sighting = eyes.look(place, first_only)
        if self._is_credible(sighting):
            self._resume(sighting)
            return self._doubt(eyes, sighting)
        if seeker and was == "coasting":  # What has vanished may never have been the target.
            rival, found = seeker.step(eyes, 1, self._bar(self._trusted, STRANGER))
            if found:
                return self._take(rival, found)
        elif self._config.recent_template:
            # The first template may be out of date, and the recent one may show what hid the target.
            second = eyes.look(place, not first_only)
            if self._is_credible(second) and (first_only or second.confidence >= self._bar(self._trusted)):
                self._resume(second)
                return second
            sighting = second if first_only else sighting
        self._coast(sighting)
        return sighting

    def _is_credible(self, sighting: Sighting) -> bool:
        strays = self._course.strays(sighting.box)
        if self.state == "tracking":
            return sighting.confidence >= (self._bar(self._least) if strays else self._least)
        floor = self._trusted if sighting.first_only else self._fair
        return sighting.confidence >= self._bar(floor, STRANGER if strays else 0)

    def _bar(self, floor: float, stricter: float = 0) -> float:
        """To be taken back. A look-alike passes any fixed threshold, but seldom scores as well as the target did."""
        return max(floor, self._usual + stricter - self._config.driving.return_margin - PATIENCE * self._frames_unseen)

    def _resume(self, sighting: Sighting) -> None:
        if self._frames_unseen > 1 and self._course.strays(sighting.box):
            self._seeker, self._probation = self._new_seeker(), Probation(sighting.confidence, advantage=STRANGER)
        self._follow(sighting)

    def _take(self, sighting: Sighting, found: Box) -> Sighting:
        if self.state != "tracking":
            self._probation = Probation(sighting.confidence)
        self._course.restart(found)
        self._follow(sighting)
        return sighting

    def _follow(self, sighting: Sighting) -> None:
        self._course.follow(sighting.box, unbroken=self.state == "tracking")
        self.state, self._frames_unseen = "tracking", 0
        if self.is_settled:
            self._frames_seen += 1
            self._usual += max(USUAL_RATE, 1 / self._frames_seen) * (sighting.confidence - self._usual)
            if sighting.confidence >= self._trusted:
                self._course.remember_size()

    def _doubt(self, eyes: Eyes, followed: Sighting) -> Sighting:
        seeker, probation = self._seeker, self._probation
        if not (seeker and probation):
            return followed
        rival, found = seeker.step(eyes, 1, max(self._trusted, probation.bar_after(followed.confidence)), self.box)
        if found:
            probation.pass_to(self._take(rival, found).confidence)
        if not probation.frames_left:
            self._seeker = self._probation = None
        return rival if found else followed

    def _coast(self, sighting: Sighting) -> None:
        unbroken = self.state == "coasting" and min(sighting.confidence, self._last_faint) >= self._least
        self._course.coast(sighting.box if sighting.confidence >= HINT * self._least else None, unbroken=unbroken)
        self._last_faint = sighting.confidence
        self._frames_unseen += 1
        self.state = "coasting"
        if self._frames_unseen > COAST_FRAMES:
            self.state, self._seeker = "lost", self._new_seeker()
            self._seeker.suggest(self.box)

    def _new_seeker(self) -> Seeker:
        return Seeker(self._course.home, self._course.remembered, self._size, self._config)
