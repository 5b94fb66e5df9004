"""Runs that start from a sequence's description, and are never shown a box."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from moetrack.runtime.detection.detector import Detector
from moetrack.runtime.multi_tracker import MultiTracker
from moetrack.runtime.result import Box, Result
from moetrack.runtime.sources.frames import Decoded

_NOTHING = Result(None, 0.0, "rgb", {}, "lost", reason="not seen")


@dataclass(frozen=True)
class BestMatch:
    """A tracker of one target, which its detector starts."""

    tracker: MultiTracker

    def init(self, rgb: Decoded | None, tir: Decoded | None, box: Box, /, time: float | None = None) -> None:
        raise AssertionError("a run from a description must not be shown a box")

    def update(self, rgb: Decoded | None, tir: Decoded | None, /, time: float | None = None) -> Result:
        return next(reversed(self.tracker.update(rgb, tir, time=time).values()), _NOTHING)


@dataclass(frozen=True)
class DescribedTracker:
    """Gives each description a tracker of its own, so that no run depends on the one before."""

    open_tracker: Callable[[], MultiTracker]
    detector_for: Callable[[str], Detector]
    description: str
    fingerprint: str
    """Of the tracker and the detector."""

    @contextmanager
    def finding(self, words: str) -> Iterator[BestMatch]:
        with self.open_tracker() as tracker:
            tracker.use_detector(self.detector_for(words), start="best")
            yield BestMatch(tracker)
