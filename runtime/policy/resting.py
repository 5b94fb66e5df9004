"""When not to run: a modality that has been useless for a while rests, which halves the cost of a frame."""

from collections.abc import Mapping

from moetrack.runtime.config import Driving
from moetrack.runtime.result import MODALITIES, Expert, Modality

USELESS_FRAMES = 10
PROBE_INTERVAL = 10


class Resting:
    def __init__(self, driving: Driving) -> None:
        self._driving = driving
        self._useless: Modality | None = None
        self._frames = 0
        """For which it has been so."""

    @property
    def modality(self) -> Modality | None:
        """The one that sits out the next search."""
        due_to_run = self._frames < USELESS_FRAMES or (self._frames + 1) % PROBE_INTERVAL == 0
        return None if due_to_run else self._useless

    def observe(self, scores: Mapping[Expert, float]) -> None:
        """A modality is useless while it sees nothing and the other is sure. Any doubt ends its rest at once."""
        useless = None
        for modality, other in (MODALITIES, MODALITIES[::-1]):
            blind = (
                scores[modality] < self._driving.least_confidence if modality in scores else modality == self._useless
            )
            if blind and scores.get(other, 0) >= self._driving.trusted_confidence:
                useless = modality
        self._frames = self._frames + 1 if useless == self._useless else 1
        self._useless = useless
