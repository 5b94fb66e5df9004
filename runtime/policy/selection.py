"""Which experts run, and which of them is believed."""

from collections.abc import Collection, Mapping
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

    @classmethod
    def select(cls, window: Window, peaks: Mapping[Expert, Peak]) -> "Sighting":
        scores = {expert: peak.confidence for expert, peak in peaks.items()}
        winner = max(scores, key=scores.__getitem__)
        return cls(window, winner, peaks[winner], scores)

    @property
    def confidence(self) -> float:
        return self.peak.confidence

    @property
    def box(self) -> Box:
        left, top, side = self.window
        return box_of_peak(self.peak, (left + side / 2, top + side / 2), side)
