"""Which cameras may vote. Pixels cannot tell a frozen camera from a still scene, but the other camera can."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from moetrack.runtime.config import Driving
from moetrack.runtime.geometry import Peak
from moetrack.runtime.result import MODALITIES_OF, Box, Expert, Modality

OTHER: Mapping[Modality, Modality] = {"rgb": "tir", "tir": "rgb"}
WEAK_WITNESS_FRAMES = 8
"""Longer than a 9 Hz thermal camera repeats a picture in a 60 Hz stream."""


@dataclass(frozen=True)
class Health:
    """What this frame's pixels say of the cameras. The default finds no fault."""

    repeating: Collection[Modality] = ()
    """Their picture is the last frame's."""
    behind: Collection[Modality] = ()
    """Repeating, although the other camera has seen something move since they began to."""
    shows: Callable[[Modality, Box, float], bool] = lambda modality, box, margin: True
    """Whether the picture is not blank about the box, and covers its centre give or take that many pixels."""


HEALTHY = Health()


class Freezing:
    """A camera is frozen from when the other proves it behind, by seeing the target, until its picture changes.

    A blind camera proves nothing, however much its noise moves: the picture that repeats is then the best there is.
    """

    def __init__(self, driving: Driving) -> None:
        self._driving = driving
        self.frozen: set[Modality] = set()
        self._witnessed: dict[Modality, int] = {}
        """For each that is behind, the frames in a row on which the other saw the target."""
        self._weighed = False

    def begin_frame(self, health: Health) -> None:
        self.frozen.intersection_update(health.repeating)
        self._witnessed = {modality: self._witnessed.get(modality, 0) for modality in health.behind}
        self._weighed = False

    def voters(self, peaks: Mapping[Expert, Peak]) -> Mapping[Expert, Peak]:
        """Weigh what one search found, and leave out the experts that read a camera now known to be frozen."""
        for modality, frames in self._witnessed.items():
            witness = peaks[OTHER[modality]].confidence if OTHER[modality] in peaks else 0
            self._witnessed[modality] = frames = (
                frames + (not self._weighed) if witness >= self._driving.least_confidence else 0
            )
            if witness >= self._driving.trusted_confidence or frames >= WEAK_WITNESS_FRAMES:
                self.frozen.add(modality)
        self._weighed = True
        return {expert: peak for expert, peak in peaks.items() if self.frozen.isdisjoint(MODALITIES_OF[expert])}
