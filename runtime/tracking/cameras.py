"""Which cameras a track searches, and which of their experts vote."""

from collections.abc import Collection, Mapping, Sequence

from moetrack.runtime.result import MODALITIES, Box, Expert, Modality
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.tracking.candidates import Candidate, Detection
from moetrack.runtime.tracking.motion_filter import centre_point
from moetrack.runtime.tracking.registration import Registration
from moetrack.runtime.tracking.settings import Settings

OTHER: Mapping[Modality, Modality] = {"rgb": "tir", "tir": "rgb"}


class CameraSelection:
    def __init__(self, settings: Settings, *, resting: bool) -> None:
        self._settings, self._may_rest = settings, resting
        self.registration = Registration(settings)
        self.left_out: dict[Modality, str] = {}
        """The cameras that did not vote in the latest search, and why."""
        self.resting: Modality | None = None
        self._useless: tuple[Modality, float] | None = None
        """The camera that alone does not see the target, and since when."""
        self._both_ran_at = 0.0
        self._stopped_at: dict[Modality, complex] = {}
        """Where the target was when each camera's picture was last new."""
        self._frozen: set[Modality] = set()

    def usable(self, frame: Frame, ready: Collection[Modality], box: Box, margin: float) -> list[Modality]:
        self._frozen &= frame.repeating.keys()
        self.left_out = {}
        for one in MODALITIES:
            fault = "missing" if one not in frame.pictures else "frozen" if one in self._frozen else None
            fault = (
                fault or frame.fault(one, self.in_camera(one, box), margin) or (None if one in ready else "no template")
            )
            if fault and (one in ready or one in frame.pictures):
                self.left_out[one] = fault
        return [one for one in ready if one not in self.left_out]

    def awake(self, usable: list[Modality], time: float) -> list[Modality]:
        if self.resting is None or len(usable) < 2 or time - self._both_ran_at >= self._settings.probe_seconds - 1e-3:
            return usable
        self.left_out[self.resting] = "resting"
        return [OTHER[self.resting]]

    def in_camera(self, modality: Modality, box: Box) -> Box:
        return self.registration.to_thermal(box) if modality == "tir" else box

    def voters(self, found: Mapping[Expert, Sequence[Detection]], frame: Frame) -> Mapping[Expert, Sequence[Detection]]:
        """`found` lists each expert's detections, its peak under the Hann window first."""
        if "rgb" not in found or "tir" not in found:
            return found
        settings, peaks = self._settings, {one: found[one][0] for one in MODALITIES}
        for one in frame.repeating.keys() & self._stopped_at.keys():
            score, box = peaks[OTHER[one]]
            moved = abs(centre_point(box) - self._stopped_at[one]) > settings.frozen_distance * min(box[2:])
            if moved and score >= settings.high_score and OTHER[one] not in frame.repeating:
                self._frozen.add(one)
                self.left_out[one] = "frozen"
                return {OTHER[one]: found[OTHER[one]]}
        distance = 0.0
        if min(peaks["rgb"].score, peaks["tir"].score) >= settings.high_score:
            distance = self.registration.update(peaks["rgb"].box, peaks["tir"].box)
        if distance > settings.disagreement or (
            not self.registration.agrees and peaks["rgb"].score >= settings.low_score
        ):
            self.left_out["tir"] = "disagrees"
            return {"rgb": found["rgb"]}
        return found

    def update(self, frame: Frame, match: Candidate | None) -> None:
        """Decide which camera, if either, rests on the next frame."""
        settings, scores = self._settings, match.scores if match else {}
        if match:
            self._stopped_at |= {one: centre_point(match.box) for one in frame.pictures if one not in frame.repeating}
        if "resting" not in self.left_out.values():
            self._both_ran_at = frame.time
        blind = [one for one in MODALITIES if scores.get(one, 0) < settings.low_score]
        if len(blind) != 1 or scores[OTHER[blind[0]]] < settings.high_score:
            self._useless = None
        elif not self._useless or self._useless[0] != blind[0]:
            self._useless = blind[0], frame.time
        self.resting = None
        if self._may_rest and self._useless and frame.time - self._useless[1] >= settings.useless_seconds:
            self.resting = self._useless[0]
        elif self._may_rest and settings.sure_score:
            self.resting = next((OTHER[one] for one in MODALITIES if scores.get(one, 0) >= settings.sure_score), None)
