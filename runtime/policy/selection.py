"""Which experts run, and which of them is believed."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass

from moetrack.runtime.geometry import Peak, Window, box_of_peak
from moetrack.runtime.result import EXPERTS, MODALITIES_OF, Box, Expert, Modality


def experts_to_run(available: Collection[Modality], pinned: Expert | None, fused_only: bool) -> tuple[Expert, ...]:
    """Empty if the available modalities cannot feed the pinned expert, or any."""
    candidates = (pinned,) if pinned else EXPERTS
    able = tuple(expert for expert in candidates if all(needed in available for needed in MODALITIES_OF[expert]))
    return ("fused",) if fused_only and "fused" in able else able


@dataclass(frozen=True)
class Sighting:
    """What one search found: the paper's selection, which is the most confident expert's peak."""

    window: Window
    expert: Expert
    peak: Peak
    scores: Mapping[Expert, float]
    first_only: bool
    """Whether the first template stood in for the recent one."""

    @classmethod
    def select(cls, window: Window, peaks: Mapping[Expert, Peak], first_only: bool) -> "Sighting":
        scores = {expert: peak.confidence for expert, peak in peaks.items()}
        winner = max(scores, key=scores.__getitem__)
        return cls(window, winner, peaks[winner], scores, first_only)

    @property
    def confidence(self) -> float:
        return self.peak.confidence

    @property
    def box(self) -> Box:
        return self.box_of(self.peak)

    def box_of(self, peak: Peak) -> Box:
        left, top, side = self.window
        return box_of_peak(peak, (left + side / 2, top + side / 2), side)


Summits = Callable[[Expert, float], Iterable[Peak]]
"""The local maxima of an expert's latest scores, before the Hann window and from that score up."""


@dataclass(frozen=True)
class Eyes:
    """The ways to look at one frame."""

    look: Callable[[Box, bool], Sighting]
    """Searches around a box; if told to, with only the first template."""
    summits: Summits

    def leads(self, latest: Sighting, floor: float) -> list[Box]:
        """All that any voting expert noticed anywhere in the latest look's window, the best first."""
        peaks = sorted((peak for expert in latest.scores for peak in self.summits(expert, floor)), reverse=True)
        return [latest.box_of(peak) for peak in peaks]
